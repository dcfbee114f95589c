#include "edgewise/groups.h"

#include <algorithm>

#include "core/buffer.h"
#include "core/require.h"
#include "cpu/groups.h"
#include "ops/host.h"
#include "ops/lazy.h"

namespace edgewise {
namespace {

RawIndex raw_index(const View& view, int base = 0) {
  if (view.rank() == 1)
    return {view.data, view.dtype, 1, view.shape[0], 1, 0, view.strides[0], 0, base};
  return {view.data,       view.dtype,      view.shape[0],   view.shape[1], view.shape[2],
          view.strides[0], view.strides[1], view.strides[2], base};
}

void require_count(int64_t count, std::string_view noun, const IndexCheck& check) {
  require(count >= 0, check.function, "the number of ", noun, " for ", check.argument, " is ",
          count, ", but must not be negative");
  require<std::length_error>(count <= kMaxCount, check.function, check.argument, " implies ", count,
                             " ", noun, ", but the limit is ", kMaxCount);
}

bool checks_on_host(Device device, const IndexCheck& check) {
  return device.is_cpu() || check.wait;
}

}  // namespace

struct Groups::State {
  struct Sorted {
    Buffer<Index> offsets;
    Buffer<Index> order;
  };

  const Backend* backend = nullptr;
  Device device;
  int64_t size = 0;
  int64_t items = 0;
  bool is_sorted = false;
  Lazy<Buffer<Index>> index;
  Lazy<Sorted> sorted;

  [[nodiscard]] Buffer<Index> allocate(const Context& context, int64_t count) const {
    return make_buffer<Index>(*backend, {device, context}, count);
  }

  // One of `index` and `sorted` is set at construction, and each is made from the other.
  const Index* keys(const Context& context) {
    return index
        .get([&] {
          Buffer<Index> keys = allocate(context, items);
          backend->ungroup({device, context}, sort(context).offsets.get(), size, items, keys.get());
          return keys;
        })
        .get();
  }

  const Sorted& sort(const Context& context) {
    return sorted.get([&] {
      Sorted result{allocate(context, size + 1), is_sorted ? nullptr : allocate(context, items)};
      backend->group({device, context}, keys(context), items, size, result.offsets.get(),
                     result.order.get());
      return result;
    });
  }
};

Groups::Groups(const View& source, const IndexCheck& check) : state_(std::make_shared<State>()) {
  require<TypeError>(is_index(source.dtype), check.function, check.argument,
                     " must be int32 or int64, but is ", source.dtype);
  require_count(source.shape.product(), "items", check);
  state_->backend = &backend_for(source.device, check.function);
  state_->device = source.device;
}

Groups::Groups(const View& index, std::optional<int64_t> size, const Context& context,
               const IndexCheck& check)
    : Groups(index, check) {
  require(index.rank() == 1 || index.rank() == 3, check.function, check.argument,
          " must be one-dimensional, but has shape ", index.shape);
  if (size) require_count(*size, "groups", check);
  State& state = *state_;
  const Site site{state.device, context};
  const RawIndex raw = raw_index(index, check.base);
  state.items = raw.count();
  Buffer<Index> keys = state.allocate(context, state.items);

  const bool on_host = !size || checks_on_host(state.device, check);
  if (on_host) {
    const IndexSummary summary =
        state.backend->summarize(site, raw, raw.is_list() ? keys.get() : nullptr);
    if (!size)
      size = std::clamp<int64_t>(summary.highest, -1, kMaxCount - 1) + 1 -
             (state.items > 0 ? check.base : 0);
    const int64_t suspect = summary.lowest < check.base ? summary.lowest : summary.highest;
    require<std::out_of_range>(summary.lowest >= check.base && summary.highest < *size + check.base,
                               check.function, check.argument, " holds ", suspect,
                               ", outside the range [", check.base, ", ", *size + check.base, ")");
    state.is_sorted = raw.is_list() && summary.ascending;
  }
  require_count(raw.outer * raw.inner, "lists", check);
  state.size = raw.outer * *size * raw.inner;
  require_count(state.size, "groups", check);
  if (!on_host || !raw.is_list() || check.base != 0) {
    require<std::out_of_range>(*size > 0 || state.items == 0, check.function, check.argument,
                               " has items, but there are no groups");
    state.backend->convert(site, raw, {*size, false}, keys.get());
  }
  state.index.set(std::move(keys));
}

Groups Groups::from_offsets(const View& offsets, std::optional<int64_t> num_items,
                            const Context& context, const IndexCheck& check) {
  Groups groups(offsets, check);
  require(offsets.rank() == 1 && offsets.rows() > 0, check.function, check.argument,
          " must be one-dimensional and not empty, but has shape ", offsets.shape);
  if (num_items) require_count(*num_items, "items", check);
  State& state = *groups.state_;
  const Site site{state.device, context};
  const RawIndex raw = raw_index(offsets, check.base);
  Buffer<Index> copy = state.allocate(context, raw.length);

  const bool on_host = !num_items || checks_on_host(state.device, check);
  if (on_host) {
    const IndexSummary summary = state.backend->summarize(site, raw, copy.get());
    require(summary.ascending, check.function, check.argument, " must never decrease");
    require<std::out_of_range>(summary.lowest == check.base, check.function, check.argument,
                               " must start at ", check.base, ", but starts at ", summary.lowest);
    if (!num_items) num_items = summary.highest - check.base;
    require<std::out_of_range>(summary.highest - check.base == *num_items, check.function,
                               check.argument, " ends at ", summary.highest, ", but there are ",
                               *num_items, " items");
    require_count(*num_items, "items", check);
  }
  if (!on_host || check.base != 0) {
    state.backend->convert(site, raw, {*num_items + 1, true}, copy.get());
  }
  state.size = raw.length - 1;
  state.items = *num_items;
  state.is_sorted = true;
  state.sorted.set({std::move(copy), nullptr});
  return groups;
}

Groups Groups::from_lengths(const View& lengths, std::optional<int64_t> num_items,
                            const Context& context) {
  const IndexCheck check{.argument = "lengths"};
  require(lengths.rank() == 1, check.function, "lengths must be one-dimensional, but has shape ",
          lengths.shape);
  const Site site{lengths.device, context};
  std::vector<int64_t> offsets{0};
  for (const Index length :
       to_host(site, Groups(lengths, kMaxCount, context, check).index(context), lengths.rows())) {
    offsets.push_back(offsets.back() + length);
  }
  require(offsets.back() == num_items.value_or(offsets.back()), check.function,
          "lengths add up to ", offsets.back(), ", but there are ", num_items.value_or(0),
          " items");
  const Buffer<int64_t> on_device =
      uploaded(backend_for(site.device, check.function), site, offsets);
  return from_offsets({on_device.get(), {std::ssize(offsets)}, site.device}, {}, context, check);
}

int64_t Groups::size() const { return state_->size; }
int64_t Groups::num_items() const { return state_->items; }
Device Groups::device() const { return state_->device; }
bool Groups::is_sorted() const { return state_->is_sorted; }

bool Groups::has_index(const View& other, const Context& context) const {
  return device().is_cpu() && other.device.is_cpu() && other.shape == Dims{num_items()} &&
         is_index(other.dtype) &&
         cpu::same_values(raw_index(other), index(context), context.threads);
}

const Index* Groups::index(const Context& context) const { return state_->keys(context); }

const Index* Groups::offsets(const Context& context) const {
  return state_->sort(context).offsets.get();
}

const Index* Groups::order(const Context& context) const {
  return is_sorted() ? nullptr : state_->sort(context).order.get();
}

}  // namespace edgewise
