// Gustavson's product of one row, into dense sums. Every path adds a column's terms in the same
// order.

#if defined(EW_SPARSE_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EW_SPARSE_SUMS_INL_H
#undef EW_SPARSE_SUMS_INL_H
#else
#define EW_SPARSE_SUMS_INL_H
#endif

#include <stdexcept>
#include <tuple>

#include "cpu/simd/sparse_columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {

template <class T>
class RowSums {
 public:
  RowSums(const SparseRows& rows, const SparseScratch& scratch)
      : columns_(rows, scratch, sizeof(T)),
        rows_(rows),
        s_(scratch),
        sums_(static_cast<T*>(scratch.sums)) {}

  HWY_INLINE int64_t count_selected(int64_t row) const {
    const int64_t listed = list_and_add(row);
    const int64_t kept = select(row, listed);
    clear(s_.list, listed);
    return kept;
  }

  HWY_INLINE void fill(int64_t row, const SparseOutput& out) const {
    const int64_t first = out.offsets[row];
    const int64_t count = out.offsets[row + 1] - first;
    if (count == 0) return;
    T* values = out.values != nullptr ? static_cast<T*>(out.values) + first : nullptr;
    const bool is_restricted = rows_.patterns.mask || rows_.patterns.selection.needs_values();
    if (out.known != nullptr) {
      if (is_restricted) clear(out.known + first, count);
      add(row, [](Index) {});
      return take(out.known + first, count, values);
    }

    int64_t listed = 0;
    if (is_restricted) {
      listed = values != nullptr || rows_.patterns.selection.needs_values() ? list_and_add(row)
                                                                            : columns_.list(row);
      const int64_t kept = select(row, listed);
      if (kept != count)
        throw std::invalid_argument(
            "spgemm: the values have changed since count, and drop_zeros depends on them");
      columns_.sort(count);
    } else if (columns_.prefers_bitmap(count)) {
      find_long_row(row, values != nullptr);
    } else {
      columns_.sort(values != nullptr ? list_and_add(row) : columns_.list(row));
    }
    write_indices(out.indices, first, count);
    if (values != nullptr) take(s_.sorted, count, values);
    clear(s_.list, listed);
  }

 private:
  HWY_INLINE void find_long_row(int64_t row, bool with_values) const {
    if (with_values && rows_.bit_rows.offsets == nullptr && rows_.run_rows.offsets == nullptr) {
      add(row, [bits = s_.bits, touched = s_.touched](Index column) {
        bits[column >> 6] |= std::uint64_t{1} << (column & 63);
        touched[column >> 6] = 1;
      });
      return columns_.read_bitmap();
    }
    columns_.find_in_bitmap(row);
    if (with_values) add(row, [](Index) {});
  }

  /// Returns a function that adds an entry of B, or for -1 of D, to a column's sum.
  HWY_INLINE auto adder(int64_t in_a) const {
    const T* values = static_cast<const T*>(in_a >= 0 ? rows_.b : rows_.d);
    const T factor = in_a >= 0 ? static_cast<const T*>(rows_.a)[in_a] : T{1};
    return [=, sums = sums_](int64_t entry, Index column) {
      sums[column] =
          sums[column] + (kIsComplex<T> && in_a < 0 ? values[entry] : factor * values[entry]);
    };
  }

  HWY_INLINE int64_t list_and_add(int64_t row) const {
    if (rows_.run_rows.offsets != nullptr) {
      add(row, [](Index) {});
      return columns_.list_by_bits(row);
    }
    return columns_.list(row, [&](int64_t in_a) { return adder(in_a); });
  }

  /// Calls visit(column) on the way, unless there are runs.
  template <class Visit>
  HWY_INLINE void add(int64_t row, const Visit& visit) const {
    columns_.for_each_term(row, [&](int64_t in_a, const Pattern& term, int64_t k) {
      if constexpr (std::is_floating_point_v<T>) {
        if (in_a >= 0 && rows_.run_rows.offsets != nullptr)
          return add_runs(static_cast<const T*>(rows_.a)[in_a], k);
      }
      const auto add_term = adder(in_a);
      const Index* columns = term.columns;
      for (int64_t entry = term.offsets[k], end = term.offsets[k + 1]; entry < end; ++entry) {
        const Index column = columns[entry];
        add_term(entry, column);
        visit(column);
      }
    });
  }

