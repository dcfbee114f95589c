// Decides whether a product may use the loops on pairs.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "cpu/parallel.h"
#include "cpu/product.h"

namespace edgewise::cpu {
namespace {

/// Of a table of `heads` x `columns` rows; 0 if it is too strided to tell quickly.
float least_magnitude(const simd::PairedOps& ops, Table table, int64_t heads, int64_t columns,
                      int threads) {
  if (table.column_stride != 1) {
    std::swap(table.column_stride, table.head_stride);
    std::swap(columns, heads);
  }
  if (table.column_stride != 1) return 0;
  if (table.head_stride == columns) columns *= std::exchange(heads, 1);
  const bool is_dense = heads == 1 && table.row_stride == columns;
  const int64_t step = ceil_div(32 << 10, heads * columns);
  std::vector<float> least(ceil_div(table.rows, step) + 1, kHighest<float>);
  parallel_ranges(threads, table.rows, step, [&](int64_t begin, int64_t end) {
    const int64_t together = is_dense ? end - begin : 1;
    float own = kHighest<float>;
    for (int64_t row = begin; row < end; row += together) {
      for (int64_t head = 0; head < heads; ++head)
        own = std::min(own, ops.least_magnitude(table.address(row, head), together * columns));
    }
    least[begin / step] = own;
  });
  return std::ranges::min(least);
}

}  // namespace

const simd::PairedOps* paired_ops_for(const Product& work, int threads) {
  const bool sums_items = work.result == Product::Factor::b;
  const bool is_readable =
      work.a.column_stride == 1 && (sums_items ? work.c.column_stride == 1 : work.inner % 2 == 0);
  const simd::PairedOps* ops =
      is_readable && !is_weighted(work) ? simd::find_paired_ops(work.a.dtype) : nullptr;
  const Table& other = sums_items ? work.c : work.b;
  const int64_t heads = sums_items ? 1 : work.inner;
  constexpr int64_t kProductsToPayForAScan = 8;
  const int64_t scanned = (work.a.rows * work.inner) + (other.rows * heads * work.outer);
  if (ops == nullptr || work.items * work.inner * work.outer <= kProductsToPayForAScan * scanned)
    return nullptr;

  // A product has 16 bits, so above this bound every sum is a multiple of the least normal number.
  constexpr double kLeastNormal = std::numeric_limits<float>::min();
  const double left = least_magnitude(*ops, work.a, 1, work.inner, threads);
  const double right = least_magnitude(*ops, other, heads, work.outer, threads);
  const bool is_exact =
      std::min(left, right) >= kLeastNormal && left * right >= 0x1p16 * kLeastNormal;
  // The sums start from the bias, which must be such a multiple too.
  const bool keeps_bias = !work.bias || least_magnitude(*ops, work.bias, 1, work.outer, threads) >=
                                            0x1p8 * kLeastNormal;
  return is_exact && keeps_bias ? ops : nullptr;
}

}  // namespace edgewise::cpu
