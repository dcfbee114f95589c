#include "cpu/messages.h"

#include <algorithm>
#include <numeric>

namespace edgewise::cpu {

using simd::Form;

Workspace& Workspace::of_this_thread() {
  thread_local const auto kSpace = std::make_unique<Workspace>();
  return *kSpace;
}

Messages::Messages(const Work& work)
    : work_(work),
      accumulator_(accumulator_of(work.terms.lhs.dtype)),
      widens_weight_(work.terms.combine == Combine::copy && !is_scalar(work.terms.weight) &&
                     work.terms.lhs.dtype == accumulator_),
      dense_(simd::find_dense_ops(work.terms.lhs.dtype)) {}

bool Messages::is_scalar(const Table& table) const {
  return !table || ((table.column_stride == 0 || work_.columns == 1) &&
                    (table.head_stride == 0 || work_.heads == 1));
}

std::optional<Form> Messages::direct_form() const {
  const Terms& terms = work_.terms;
  const Terms& original = work_.original;
  bool readable = is_scalar(original.weight);
  Work::for_each_input(work_, [&](const Table& table) {
    const bool is_loaded = (&table == &terms.weight && (is_scalar(table) || widens_weight_)) ||
                           &table == &original.weight;
    readable = readable && (is_loaded || (window_on(table, work_).is_contiguous() &&
                                          size_of(table.dtype) == size_of(terms.lhs.dtype)));
  });
  if (!readable) return {};
  if (terms.combine == Combine::exp_shift) {
    if (is_scalar(terms.weight))
      return terms.weighting == Combine::mul ? std::optional(Form::exp_shift) : std::nullopt;
    return terms.weighting == Combine::div ? std::optional(Form::exp_shift_over_row) : std::nullopt;
  }
  if (!terms.is_arithmetic()) return {};
  if (widens_weight_) return work_.winners ? std::nullopt : std::optional(Form::mul);

  const auto pick = [&](std::optional<Form> copy, std::optional<Form> add,
                        std::optional<Form> mul) {
    if (terms.combine == Combine::copy) return copy;
    if (terms.combine == Combine::add) return add;
    return terms.combine == Combine::mul ? mul : std::nullopt;
  };
  if (!is_scalar(terms.weight)) {
    return work_.winners ? std::nullopt : pick({}, Form::add_times_row, Form::mul_times_row);
  }
  if (!work_.winners) return pick(Form::copy, Form::add, Form::mul);
  if (!original.lhs) return pick(Form::winning_copy, {}, Form::winning_mul);
  if (original.combine == Combine::add) return pick(Form::tied_copy, {}, {});
  return original.combine == Combine::mul ? pick({}, {}, Form::tied_mul) : std::nullopt;
}

int64_t Messages::max_items() const {
  const int64_t staged_bytes =
      (staged_ || widens_weight_ ? work_.width() : 1) * size_of(accumulator_);
  // Tiles take turns on a block, so its rows should still be in a near cache for the next tile.
  constexpr int64_t kBlockBytes = 64 << 10;
  const int64_t row_bytes = work_.width() * size_of(dtype());
  return std::min(
      {kMaxBlockItems, kStageBytes / staged_bytes, std::max<int64_t>(1, kBlockBytes / row_bytes)});
}

simd::RowPointers Messages::locate(const Table& table, int64_t begin, int64_t items,
                                   Workspace::RowList& rows) const {
  if (!table) return nullptr;
  const int64_t known = std::min(items + simd::kLookahead, work_.items - begin);
  const bool indexed = table.index != nullptr;
  locate_(table.address(indexed ? 0 : begin), table.row_stride * size_of(table.dtype),
          indexed ? table.index + begin : nullptr, known, rows);
  if (table.shifts != nullptr) {
    const int64_t element = size_of(table.dtype);
    for (int64_t i = 0; i < known; ++i) rows[i] += table.shifts[work_.types[begin + i]] * element;
  }
  std::fill(rows + known, rows + items + simd::kLookahead, table.data);
  return rows;
}

const std::byte* Messages::load(const Table& table, simd::Window window, DType dense, int64_t begin,
                                int64_t items, Workspace& space, std::byte* buffer) const {
  if (table.dtype == dense && table.shifts == nullptr && window.is_contiguous()) {
    if (table.index == nullptr && table.row_stride == window.width()) return table.address(begin);
    if (table.index != nullptr) {
      if (auto* gather = simd::find_gather_rows(window.width() * size_of(dense))) {
        gather(table.data, table.row_stride * size_of(dense), table.index + begin, items,
               window.width() * size_of(dense), buffer);
        return buffer;
      }
    }
  }
  if (window.heads == 1 && window.columns > 1 && lies_in_columns(table, work_)) {
    simd::find_load_columns(table.dtype, dense)(table.address(begin), table.column_stride,
                                                window.columns, items, buffer);
    return buffer;
  }
  simd::find_load_rows(table.dtype, dense)(locate(table, begin, items, space.rows[0]), window,
                                           items, buffer);
  return buffer;
}

simd::Scalars Messages::ones() const {
  static constexpr float kFloat = 1;
  static constexpr double kDouble = 1;
  const void* one = accumulator_ == DType::f32 ? static_cast<const void*>(&kFloat) : &kDouble;
  return {static_cast<const std::byte*>(one), 0};
}

simd::Scalars Messages::weights(const Table& table, int64_t begin, int64_t items, Workspace& space,
                                std::byte* buffer) const {
  if (!table || !is_scalar(table)) return ones();
  return {load(table, {1, 1, 0, 0}, accumulator_, begin, items, space, buffer), 1};
}

const Index* Messages::ids(int64_t begin, int64_t items, Workspace& space) const {
  // The id after the block's last is read as the first of an empty run.
  if (work_.ids == nullptr) {
    std::iota(space.ids, space.ids + items + 1, static_cast<Index>(begin));
  } else if (begin + items < work_.items) {
    return work_.ids + begin;
  } else {
    std::copy_n(work_.ids + begin, items, space.ids);
  }
  return space.ids;
}

bool Messages::is_scattered(int64_t begin, int64_t items) const {
  constexpr int64_t kNearBytes = 64 << 10;
  const int64_t samples[] = {begin + (items / 3), begin + (2 * items / 3),
                             std::min(work_.items - 1, begin + items)};
  bool scattered = false;
  Work::for_each_input(work_, [&](const Table& table) {
    if (is_scalar(table) || (table.index == nullptr && table.row_stride == work_.width())) return;
    for (const int64_t position : samples) {
      const int64_t distance = (table.row_at(position) - table.row_at(begin)) * table.row_stride;
      scattered = scattered || std::abs(distance) * size_of(table.dtype) > kNearBytes;
    }
  });
  return scattered;
}

simd::Block Messages::block(int64_t begin, int64_t items, bool with_ids, Workspace& space) const {
  simd::Block block{};
  if (items == 0) {
    // Nothing is read but the first id, and there may be no rows to point at.
  } else if (staged_) {
    block.lhs = rows_of(evaluate(begin, items, space), items, space.rows[0]);
    block.weight = ones();
  } else if (widens_weight_) {
    const Table& weight = work_.terms.weight;
    block.rhs = rows_of(
        load(weight, window_on(weight, work_), accumulator_, begin, items, space, space.stage[0]),
        items, space.rows[1]);
    block.lhs = locate(work_.terms.lhs, begin, items, space.rows[0]);
    block.weight = ones();
  } else {
    block.weight = weights(work_.terms.weight, begin, items, space, space.stage[0]);
    block.original_weight = weights(work_.original.weight, begin, items, space, space.stage[1]);
    block.lhs = locate(work_.terms.lhs, begin, items, space.rows[0]);
    block.rhs = locate(work_.terms.rhs, begin, items, space.rows[1]);
    if (!is_scalar(work_.terms.weight)) {
      block.third = locate(work_.terms.weight, begin, items, space.rows[2]);
    }
    block.winners = locate(work_.winners, begin, items, space.rows[3]);
    block.original_lhs = locate(work_.original.lhs, begin, items, space.rows[4]);
    block.original_rhs = locate(work_.original.rhs, begin, items, space.rows[5]);
  }
  block.prefetches = items > 0 && !staged_ && is_scattered(begin, items);
  if (with_ids || work_.winners) block.ids = ids(begin, items, space);
  return block;
}

simd::RowPointers Messages::rows_of(const std::byte* dense, int64_t items,
                                    Workspace::RowList& rows) const {
  locate_(dense, work_.width() * size_of(accumulator_), nullptr, items, rows);
  std::fill_n(rows + items, simd::kLookahead, dense);
  return rows;
}

const std::byte* Messages::evaluate(const Terms& terms, int64_t begin, int64_t items,
                                    Workspace& space, std::byte* buffer) const {
  const auto load_panel = [&](const Table& table, std::byte* to) {
    return load(table, window_on(table, work_), accumulator_, begin, items, space, to);
  };
  const std::byte* values = load_panel(terms.lhs, buffer);
  for (const auto& [table, combine] :
       {std::pair(&terms.rhs, terms.combine), std::pair(&terms.weight, terms.weighting)}) {
    if (!*table) continue;
    dense_.combine(combine, values, load_panel(*table, space.stage[2]), items * work_.width(),
                   buffer);
    values = buffer;
  }
  return values;
}

const std::byte* Messages::evaluate(int64_t begin, int64_t items, Workspace& space) const {
  std::byte* buffer = space.stage[0];
  const std::byte* values = evaluate(work_.terms, begin, items, space, buffer);
  if (!work_.winners) return values;

  const auto load_winners = [&](DType dense) {
    return load(work_.winners, window_on(work_.winners, work_), dense, begin, items, space,
                space.stage[2]);
  };
  if (work_.original.lhs) {
    const std::byte* rivals = evaluate(work_.original, begin, items, space, space.stage[1]);
    dense_.keep_ties(values, rivals, load_winners(accumulator_), items * work_.width(), buffer);
  } else {
    dense_.keep_winners(values, load_winners(arg_type_of(accumulator_)), ids(begin, items, space),
                        items, work_.width(), buffer);
  }
  return buffer;
}

}  // namespace edgewise::cpu