  HWY_INLINE void add_runs(T factor, int64_t k) const {
    const hn::CappedTag<T, kRunColumns> d;
    const RunRows runs = rows_.run_rows;
    T* sums = sums_;
    for (int64_t run = runs.offsets[k], end = runs.offsets[k + 1]; run < end; ++run) {
      T* to = sums + runs.columns[run];
      const T* values = static_cast<const T*>(runs.values) + (run * kRunColumns);
      for (int i = 0; i < kRunColumns; i += kLanes<decltype(d)>) {
        StoreU(LoadU(d, to + i) + (Set(d, factor) * LoadU(d, values + i)), d, to + i);
      }
    }
  }

  /// Moves the listed columns that C keeps to the front, and returns their number.
  HWY_INLINE int64_t select(int64_t row, int64_t count) const {
    const Selection selection = rows_.patterns.selection;
    Index* list = s_.list;
    count = columns_.masked(row, count);
    if (selection.drops_zeros)
      count =
          std::partition(list, list + count, [&](Index c) { return !(sums_[c] == T{}); }) - list;
    if (count > selection.top_n && selection.top_n > 0) keep_top(count, selection.top_n);
    return std::min(count, selection.top_n);
  }

  /// Selecting by comparisons mispredicts at every step, so this first narrows the field without
  /// any.
  HWY_INLINE void keep_top(int64_t count, int64_t n) const {
    constexpr int64_t kFew = 48;
    Index* list = s_.list;
    const T* sums = sums_;
    // Ascends with the value and, among ties, as the column falls.
    using Standing = unsigned __int128;
    const auto standing_of = [sums](Index column) {
      return (Standing{rank_of(sums[column])} << 64) | ~static_cast<std::uint64_t>(column);
    };
    if (n < kFew) {
      // Deal the values into n hands. Each hand's best reaches the least of those, so n values do.
      Standing bar = ~Standing{0};
      for (int64_t hand = 0; hand < n; ++hand) {
        Standing best = 0;
        for (int64_t i = hand; i < count; i += n) best = std::max(best, standing_of(list[i]));
        bar = std::min(bar, best);
      }
      int64_t reaching = 0;
      for (int64_t i = 0; i < count; ++i) {
        s_.sorted[reaching] = static_cast<Index>(i);
        reaching += standing_of(list[i]) >= bar ? 1 : 0;
      }
      for (int64_t i = 0; i < reaching; ++i) std::swap(list[i], list[s_.sorted[i]]);
      count = reaching;
    }
    if (count > kFew) {
      return std::nth_element(list, list + n - 1, list + count,
                              [&](Index x, Index y) { return standing_of(x) > standing_of(y); });
    }
    std::uint64_t ranks[kFew];
    int64_t columns[kFew];
    for (int64_t i = 0; i < count; ++i)
      std::tie(ranks[i], columns[i]) = std::pair(rank_of(sums[list[i]]), list[i]);
    for (int64_t i = 0; i < count; ++i) {
      int64_t better = 0;
      for (int64_t j = 0; j < count; ++j) {
        better += int64_t{ranks[j] > ranks[i]} |
                  (int64_t{ranks[j] == ranks[i]} & int64_t{columns[j] < columns[i]});
      }
      list[better] = static_cast<Index>(columns[i]);
    }
  }

  HWY_INLINE void write_indices(const IndexOutput& out, int64_t first, int64_t count) const {
    const Index* sorted = s_.sorted;
    if (out.names == nullptr && !out.is_wide) {
      Index* to = static_cast<Index*>(out.data) + first;
      for (int64_t i = 0, base = out.base; i < count; ++i)
        to[i] = static_cast<Index>(sorted[i] + base);
      return;
    }
    const IndexOutput own = out;
    for (int64_t i = 0; i < count; ++i) own.write(first + i, sorted[i]);
  }

  HWY_INLINE void take(const Index* columns, int64_t count, T* values) const {
    T* sums = sums_;
    for (int64_t i = 0; i < count; ++i) values[i] = std::exchange(sums[columns[i]], T{});
  }

  HWY_INLINE void clear(const Index* columns, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) sums_[columns[i]] = T{};
  }

  const RowColumns columns_;
  const SparseRows rows_;
  const SparseScratch s_;
  T* sums_;
};

}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
