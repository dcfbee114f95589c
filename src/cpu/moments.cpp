#include <algorithm>

#include "core/pieces.h"
#include "cpu/kernels.h"
#include "cpu/packing.h"
#include "cpu/parallel.h"

namespace edgewise::cpu {
namespace {

void walk(const Aggregation& panel, int64_t plane_bytes, int64_t first, int64_t last) {
  Messages messages(panel);
  const std::optional<simd::Form> form = messages.direct_form();
  auto* reduce = form ? simd::find_moment_runs(*form, panel.columns) : nullptr;
  if (reduce == nullptr) {
    messages.use_stage();
    reduce = simd::find_moment_runs(simd::Form::copy, panel.columns);
  }
  Workspace& space = Workspace::of_this_thread();
  const auto reduce_runs = [&](simd::Runs runs, int64_t group) {
    const simd::Block block =
        messages.block(runs.bounds[0], runs.bounds[runs.count] - runs.bounds[0], false, space);
    reduce(block, panel.columns, runs, {panel.out.address(group), nullptr, panel.out.row_stride, 0},
           plane_bytes);
  };
  const int64_t most = messages.max_items();
  for (int64_t group = first; group < last;) {
    const Index* bounds = panel.offsets + group;
    const int64_t fitting =
        std::upper_bound(bounds, panel.offsets + last + 1, *bounds + most) - bounds - 1;
    if (fitting > 0) reduce_runs({bounds, fitting, false}, group);
    for (int64_t at = bounds[0]; fitting == 0 && at < bounds[1]; at += most) {
      const Index part[] = {static_cast<Index>(at),
                            static_cast<Index>(std::min<int64_t>(bounds[1], at + most))};
      reduce_runs({part, 1, at > bounds[0]}, group);
    }
    group += std::max<int64_t>(fitting, 1);
  }
}

}  // namespace

void moments(const Aggregation& work, int64_t plane_bytes, int threads) {
  expect_writes(work.out.data, 4 * plane_bytes);
  const Pieces pieces{work.offsets, work.groups, work.items, 1024};
  Packer packer(work, /*may_narrow=*/true);
  for_each_panel(work, simd::kTileBytes / sizeof(float), [&](Aggregation& panel, int64_t) {
    packer.pack(panel, threads);
    // A group belongs whole to the last piece that starts in it.
    parallel_for(threads_for(threads, cycles_for(work.items + work.groups, panel.width())),
                 pieces.count(), [&](int64_t piece) {
                   walk(panel, plane_bytes, pieces.cut(piece).group, pieces.cut(piece + 1).group);
                 });
  });
}

}  // namespace edgewise::cpu
