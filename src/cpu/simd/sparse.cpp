// The row loops of the sparse product: each range of rows takes the way that suits it.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/sparse.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/sparse_sums-inl.h"
#include "cpu/simd/sparse_terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

/// Calls merge(terms, begin, end) on runs of short rows if it `may_merge`, and general(rows, begin,
/// end) on the others, with their terms listed where they fit.
template <class T, class Merge, class General>
HWY_INLINE void by_terms(const SparseRows& rows, int64_t begin, int64_t end, bool may_merge,
                         const Merge& merge, const General& general) {
  TermList<T> terms(rows);
  while (begin < end) {
    const int64_t listed = terms.list(begin, end);
    if (listed == begin) {
      general(rows, begin, begin + 1);
      ++begin;
    }
    const SparseRows addend = terms.as_addend();
    while (begin < listed) {
      const bool merges = may_merge && terms.is_short(begin);
      int64_t stop = may_merge ? begin + 1 : listed;
      while (stop < listed && terms.is_short(stop) == merges) ++stop;
      if (merges) {
        merge(terms, begin, stop);
      } else {
        general(addend, begin, stop);
      }
      begin = stop;
    }
  }
}

HWY_NOINLINE HWY_FLATTEN void count_rows(const SparseRows& rows, const SparseScratch& scratch,
                                         int64_t begin, int64_t end, int64_t* lengths) {
  const RowColumns columns(rows, scratch);
  const int64_t most = rows.patterns.selection.top_n;
  for (int64_t row = begin; row < end; ++row)
    lengths[row] = std::min(most, columns.count(row, most));
}

HWY_FLATTEN void count_columns(const SparseRows& rows, const LazyScratch& scratch, int64_t begin,
                               int64_t end, int64_t* lengths) {
  const int64_t most = rows.patterns.selection.top_n;
  const auto general = [&](const SparseRows& own, int64_t first, int64_t last) {
    count_rows(own, scratch(), first, last, lengths);
  };
  if (!rows.lists_terms) return general(rows, begin, end);
  const auto merge = [&](const TermList<void>& terms, int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row)
      lengths[row] = std::min(most, terms.count_columns(row));
  };
  by_terms<void>(rows, begin, end, !rows.patterns.mask, merge, general);
}

template <class T>
void count(const SparseRows& rows, const LazyScratch& scratch, int64_t begin, int64_t end,
           int64_t* lengths) {
  if (!rows.patterns.selection.drops_zeros)
    return count_columns(rows, scratch, begin, end, lengths);
  const RowSums<T> sums(rows, scratch());
  for (int64_t row = begin; row < end; ++row) lengths[row] = sums.count_selected(row);
}

template <class T>
HWY_NOINLINE HWY_FLATTEN void fill_rows(const SparseRows& rows, const SparseScratch& scratch,
                                        int64_t begin, int64_t end, const SparseOutput& out) {
  const RowSums<T> sums(rows, scratch);
  const SparseOutput own = out;
  for (int64_t row = begin; row < end; ++row) sums.fill(row, own);
}

template <class T>
HWY_FLATTEN void fill(const SparseRows& rows, const LazyScratch& scratch, int64_t begin,
                      int64_t end, const SparseOutput& out) {
  const auto general = [&](const SparseRows& own, int64_t first, int64_t last) {
    fill_rows<T>(own, scratch(), first, last, out);
  };
  if constexpr (std::is_floating_point_v<T>) {
    if (rows.lists_terms && out.values != nullptr) {
      const bool may_merge =
          out.known == nullptr && !rows.patterns.mask && !rows.patterns.selection.needs_values();
      const auto merge = [&](TermList<T>& terms, int64_t first, int64_t last) {
        terms.write(first, last, out);
      };
      return by_terms<T>(rows, begin, end, may_merge, merge, general);
    }
  }
  general(rows, begin, end);
}

SparseOps choose_sparse_ops(DType dtype) {
  return with_sparse_type(dtype, []<class T>(T) { return SparseOps{&count<T>, &fill<T>}; });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_sparse_ops);

SparseOps find_sparse_ops(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_sparse_ops)(dtype); }

}  // namespace edgewise::cpu::simd
#endif
