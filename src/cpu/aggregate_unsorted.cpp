// Narrow rows cost less to reduce than to sort. Each chunk of items fills a table of its own, and
// the tables merge in order. Threads that outnumber the chunks share out each one's keys, which
// changes no sum's order.

#include <algorithm>
#include <span>

#include "cpu/chunks.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/results.h"

namespace edgewise::cpu {
namespace {

/// The row of each chunk's first key, and then the number of rows.
std::vector<int64_t> first_rows_of(const std::vector<Chunk>& chunks) {
  std::vector<int64_t> rows(chunks.size() + 1);
  for (std::size_t k = 0; k < chunks.size(); ++k) rows[k + 1] = rows[k] + chunks[k].table_rows();
  return rows;
}

class ChunkTables {
 public:
  ChunkTables(const Aggregation& work, const std::vector<Chunk>& chunks)
      : work_(work),
        chunks_(chunks),
        first_rows_(first_rows_of(chunks)),
        results_(work),
        totals_(work, first_rows_.back()),
        counts_(results_.needs_counts() ? scratch<Index>(first_rows_.back()) : nullptr),
        marks_(!results_.needs_exact_counts() &&
               (work.reduce == Reduce::min || work.reduce == Reduce::max)),
        reduce_(simd::find_reduce_by_key(accumulator_of(work.out.dtype), results_.reducer(),
                                         work.width())) {}

  /// Fills one of `parts` ranges of a chunk's table.
  void fill(int64_t number, int64_t part, int64_t parts) const {
    const Chunk& chunk = chunks_[number];
    const auto bound = [&](int64_t k) {
      return chunk.keys.first + (chunk.keys.size() * k / parts);
    };
    const KeyRange keys{bound(part), bound(part + 1)};
    clear(number, keys);
    if (parts == 1 && !chunk.hub) {
      return add(number, work_, chunk.begin, {work_.keys + chunk.begin, work_.keys + chunk.end});
    }
    Picker picker(work_, chunk);
    const auto add_picked = [&](KeyRange range) {
      const Aggregation& picked = picker.pick(range);
      add(number, picked, 0, {picked.keys, picked.keys + picked.items});
    };
    for (int64_t slab = 0; slab < chunk.slabs(); ++slab) {
      const std::span<const Index> all = picker.open(slab);
      const KeyRange spare = chunk.spare_keys(slab);
      const bool takes_hub = chunk.hub && slab % parts == part;
      if (takes_hub) clear(number, spare);
      if (parts == 1) {
        add(number, work_, chunk.begin + (slab * kSlabItems), all);
        continue;
      }
      add_picked(keys);
      if (takes_hub) add_picked(spare);
    }
  }

  void join_hub(int64_t number) const {
    const Chunk& chunk = chunks_[number];
    if (!chunk.hub) return;
    const int64_t row = row_of(number, *chunk.hub);
    for (int64_t spare = row_of(number, chunk.keys.end); spare < first_rows_[number + 1]; ++spare) {
      results_.ops().merge(totals_.at(row), totals_.at(spare), work_.width());
      if (counts_) counts_[row] += counts_[spare];
    }
  }

  [[nodiscard]] int64_t rows() const { return first_rows_.back(); }
  [[nodiscard]] int64_t max_groups() const { return results_.max_groups(); }

  void write(KeyRange groups) const {
    const int64_t width = work_.width();
    const simd::Totals totals = results_.dense_place_for(groups.first, Workspace::of_this_thread());
    Index counts[kMaxBlockItems];
    results_.ops().reset(totals, groups.size() * width);
    if (counts_) std::fill_n(counts, groups.size(), 0);
    for (int64_t number = 0; number < std::ssize(chunks_); ++number) {
      const KeyRange held = chunks_[number].keys;
      const KeyRange shared{std::max(held.first, groups.first), std::min(held.end, groups.end)};
      if (shared.size() <= 0) continue;
      const int64_t skipped = shared.first - groups.first;
      const int64_t row = row_of(number, shared.first);
      results_.ops().merge(results_.advanced(totals, skipped * width), totals_.at(row),
                           shared.size() * width);
      for (int64_t i = 0; counts_ && i < shared.size(); ++i)
        counts[skipped + i] += counts_[row + i];
    }
    if (marks_) results_.ops().mark_changed(totals.values, groups.size(), width, counts);
    results_.write(totals, groups.first, groups.size(), counts);
  }

