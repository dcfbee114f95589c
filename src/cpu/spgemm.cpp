// Prepares a sparse product's operands, and shares its rows out among threads.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/parallel.h"
#include "cpu/simd/sparse.h"

namespace edgewise::cpu {
namespace {

constexpr int64_t kStep = 4096;

/// Calls body(worker, begin, end) on short ranges of rows, which workers take as they come free.
/// Each worker first calls start(worker).
template <class Start, class Body>
void share_rows(int workers, int64_t rows, const Start& start, const Body& body) {
  const int64_t step = std::clamp<int64_t>(rows / (int64_t{64} * workers), 1, kStep);
  std::atomic<int64_t> next = 0;
  parallel_for(workers, workers, [&](int64_t worker) {
    start(worker);
    while (true) {
      // Long stretches at first keep the workers from faulting in the same pages.
      const int64_t length = std::max(step, (rows - next) / (int64_t{32} * workers));
      const int64_t begin = next.fetch_add(length);
      if (begin >= rows) break;
      body(worker, begin, std::min(rows, begin + length));
    }
  });
}

/// Roughly, from a sample of the entries of A.
int64_t products_of(const Pattern& a, const Pattern& b) {
  const int64_t step = (a.entries / 1024) + 1;
  int64_t products = 0;
  for (int64_t entry = 0; entry < a.entries; entry += step)
    products += b.offsets[a.columns[entry] + 1] - b.offsets[a.columns[entry]];
  return products * step;
}

/// Whether B is too large for the nearest caches, and most sampled entries of A lie far from all
/// those of the rows just before them.
bool is_scattered(const Pattern& a, const Pattern& b) {
  constexpr int64_t kCachedEntries = 1 << 16;
  constexpr int64_t kRecent = 128;
  if (b.entries < kCachedEntries) return false;
  int64_t votes = 0;
  for (int64_t entry = kRecent; entry < a.entries; entry += (a.entries / 32) + 1) {
    const auto is_near = [&](Index column) { return std::abs(column - a.columns[entry]) < 8; };
    votes += std::any_of(a.columns + entry - kRecent, a.columns + entry, is_near) ? -1 : 2;
  }
  return votes > 0;
}

/// The entries of B, with neighbours that lie in one span of 2^shift columns merged. A column that
/// does not ascend starts a new span, so a span never holds one twice.
class Spans {
 public:
  /// Empty unless, in a sample of rows, the spans hold `worthwhile` entries on average.
  Spans(const Pattern& b, int shift, double worthwhile, int threads) : b_(b), shift_(shift) {
    int64_t entries = 0;
    int64_t spans = 0;
    for (int64_t row = 0; row < b.rows; row += (b.rows / 256) + 1) {
      entries += b.offsets[row + 1] - b.offsets[row];
      spans += count_in(row);
    }
    if (static_cast<double>(entries) <= worthwhile * static_cast<double>(spans)) return;
    offsets = scratch<Index>(b.rows + 1);
    offsets[0] = 0;
    for_each_row(threads,
                 [&](int64_t row) { offsets[row + 1] = static_cast<Index>(count_in(row)); });
    std::partial_sum(offsets.get(), offsets.get() + b.rows + 1, offsets.get());
  }

  [[nodiscard]] int64_t count() const { return offsets[b_.rows]; }

  /// Fills kPer values for each span: zeros, and then put(the span's values, entry, column).
  template <int kPer, class T, class Put>
  void fill(T* values, int threads, const Put& put) const {
    for_each_row(threads, [&](int64_t row) {
      std::fill(values + (int64_t{offsets[row]} * kPer),
                values + (int64_t{offsets[row + 1]} * kPer), T{});
      int64_t span = offsets[row] - 1;
      for (int64_t entry = b_.offsets[row], first = entry, end = b_.offsets[row + 1]; entry < end;
           ++entry) {
        span += entry == first || starts_span(entry) ? 1 : 0;
        put(span, entry, b_.columns[entry]);
      }
    });
  }

  std::shared_ptr<Index[]> offsets;

 private:
  [[nodiscard]] bool starts_span(int64_t entry) const {
    const Index column = b_.columns[entry];
    const Index before = b_.columns[entry - 1];
    return static_cast<int>(((column ^ before) >> shift_) != 0) +
               static_cast<int>(column <= before) >
           0;
  }

  [[nodiscard]] int64_t count_in(int64_t row) const {
    const int64_t first = b_.offsets[row];
    const int64_t end = b_.offsets[row + 1];
    Index count = first < end ? 1 : 0;
    for (int64_t entry = first + 1; entry < end; ++entry) count += starts_span(entry) ? 1 : 0;
    return count;
  }

