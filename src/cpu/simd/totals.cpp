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
HWY_FLATTEN void reduce_by_key(KeyedBlock block, Totals totals) {
  const DenseRows<Acc> source{as<Acc>(block.dense), block.columns};
  Tile<Acc, kHalf, Reducer> tile(block.columns);
  for (int64_t item = 0; item < block.items; ++item) {
    if (block.prefetches) {
      const int64_t ahead = block.keys[item + kLookahead] - block.first_key;
      prefetch_far(tile.values_of(totals, ahead));
      if constexpr (Reducer::kHasArg) prefetch_far(tile.args_of(totals, ahead));
    }
    const int64_t row = block.keys[item] - block.first_key;
    tile.load_row(totals, row);
    tile.template add<true>(source, block.ids, item);
    tile.store_row(totals, row);
  }
}

/// A tile would do each step twice.
template <class Acc, class Reducer>
HWY_FLATTEN void reduce_scalars_by_key(KeyedBlock block, Totals totals) {
  const hn::CappedTag<Acc, 1> d;
  const auto [dense, columns, keys, first_key, ids, items, prefetches] = block;
  for (int64_t item = 0; item < items; ++item) {
    const int64_t row = keys[item] - first_key;
    Acc* total = as<Acc>(totals.values) + row;
    const auto next = LoadU(d, as<Acc>(dense) + item);
    if (prefetches) prefetch_far(as<Acc>(totals.values) + (keys[item + kLookahead] - first_key));
    if constexpr (Reducer::kHasArg) {
      // Most items lose outright, and then need not touch the arg's cache line.
      const auto best = LoadU(d, total);
      if (AllTrue(d, Reducer::replaces(next, best))) continue;
      auto* arg = as<SameSizeInt<Acc>>(totals.args) + row;
      if (AllTrue(d, Reducer::replaces(best, next)) || *arg < 0) {
        StoreU(next, d, total);
        *arg = ids[item];
      }
    } else {
      StoreU(Reducer::apply(LoadU(d, total), next), d, total);
    }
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

template <class Acc, class Reducer>
bool holds_identity(const std::byte* values, int64_t count) {
  SameSizeInt<Acc> found = 0;
  for (int64_t i = 0; i < count; ++i)
    found |= as<Acc>(values)[i] == Reducer::template kIdentity<Acc> ? 1 : 0;
  return found != 0;
}

template <class Acc, class Reducer>
void mark_changed(const std::byte* values, int64_t rows, int64_t width, Index* counts) {
  for (int64_t row = 0; row < rows; ++row) {
    counts[row] += as<Acc>(values)[row * width] != Reducer::template kIdentity<Acc> ? 1 : 0;
  }
}

template <class T>
HWY_INLINE void fill_empty(T* values, int64_t rows, const Index* counts, T fill) {
  for (int64_t row = 0; row < rows; ++row) values[row] = counts[row] == 0 ? fill : values[row];
}

template <class Acc>
HWY_FLATTEN void finish(Totals totals, int64_t rows, int64_t width, const Index* counts, Finish how,
                        int64_t none) {
  using Arg = SameSizeInt<Acc>;
  if (width == 1 && totals.pitch == 1 && totals.arg_pitch == 1) {  // Vectors can span the rows.
    Acc* values = as<Acc>(totals.values);
    if (how.averages()) {
      for (int64_t row = 0; row < rows; ++row) values[row] = how.average(values[row], counts[row]);
    }
    fill_empty(values, rows, counts, from_double<Acc>(how.fill));
    if (totals.args != nullptr)
      fill_empty(as<Arg>(totals.args), rows, counts, static_cast<Arg>(none));
    return;
  }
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

TotalOps choose_total_ops(DType accumulator, Reducer reducer) {
  return with_accumulator(accumulator, [&]<class Acc>(Acc) {
    return with_reducer(reducer.reduce, reducer.with_arg, []<class R>(R) {
      return TotalOps{&reset<Acc, R>, &merge<Acc, R>, &finish<Acc>, &holds_identity<Acc, R>,
                      &mark_changed<Acc, R>};
    });
  });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_reduce_by_key);
HWY_EXPORT(choose_total_ops);

ReduceByKey* find_reduce_by_key(DType accumulator, Reducer reducer, int64_t columns) {
  return HWY_DYNAMIC_DISPATCH(choose_reduce_by_key)(accumulator, reducer, columns);
}

TotalOps find_total_ops(DType accumulator, Reducer reducer) {
  return HWY_DYNAMIC_DISPATCH(choose_total_ops)(accumulator, reducer);
}

}  // namespace edgewise::cpu::simd
#endif
