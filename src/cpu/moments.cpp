#include "core/pieces.h"
#include "cpu/kernels.h"
#include "cpu/packing.h"
#include "cpu/parallel.h"
#include "cpu/runs.h"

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
  for (int64_t group = first; group < last;) {
    const simd::Totals totals{panel.out.address(group), nullptr, panel.out.row_stride, 0};
    group += reduce_next_runs(panel.offsets + group, last - group, messages.max_items(),
                              [&](simd::Runs runs) {
                                reduce(messages.block(runs.bounds[0], runs.items(), false, space),
                                       panel.columns, runs, totals, plane_bytes);
                              });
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
