// A team of lanes covers one head of one item, so that consecutive threads touch consecutive
// memory at any width.

#include "gpu/kernels.h"
#include "gpu/messages.h"

namespace edgewise::gpu {
namespace {

template <class Batch>
struct MapKernel {
  using T = typename Batch::Stored;
  using Acc = typename Batch::Acc;

  EdgeMap work;
  int team;

  [[nodiscard]] EW_HOST_DEVICE int64_t teams_per_block() const { return kBlockThreads / team; }

  EW_DEVICE void operator()() const {
    const int lane = thread_index() & (team - 1);
    const int64_t first =
        (block_index() * Batch::kItems * teams_per_block()) + (thread_index() / team);
    Batch batch;
    bool exists[Batch::kItems];
    EW_UNROLL
    for (int item = 0; item < Batch::kItems; ++item) {
      int64_t unit = first + (item * teams_per_block());
      exists[item] = unit < work.items * work.heads;
      if (!exists[item]) unit = 0;
      batch.positions[item] = static_cast<Index>(work.heads == 1 ? unit : unit / work.heads);
      batch.heads[item] = unit - (batch.positions[item] * work.heads);
    }
    const auto place = [&](int item, int64_t column) {
      return row_offset(work, work.out, batch.positions[item]) +
             work.out.offset(batch.heads[item], column);
    };

    Acc sums[Batch::kItems][1] = {};
    EW_NO_UNROLL
    for (batch.column = int64_t{lane} * Batch::kCount; batch.column < work.columns;
         batch.column += int64_t{team} * Batch::kCount) {
      typename Batch::Values values;
      batch.evaluate(work, values);
      EW_UNROLL
      for (int item = 0; item < Batch::kItems; ++item) {
        if (work.sum_columns) {
          EW_UNROLL
          for (int i = 0; i < Batch::kCount; ++i) sums[item][0] += values[item][i];
        } else if (exists[item]) {
          store<T>(work.out, place(item, batch.column), values[item]);
        }
      }
    }
    if (std::is_integral_v<T> || !work.sum_columns) return;
    EW_UNROLL
    for (int item = 0; item < Batch::kItems; ++item) {
      for (int step = team / 2; step > 0; step /= 2) {
        sums[item][0] += shuffle(sums[item][0], lane ^ step, team);
      }
      if (exists[item] && lane == 0) store<T>(work.out, place(item, 0), sums[item]);
    }
  }
};

}  // namespace

void edge_map(Site site, const EdgeMap& work) {
  with_batch(work, !work.sum_columns, [&](auto batch) {
    using Batch = decltype(batch);
    const MapKernel<Batch> kernel{work, lanes_for(work.columns / Batch::kCount, warp_width(site))};
    launch(site, ceil_div(work.items * work.heads, Batch::kItems * kernel.teams_per_block()),
           kernel);
  });
}

}  // namespace edgewise::gpu
