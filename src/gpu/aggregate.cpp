// Three launches: find the cuts, give each piece to a team of lanes, and join the split groups.
//
// A team loads a batch of items whatever groups they belong to, so short groups keep as many loads
// in flight as long ones. Its lanes cover the columns; where those are few, they also cover several
// consecutive items, which a segmented scan then combines.

#include <algorithm>

#include "core/pieces.h"
#include "gpu/elementwise.h"
#include "gpu/kernels.h"
#include "gpu/messages.h"
#include "gpu/totals.h"

namespace edgewise::gpu {
namespace {

struct Schedule {
  Pieces pieces;
  Cut* cuts;
  /// The first pieces of the split groups, in no particular order, after their count.
  Index* splits;
  /// A row of totals for each piece, of which only the partial pieces' are touched.
  void* partials;
};

struct FindCuts {
  Schedule schedule;

  EW_DEVICE void operator()(int64_t piece) const {
    schedule.cuts[piece] = schedule.pieces.cut(piece);
    if (piece == 0) schedule.splits[0] = 0;
  }
};

template <class Batch, class Reducer>
struct WalkKernel {
  using T = typename Batch::Stored;
  using Acc = typename Batch::Acc;
  using Sum = Total<Acc, Batch::kCount, Reducer>;

  Aggregation work;
  Schedule schedule;
  int column_lanes;
  int item_lanes;
  Index tiles;

  struct Lane {
    int64_t piece_number;
    Piece piece;
    int in_team;
    int item;
    bool has_columns;
    int64_t head, column;
  };

  EW_DEVICE void operator()() const {
    const int team = column_lanes * item_lanes;
    const int64_t team_number = ((block_index() * kBlockThreads) + thread_index()) / team;
    Lane lane;
    lane.piece_number = team_number / tiles;
    if (lane.piece_number >= schedule.pieces.count()) return;
    lane.piece = schedule.pieces.between(schedule.cuts[lane.piece_number],
                                         schedule.cuts[lane.piece_number + 1]);
    lane.in_team = thread_index() & (team - 1);
    lane.item = lane.in_team / column_lanes;
    int64_t feature =
        ((team_number % tiles * column_lanes) + (lane.in_team % column_lanes)) * Batch::kCount;
    lane.has_columns = feature < work.width();
    // A lane without columns still takes part in the shuffles.
    if (!lane.has_columns) feature = 0;
    lane.head = feature / work.columns;
    lane.column = feature % work.columns;

    if (lane.has_columns) fill_empty_groups(lane);
    if (lane.piece.unfinished && !lane.piece.continues && lane.in_team == 0 &&
        team_number % tiles == 0) {
      schedule.splits[1 + fetch_add(schedule.splits, 1)] = static_cast<Index>(lane.piece_number);
    }
    walk(lane, team);
  }

  EW_DEVICE void fill_empty_groups(const Lane& lane) const {
    for (int64_t group = lane.piece.begin.group + lane.item; group < lane.piece.end.group;
         group += item_lanes) {
      if (work.offsets[group] == work.offsets[group + 1]) {
        Sum{}.template write<T>(work, group, 0, lane.head, lane.column);
      }
    }
  }

  EW_DEVICE void walk(const Lane& lane, int team) const {
    const int64_t begin = lane.piece.begin.position;
    const int64_t end = lane.piece.end.position;
    Index group = lane.piece.begin.group;
    auto run_begin = static_cast<Index>(begin);
    Index group_end = work.offsets[group + 1];
    Sum carry = {};
    Batch batch;
    batch.column = lane.column;
    EW_NO_UNROLL
    for (int64_t base = begin; base < end; base += int64_t{Batch::kItems} * item_lanes) {
      EW_UNROLL
      for (int item = 0; item < Batch::kItems; ++item) {
        const int64_t position = base + (int64_t{item} * item_lanes) + lane.item;
        batch.positions[item] = static_cast<Index>(position < end ? position : end - 1);
        batch.heads[item] = lane.head;
      }
      typename Batch::Values values;
      batch.evaluate(work, values);

      EW_UNROLL
      for (int item = 0; item < Batch::kItems; ++item) {
        const Index position = batch.positions[item];
        while (group_end <= position) {
          run_begin = group_end;
          group_end = work.offsets[++group + 1];
        }
        const Index earlier_in_run = position - run_begin;
        Sum total = Sum::of(values[item], position);
        for (int step = 1; step < item_lanes; step *= 2) {
          const Sum earlier =
              total.from_lane((lane.in_team - (step * column_lanes)) & (team - 1), team);
          if (step <= lane.item && step <= earlier_in_run) total.prepend(earlier);
        }
        if (earlier_in_run > lane.item) total.prepend(carry);
        carry =
            item_lanes == 1 ? total : total.from_lane(lane.in_team | (team - column_lanes), team);

        const bool exists = base + (int64_t{item} * item_lanes) + lane.item < end;
        if (exists && lane.has_columns && (position + 1 == group_end || position + 1 == end)) {
          finish_run(lane, total, group, group_end - run_begin);
        }
      }
    }
  }

