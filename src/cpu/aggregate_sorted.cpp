#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/pieces.h"
#include "cpu/kernels.h"
#include "cpu/packing.h"
#include "cpu/parallel.h"
#include "cpu/results.h"

namespace edgewise::cpu {
namespace {

/// Reduces one panel of sorted items, a block at a time and a tile of columns at a time.
class Walker {
 public:
  explicit Walker(const Aggregation& work) : work_(work), messages_(work), results_(work) {
    const auto form = messages_.direct_form();
    if (work.width() == 1)
      reduce_scalars_ =
          simd::find_reduce_scalars(accumulator_of(work.out.dtype), results_.reducer());
    if (!form || reduce_scalars_ != nullptr || !choose_tiles(*form)) {
      messages_.use_stage();
      choose_tiles(simd::Form::copy);
    }
    max_items_ = messages_.max_items();
  }

  /// Writes the piece's whole groups, and leaves a partial one in `partial`.
  void walk(const Piece& piece, simd::Totals partial) const {
    Workspace& space = Workspace::of_this_thread();
    const Index* offsets = work_.offsets;
    int64_t group = piece.begin.group;
    if (piece.is_partial()) {
      const Index end = piece.unfinished ? piece.end.position : offsets[group + 1];
      reduce_long_run(piece.begin.position, end, partial, space);
      ++group;
    }
    while (group < piece.end.group) {
      const Index* first = offsets + group;
      const Index* last = first + std::min(results_.max_groups(), piece.end.group - group);
      int64_t fitting = std::upper_bound(first, last + 1, *first + max_items_) - first - 1;
      const simd::Totals totals = results_.place_for(group, space);
      if (fitting > 0) {
        reduce_block({first, fitting, false}, totals, space);
      } else {
        reduce_long_run(first[0], first[1], totals, space);
        fitting = 1;
      }
      write(totals, group, fitting);
      group += fitting;
    }
  }

  /// Combines the parts of a split group, in order.
  void join(int64_t group, const TotalsBuffer& partials, int64_t first, int64_t count) const {
    for (int64_t part = 1; part < count; ++part) {
      results_.ops().merge(partials.at(first), partials.at(first + part), work_.width());
    }
    write(partials.at(first), group, 1);
  }

 private:
  struct Tile {
    simd::ReduceRuns* reduce;
    simd::Columns columns;
  };

  bool choose_tiles(simd::Form form) {
    // An arg takes as many registers as its value.
    const int64_t widest = simd::kTileBytes / element_bytes() / (work_.arg ? 2 : 1);
    tile_count_ = 0;
    for (int64_t done = 0, count = 0; done < work_.width(); done += count) {
      count = next_part(work_.width() - done, widest);
      auto* reduce = simd::find_reduce_runs(form, messages_.dtype(), results_.reducer(), count);
      if (reduce == nullptr) return false;
      tiles_.at(tile_count_++) = {reduce, {done, count}};
    }
    return true;
  }

  [[nodiscard]] int64_t element_bytes() const { return size_of(accumulator_of(work_.out.dtype)); }

  void reduce_block(simd::Runs runs, simd::Totals totals, Workspace& space) const {
    const Index begin = runs.bounds[0];
    const int64_t items = runs.bounds[runs.count] - begin;
    if (reduce_scalars_ != nullptr) {
      // The loop reads whole vectors past the last item, so the caller's own array will not do.
      std::byte* stage = space.stage[0];
      const std::byte* dense = items > 0 ? messages_.evaluate(begin, items, space) : stage;
      if (dense != stage) std::copy_n(dense, items * element_bytes(), stage);
      return reduce_scalars_(stage, runs, totals);
    }
    const simd::Block block = messages_.block(begin, items, work_.arg.present, space);
    for (const Tile& tile : std::span(tiles_.data(), tile_count_)) {
      simd::Totals own = totals;
      own.values += tile.columns.begin * element_bytes();
      if (work_.arg) own.args += tile.columns.begin * element_bytes();
      tile.reduce(block, tile.columns, runs, own);
    }
  }

  void reduce_long_run(int64_t begin, int64_t end, simd::Totals totals, Workspace& space) const {
    int64_t at = begin;
    do {  // The last part of a split group can be empty, and must still hold the identity.
      const Index bounds[] = {static_cast<Index>(at),
                              static_cast<Index>(std::min(end, at + max_items_))};
      reduce_block({bounds, 1, at > begin}, totals, space);
      at = bounds[1];
    } while (at < end);
  }

  void write(simd::Totals totals, int64_t first, int64_t groups) const {
    Index counts[kMaxBlockItems];
    if (results_.needs_counts()) {
      const Index* offsets = work_.offsets + first;
      for (int64_t i = 0; i < groups; ++i) counts[i] = offsets[i + 1] - offsets[i];
    }
    results_.write(totals, first, groups, counts);
  }

  const Aggregation& work_;
  Messages messages_;
  Results results_;
  std::array<Tile, (2 * kMaxPanelBytes / simd::kTileBytes) + 1> tiles_;
  int tile_count_ = 0;
  simd::ReduceScalars* reduce_scalars_ = nullptr;
  int64_t max_items_;
};

/// The pieces that hold work, and a row of scratch for each partial one.
struct Schedule {
  struct Task {
    Piece piece;
    int64_t partial;
  };
  struct Join {
    int64_t group, first, count;
  };

  std::vector<Task> tasks;
  std::vector<Join> joins;
  int64_t partials = 0;

  explicit Schedule(const Aggregation& work) {
    constexpr int64_t kShortestPiece = 512;
    constexpr int64_t kMostPieces = 2048;
    const Pieces pieces{work.offsets, work.groups, work.items,
                        std::max(kShortestPiece, (work.groups + work.items) / kMostPieces)};
    Cut begin{0, 0};
    for (int64_t k = 0; k < pieces.count(); ++k) {
      const Piece piece = pieces.between(begin, pieces.cut(k + 1));
      begin = piece.end;
      tasks.push_back({piece, partials});
      if (!piece.is_partial()) continue;
      if (!piece.continues) joins.push_back({piece.begin.group, partials, 0});
      ++joins.back().count;
      ++partials;
    }
  }
};

}  // namespace

void aggregate_sorted(const Aggregation& work, int threads) {
  const Schedule schedule(work);
  Packer packer(work, /*may_narrow=*/true);
  for_each_panel(work, packer.panel_width(), [&](Aggregation& panel, int64_t) {
    packer.pack(panel, threads);
    const Walker walker(panel);
    const TotalsBuffer partials(panel, schedule.partials);
    parallel_for(threads_for(threads, cycles_for(work.items + work.groups, panel.width())),
                 std::ssize(schedule.tasks), [&](int64_t k) {
                   walker.walk(schedule.tasks[k].piece, partials.at(schedule.tasks[k].partial));
                 });
    parallel_for(threads_for(threads, cycles_for(schedule.partials, panel.width())),
                 std::ssize(schedule.joins), [&](int64_t k) {
                   const auto& [group, first, count] = schedule.joins[k];
                   walker.join(group, partials, first, count);
                 });
  });
}

}  // namespace edgewise::cpu
