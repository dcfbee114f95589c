// Narrow rows cost less to reduce than to sort. The items are cut into chunks, at places that
// depend on the sizes alone; each chunk fills a table of its own, and the tables merge in order.

#include <algorithm>
#include <bit>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/results.h"

namespace edgewise::cpu {
namespace {

int64_t chunks_for(const Aggregation& work) {
  constexpr int64_t kMostChunks = 64;
  constexpr int64_t kFewestItems = 16 << 10;
  // Clearing and merging a chunk's table should stay a small part of the chunk's work.
  const int64_t affordable =
      std::max<int64_t>(work.items >= work.groups ? 2 : 1, work.items / (4 * work.groups));
  const int64_t chunks = std::min({affordable, work.items / kFewestItems, kMostChunks});
  return static_cast<int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<int64_t>(chunks, 1))));
}

class ChunkTables {
 public:
  ChunkTables(const Aggregation& work, int64_t chunks)
      : work_(work),
        chunks_(chunks),
        messages_(work),
        results_(work),
        totals_(work, chunks * work.groups),
        counts_(results_.needs_counts() ? scratch<Index>(chunks * work.groups) : nullptr) {
    messages_.use_stage();
    reduce_ = simd::find_reduce_by_key(messages_.dtype(), results_.reducer(), work.width());
  }

  void fill(int64_t chunk) const {
    Workspace& space = Workspace::of_this_thread();
    const simd::Totals table = totals_.at(chunk * work_.groups);
    results_.ops().reset(table, work_.groups * work_.width());
    Index* counts = counts_ ? counts_.get() + (chunk * work_.groups) : nullptr;
    if (counts != nullptr) std::fill_n(counts, work_.groups, 0);

    const int64_t end = work_.items * (chunk + 1) / chunks_;
    for (int64_t begin = work_.items * chunk / chunks_, items = 0; begin < end; begin += items) {
      items = std::min(messages_.max_items(), end - begin);
      const Index* keys = work_.keys + begin;
      Index padded[kMaxBlockItems + simd::kLookahead];
      if (begin + items + simd::kLookahead > work_.items) {
        std::fill_n(std::copy_n(keys, items, padded), simd::kLookahead, 0);
        keys = padded;
      }
      const std::byte* dense = messages_.evaluate(begin, items, space);
      reduce_(dense, work_.width(), keys, work_.arg ? messages_.ids(begin, items, space) : nullptr,
              items, table);
      if (counts == nullptr) continue;
      if (results_.needs_exact_counts()) {
        for (int64_t i = 0; i < items; ++i) ++counts[keys[i]];
      } else {
        for (int64_t i = 0; i < items; ++i) counts[keys[i]] = 1;
      }
    }
  }

  void write(int64_t first, int64_t last) const {
    Index* counts = counts_ ? counts_.get() + first : nullptr;
    for (int64_t chunk = 1; chunk < chunks_; ++chunk) {
      const int64_t skip = chunk * work_.groups;
      results_.ops().merge(totals_.at(first), totals_.at(first + skip),
                           (last - first) * work_.width());
      if (counts == nullptr) continue;
      for (int64_t i = 0; i < last - first; ++i) counts[i] += counts[i + skip];
    }
    results_.write(totals_.at(first), first, last - first, counts);
  }

 private:
  const Aggregation& work_;
  int64_t chunks_;
  Messages messages_;
  Results results_;
  TotalsBuffer totals_;
  std::shared_ptr<Index[]> counts_;
  simd::ReduceByKey* reduce_;
};

}  // namespace

void aggregate_unsorted(const Aggregation& work, int threads) {
  const int64_t chunks = chunks_for(work);
  const ChunkTables tables(work, chunks);
  parallel_for(threads_for(threads, cycles_for(work.items, work.width())), chunks,
               [&](int64_t chunk) { tables.fill(chunk); });
  parallel_ranges(threads_for(threads, chunks * work.groups * work.width()), work.groups,
                  kMaxBlockItems, [&](int64_t first, int64_t last) { tables.write(first, last); });
}

}  // namespace edgewise::cpu
