#include "cpu/product.h"

#include <algorithm>

namespace edgewise::cpu {

RowBlock& RowBlock::of_this_thread(int slot) {
  thread_local std::vector<RowBlock> blocks(6);
  return blocks[slot];
}

std::byte* RowBlock::reserve(int64_t bytes) {
  if (bytes > capacity_ || memory_ == nullptr) {
    memory_ = scratch<std::byte>(bytes);
    capacity_ = bytes;
  }
  return memory_.get();
}

std::byte* const* RowBlock::padded(int64_t rows) {
  std::fill_n(rows_ + rows, simd::kRowPadding, rows_[0]);
  return rows_;
}

std::byte* const* RowBlock::locate(const Table& table, const Items& items, Span columns) {
  std::byte* base = table.address(0, 0, columns.begin);
  const int64_t pitch = table.row_stride * size_of(table.dtype);
  const auto [begin, count] = items.span;
  if (table.index != nullptr && items.listed != nullptr) {
    for (int64_t i = 0; i < count; ++i) rows_[i] = base + (items.row_in(table, i) * pitch);
  } else {
    const Index* index = table.index != nullptr ? table.index : items.listed;
    locate_(index != nullptr ? base : base + (begin * pitch), pitch,
            index != nullptr ? index + begin : nullptr, count,
            const_cast<const std::byte**>(rows_));
  }
  return padded(items.span.count);
}

std::byte* const* RowBlock::dense(int64_t rows, int64_t bytes) {
  // An outer product reads a whole tile's worth of the last row, however short that is.
  constexpr int64_t kSlack = simd::kTileRows * sizeof(double);
  std::byte* memory = reserve((rows * bytes) + kSlack);
  std::fill_n(memory + (rows * bytes), kSlack, std::byte{0});
  locate_(memory, bytes, nullptr, rows, const_cast<const std::byte**>(rows_));
  return padded(rows);
}

std::byte* const* RowBlock::read(const Table& table, const Items& items, Span columns,
                                 bool copies) {
  locate(table, items, columns);
  if (columns.count == 0 || (holds_accumulators(table) && !copies)) return rows_;
  const DType accumulator = accumulator_of(table.dtype);
  std::byte* stored[kMostItems + simd::kLookahead];
  std::copy_n(rows_, items.span.count + simd::kLookahead, stored);
  dense(items.span.count, columns.count * size_of(accumulator));
  simd::find_load_rows(table.dtype, accumulator)(stored, {1, columns.count, 0, table.column_stride},
                                                 items.span.count, rows_[0]);
  return rows_;
}

std::byte* const* RowBlock::read_pairs(const simd::PairedOps& ops, const Table& table,
                                       const Items& items, Span columns) {
  std::byte* stored[kMostItems];
  std::copy_n(locate(table, items, columns), items.span.count, stored);
  dense(ceil_div(items.span.count, 2), columns.count * int64_t{sizeof(float)});
  ops.pair_rows(stored, items.span.count, columns.count, rows_[0]);
  return rows_;
}

simd::RowPointers weighted_rows(const Product& work, const simd::GemmOps& ops, const Items& items,
                                Span columns, bool copies) {
  std::byte* const* rows =
      RowBlock::of_this_thread(0).read(work.a, items, columns, copies || is_weighted(work));
  if (!is_weighted(work)) return rows;
  std::byte* const* weights = RowBlock::of_this_thread(1).read(work.weight, items, {0, 1});
  for (int64_t i = 0; i < items.span.count; ++i) ops.scale(rows[i], columns.count, weights[i]);
  return rows;
}

void write_row(const Table& table, std::byte* row, std::byte* values, int64_t count, bool adds) {
  const DType accumulator = accumulator_of(table.dtype);
  const simd::Window window{1, count, 0, table.column_stride};
  if (adds) {
    alignas(kCacheLine) std::byte old[kMostColumns * sizeof(double)];
    const std::byte* rows[1 + simd::kLookahead];
    std::ranges::fill(rows, row);
    simd::find_load_rows(table.dtype, accumulator)(rows, window, 1, old);
    simd::find_dense_ops(table.dtype).combine(Combine::add, values, old, count, values);
  }
  simd::find_store_rows(table.dtype, accumulator)(values, window, 1, row, 0);
}

}  // namespace edgewise::cpu
