// Totals in memory: reducing unsorted items into them, merging and finishing them.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/totals.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Acc>
struct DenseRows {
  const Acc* values;
  int64_t columns;

  HWY_INLINE auto at(int64_t item) const {
    return [row = values + (item * columns)](auto d, int64_t column) {
      return LoadU(d, row + column);
    };
  }
};

template <class Acc, class Reducer, int kHalf>
HWY_FLATTEN void reduce_by_key(const std::byte* dense, int64_t columns, const Index* keys,
                               const Index* ids, int64_t items, Totals totals) {
  const DenseRows<Acc> source{as<Acc>(dense), columns};
  Tile<Acc, kHalf, Reducer> tile(columns);
  for (int64_t item = 0; item < items; ++item) {
    hwy::Prefetch(tile.values_of(totals, keys[item + kLookahead]));
    if constexpr (Reducer::kHasArg) hwy::Prefetch(tile.args_of(totals, keys[item + kLookahead]));
    const int64_t key = keys[item];
    tile.load_row(totals, key);
    tile.template add<true>(source, ids, item);
    tile.store_row(totals, key);
  }
}

/// A tile would do each step twice.
template <class Acc, class Reducer>
HWY_FLATTEN void reduce_scalars_by_key(const std::byte* dense, int64_t /*columns*/,
                                       const Index* keys, const Index* ids, int64_t items,
                                       Totals totals) {
  const hn::CappedTag<Acc, 1> d;
  for (int64_t item = 0; item < items; ++item) {
    Acc* total = as<Acc>(totals.values) + keys[item];
    const auto next = LoadU(d, as<Acc>(dense) + item);
    hwy::Prefetch(as<Acc>(totals.values) + keys[item + kLookahead]);
    if constexpr (Reducer::kHasArg) {
      // Most items lose outright, and then need not touch the arg's cache line.
      const auto best = LoadU(d, total);
      if (AllTrue(d, Reducer::replaces(next, best))) continue;
      auto* arg = as<SameSizeInt<Acc>>(totals.args) + keys[item];
      if (AllTrue(d, Reducer::replaces(best, next)) || *arg < 0) {
        StoreU(next, d, total);
        *arg = ids[item];
      }
    } else {
      StoreU(Reducer::apply(LoadU(d, total), next), d, total);
    }
  }
}

template <class Reducer, class D>
HWY_INLINE auto across_lanes(D /*d*/, hn::Vec<D> values) {
  if constexpr (kLanes<D> == 1) {
    return values;
  } else {
    const hn::Half<D> half;
    return across_lanes<Reducer>(half,
                                 Reducer::apply(LowerHalf(half, values), UpperHalf(half, values)));
  }
}

/// Most runs take the same steps whatever their length, so there is no branch to mispredict.
template <class Acc, class Reducer>
HWY_FLATTEN void reduce_scalars(const std::byte* dense, Runs runs, Totals totals) {
  const hn::ScalableTag<Acc> d;
  const hn::CappedTag<Acc, 1> one;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  const auto identity = Set(d, Reducer::template kIdentity<Acc>);
  const auto lane = Iota(d, 0);
  for (int64_t run = 0; run < runs.count; ++run) {
    const Acc* values = as<Acc>(dense) + (runs.bounds[run] - runs.bounds[0]);
    int64_t left = runs.bounds[run + 1] - runs.bounds[run];
    auto total = identity;
    for (; left > 2 * kStep; left -= 2 * kStep, values += 2 * kStep) {
      total = Reducer::apply(total, Reducer::apply(LoadU(d, values), LoadU(d, values + kStep)));
    }
    for (const int64_t at : {int64_t{0}, kStep}) {
      total = Reducer::apply(total, IfThenElse(lane < Set(d, static_cast<Acc>(left - at)),
                                               LoadU(d, values + at), identity));
    }
    Acc* out = as<Acc>(totals.values) + (run * totals.pitch);
    const auto result = Set(one, GetLane(across_lanes<Reducer>(d, total)));
    StoreU(runs.resume ? Reducer::apply(LoadU(one, out), result) : result, one, out);
  }
}

