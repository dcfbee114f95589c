// Each type's sum of outer products. A long type is cut into slices at places that depend on the
// sizes alone, and their sums are added in order.

#include <algorithm>

#include "cpu/parallel.h"
#include "cpu/product.h"

namespace edgewise::cpu {
namespace {

class OuterSums {
 public:
  OuterSums(const Product& work, int threads)
      : work_(work),
        ops_(simd::find_gemm_ops(work.a.dtype)),
        paired_(paired_ops_for(work, threads)),
        element_(size_of(accumulator_of(work.a.dtype))),
        across_(ceil_div(work.outer, kSide)),
        blocks_(ceil_div(work.inner, kSide) * across_),
        slices_{work.offsets, work.types, work.items,
                std::clamp(work.items * blocks_ / kEnoughTasks, kShortestSlice, kMaxCount)},
        partials_(
            scratch<std::byte>(slices_.partial_count() * work.inner * work.outer * element_)) {}

  [[nodiscard]] int64_t tasks() const { return slices_.count() * blocks_; }
  [[nodiscard]] bool may_split() const { return slices_.partial_count() > 0; }

  void sum(int64_t task) const {
    const Slices::Slice slice = slices_.at(task / blocks_);
    if (slice.part >= slice.parts) return;
    const auto [rows, columns] = block_of(task);
    const Table& b = work_.b;
    if (slice.parts > 1) {
      return sum_into(slice, rows, columns, partial(slice, slice.part, rows.begin, columns),
                      work_.outer, false);
    }
    if (holds_accumulators(b)) {
      return sum_into(slice, rows, columns, b.address(slice.type, rows.begin, columns.begin),
                      b.head_stride, work_.accumulate);
    }
    std::byte* sums = RowBlock::of_this_thread(4).reserve(rows.count * columns.count * element_);
    sum_into(slice, rows, columns, sums, columns.count, false);
    for (int64_t row = 0; row < rows.count; ++row) {
      write_row(b, b.address(slice.type, rows.begin + row, columns.begin),
                sums + (row * columns.count * element_), columns.count, work_.accumulate);
    }
  }

  /// The slices of a split type share out the rows of its matrix.
  void join(int64_t task) const {
    const Slices::Slice slice = slices_.at(task / blocks_);
    if (slice.part >= slice.parts || slice.parts == 1) return;
    const auto [rows, columns] = block_of(task);
    const simd::DenseOps dense = simd::find_dense_ops(work_.a.dtype);
    for (int64_t row = rows.begin + slice.part; row < rows.begin + rows.count; row += slice.parts) {
      std::byte* total = partial(slice, 0, row, columns);
      for (int64_t part = 1; part < slice.parts; ++part) {
        dense.combine(Combine::add, total, partial(slice, part, row, columns), columns.count,
                      total);
      }
      write_row(work_.b, work_.b.address(slice.type, row, columns.begin), total, columns.count,
                work_.accumulate);
    }
  }

 private:
  static constexpr int64_t kSide = 256;
  static constexpr int64_t kEnoughTasks = 128;
  static constexpr int64_t kShortestSlice = 1024;

  [[nodiscard]] std::pair<Span, Span> block_of(int64_t task) const {
    const int64_t top = task % blocks_ / across_ * kSide;
    const int64_t left = task % across_ * kSide;
    return {{top, std::min(kSide, work_.inner - top)}, {left, std::min(kSide, work_.outer - left)}};
  }

  [[nodiscard]] std::byte* partial(const Slices::Slice& slice, int64_t part, int64_t row,
                                   Span columns) const {
    return partials_.get() +
           ((((((slice.first_partial + part) * work_.inner) + row) * work_.outer) + columns.begin) *
            element_);
  }

  void sum_into(const Slices::Slice& slice, Span rows, Span columns, std::byte* out, int64_t pitch,
                bool adds) const {
    // Every tile reads all the rows again. Long ones, a power of two apart, would evict each other.
    constexpr int64_t kLongRow = 128;
    const bool copies_a = rows.count < simd::kTileRows || work_.inner > kLongRow;
    const bool copies_c = work_.outer > kLongRow;
    const int64_t step = std::clamp<int64_t>(
        (paired_ != nullptr ? 48 << 10 : 24 << 10) /
            ((std::min<int64_t>(rows.count, 64) + std::min<int64_t>(columns.count, 64)) * element_),
        64, kMostItems);
    int64_t begin = slice.begin;
    do {  // An empty type still writes its zeros.
      const Items items{{begin, std::min(step, slice.end - begin)}};
      prefetch({{begin + items.span.count, std::min(step, slice.end - begin - items.span.count)}},
               rows, columns);
      simd::OuterProducts block{
          nullptr, nullptr, items.span.count,           rows.count, columns.count,
          out,     pitch,   adds || begin > slice.begin};
      if (block.items == 0) {
        ops_.multiply_outer(block);
      } else if (paired_ != nullptr) {
        block.a = RowBlock::of_this_thread(0).read_pairs(*paired_, work_.a, items, rows);
        block.c = RowBlock::of_this_thread(2).read_pairs(*paired_, work_.c, items, columns);
        block.items = ceil_div(block.items, 2);
        paired_->multiply_outer(block);
      } else {
        block.a = weighted_rows(work_, ops_, items, rows, copies_a);
        block.c = RowBlock::of_this_thread(2).read(work_.c, items, columns, copies_c);
        ops_.multiply_outer(block);
      }
      begin += items.span.count;
    } while (begin < slice.end);
  }

  void prefetch(const Items& items, Span rows, Span columns) const {
    for (const auto& [table, span] : {std::pair(&work_.a, rows), std::pair(&work_.c, columns)}) {
      if (table->index == nullptr || table->column_stride != 1) continue;
      for (int64_t i = 0; i < items.span.count; ++i) {
        const std::byte* row = table->address(items.row_in(*table, i), 0, span.begin);
        for (int64_t at = 0; at < span.count * size_of(table->dtype); at += kCacheLine)
          __builtin_prefetch(row + at, 0, 2);
      }
    }
  }

  const Product& work_;
  simd::GemmOps ops_;
  const simd::PairedOps* paired_;
  int64_t element_;
  int64_t across_;
  int64_t blocks_;
  Slices slices_;
  std::shared_ptr<std::byte[]> partials_;
};

}  // namespace

void multiply_outer(const Product& work, int threads) {
  threads = threads_for(threads, cycles_of(work));
  expect_writes(work.b, work.inner * work.outer);
  const OuterSums sums(work, threads);
  parallel_for(threads, sums.tasks(), [&](int64_t task) { sums.sum(task); });
  if (sums.may_split()) parallel_for(threads, sums.tasks(), [&](int64_t task) { sums.join(task); });
}

}  // namespace edgewise::cpu
