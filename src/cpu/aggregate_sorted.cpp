#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "core/pieces.h"
#include "cpu/kernels.h"
#include "cpu/packing.h"
#include "cpu/parallel.h"
#include "cpu/results.h"
#include "cpu/runs.h"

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
    if (form && !messages_.is_staged() && prefers_whole_rows()) {
      if (auto* reduce =
              simd::find_reduce_whole_rows(*form, messages_.dtype(), results_.reducer())) {
        tiles_[0] = {reduce, {0, work.width()}};
        tile_count_ = 1;
      }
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
      reduce_long_run(piece.begin.position, end, max_items_,
                      [&](simd::Runs runs) { reduce_block(runs, partial, space); });
      ++group;
    }
    while (group < piece.end.group) {
      const simd::Totals totals = results_.place_for(group, space);
      const int64_t reduced = reduce_next_runs(
          offsets + group, std::min(results_.max_groups(), piece.end.group - group), max_items_,
          [&](simd::Runs runs) { reduce_block(runs, totals, space); });
      write(totals, group, reduced);
      group += reduced;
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

  /// Tiles pay by keeping totals in registers, but read and write each row in several parts.
  [[nodiscard]] bool prefers_whole_rows() const {
    constexpr int64_t kShortRun = 4;
    const Table& lhs = work_.terms.lhs;
    const int64_t bytes = work_.items * lhs.row_stride * size_of(lhs.dtype);
    if (lhs.index == nullptr && bytes > 2 * kCacheBytes) return tile_count_ > 1;
    const bool rereads = lhs.rows < work_.items;
    return work_.items < kShortRun * work_.groups && tile_count_ > (rereads ? 2 : 1);
  }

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
    const int64_t items = runs.items();
    if (reduce_scalars_ != nullptr) {
      std::byte* stage = space.stage[0];
      const std::byte* dense = items > 0 ? messages_.evaluate(begin, items, space) : stage;
      // The loop reads past the last item, which the end of the caller's own array cannot allow.
      if (dense != stage && begin + items + simd::kScalarsOverread > work_.items) {
        std::copy_n(dense, items * element_bytes(), stage);
        dense = stage;
      }
      return reduce_scalars_(dense, runs, totals);
    }
    simd::Block block = messages_.block(begin, items, work_.arg.present, space);
    // Tiles read even consecutive rows out of order.
    block.prefetches = block.prefetches || (tile_count_ > 1 && !messages_.is_staged());
    for (const Tile& tile : std::span(tiles_.data(), tile_count_)) {
      tile.reduce(block, tile.columns, runs, results_.advanced(totals, tile.columns.begin));
    }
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

/// Finding a piece takes a microsecond, so pieces grow eightfold once there are enough of them.
Pieces pieces_of(const Aggregation& work) {
  constexpr int64_t kFewestCycles = 8192;
  constexpr int64_t kFewestSteps = 64;
  constexpr int64_t kEnoughPieces = 64;
  constexpr int64_t kMostPieces = 1024;
  const int64_t steps = work.groups + work.items;
  const int64_t shortest = std::max(kFewestCycles / cycles_for(1, work.width()), kFewestSteps);
  const int64_t length = std::clamp(steps / kEnoughPieces, shortest, 8 * shortest);
  return {work.offsets, work.groups, work.items, std::max(length, steps / kMostPieces)};
}

void aggregate_panel(const Aggregation& panel, const Pieces& pieces, int threads) {
  constexpr Index kNone = -1;
  const int64_t count = pieces.count();
  const Walker walker(panel);
  if (count == 1) return walker.walk(pieces.between({0, 0}, pieces.cut(1)), {});

  // Each piece has a row here, which only the parts of split groups touch.
  const TotalsBuffer partials(panel, count);
  const auto split_groups = scratch<Index>(count);
  std::atomic<int64_t> parts = 0;
  parallel_for(threads_for(threads, cycles_for(panel.items + panel.groups, panel.width())), count,
               [&](int64_t k) {
                 const Piece piece = pieces.between(pieces.cut(k), pieces.cut(k + 1));
                 walker.walk(piece, partials.at(k));
                 split_groups[k] = piece.unfinished && !piece.continues ? piece.begin.group : kNone;
                 if (piece.is_partial()) ++parts;
               });
  parallel_for(threads_for(threads, 8 * cycles_for(parts, panel.width())), parts > 0 ? count : 0,
               [&](int64_t k) {
                 if (const Index group = split_groups[k]; group != kNone) {
                   walker.join(group, partials, k, pieces.last_piece_of(group) + 1 - k);
                 }
               });
}

}  // namespace

void aggregate_sorted(const Aggregation& work, int threads) {
  const Pieces pieces = pieces_of(work);
  Packer packer(work, /*may_narrow=*/true);
  for_each_panel(work, packer.panel_width(), [&](Aggregation& panel, int64_t) {
    packer.pack(panel, threads);
    aggregate_panel(panel, pieces, threads);
  });
}

}  // namespace edgewise::cpu
