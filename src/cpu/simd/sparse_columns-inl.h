// Finds the columns of a row of C. A short row's are listed as they are met and then ranked in
// vectors; a long one's are read in order from a bitmap.

#if defined(EW_SPARSE_COLUMNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EW_SPARSE_COLUMNS_INL_H
#undef EW_SPARSE_COLUMNS_INL_H
#else
#define EW_SPARSE_COLUMNS_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "cpu/simd/lanes-inl.h"
#include "cpu/simd/sparse.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {

class RowColumns {
 public:
  RowColumns(const SparseRows& rows, const SparseScratch& scratch, int64_t value_bytes = 0)
      : p_(rows.patterns),
        bit_rows_(rows.bit_rows),
        s_(scratch),
        first_row_of_d_(rows.first_row_of_d),
        prefetches_(rows.is_scattered),
        b_values_(static_cast<const std::byte*>(rows.b)),
        value_bytes_(rows.b != nullptr ? value_bytes : 0) {}

  /// Calls fn(entry of A or -1, pattern, row) for each row of B or D that adds to `row`.
  template <class Fn>
  HWY_INLINE void for_each_term(int64_t row, const Fn& fn) const {
    if (p_.a) {
      for (int64_t entry = p_.a.offsets[row], end = p_.a.offsets[row + 1]; entry < end; ++entry) {
        if (prefetches_ && entry + (2 * kAhead) < p_.a.entries) prefetch(p_.a.columns + entry);
        fn(entry, p_.b, p_.a.columns[entry]);
      }
    }
    if (p_.d) fn(-1, p_.d, row - first_row_of_d_);
  }

  /// Stops early once there are `enough`.
  HWY_INLINE int64_t count(int64_t row, int64_t enough) const {
    if (p_.mask) return masked(row, list(row));
    if (bit_rows_.offsets != nullptr && enough >= p_.columns) return count_by_bits(row);
    Index* stamps = s_.stamps;
    int64_t count = 0;
    for_each_term(row, [&](int64_t, const Pattern& term, int64_t k) {
      if (count >= enough) return;
      for (const Index *column = term.columns + term.offsets[k],
                       *end = term.columns + term.offsets[k + 1];
           column < end; ++column) {
        count += stamps[*column] != row ? 1 : 0;
        stamps[*column] = static_cast<Index>(row);
      }
    });
    return count;
  }

  /// Lists them, unsorted, and calls visit(entry of A or -1)(entry of B or D, column) for every
  /// term.
  template <class Visit>
  HWY_INLINE int64_t list(int64_t row, const Visit& visit) const {
    Index* stamps = s_.stamps;
    Index* next = s_.list;
    for_each_term(row, [&](int64_t in_a, const Pattern& term, int64_t k) {
      const auto visit_term = visit(in_a);
      const Index* columns = term.columns;
      for (int64_t entry = term.offsets[k], end = term.offsets[k + 1]; entry < end; ++entry) {
        const Index column = columns[entry];
        // Without the branch, each store's address would wait for the load before it.
        if (stamps[column] != row) {
          stamps[column] = static_cast<Index>(row);
          *next++ = column;
        }
        visit_term(entry, column);
      }
    });
    return next - s_.list;
  }

  HWY_INLINE int64_t list(int64_t row) const {
    return list(row, [](int64_t) { return [](int64_t, Index) {}; });
  }

  /// The same from the rows of B as sets.
  HWY_INLINE int64_t list_by_bits(int64_t row) const {
    Index* next = s_.list;
    for (const Index word : list_words(row))
      next = write_bits(std::exchange(s_.bits[word], 0), word * 64, next);
    return next - s_.list;
  }

  /// Moves the listed columns that the mask allows to the front, and returns their number.
  HWY_INLINE int64_t masked(int64_t row, int64_t count) const {
    if (!p_.mask) return count;
    for (int64_t entry = p_.mask.offsets[row]; entry < p_.mask.offsets[row + 1]; ++entry) {
      s_.allowed[p_.mask.columns[entry]] = static_cast<Index>(row);
    }
    return std::partition(s_.list, s_.list + count,
                          [&](Index column) { return s_.allowed[column] == row; }) -
           s_.list;
  }

  /// Sorts the start of the list into `sorted`.
  HWY_INLINE void sort(int64_t count) const {
    if (count <= kMostRanked) return rank(count);
    if (!suits_bitmap(count)) {
      std::sort(s_.sorted, std::copy_n(s_.list, count, s_.sorted));
      return;
    }
    for (int64_t i = 0; i < count; ++i) set_bit(s_.list[i]);
    read_bitmap();
  }

  /// Whether a row of this length is found faster in the bitmap than by listing and sorting it.
  [[nodiscard]] HWY_INLINE bool prefers_bitmap(int64_t count) const {
    return !p_.mask && count > (bit_rows_.offsets != nullptr ? kMostRanked / 4 : kMostRanked) &&
           suits_bitmap(count);
  }

  /// Writes them to `sorted`.
  HWY_INLINE void find_in_bitmap(int64_t row) const {
    for_each_word(row, [bits = s_.bits, touched = s_.touched](int64_t word, std::uint64_t own) {
      bits[word] |= own;
      touched[word] = 1;
    });
    read_bitmap();
  }

  HWY_INLINE void set_bit(Index column) const {
    s_.bits[column >> 6] |= std::uint64_t{1} << (column & 63);
    s_.touched[column >> 6] = 1;
  }

