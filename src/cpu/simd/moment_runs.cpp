// Four reductions of the same messages at once.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/moment_runs.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Source>
struct Squared {
  const Source& source;

  HWY_INLINE auto at(int64_t item) const {
    return [message = source.at(item)](auto d, int64_t column) {
      return message(d, column) * message(d, column);
    };
  }
};

template <class Source, int kHalf>
HWY_FLATTEN void moment_runs(const Block& block, int64_t columns, Runs runs, Totals totals,
                             int64_t plane_bytes) {
  const Source source(block, 0);
  Tile<float, kHalf, SumReducer> sums(columns);
  Tile<float, kHalf, SumReducer> squares(columns);
  Tile<float, kHalf, ExtremeReducer<false, false>> least(columns);
  Tile<float, kHalf, ExtremeReducer<true, false>> most(columns);
  const auto each = [&](const auto& fn) {
    const auto plane = [&](int number) {
      return Totals{totals.values + (number * plane_bytes), nullptr, totals.pitch, 0};
    };
    fn(sums, plane(0));
    fn(squares, plane(1));
    fn(least, plane(2));
    fn(most, plane(3));
  };
  int64_t item = 0;
  for (int64_t run = 0; run < runs.count; ++run) {
    each([&](auto& tile, const Totals& plane) {
      runs.resume ? tile.load_row(plane, run) : tile.reset(0);
    });
    for (const int64_t end = runs.bounds[run + 1] - runs.bounds[0]; item < end; ++item) {
      if (block.prefetches) sums.prefetch(source, item);
      sums.add(source, nullptr, item);
      squares.add(Squared<Source>{source}, nullptr, item);
      least.add(source, nullptr, item);
      most.add(source, nullptr, item);
    }
    each([&](auto& tile, const Totals& plane) { tile.store_row(plane, run); });
  }
}

template <class Op, int kSmallest>
MomentRuns* sized(int64_t columns) {
  constexpr int kLargest = kTileBytes / 2 / sizeof(float);
  return with_tile<MomentRuns, kSmallest, kLargest>(
      columns, [](auto half) { return &moment_runs<Weighted<float, Op>, half()>; });
}

MomentRuns* choose_moment_runs(Form form, int64_t columns) {
  if constexpr (!kIsFallback) {
    if (form == Form::mul) return sized<MulOp, 16>(columns);
    if (form == Form::add) return sized<AddOp, 16>(columns);
  }
  return form == Form::copy ? sized<CopyOp, 1>(columns) : nullptr;
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_moment_runs);

MomentRuns* find_moment_runs(Form form, int64_t columns) {
  return HWY_DYNAMIC_DISPATCH(choose_moment_runs)(form, columns);
}

}  // namespace edgewise::cpu::simd
#endif
