#define EW_WITH_ALGORITHMS

#include <algorithm>
#include <vector>

#include "gpu/elementwise.h"
#include "gpu/kernels.h"

namespace edgewise::gpu {
namespace {

struct Element {
  int64_t value, outer, inner;
};

EW_DEVICE Element read(const RawIndex& index, int64_t flat) {
  int64_t outer = 0;
  int64_t inner = 0;
  if (!index.is_list()) {
    // There are fewer than 2^31 elements, and a 64-bit division is slow.
    const auto lists = static_cast<Index>(flat) / static_cast<Index>(index.inner);
    inner = flat - (lists * index.inner);
    outer = lists / static_cast<Index>(index.length);
    flat = lists - (outer * index.length);
  }
  const int64_t at =
      (outer * index.outer_stride) + (flat * index.stride) + (inner * index.inner_stride);
  return {index.dtype == DType::i64 ? static_cast<const int64_t*>(index.data)[at]
                                    : static_cast<const Index*>(index.data)[at],
          outer, inner};
}

/// Writes one summary for each block.
struct Summarize {
  struct Part {
    int64_t lowest, highest, falls;

    EW_HOST_DEVICE void add(const Part& other) {
      lowest = other.lowest < lowest ? other.lowest : lowest;
      highest = other.highest > highest ? other.highest : highest;
      falls |= other.falls;
    }
  };
  struct Shared {
    Part parts[kBlockThreads];
  };

  RawIndex index;
  Index* out;
  Part* parts;

  EW_DEVICE void operator()(Shared& shared) const {
    const int thread = thread_index();
    Part part{kHighest<int64_t>, kLowest<int64_t>, 0};
    for (int64_t i = (block_index() * kBlockThreads) + thread; i < index.count();
         i += block_count() * kBlockThreads) {
      const int64_t value = read(index, i).value;
      part.add({value, value, i > 0 && value < read(index, i - 1).value ? 1 : 0});
      if (out != nullptr) out[i] = static_cast<Index>(value);
    }
    shared.parts[thread] = part;
    for (int half = kBlockThreads / 2; half > 0; half /= 2) {
      sync_block();
      if (thread < half) shared.parts[thread].add(shared.parts[thread + half]);
    }
    if (thread == 0) parts[block_index()] = shared.parts[0];
  }
};

struct Convert {
  RawIndex index;
  IndexRule rule;
  Index* out;

  EW_DEVICE void operator()(int64_t i) const {
    const Element element = read(index, i);
    const int64_t value = element.value - index.base;
    EW_DEVICE_ASSERT(value >= 0 && value < rule.size, "edgewise: an index is out of range");
    if (rule.is_offsets) {
      const bool ascends = i == 0 ? value == 0 : element.value >= read(index, i - 1).value;
      EW_DEVICE_ASSERT(ascends && (i + 1 < index.length || value == rule.size - 1),
                       "edgewise: offsets must ascend from 0 to the number of items");
    }
    out[i] =
        static_cast<Index>((((element.outer * rule.size) + value) * index.inner) + element.inner);
  }
};

/// out[i] = how many of the ascending `values` are below i + shift.
struct Rank {
  const Index* values;
  int64_t count;
  int64_t shift;
  Index* out;

  EW_DEVICE void operator()(int64_t i) const {
    out[i] = static_cast<Index>(count_below(values, count, i + shift));
  }
};

}  // namespace

IndexSummary summarize(Site site, const RawIndex& index, Index* out) {
  if (index.count() == 0) return {};
  const int64_t blocks =
      std::min<int64_t>(1024, ceil_div(index.count(), int64_t{4} * kBlockThreads));
  const auto on_device = scratch<Summarize::Part>(site, blocks);
  launch(site, blocks, Summarize{index, out, on_device.get()});
  std::vector<Summarize::Part> parts(blocks);
  copy(site, on_device.get(), blocks * int64_t{sizeof(Summarize::Part)}, parts.data());
  Summarize::Part whole = parts[0];
  for (const Summarize::Part& part : parts) whole.add(part);
  return {whole.lowest, whole.highest, whole.falls == 0};
}

void convert(Site site, const RawIndex& index, IndexRule rule, Index* out) {
  for_each(site, index.count(), Convert{index, rule, out});
}

void group(Site site, const Index* keys, int64_t items, int64_t size, Index* offsets,
           Index* order) {
  Buffer<Index> sorted;
  if (order != nullptr && items > 0) {
    sorted = scratch<Index>(site, 2 * items);
    Index* ids = sorted.get() + items;
    for_each(site, items, Iota{ids});
    int bits = 1;
    while ((int64_t{1} << bits) < size) ++bits;
    sort_pairs(site, keys, ids, items, bits, sorted.get(), order);
    keys = sorted.get();
  }
  for_each(site, size + 1, Rank{keys, items, 0, offsets});
}

void ungroup(Site site, const Index* offsets, int64_t size, int64_t items, Index* keys) {
  for_each(site, items, Rank{offsets + 1, size, 1, keys});
}

}  // namespace edgewise::gpu