  template <class Fn>
  void for_each_row(int threads, const Fn& fn) const {
    parallel_ranges(threads_for(threads, 2 * b_.entries), b_.rows, 256,
                    [&](int64_t begin, int64_t end) {
                      for (int64_t row = begin; row < end; ++row) fn(row);
                    });
  }

  Pattern b_;
  int shift_;
};

/// The values in the order of the pattern, times a factor: in place, or else in `copy`.
template <class T>
const T* in_order(const Pattern& pattern, SparseValues values, Coefficient factor, int threads,
                  std::shared_ptr<T[]>& copy) {
  if (pattern.order == nullptr && values.stride == 1 && factor.is_one &&
      !(kIsComplex<T> && values.conjugates)) {
    return static_cast<const T*>(values.data);
  }
  copy = scratch<T>(pattern.entries);
  parallel_ranges(threads_for(threads, 2 * pattern.entries), pattern.entries, kStep,
                  [&, to = copy.get()](int64_t begin, int64_t end) {
                    for (int64_t entry = begin; entry < end; ++entry)
                      to[entry] = factor.times(values.at<T>(pattern.value_at(entry)));
                  });
  return copy.get();
}

template <class T>
bool are_finite(const T* values, int64_t count) {
  int64_t finite = 0;
  for (int64_t i = 0; i < count; ++i) finite += std::abs(values[i]) < kHighest<T> ? 1 : 0;
  return finite == count;
}

class CpuProduct final : public SparseProduct {
 public:
  CpuProduct(const Patterns& patterns, int threads) : rows_{patterns} {
    const int64_t products = patterns.a ? products_of(patterns.a, patterns.b) : 0;
    const int64_t work = products + patterns.a.entries + patterns.d.entries + patterns.rows;
    // A worker should do more than clear its scratch.
    workers_ = static_cast<int>(
        std::min<int64_t>(threads_for(threads, 4 * work), 2 + (work / patterns.columns)));
    rows_.is_scattered = patterns.a && is_scattered(patterns.a, patterns.b);
    constexpr int64_t kUsesToPay = 6;
    if (!patterns.a || products < kUsesToPay * patterns.b.entries) return;

    const Spans words(patterns.b, 6, 2.5, workers_);
    if (!words.offsets) return;
    word_offsets_ = words.offsets;
    words_ = scratch<Index>(words.count());
    bits_ = scratch<std::uint64_t>(words.count());
    words.fill<1>(bits_.get(), workers_,
                  [to = words_.get(), bits = bits_.get()](int64_t span, int64_t, Index column) {
                    to[span] = column >> 6;
                    bits[span] |= std::uint64_t{1} << (column & 63);
                  });
    rows_.bit_rows = {word_offsets_.get(), words_.get(), bits_.get()};
    if (products >= 3 * kUsesToPay * patterns.b.entries)
      runs_.emplace(patterns.b, 2, 1.9, workers_);
  }

  [[nodiscard]] int64_t workspace_bytes() const override { return workers_ * bytes_per_worker(); }

  void count(const Site& /*site*/, void* workspace, const Numbers& numbers,
             int64_t* offsets) const override {
    const Use use{rows_.patterns.selection.drops_zeros, true};
    run(workspace, numbers, use,
        [&](simd::SparseOps ops, const auto&... where) { ops.count(where..., offsets + 1); });
    offsets[0] = 0;
    std::partial_sum(offsets, offsets + rows_.patterns.rows + 1, offsets);
  }

  void fill(const Site& /*site*/, void* workspace, const Numbers& numbers,
            const SparseOutput& out) const override {
    if (out.values != nullptr) expect_writes(out.values, out.entries * size_of(numbers.dtype));
    if (out.known == nullptr)
      expect_writes(out.indices.data, out.entries * (out.indices.is_wide ? 8 : 4));
    const Use use{out.values != nullptr || rows_.patterns.selection.needs_values(),
                  out.known == nullptr};
    run(workspace, numbers, use,
        [&](simd::SparseOps ops, const auto&... where) { ops.fill(where..., out); });
  }

 private:
  struct Use {
    bool values, columns;
  };

  [[nodiscard]] int64_t padded_columns() const {
    return (ceil_div(rows_.patterns.columns, 512) * 512) + (4 * simd::kSparseSlack);
  }
  [[nodiscard]] int64_t bytes_per_worker() const { return padded_columns() * (16 + (4 * 4) + 1); }

  [[nodiscard]] simd::SparseScratch scratch_of(void* workspace, int64_t worker) const {
    const int64_t n = padded_columns();
    std::byte* sums = static_cast<std::byte*>(workspace) + (worker * bytes_per_worker());
    auto* lists = reinterpret_cast<Index*>(sums + (16 * n));
    auto* bits = reinterpret_cast<std::uint64_t*>(lists + (4 * n));
    return {lists,
            lists + n,
            lists + (2 * n),
            lists + (3 * n),
            bits,
            reinterpret_cast<std::uint8_t*>(bits + (n / 64)),
            sums};
  }

