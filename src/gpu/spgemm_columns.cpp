// The columns of each row of a sparse product. Rows are binned by size: a team with a hash table in
// shared memory takes a short one, and a block that slides a bitmap along it takes the longest.

#include <algorithm>

#include "gpu/sparse_rows.h"

namespace edgewise::gpu {
namespace {

constexpr Index kFree = kHighest<Index>;

/// Counts into `lengths` or, without that, writes to `columns`.
struct Job {
  Patterns p;
  RowWindow rows;
  Index* bins;
  int64_t* lengths;
  Index* columns;

  [[nodiscard]] EW_HOST_DEVICE Index* rows_in(int bin) const {
    return bins + kBins + (bin * rows.rows());
  }

  /// At least the row's number of columns; once it is counted, exactly that.
  [[nodiscard]] EW_DEVICE int64_t bound(int64_t row) const {
    if (lengths == nullptr) return rows.offsets[row + 1] - rows.offsets[row];
    int64_t terms = p.d ? p.d.offsets[row + 1] - p.d.offsets[row] : 0;
    for (int64_t entry = p.a ? p.a.offsets[row] : 0;
         p.a && entry < p.a.offsets[row + 1] && terms < kHighestBound; ++entry) {
      terms += p.b.offsets[p.a.columns[entry] + 1] - p.b.offsets[p.a.columns[entry]];
    }
    return terms < p.columns ? terms : p.columns;
  }
  static constexpr int64_t kHighestBound = 4097;

  /// Calls fn(pattern, row, lane, lanes) on each row of B or D that adds to `row`, eight lanes
  /// each.
  template <class Team, class Fn>
  EW_DEVICE void for_each_term(int64_t row, int size, const Fn& fn) const {
    for (int64_t entry = p.a ? p.a.offsets[row] + (Team::lane() / 8) : 0;
         p.a && entry < p.a.offsets[row + 1]; entry += size / 8) {
      fn(p.b, p.a.columns[entry], Team::lane() % 8, 8);
    }
    if (p.d) fn(p.d, row, Team::lane(), size);
  }

  [[nodiscard]] EW_DEVICE bool allows(int64_t row, Index column) const {
    return !p.mask || find_entry(p.mask, row, column) >= 0;
  }
};

struct ClearBins {
  Index* bins;

  EW_DEVICE void operator()(int64_t bin) const { bins[bin] = 0; }
};

struct BinRows {
  Job job;

  EW_DEVICE void operator()(int64_t i) const {
    const int64_t row = job.rows.first + i;
    const int64_t bound = job.bound(row);
    if (bound == 0) {
      if (job.lengths != nullptr) job.lengths[row] = 0;
      return;
    }
    const int bin = bound <= 32 ? 0 : bound <= 256 ? 1 : bound < Job::kHighestBound ? 2 : 3;
    job.rows_in(bin)[fetch_add(job.bins + bin, 1)] = static_cast<Index>(row);
  }
};

template <int kBin, int kSize, int kSlots>
struct HashKernel {
  using Lanes = Team<kSize>;
  struct Shared {
    Index tables[Lanes::kPerBlock][kSlots];
    Index counts[Lanes::kPerBlock];
  };

  Job job;

  EW_DEVICE void operator()(Shared& shared) const {
    Index* table = shared.tables[Lanes::in_block()];
    Index* count = shared.counts + Lanes::in_block();
    for (int64_t task = Lanes::number(); task < job.bins[kBin]; task += Lanes::count()) {
      const int64_t row = job.rows_in(kBin)[task];
      const int slots = job.lengths != nullptr ? kSlots : lanes_for(2 * job.bound(row), kSlots);
      for (int i = Lanes::lane(); i < slots; i += kSize) table[i] = kFree;
      if (Lanes::lane() == 0) *count = 0;
      Lanes::sync();
      fetch_add(count, insert_all(row, table, slots));
      Lanes::sync();
      if (job.lengths == nullptr) {
        sort(table, slots);
        for (int i = Lanes::lane(); i < *count; i += kSize)
          job.columns[job.rows.offsets[row] - job.rows.origin + i] = table[i];
      } else if (Lanes::lane() == 0) {
        job.lengths[row] = *count;
      }
      Lanes::sync();
    }
  }

  /// Returns how many columns this lane was the first to insert.
  EW_DEVICE Index insert_all(int64_t row, Index* table, int slots) const {
    Index inserted = 0;
    job.template for_each_term<Lanes>(
        row, kSize, [&](const Pattern& term, int64_t k, int lane, int lanes) {
          for (int64_t entry = term.offsets[k] + lane; entry < term.offsets[k + 1];
               entry += lanes) {
            const Index column = term.columns[entry];
            if (!job.allows(row, column)) continue;
            for (std::uint32_t slot = (static_cast<std::uint32_t>(column) * 2654435761U) >> 16;;
                 ++slot) {
              const Index old = compare_exchange(table + (slot & (slots - 1)), kFree, column);
              inserted += old == kFree ? 1 : 0;
              if (old == kFree || old == column) break;
            }
          }
        });
    return inserted;
  }

