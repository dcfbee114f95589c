// Prepares a sparse product's operands, and shares its rows out among threads.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>

#include "cpu/kernels.h"
#include "cpu/simd/sparse.h"
#include "cpu/spans.h"
#include "cpu/sparse_rows.h"

namespace edgewise::cpu {
namespace {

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

template <class T>
bool are_finite(const T* values, int64_t count, int threads) {
  std::atomic<bool> all = true;
  parallel_ranges(threads_for(threads, count), count, kSparseStep, [&](int64_t begin, int64_t end) {
    const auto is_finite = [](T value) { return std::abs(value) < kHighest<T>; };
    if (std::count_if(values + begin, values + end, is_finite) != end - begin) all = false;
  });
  return all;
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
    constexpr int64_t kShortRowOfB = 12;
    constexpr int64_t kFewTerms = 48;
    rows_.lists_terms =
        patterns.a && !patterns.d &&
        products <= std::min(kShortRowOfB * patterns.a.entries, kFewTerms * patterns.rows);
    constexpr int64_t kUsesToPay = 6;
    if (!patterns.a || rows_.lists_terms || products < kUsesToPay * patterns.b.entries) return;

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
    add_up(offsets, rows_.patterns.rows + 1, workers_);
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
      if (runs_ && runs_->offsets && are_finite(a, p.a.entries, workers_)) {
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
                 [&](int64_t worker, int64_t begin, int64_t end, const auto& prepare) {
                   const auto cleared = [&] {
                     prepare();
                     return scratch_of(workspace, worker);
                   };
                   body(ops, rows, simd::LazyScratch(std::cref(cleared)), begin, end);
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

}  // namespace

std::unique_ptr<SparseProduct> prepare(const Patterns& patterns, int threads) {
  return std::make_unique<CpuProduct>(patterns, threads);
}

void write_indices(IndexList from, IndexOutput out, int threads) {
  expect_writes(out.data, from.count * (out.is_wide ? 8 : 4));
  parallel_ranges(threads_for(threads, from.count), from.count, 4 * kSparseStep,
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
