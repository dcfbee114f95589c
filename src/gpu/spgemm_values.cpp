// The values of a sparse product at known columns. A team owns a short row, or a stretch of a long
// one, in shared memory, and takes its terms one row of B at a time, so that no sum needs an
// atomic.

#include "gpu/sparse_rows.h"

namespace edgewise::gpu {
namespace {

constexpr int kShortRow = 32;
constexpr int kStretch = 256;

template <class T, int kSize, int kEntries>
struct ValuesKernel {
  using Lanes = Team<kSize>;
  struct Shared {
    T sums[Lanes::kPerBlock][kEntries];
    Index columns[Lanes::kPerBlock][kEntries];
  };

  Patterns p;
  Numbers numbers;
  RowWindow rows;
  const Index* columns;
  T* values;

  /// A long row's stretches are numbered as Slices are.
  [[nodiscard]] EW_HOST_DEVICE int64_t tasks() const {
    return rows.rows() + (kEntries == kShortRow ? 0 : rows.entries / kEntries);
  }
  [[nodiscard]] EW_DEVICE int64_t first_task(int64_t row) const {
    return ((rows.offsets[row] - rows.origin) / kEntries) + row - rows.first;
  }

  EW_DEVICE void operator()(Shared& shared) const {
    const int64_t task = Lanes::number();
    if (task >= tasks()) return;
    const int64_t row =
        kEntries == kShortRow
            ? rows.first + task
            : last_where(rows.first, rows.last, [&](int64_t r) { return first_task(r) <= task; });
    const int64_t length = rows.offsets[row + 1] - rows.offsets[row];
    const int64_t skipped = kEntries == kShortRow ? 0 : (task - first_task(row)) * kEntries;
    if ((length <= kShortRow) != (kEntries == kShortRow) || skipped >= length) return;
    const int64_t first = rows.offsets[row] - rows.origin + skipped;
    const int count = static_cast<int>(length - skipped < kEntries ? length - skipped : kEntries);

    const Stretch own{shared.sums[Lanes::in_block()], shared.columns[Lanes::in_block()], count,
                      length > kEntries};
    for (int i = Lanes::lane(); i < count; i += kSize) {
      own.sums[i] = T{};
      own.columns[i] = columns[first + i];
    }
    Lanes::sync();
    for (int64_t entry = p.a ? p.a.offsets[row] : 0; p.a && entry < p.a.offsets[row + 1]; ++entry) {
      const T factor = numbers.alpha.times(numbers.a.at<T>(p.a.value_at(entry)));
      add(own, p.b, p.a.columns[entry], [&](int64_t at) { return factor * numbers.b.at<T>(at); });
    }
    if (p.d)
      add(own, p.d, row, [&](int64_t at) { return numbers.beta.times(numbers.d.at<T>(at)); });
    for (int i = Lanes::lane(); i < count; i += kSize) values[first + i] = own.sums[i];
  }

  struct Stretch {
    T* sums;
    Index* columns;
    int count;
    bool is_part;
  };

  template <class Term>
  static EW_DEVICE void add(const Stretch& own, const Pattern& matrix, int64_t k,
                            const Term& term) {
    const int64_t begin = own.is_part ? first_from(matrix, k, own.columns[0]) : matrix.offsets[k];
    const int64_t end = matrix.offsets[k + 1];
    for (int64_t entry = begin + Lanes::lane(); entry < end; entry += kSize) {
      const Index column = matrix.columns[entry];
      const int64_t place = count_below(own.columns, own.count, column);
      if (place == own.count) break;
      // The first of repeated entries adds them all.
      if (own.columns[place] != column || (entry > begin && matrix.columns[entry - 1] == column))
        continue;
      for (int64_t same = entry; same < end && matrix.columns[same] == column; ++same) {
        own.sums[place] = own.sums[place] + term(matrix.value_at(same));
      }
    }
    Lanes::sync();
  }
};

template <class T>
EW_DEVICE T from_lane(T value, int source, int team) {
  if constexpr (kIsComplex<T>) {
    return {shuffle(value.re, source, team), shuffle(value.im, source, team)};
  } else {
    return shuffle(value, source, team);
  }
}

/// A team for each entry.
template <class T>
struct SampleKernel {
  static constexpr int kSize = 8;
  using Lanes = Team<kSize>;

  Sample work;

  EW_DEVICE void operator()() const {
    const int64_t entry = Lanes::number();
    if (entry >= work.where.entries) return;
    const int64_t row = count_below(work.where.offsets + 1, work.where.rows, entry + 1);
    const Index k = work.where.columns[entry];
    const auto dense_at = [&](int64_t found) {
      return work.dense_values.at<T>(work.dense.value_at(found));
    };
    T sum{};
    if (work.sparse) {
      for (int64_t i = work.sparse.offsets[k] + Lanes::lane(); i < work.sparse.offsets[k + 1];
           i += kSize) {
        const int64_t found = find_entry(work.dense, row, work.sparse.columns[i]);
        if (found >= 0)
          sum = sum + (dense_at(found) * work.sparse_values.at<T>(work.sparse.value_at(i)));
      }
      for (int step = kSize / 2; step > 0; step /= 2)
        sum = sum + from_lane(sum, Lanes::lane() ^ step, kSize);
    } else if (const int64_t found = find_entry(work.dense, row, k); found >= 0) {
      sum = dense_at(found);
    }
    if (Lanes::lane() == 0)
      static_cast<T*>(work.out)[work.where.value_at(entry)] = work.factor.times(sum);
  }
};

}  // namespace

void compute_values(Site site, const Patterns& patterns, const Numbers& numbers,
                    const RowWindow& rows, const Index* columns, void* values) {
  with_sparse_type(numbers.dtype, [&](auto type) {
    using T = decltype(type);
    const ValuesKernel<T, 8, kShortRow> short_rows{patterns, numbers, rows, columns,
                                                   static_cast<T*>(values)};
    const ValuesKernel<T, 32, kStretch> long_rows{patterns, numbers, rows, columns,
                                                  static_cast<T*>(values)};
    launch(site, ceil_div(short_rows.tasks(), Team<8>::kPerBlock), short_rows);
    launch(site, ceil_div(long_rows.tasks(), Team<32>::kPerBlock), long_rows);
  });
}

void sample(Site site, const Sample& work) {
  with_sparse_type(work.dtype, [&](auto type) {
    using Kernel = SampleKernel<decltype(type)>;
    launch(site, ceil_div(work.where.entries, Kernel::Lanes::kPerBlock), Kernel{work});
  });
}

}  // namespace edgewise::gpu