 private:
  [[nodiscard]] int64_t row_of(int64_t chunk, int64_t key) const {
    return first_rows_[chunk] + key - chunks_[chunk].keys.first;
  }

  void clear(int64_t chunk, KeyRange keys) const {
    const int64_t row = row_of(chunk, keys.first);
    results_.ops().reset(totals_.at(row), keys.size() * work_.width());
    if (counts_) std::fill_n(counts_.get() + row, keys.size(), 0);
  }

  /// Reduces the items of `work` from `begin` on, which have these keys, into a chunk's table.
  void add(int64_t chunk, const Aggregation& work, int64_t begin,
           std::span<const Index> keys) const {
    constexpr int64_t kCachedTotals = 32 << 10;
    const int64_t first_key = chunks_[chunk].keys.first;
    const bool prefetches = chunks_[chunk].keys.size() * work.width() > kCachedTotals;
    const auto count = [counts = counts_.get(),
                        shift = row_of(chunk, 0)](std::span<const Index> own) {
      for (const Index key : own) ++counts[key + shift];
    };
    Workspace& space = Workspace::of_this_thread();
    Messages messages(work);
    messages.use_stage();
    for (int64_t done = 0, items = 0; done < std::ssize(keys); done += items) {
      items = std::min(messages.max_items(), std::ssize(keys) - done);
      const Index* own = &keys[done];
      Index padded[kMaxBlockItems + simd::kLookahead];
      if (prefetches && done + items + simd::kLookahead > std::ssize(keys)) {
        std::fill_n(std::copy_n(own, items, padded), simd::kLookahead, first_key);
        own = padded;
      }
      const std::byte* dense = messages.evaluate(begin + done, items, space);
      const Index* ids = work.arg ? messages.ids(begin + done, items, space) : nullptr;
      reduce_({dense, work.width(), own, first_key, ids, items, prefetches},
              totals_.at(first_rows_[chunk]));
      if (marks_ && results_.ops().holds_identity(dense, items * work.width()))
        count(keys.subspan(done, items));
    }
    // In a pass of their own, the counts do not compete with the totals for the cache.
    if (counts_ && !marks_) count(keys);
  }

  const Aggregation& work_;
  const std::vector<Chunk>& chunks_;
  std::vector<int64_t> first_rows_;
  Results results_;
  TotalsBuffer totals_;
  std::shared_ptr<Index[]> counts_;
  /// Any item of a min or max but the identity leaves its mark on the total, and so need not be
  /// counted to tell that its group is not empty.
  bool marks_;
  simd::ReduceByKey* reduce_;
};

void aggregate_panel(const Aggregation& work, const std::vector<Chunk>& chunks, int threads) {
  const int64_t count = std::ssize(chunks);
  const ChunkTables tables(work, chunks);
  const int filling = threads_for(threads, cycles_for(work.items, work.width()));
  const int64_t parts =
      std::max<int64_t>(1, std::min<int64_t>(filling, work.items / kSlabItems) / count);
  parallel_for(filling, count * parts,
               [&](int64_t task) { tables.fill(task / parts, task % parts, parts); });
  for (int64_t chunk = 0; chunk < count; ++chunk) tables.join_hub(chunk);
  parallel_ranges(threads_for(threads, (tables.rows() + work.groups) * work.width() / 2),
                  work.groups, tables.max_groups(),
                  [&](int64_t first, int64_t end) { tables.write({first, end}); });
}

}  // namespace

void aggregate_unsorted(const Aggregation& work, int threads) {
  const std::vector<Chunk> chunks = chunks_of(work, threads);
  // Too few columns to transpose in vectors are read where they lie, one by one.
  const int64_t width =
      work.width() < 4 && lies_in_columns(work.terms.lhs, work) ? 1 : narrow_panel_width(work);
  if (work.width() <= width) return aggregate_panel(work, chunks, threads);

  std::vector<Aggregation> panels;
  for_each_panel(work, width, [&](Aggregation& panel, int64_t) {
    if (!panels.empty()) panel.counts = nullptr;
    panels.push_back(panel);
  });
  // Where there are enough panels, a thread takes a whole one.
  threads = threads_for(threads, cycles_for(work.items, work.width()));
  const bool shares_panels =
      std::ssize(panels) >= std::min<int64_t>(2, std::ssize(chunks)) * threads;
  parallel_for(shares_panels ? threads : 1, std::ssize(panels),
               [&](int64_t k) { aggregate_panel(panels[k], chunks, shares_panels ? 1 : threads); });
}

}  // namespace edgewise::cpu
