// Where the rows of B are short, a loop over each would mispredict at every end. So the terms of
// many rows of C are first listed without such a loop, and the few terms of a short row are then
// merged in vectors.

#if defined(EW_SPARSE_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EW_SPARSE_TERMS_INL_H
#undef EW_SPARSE_TERMS_INL_H
#else
#define EW_SPARSE_TERMS_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "cpu/simd/lanes-inl.h"
#include "cpu/simd/sparse.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {

/// The products that make up some rows of A B, in the order that Gustavson's loop meets them.
/// With T = void, only their columns.
template <class T>
class TermList {
  static constexpr bool kHasValues = !std::is_void_v<T>;
  using Value = std::conditional_t<kHasValues, T, char>;

 public:
  static constexpr int kShortRow = std::min<int>(16, 2 * kLanes<hn::ScalableTag<Index>>);

  explicit TermList(const SparseRows& rows) : rows_(rows) {}

  /// Lists as many rows of [begin, end) as fit, and returns the first that does not.
  HWY_INLINE int64_t list(int64_t begin, int64_t end) {
    const Pattern a = rows_.patterns.a;
    end = std::min(end, begin + kCapacity);
    const int64_t first = a.offsets[begin];
    const int64_t listed =
        list_entries(first, std::min<int64_t>(a.offsets[end], first + kCapacity));
    first_row_ = begin;
    offsets_[0] = 0;
    int64_t row = begin;
    for (; row < end && a.offsets[row + 1] <= listed; ++row)
      offsets_[row + 1 - begin] = ends_[a.offsets[row + 1] - first];
    // The vectors of the last rows read on.
    std::fill_n(columns_ + ends_[listed - first], kSlack, 0);
    return row;
  }

  /// The same sums, as those of a matrix D alone.
  [[nodiscard]] HWY_INLINE SparseRows as_addend() const {
    SparseRows rows{.patterns = rows_.patterns,
                    .d = kHasValues ? values_ : nullptr,
                    .first_row_of_d = first_row_};
    rows.patterns.a = {};
    rows.patterns.d = {.offsets = offsets_, .columns = columns_};
    return rows;
  }

  [[nodiscard]] HWY_INLINE bool is_short(int64_t row) const {
    return start_of(row + 1) - start_of(row) <= kShortRow;
  }

  /// Of a short row.
  HWY_INLINE int64_t count_columns(int64_t row) const {
    Index distinct[kShortRow];
    return with_width(row,
                      [&](auto d, auto width) { return find_distinct(d, width, row, distinct); });
  }

  /// Writes short rows of C.
  HWY_INLINE void write(int64_t begin, int64_t end, const SparseOutput& given) {
    const SparseOutput out = given;
    const int64_t first = out.offsets[begin];
    for (int64_t row = begin; row < end; ++row) {
      with_width(row, [&](auto d, auto width) {
        find_places(d, width, row, static_cast<Index>(out.offsets[row] - first));
      });
    }
    const int64_t first_term = start_of(begin);
    const int64_t end_term = start_of(end);
    Value* sums = static_cast<Value*>(out.values) + first;
    std::fill_n(sums, out.offsets[end] - first, Value{});
    for (int64_t term = first_term; term < end_term; ++term) {
      const int64_t place = places_[term];
      sums[place] += values_[term];
      out.indices.write(first + place, columns_[term]);
    }
  }

 private:
  static constexpr int64_t kCapacity = 1024;
  static constexpr int64_t kCopied = 8;
  static constexpr int64_t kSlack = 16;

  [[nodiscard]] HWY_INLINE int64_t start_of(int64_t row) const {
    return offsets_[row - first_row_];
  }