template <class Acc, class Reducer>
void reset(Totals totals, int64_t count) {
  std::fill_n(as<Acc>(totals.values), count, Reducer::template kIdentity<Acc>);
  if constexpr (Reducer::kHasArg) std::fill_n(as<SameSizeInt<Acc>>(totals.args), count, -1);
}

template <class Acc, class Reducer>
HWY_FLATTEN void merge(Totals earlier, Totals later, int64_t count) {
  for_each_element<Acc>(count, [&](auto d, int64_t i) {
    Acc* total = as<Acc>(earlier.values) + i;
    const auto best = LoadU(d, total);
    const auto next = LoadU(d, as<Acc>(later.values) + i);
    if constexpr (Reducer::kHasArg) {
      const hn::RebindToSigned<decltype(d)> di;
      auto* arg = as<SameSizeInt<Acc>>(earlier.args) + i;
      const auto best_arg = LoadU(di, arg);
      const auto next_arg = LoadU(di, as<SameSizeInt<Acc>>(later.args) + i);
      const auto wins = Or(Reducer::replaces(best, next), RebindMask(d, best_arg < Zero(di)));
      StoreU(IfThenElse(wins, next, best), d, total);
      StoreU(IfThenElse(RebindMask(di, wins), next_arg, best_arg), di, arg);
    } else {
      StoreU(Reducer::apply(best, next), d, total);
    }
  });
}

template <class Acc>
void finish(Totals totals, int64_t rows, int64_t width, const Index* counts, Finish how,
            int64_t none) {
  using Arg = SameSizeInt<Acc>;
  for (int64_t row = 0; row < rows; ++row) {
    Acc* values = as<Acc>(totals.values) + (row * totals.pitch);
    if (const Index count = counts[row]; count == 0) {
      std::fill_n(values, width, from_double<Acc>(how.fill));
      if (totals.args != nullptr) {
        std::fill_n(as<Arg>(totals.args) + (row * totals.arg_pitch), width, static_cast<Arg>(none));
      }
    } else if (how.averages()) {
      for (int64_t i = 0; i < width; ++i) values[i] = how.average(values[i], count);
    }
  }
}

ReduceByKey* choose_reduce_by_key(DType accumulator, Reducer reducer, int64_t columns) {
  return with_accumulator(accumulator, [&]<class Acc>(Acc) {
    return with_reducer(reducer.reduce, reducer.with_arg, [&]<class R>(R) {
      if (columns == 1) return &reduce_scalars_by_key<Acc, R>;
      return with_tile<ReduceByKey, 1, kMaxKeyedBytes / 2 / sizeof(Acc)>(
          columns, [](auto half) { return &reduce_by_key<Acc, R, half()>; });
    });
  });
}

ReduceScalars* choose_reduce_scalars(DType accumulator, Reducer reducer) {
  return with_accumulator(accumulator, [&]<class Acc>(Acc) {
    return with_reducer(reducer.reduce, reducer.with_arg, []<class R>(R) -> ReduceScalars* {
      if constexpr (std::is_floating_point_v<Acc> && !R::kHasArg) {
        return &reduce_scalars<Acc, R>;
      } else {
        return nullptr;
      }
    });
  });
}

TotalOps choose_total_ops(DType accumulator, Reducer reducer) {
  return with_accumulator(accumulator, [&]<class Acc>(Acc) {
    return with_reducer(reducer.reduce, reducer.with_arg, []<class R>(R) {
      return TotalOps{&reset<Acc, R>, &merge<Acc, R>, &finish<Acc>};
    });
  });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_reduce_by_key);
HWY_EXPORT(choose_reduce_scalars);
HWY_EXPORT(choose_total_ops);

ReduceByKey* find_reduce_by_key(DType accumulator, Reducer reducer, int64_t columns) {
  return HWY_DYNAMIC_DISPATCH(choose_reduce_by_key)(accumulator, reducer, columns);
}

ReduceScalars* find_reduce_scalars(DType accumulator, Reducer reducer) {
  return HWY_DYNAMIC_DISPATCH(choose_reduce_scalars)(accumulator, reducer);
}

TotalOps find_total_ops(DType accumulator, Reducer reducer) {
  return HWY_DYNAMIC_DISPATCH(choose_total_ops)(accumulator, reducer);
}

}  // namespace edgewise::cpu::simd
#endif
