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
  const bool prefetches = block.prefetches;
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
      if (prefetches) tile.prefetch(source, item);
      tile.add(source, ids, item);
    }
    tile.store_row(totals, run);
  }
}

template <class Source, class Reducer>
HWY_FLATTEN void reduce_whole_rows(const Block& block, Columns columns, Runs runs, Totals totals) {
  using Acc = Accumulator<typename Source::Stored>;
  const hn::ScalableTag<Acc> d;
  const Source source(block, 0);
  const bool prefetches = block.prefetches;
  const int64_t last = columns.count - kLanes<decltype(d)>;
  int64_t item = 0;
  for (int64_t run = 0; run < runs.count; ++run) {
    Acc* total = as<Acc>(totals.values) + (run * totals.pitch);
    const auto identity = Set(d, Reducer::template kIdentity<Acc>);
    // The last vector overlaps the one before, so it stays out of memory until the end.
    auto tail = runs.resume ? LoadU(d, total + last) : identity;
    const auto add = [&](const auto& so_far) {
      const auto message = source.at(item);
      for (int64_t column = 0; column < last; column += kLanes<decltype(d)>) {
        if (prefetches) source.prefetch(item - (kLookahead / 2), column);
        StoreU(Reducer::apply(so_far(column), message(d, column)), d, total + column);
      }
      tail = Reducer::apply(tail, message(d, last));
    };
    const int64_t end = runs.bounds[run + 1] - runs.bounds[0];
    if (!runs.resume && item == end) std::fill_n(total, last, Reducer::template kIdentity<Acc>);
    if (!runs.resume && item < end) {
      add([&](int64_t) { return identity; });
      ++item;
    }
    for (; item < end; ++item) add([&](int64_t column) { return LoadU(d, total + column); });
    StoreU(tail, d, total + last);
  }
}

ReduceRuns* choose_reduce_whole_rows(Form form, DType dtype, Reducer reducer) {
  if (form != Form::copy || reducer.with_arg || !is_float(dtype)) return nullptr;
  return with_float(dtype, [&]<class T>(T) {
    return with_reducer(reducer.reduce, false, []<class R>(R) -> ReduceRuns* {
      if constexpr (!R::kHasArg) return &reduce_whole_rows<Weighted<T, CopyOp>, R>;
      return nullptr;
    });
  });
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
HWY_EXPORT(choose_reduce_whole_rows);

ReduceRuns* find_reduce_whole_rows(Form form, DType dtype, Reducer reducer) {
  return HWY_DYNAMIC_DISPATCH(choose_reduce_whole_rows)(form, dtype, reducer);
}

ReduceRuns* find_reduce_runs(Form form, DType dtype, Reducer reducer, int64_t columns) {
  return HWY_DYNAMIC_DISPATCH(choose_reduce_runs)(form, dtype, reducer, columns);
}

}  // namespace edgewise::cpu::simd
#endif