  /// Empties the bitmap into `sorted`.
  HWY_INLINE void read_bitmap() const {
    const hn::ScalableTag<std::uint8_t> d;
    constexpr int64_t kStep = kLanes<decltype(d)>;
    Index* next = s_.sorted;
    std::uint64_t* bits = s_.bits;
    for (int64_t first = 0, words = ceil_div(p_.columns, 64); first < words; first += kStep) {
      std::uint8_t packed[8] = {};
      StoreMaskBits(d, LoadU(d, s_.touched + first) != Zero(d), packed);
      auto flags = std::bit_cast<std::uint64_t>(std::to_array(packed));
      if (flags != 0) StoreU(Zero(d), d, s_.touched + first);
      for (; flags != 0; flags &= flags - 1) {
        const int64_t word = first + std::countr_zero(flags);
        next = write_bits(std::exchange(bits[word], 0), static_cast<Index>(word * 64), next);
      }
    }
  }

 private:
  static constexpr int64_t kMostRanked = 64;

  static constexpr int64_t kAhead = 6;

  /// Each stage reads what the one before it fetched.
  HWY_INLINE void prefetch(const Index* rows_of_b) const {
    hwy::Prefetch(p_.b.offsets + rows_of_b[2 * kAhead]);
    const int64_t first = p_.b.offsets[rows_of_b[kAhead]];
    hwy::Prefetch(p_.b.columns + first);
    hwy::Prefetch(b_values_ + (first * value_bytes_));
    const Index* row = p_.b.offsets + rows_of_b[kAhead / 2];
    for (int64_t entry = row[0]; entry < std::min(row[1], row[0] + 2); ++entry) {
      hwy::Prefetch(s_.stamps + p_.b.columns[entry]);
      hwy::Prefetch(static_cast<const std::byte*>(s_.sums) + (p_.b.columns[entry] * value_bytes_));
    }
  }

  [[nodiscard]] HWY_INLINE bool suits_bitmap(int64_t count) const {
    return p_.columns <= count * 16384;
  }

  template <class Fn>
  HWY_INLINE void for_each_word(int64_t row, const Fn& fn) const {
    for_each_term(row, [&](int64_t in_a, const Pattern& term, int64_t k) {
      if (in_a >= 0 && bit_rows_.offsets != nullptr) {
        const BitRows sets = bit_rows_;
        for (int64_t i = sets.offsets[k], end = sets.offsets[k + 1]; i < end; ++i)
          fn(sets.words[i], sets.bits[i]);
        return;
      }
      for (const Index *column = term.columns + term.offsets[k],
                       *end = term.columns + term.offsets[k + 1];
           column < end; ++column) {
        fn(*column >> 6, std::uint64_t{1} << (*column & 63));
      }
    });
  }

  /// Sets the row's bits, and returns the words that hold them, unsorted.
  HWY_INLINE std::span<Index> list_words(int64_t row) const {
    Index* next = s_.sorted;
    for_each_word(row, [&, bits = s_.bits](int64_t word, std::uint64_t own) {
      *next = static_cast<Index>(word);
      next += bits[word] == 0 ? 1 : 0;
      bits[word] |= own;
    });
    return {s_.sorted, next};
  }

  HWY_INLINE int64_t count_by_bits(int64_t row) const {
    int64_t count = 0;
    for (const Index word : list_words(row))
      count += std::popcount(std::exchange(s_.bits[word], 0));
    return count;
  }

  /// Writes a few more than there are, since a loop that ended at the last bit would mispredict.
  static HWY_INLINE Index* write_bits(std::uint64_t word, Index first, Index* out) {
    Index* end = out + std::popcount(word);
#if HWY_TARGET == HWY_AVX3
    if (end - out > 4) {
      const hn::ScalableTag<Index> d;
      for (int part = 0; part < 4; ++part, word >>= 16) {
        const auto chosen = static_cast<std::uint16_t>(word);
        StoreU(Compress(Iota(d, 0) + Set(d, first + (16 * part)), hn::Mask<decltype(d)>{chosen}), d,
               out);
        out += std::popcount(chosen);
      }
      return end;
    }
#endif
    do {
      HWY_UNROLL(4)
      for (int i = 0; i < 4; ++i, word &= word - 1) *out++ = first + std::countr_zero(word);
    } while (word != 0);
    return end;
  }

  /// A column's place is the number of smaller ones, which takes no branch to find.
  HWY_INLINE void rank(int64_t count) const {
    const hn::ScalableTag<Index> d;
    constexpr int64_t kStep = kLanes<decltype(d)>;
    const Index* list = s_.list;
    for (int64_t first = 0; first < count; first += kStep) {
      const auto own = LoadU(d, list + first);
      auto smaller = Zero(d);
      for (int64_t i = 0; i < count; ++i) smaller = smaller - VecFromMask(d, Set(d, list[i]) < own);
      Index places[kStep];
      StoreU(smaller, d, places);
      for (int64_t i = 0; i < std::min(kStep, count - first); ++i)
        s_.sorted[places[i]] = list[first + i];
    }
  }

  const Patterns p_;
  const BitRows bit_rows_;
  const SparseScratch s_;
  int64_t first_row_of_d_;
  bool prefetches_;
  const std::byte* b_values_;
  int64_t value_bytes_;
};

}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