  /// Lists the terms of as many entries of A as fit, and returns the first that does not.
  HWY_INLINE int64_t list_entries(int64_t first, int64_t last) {
    const Index* rows_of_b = rows_.patterns.a.columns;
    const Pattern b = rows_.patterns.b;
    const auto* factors = static_cast<const Value*>(rows_.a);
    const auto* values = static_cast<const Value*>(rows_.b);
    int64_t terms = 0;
    ends_[0] = 0;
    for (int64_t entry = first; entry < last; ++entry) {
      const int64_t from = b.offsets[rows_of_b[entry]];
      const int64_t length = b.offsets[rows_of_b[entry] + 1] - from;
      if (terms + length > kCapacity) return entry;
      const auto copy = [&](auto count, int64_t at) {
        std::memcpy(columns_ + terms + at, b.columns + from + at, count * sizeof(Index));
        if constexpr (kHasValues) {
          const hn::CappedTag<T, count> d;
          for (int64_t i = at; i < at + count; i += kLanes<decltype(d)>) {
            StoreU(Set(d, factors[entry]) * LoadU(d, values + from + i), d, values_ + terms + i);
          }
        }
      };
      if (HWY_LIKELY(from + length + kCopied <= b.entries)) {
        // What this copies past the row's end, the next row overwrites.
        copy(std::integral_constant<int, kCopied>(), 0);
        for (int64_t at = kCopied; at < length; at += kCopied)
          copy(std::integral_constant<int, kCopied>(), at);
      } else {
        for (int64_t at = 0; at < length; ++at) copy(std::integral_constant<int, 1>(), at);
      }
      terms += length;
      ends_[entry + 1 - first] = static_cast<Index>(terms);
    }
    return last;
  }

  /// Calls fn(tag, width) with a constant width that covers a short row.
  template <class Fn>
  HWY_INLINE auto with_width(int64_t row, const Fn& fn) const {
    if (start_of(row + 1) - start_of(row) <= kShortRow / 2) {
      return fn(hn::CappedTag<Index, kShortRow / 2>(),
                std::integral_constant<int, kShortRow / 2>());
    }
    return fn(hn::CappedTag<Index, kShortRow>(), std::integral_constant<int, kShortRow>());
  }

  /// Writes each column where it first occurs, and a larger number elsewhere; returns their number.
  template <class D>
  HWY_INLINE int64_t find_distinct(D d, int width, int64_t row, Index* distinct) const {
    const Index* columns = columns_ + start_of(row);
    const auto terms = Set(d, static_cast<Index>(start_of(row + 1) - start_of(row)));
    int64_t count = 0;
    for (int part = 0; part < width; part += kLanes<D>) {
      const auto own = LoadU(d, columns + part);
      const auto position = Iota(d, part);
      auto first = position;
      HWY_UNROLL(16)
      for (int i = std::min<int>(width, part + kLanes<D>) - 2; i >= 0; --i) {
        first = IfThenElse(own == Set(d, columns[i]), Set(d, i), first);
      }
      const auto is_new = And(first == position, position < terms);
      StoreU(IfThenElse(is_new, own, Set(d, kHighest<Index>)), d, distinct + part);
      count += static_cast<int64_t>(CountTrue(d, is_new));
    }
    return count;
  }

  /// A term's place in its row is the number of smaller columns. This writes past the row's terms.
  template <class D>
  HWY_INLINE void find_places(D d, int width, int64_t row, Index start) {
    Index distinct[kShortRow];
    find_distinct(d, width, row, distinct);
    // Keeps the compiler from taking the lanes out of the register, which costs more than loads.
    asm volatile("" : "+m"(distinct));
    for (int part = 0; part < width; part += kLanes<D>) {
      const auto own = LoadU(d, columns_ + start_of(row) + part);
      auto place = Set(d, start);
      HWY_UNROLL(16)
      for (int i = 0; i < width; ++i) place = place - VecFromMask(d, Set(d, distinct[i]) < own);
      StoreU(place, d, places_ + start_of(row) + part);
    }
  }

  const SparseRows& rows_;
  int64_t first_row_ = 0;
  Index offsets_[kCapacity + 1];  // Of each row's terms.
  Index ends_[kCapacity + 1];     // Of the terms of each entry of A.
  Index columns_[kCapacity + kSlack];
  Index places_[kCapacity + kSlack];
  Value values_[kCapacity + kSlack];
};

}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