  EW_DEVICE void finish_run(const Lane& lane, const Sum& total, Index group, Index count) const {
    if (group != lane.piece.begin.group || !lane.piece.is_partial()) {
      return total.template write<T>(work, group, count, lane.head, lane.column);
    }
    auto* row = static_cast<Total<Acc, 1, Reducer>*>(schedule.partials) +
                (lane.piece_number * work.width()) + (lane.head * work.columns) + lane.column;
    EW_UNROLL
    for (int i = 0; i < Batch::kCount; ++i) {
      row[i].values[0] = total.values[i];
      if constexpr (Reducer::kHasArg) row[i].args[0] = total.args[i];
    }
  }
};

/// A block joins some columns of one split group: each slice of its threads takes consecutive
/// parts, and the slices meet in shared memory, in order.
template <class T, class Reducer>
struct JoinKernel {
  using Sum = Total<Accumulator<T>, 1, Reducer>;
  struct Shared {
    Sum totals[kBlockThreads];
  };

  Aggregation work;
  Schedule schedule;
  int column_lanes;

  EW_DEVICE void operator()(Shared& shared) const {
    const int64_t tiles = ceil_div(work.width(), column_lanes);
    const int slice = thread_index() / column_lanes;
    for (int64_t task = block_index(); task < schedule.splits[0] * tiles; task += block_count()) {
      const int64_t first = schedule.splits[1 + (task / tiles)];
      const Index group = schedule.cuts[first].group;
      const int64_t parts = schedule.pieces.last_piece_of(group) + 1 - first;
      const int64_t share = ceil_div(parts, kBlockThreads / column_lanes);
      const int64_t feature = (task % tiles * column_lanes) + (thread_index() % column_lanes);
      const int64_t begin = slice * share;
      const bool has_parts = feature < work.width() && begin < parts;
      if (has_parts) {
        const Sum* own =
            static_cast<const Sum*>(schedule.partials) + ((first + begin) * work.width()) + feature;
        shared.totals[thread_index()] =
            in_order(own, work.width(), parts - begin < share ? parts - begin : share);
      }
      sync_block();
      if (has_parts && slice == 0) {
        in_order(shared.totals + thread_index(), column_lanes, ceil_div(parts, share))
            .template write<T>(work, group, work.offsets[group + 1] - work.offsets[group],
                               feature / work.columns, feature % work.columns);
      }
      sync_block();
    }
  }

  static EW_DEVICE Sum in_order(const Sum* parts, int64_t stride, int64_t count) {
    Sum total = parts[0];
    for (int64_t part = 1; part < count; ++part) {
      Sum next = parts[part * stride];
      next.prepend(total);
      total = next;
    }
    return total;
  }
};

template <class Batch, class Reducer>
void run(Site site, const Aggregation& work) {
  // Eight lanes read a whole 32-byte sector of indices; half a million fill the largest GPU twice.
  constexpr int kSmallestTeam = 8;
  constexpr int64_t kEnoughLanes = 1 << 19;
  constexpr int64_t kShortestWalk = 32;
  const int64_t packs = work.width() / Batch::kCount;
  const int column_lanes = lanes_for(packs, warp_width(site));
  const int item_lanes = std::max(1, kSmallestTeam / column_lanes);
  const int64_t tiles = ceil_div(packs, column_lanes);
  const int64_t piece_lanes = tiles * column_lanes * item_lanes;
  const int64_t length =
      std::max(kShortestWalk * item_lanes,
               ceil_div(work.groups + work.items, ceil_div(kEnoughLanes, piece_lanes)));
  const Pieces pieces{work.offsets, work.groups, work.items, length};

  using Join = JoinKernel<typename Batch::Stored, Reducer>;
  const bool may_split = work.items >= length;
  const int64_t count = pieces.count();
  const int64_t partial_bytes =
      may_split ? count * work.width() * int64_t{sizeof(typename Join::Sum)} : 0;
  const auto memory = scratch<std::byte>(
      site, partial_bytes + ((count + 1) * int64_t{sizeof(Cut) + sizeof(Index)}));
  auto* cuts = reinterpret_cast<Cut*>(memory.get() + partial_bytes);
  const Schedule schedule{pieces, cuts, reinterpret_cast<Index*>(cuts + count + 1), memory.get()};

  for_each(site, count + 1, FindCuts{schedule});
  launch(site, ceil_div(count * piece_lanes, kBlockThreads),
         WalkKernel<Batch, Reducer>{work, schedule, column_lanes, item_lanes,
                                    static_cast<Index>(tiles)});
  if (!may_split) return;
  constexpr int64_t kMostJoinBlocks = 2048;
  const int join_lanes = lanes_for(work.width(), 64);
  launch(site, std::min(kMostJoinBlocks, work.items / length * ceil_div(work.width(), join_lanes)),
         Join{work, schedule, join_lanes});
}

}  // namespace

void aggregate(Site site, const Aggregation& work) {
  with_batch(work, /*writes_packs=*/true, [&](auto batch) {
    using Batch = decltype(batch);
    if constexpr (Batch::kOnlySums) {
      run<Batch, SumReducer>(site, work);
    } else {
      // The arg costs a few registers, and always tracking it saves a third of the kernels.
      with_reducer(work.reduce, true, [&](auto reducer) {
        run<Batch, typename decltype(reducer)::WithArg>(site, work);
      });
    }
  });
}

}  // namespace edgewise::gpu
