// Element-wise steps on dense blocks, from which any message can be staged.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/dense.cpp"
#include <hwy/foreach_target.h>

#include <numeric>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Acc>
HWY_FLATTEN void combine(Combine op, const std::byte* a, const std::byte* b, int64_t count,
                         std::byte* out) {
  with_combine(Combines{}, op, [&]<class Op>(Op) {
    for_each_element<Acc>(count, [&](auto d, int64_t i) {
      StoreU(Op::apply(LoadU(d, as<Acc>(a) + i), LoadU(d, as<Acc>(b) + i)), d, as<Acc>(out) + i);
    });
  });
}

/// With a constant number of columns, the compiler makes vectors across the sums.
template <class Acc, int kColumns = 1>
void sum_columns(const std::byte* values, int64_t columns, int64_t sums, std::byte* out) {
  if constexpr (kColumns + 1 < kFewColumns) {
    if (columns > kColumns) return sum_columns<Acc, kColumns + 1>(values, columns, sums, out);
  }
  for (int64_t i = 0; i < sums; ++i) {
    const Acc* row = as<Acc>(values) + (i * kColumns);
    as<Acc>(out)[i] = std::accumulate(row + 1, row + kColumns, row[0]);
  }
}

template <class Acc>
HWY_FLATTEN void keep_winners(const std::byte* values, const std::byte* args, const Index* ids,
                              int64_t items, int64_t width, std::byte* out) {
  const auto keep = [&](auto d, int64_t i, auto id) {
    const auto won = LoadU(hn::DFromV<decltype(id)>(), as<SameSizeInt<Acc>>(args) + i) == id;
    StoreU(IfThenElseZero(RebindMask(d, won), LoadU(d, as<Acc>(values) + i)), d, as<Acc>(out) + i);
  };
  if (width == 1) {
    return for_each_element<Acc>(items, [&]<class D>(D d, int64_t i) {
      keep(d, i, load(hn::RebindToSigned<D>(), ids + i));
    });
  }
  with_lanes<Acc>(width, [&]<class D>(D d) {
    for (int64_t item = 0; item < items; ++item) {
      const auto id = Set(hn::RebindToSigned<D>(), ids[item]);
      for_each_vector(d, width, [&](int64_t i) { keep(d, (item * width) + i, id); });
    }
  });
}

template <class T>
HWY_FLATTEN void keep_ties(const std::byte* values, const std::byte* messages,
                           const std::byte* results, int64_t count, std::byte* out) {
  using Acc = Accumulator<T>;
  for_each_element<Acc>(count, [&](auto d, int64_t i) {
    const auto tied =
        ties_with(rounded<T>(d, LoadU(d, as<Acc>(messages) + i)), LoadU(d, as<Acc>(results) + i));
    StoreU(IfThenElseZero(tied, LoadU(d, as<Acc>(values) + i)), d, as<Acc>(out) + i);
  });
}

DenseOps choose_dense_ops(DType stored) {
  if (!is_float(stored)) return {};
  return with_float(stored, []<class T>(T) {
    return DenseOps{&combine<Accumulator<T>>, &sum_columns<Accumulator<T>>,
                    &keep_winners<Accumulator<T>>, &keep_ties<T>};
  });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_dense_ops);

DenseOps find_dense_ops(DType stored) { return HWY_DYNAMIC_DISPATCH(choose_dense_ops)(stored); }

}  // namespace edgewise::cpu::simd
#endif