  template <class T, class Fn>
  void with_values(const Numbers& numbers, const Fn& fn) const {
    simd::SparseRows rows = rows_;
    const Patterns& p = rows.patterns;
    std::shared_ptr<T[]> copies[4];
    const T* a = in_order(p.a, numbers.a, numbers.alpha, workers_, copies[0]);
    const T* b = in_order(p.b, numbers.b, {}, workers_, copies[1]);
    rows.a = a;
    rows.b = b;
    rows.d = in_order(p.d, numbers.d, numbers.beta, workers_, copies[2]);
    std::shared_ptr<Index[]> firsts;
    if constexpr (std::is_floating_point_v<T>) {
      // An infinite factor would turn the padding to NaN.
      if (runs_ && runs_->offsets && are_finite(a, p.a.entries)) {
        constexpr int kRun = simd::kRunColumns;
        copies[3] = scratch<T>(runs_->count() * kRun);
        firsts = scratch<Index>(runs_->count());
        runs_->template fill<kRun>(copies[3].get(), workers_,
                                   [b, to = copies[3].get(), first = firsts.get()](
                                       int64_t run, int64_t entry, Index column) {
                                     first[run] = column & -kRun;
                                     to[(run * kRun) + (column & (kRun - 1))] = b[entry];
                                   });
        rows.run_rows = {runs_->offsets.get(), firsts.get(), copies[3].get()};
      }
    }
    fn(rows);
  }

  template <class Body>
  void run(void* workspace, const Numbers& numbers, Use use, const Body& body) const {
    const simd::SparseOps ops = simd::find_sparse_ops(numbers.dtype);
    const int64_t n = padded_columns();
    const auto clear = [&](int64_t worker) {
      const simd::SparseScratch own = scratch_of(workspace, worker);
      if (use.values)
        std::fill_n(static_cast<std::byte*>(own.sums), n * size_of(numbers.dtype), std::byte{0});
      if (!use.columns) return;
      std::fill_n(own.stamps, (rows_.patterns.mask ? 2 : 1) * n, -1);
      std::fill_n(own.bits, n / 64, 0);
      std::fill_n(own.touched, (n / 64) + 64, 0);
    };
    const auto share = [&](const simd::SparseRows& rows) {
      // A forked child must do without the parent's threads.
      share_rows(threads_for(workers_, kHighest<int64_t>), rows.patterns.rows, clear,
                 [&](int64_t worker, int64_t begin, int64_t end) {
                   body(ops, rows, scratch_of(workspace, worker), begin, end);
                 });
    };
    if (!use.values) return share(rows_);
    with_sparse_type(numbers.dtype, [&]<class T>(T) { with_values<T>(numbers, share); });
  }

  simd::SparseRows rows_;
  int workers_;
  std::shared_ptr<Index[]> word_offsets_, words_;
  std::shared_ptr<std::uint64_t[]> bits_;
  std::optional<Spans> runs_;
};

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
  share_rows(workers, work.where.rows, clear, [&](int64_t worker, int64_t begin, int64_t end) {
    T* dense = rows.get() + (worker * work.columns);
    Index* stamp = stamps.get() + (worker * work.columns);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t entry = work.dense.offsets[row]; entry < work.dense.offsets[row + 1]; ++entry) {
        dense[work.dense.columns[entry]] = work.dense_values.at<T>(work.dense.value_at(entry));
        stamp[work.dense.columns[entry]] = static_cast<Index>(row);
      }
      for (int64_t entry = work.where.offsets[row]; entry < work.where.offsets[row + 1]; ++entry) {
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

std::unique_ptr<SparseProduct> prepare(const Patterns& patterns, int threads) {
  return std::make_unique<CpuProduct>(patterns, threads);
}

void sample(const Sample& work, int threads) {
  with_sparse_type(work.dtype, [&]<class T>(T) { sample_rows<T>(work, threads); });
}

void write_indices(IndexList from, IndexOutput out, int threads) {
  expect_writes(out.data, from.count * (out.is_wide ? 8 : 4));
  parallel_ranges(threads_for(threads, from.count), from.count, 4 * kStep,
                  [=](int64_t begin, int64_t end) {
                    if (!from.is_wide && !out.is_wide && out.base == 0 && out.names == nullptr) {
                      std::copy_n(static_cast<const Index*>(from.data) + begin, end - begin,
                                  static_cast<Index*>(out.data) + begin);
                      return;
                    }
                    for (int64_t i = begin; i < end; ++i) out.write(i, from.at(i));
                  });
}

}  // namespace edgewise::cpu
