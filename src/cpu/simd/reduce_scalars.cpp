// The inner loop of aggregate on sorted items of one column.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/reduce_scalars.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

/// A short run takes one masked load, so there is no branch to mispredict. The vectors of several
/// runs are then folded together, which costs a fraction of folding each by itself.
template <class Acc, class Reducer>
class ScalarRuns {
 public:
  using D = hn::CappedTag<Acc, 32 / sizeof(Acc)>;
  static constexpr int64_t kStep = kLanes<D>;

  /// The totals of kCount runs, in kStep / kCount lanes each. `values` starts at bounds[0].
  template <int kCount = kStep>
  static HWY_INLINE hn::Vec<D> totals(const Acc* values, const Index* bounds) {
    if constexpr (kCount == 1) {
      const int64_t count = bounds[1] - bounds[0];
      return HWY_LIKELY(count <= kStep) ? first(values, count) : long_run(values, count);
    } else {
      const auto low = totals<kCount / 2>(values, bounds);
      const auto high =
          totals<kCount / 2>(values + (bounds[kCount / 2] - bounds[0]), bounds + (kCount / 2));
      return Reducer::apply(ConcatEven(D(), high, low), ConcatOdd(D(), high, low));
    }
  }

 private:
  static HWY_INLINE hn::Vec<D> identity() { return Set(D(), Reducer::template kIdentity<Acc>); }

  static HWY_INLINE hn::Vec<D> first(const Acc* values, int64_t count) {
    return IfThenElse(FirstN(D(), count), LoadU(D(), values), identity());
  }

  static HWY_INLINE hn::Vec<D> long_run(const Acc* values, int64_t count) {
    const auto of_four = [](const auto& vector) {
      return Reducer::apply(Reducer::apply(vector(0), vector(kStep)),
                            Reducer::apply(vector(2 * kStep), vector(3 * kStep)));
    };
    auto total = identity();
    for (; count > 4 * kStep; count -= 4 * kStep, values += 4 * kStep) {
      total = Reducer::apply(total, of_four([&](int64_t at) { return LoadU(D(), values + at); }));
    }
    return Reducer::apply(total, of_four([&](int64_t at) {
                            return first(values + at, std::max<int64_t>(count - at, 0));
                          }));
  }
};

template <class Acc, class Reducer>
HWY_FLATTEN void reduce_scalars(const std::byte* dense, Runs runs, Totals totals) {
  using Loop = ScalarRuns<Acc, Reducer>;
  constexpr int64_t kStep = Loop::kStep;
  const typename Loop::D d;
  for (int64_t run = 0; run < runs.count; run += kStep) {
    const int64_t count = std::min(kStep, runs.count - run);
    const Index* bounds = runs.bounds + run;
    Index padded[kStep + 1];
    if (count < kStep) {
      for (int64_t i = 0; i <= kStep; ++i) padded[i] = bounds[std::min(i, count)];
      bounds = padded;
    }
    Acc* out = as<Acc>(totals.values) + (run * totals.pitch);
    // The identity makes a sum of negative zeros positive, as in every other loop.
    const auto results =
        Reducer::apply(Set(d, runs.resume ? *out : Reducer::template kIdentity<Acc>),
                       Loop::totals(as<Acc>(dense) + (bounds[0] - runs.bounds[0]), bounds));
    if (count == kStep && totals.pitch == 1) {
      StoreU(results, d, out);
      continue;
    }
    Acc lanes[kStep];
    StoreU(results, d, lanes);
    for (int64_t i = 0; i < count; ++i) out[i * totals.pitch] = lanes[i];
  }
}

ReduceScalars* choose_reduce_scalars(DType accumulator, Reducer reducer) {
  return with_accumulator(accumulator, [&]<class Acc>(Acc) {
    return with_reducer(reducer.reduce, reducer.with_arg, []<class R>(R) -> ReduceScalars* {
      if constexpr (std::is_floating_point_v<Acc> && !R::kHasArg) return &reduce_scalars<Acc, R>;
      return nullptr;
    });
  });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_reduce_scalars);

ReduceScalars* find_reduce_scalars(DType accumulator, Reducer reducer) {
  return HWY_DYNAMIC_DISPATCH(choose_reduce_scalars)(accumulator, reducer);
}

}  // namespace edgewise::cpu::simd
#endif