  /// A bitonic sort, which leaves the free slots last.
  static EW_DEVICE void sort(Index* table, int slots) {
    for (int length = 2; length <= slots; length *= 2) {
      for (int gap = length / 2; gap > 0; gap /= 2) {
        for (int pair = Lanes::lane(); pair < slots / 2; pair += kSize) {
          const int low = (2 * pair) - (pair & (gap - 1));
          const Index a = table[low];
          const Index b = table[low + gap];
          if ((a > b) == ((low & length) == 0)) {
            table[low] = b;
            table[low + gap] = a;
          }
        }
        Lanes::sync();
      }
    }
  }
};

struct BitmapKernel {
  using Lanes = Team<kBlockThreads>;
  static constexpr int kWordsPerThread = kBitmapWords / kBlockThreads;
  static constexpr int64_t kWindow = int64_t{32} * kBitmapWords;
  struct Shared {
    std::uint32_t bits[kBitmapWords];
    Index counts[kBlockThreads];
    Index next;
  };

  Job job;

  EW_DEVICE void operator()(Shared& shared) const {
    std::uint32_t* own = shared.bits + (int64_t{thread_index()} * kWordsPerThread);
    for (int64_t task = block_index(); task < job.bins[3]; task += block_count()) {
      const int64_t row = job.rows_in(3)[task];
      int64_t found = 0;
      for (int64_t start = 0; start != kFree;) {
        for (int i = 0; i < kWordsPerThread; ++i) own[i] = 0;
        if (thread_index() == 0) shared.next = kFree;
        sync_block();
        mark(shared, row, start);
        sync_block();
        Index count = 0;
        for (int i = 0; i < kWordsPerThread; ++i) count += count_bits(own[i]);
        const int64_t before = found + running_sum(shared, count) - count;
        if (job.lengths == nullptr)
          write(own, start, job.columns + job.rows.offsets[row] - job.rows.origin + before);
        found += shared.counts[kBlockThreads - 1];
        start = shared.next;
        sync_block();
      }
      if (job.lengths != nullptr && thread_index() == 0) job.lengths[row] = found;
    }
  }

  /// Also finds the first column past the window, where the next one starts.
  EW_DEVICE void mark(Shared& shared, int64_t row, int64_t start) const {
    job.for_each_term<Lanes>(
        row, kBlockThreads, [&](const Pattern& term, int64_t k, int lane, int lanes) {
          for (int64_t entry = (start > 0 ? first_from(term, k, start) : term.offsets[k]) + lane;
               entry < term.offsets[k + 1]; entry += lanes) {
            const Index column = term.columns[entry];
            if (column - start >= kWindow) return lower_to(&shared.next, column);
            if (job.allows(row, column))
              set_bits(shared.bits + ((column - start) / 32), 1U << ((column - start) % 32));
          }
        });
  }

  static EW_DEVICE Index running_sum(Shared& shared, Index value) {
    for (int step = 1; step <= kBlockThreads; step *= 2) {
      shared.counts[thread_index()] = value;
      sync_block();
      if (thread_index() >= step) value += shared.counts[thread_index() - step];
      sync_block();
    }
    return value;
  }

  static EW_DEVICE void write(const std::uint32_t* own, int64_t start, Index* out) {
    for (int i = 0; i < kWordsPerThread; ++i) {
      for (std::uint32_t word = own[i]; word != 0; word &= word - 1) {
        *out++ =
            static_cast<Index>(start + (((int64_t{thread_index()} * kWordsPerThread) + i) * 32) +
                               count_bits(~word & (word - 1)));
      }
    }
  }
};

void run(Site site, const Job& job) {
  // The sizes of the bins stay on the device, so each kernel's teams loop over its rows.
  constexpr int64_t kEnoughBlocks = 4096;
  const int64_t rows = job.rows.rows();
  const auto blocks = [&](int teams) { return std::min(kEnoughBlocks, ceil_div(rows, teams)); };
  for_each(site, kBins, ClearBins{job.bins});
  for_each(site, rows, BinRows{job});
  launch(site, blocks(32), HashKernel<0, 8, 64>{job});
  launch(site, blocks(8), HashKernel<1, 32, 512>{job});
  launch(site, blocks(1), HashKernel<2, kBlockThreads, 8192>{job});
  launch(site, blocks(1), BitmapKernel{job});
}

}  // namespace

void count_columns(Site site, const Patterns& patterns, Index* bins, int64_t* lengths) {
  run(site, {patterns, {0, patterns.rows}, bins, lengths, nullptr});
}

void find_columns(Site site, const Patterns& patterns, Index* bins, const RowWindow& rows,
                  Index* columns) {
  run(site, {patterns, rows, bins, nullptr, columns});
}

}  // namespace edgewise::gpu
