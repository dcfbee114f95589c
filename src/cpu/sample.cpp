// The gradient of a sparse product: another product, at the entries of one operand.

#include "cpu/kernels.h"
#include "cpu/sparse_rows.h"

namespace edgewise::cpu {
namespace {

template <class T>
void sample_rows(const Sample& work, int threads) {
  const int64_t products = work.sparse ? products_of(work.where, work.sparse) : 0;
  const int workers =
      threads_for(threads, 2 * (products + work.dense.entries + work.where.entries));
  const auto rows = scratch<T>(workers * work.columns);
  // Stamps tell a stored zero from an absent entry, which must not meet an infinite factor.
  const auto stamps = scratch<Index>(workers * work.columns);
  std::shared_ptr<T[]> copy;
  const T* factors =
      work.sparse ? in_order(work.sparse, work.sparse_values, {}, threads, copy) : nullptr;
  const auto clear = [&](int64_t worker) {
    std::fill_n(rows.get() + (worker * work.columns), work.columns, T{});
    std::fill_n(stamps.get() + (worker * work.columns), work.columns, -1);
  };
  share_rows(workers, work.where.rows, clear,
             [&](int64_t worker, int64_t begin, int64_t end, const auto& prepare) {
               prepare();
               T* dense = rows.get() + (worker * work.columns);
               Index* stamp = stamps.get() + (worker * work.columns);
               for (int64_t row = begin; row < end; ++row) {
                 for (int64_t entry = work.dense.offsets[row]; entry < work.dense.offsets[row + 1];
                      ++entry) {
                   dense[work.dense.columns[entry]] =
                       work.dense_values.at<T>(work.dense.value_at(entry));
                   stamp[work.dense.columns[entry]] = static_cast<Index>(row);
                 }
                 for (int64_t entry = work.where.offsets[row]; entry < work.where.offsets[row + 1];
                      ++entry) {
                   const Index k = work.where.columns[entry];
                   T sum = !work.sparse && stamp[k] == row ? dense[k] : T{};
                   for (int64_t i = work.sparse ? work.sparse.offsets[k] : 0,
                                last = work.sparse ? work.sparse.offsets[k + 1] : 0;
                        i < last; ++i) {
                     const Index column = work.sparse.columns[i];
                     if (stamp[column] == row) sum = sum + (dense[column] * factors[i]);
                   }
                   static_cast<T*>(work.out)[work.where.value_at(entry)] = work.factor.times(sum);
                 }
               }
             });
}

}  // namespace

void sample(const Sample& work, int threads) {
  with_sparse_type(work.dtype, [&]<class T>(T) { sample_rows<T>(work, threads); });
}

}  // namespace edgewise::cpu
