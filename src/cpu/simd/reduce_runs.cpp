// The inner loop of aggregate on sorted items.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/reduce_runs.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Source, class Reducer, int kHalf>
HWY_FLATTEN void reduce_runs(const Block& block, Columns columns, Runs runs, Totals totals) {
  const Source source(block, columns.begin);
  const Index* ids = block.ids;
  Tile<Accumulator<typename Source::Stored>, kHalf, Reducer> tile(columns.count);
  const Index origin = runs.bounds[0];
  int64_t item = 0;
  for (int64_t run = 0; run < runs.count; ++run) {
    if (runs.resume) {
      tile.load_row(totals, run);
    } else {
      tile.reset(Reducer::kHasArg ? ids[item] : 0);
    }
    for (const int64_t end = runs.bounds[run + 1] - origin; item < end; ++item) {
      tile.prefetch(source, item);
      tile.add(source, ids, item);
    }
    tile.store_row(totals, run);
  }
}

template <class Source, class Reducer>
constexpr bool has_loop() {
  if (kHasThird<Source>) return false;
  if (kIsStaged<Source> || std::is_same_v<Reducer, SumReducer>) return true;
  return kIsPlain<Source> && !std::is_same_v<Source, Weighted<float, ExpShiftOp>> &&
         !std::is_same_v<Reducer, ProductReducer>;
}

ReduceRuns* choose_reduce_runs(Form form, DType dtype, Reducer reducer, int64_t columns) {
  return with_source<ReduceRuns>(form, dtype, [&]<class Source>(std::type_identity<Source>) {
    return with_reducer(reducer.reduce, reducer.with_arg, [&]<class R>(R) -> ReduceRuns* {
      if constexpr (has_loop<Source, R>()) {
        constexpr int kLargest = kTileBytes / 2 / sizeof(Accumulator<typename Source::Stored>);
        return with_tile<ReduceRuns, kIsStaged<Source> ? 1 : kLargest / 4, kLargest>(
            columns, [](auto half) { return &reduce_runs<Source, R, half()>; });
      } else {
        return nullptr;
      }
    });
  });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_reduce_runs);

ReduceRuns* find_reduce_runs(Form form, DType dtype, Reducer reducer, int64_t columns) {
  return HWY_DYNAMIC_DISPATCH(choose_reduce_runs)(form, dtype, reducer, columns);
}

}  // namespace edgewise::cpu::simd
#endif
