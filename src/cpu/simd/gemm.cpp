#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/gemm-inl.h"
#include "cpu/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

template <class T>
HWY_FLATTEN void pack(const std::byte* bytes, int64_t depth_stride, int64_t column_stride,
                      int64_t depth, int64_t columns, std::byte* packed) {
  using Acc = Accumulator<T>;
  const hn::ScalableTag<Acc> d;
  for (int64_t first = 0, width = 0; first < columns; first += width) {
    width = panel_width<Acc>(columns - first);
    const T* from = as<T>(bytes) + (first * column_stride);
    Acc* to = as<Acc>(packed) + (first * depth);
    if (depth_stride == 1) {
      transpose<Acc>(from, column_stride, width, depth, to, width);
      continue;
    }
    for (int64_t k = 0; k < depth; ++k) {
      const T* row = from + (k * depth_stride);
      if (column_stride == 1 && width >= kLanes<decltype(d)>) {
        for_each_vector(d, width,
                        [&](int64_t i) { StoreU(load(d, row + i), d, to + (k * width) + i); });
      } else {
        for (int64_t i = 0; i < width; ++i) to[(k * width) + i] = widen(row[i * column_stride]);
      }
    }
  }
}

template <class Acc>
HWY_FLATTEN void scale(std::byte* row, int64_t count, const std::byte* factor) {
  const Acc value = *as<Acc>(factor);
  for_each_element<Acc>(count, [&](auto d, int64_t i) {
    StoreU(LoadU(d, as<Acc>(row) + i) * Set(d, value), d, as<Acc>(row) + i);
  });
}

/// The sum of term(tag, offset) over `count` elements.
template <class Acc, class Term>
HWY_INLINE Acc sum_of(int64_t count, const Term& term) {
  const hn::ScalableTag<Acc> d;
  auto lanes = Zero(d);
  int64_t i = 0;
  for (; i + kLanes<decltype(d)> <= count; i += kLanes<decltype(d)>) lanes += term(d, i);
  Acc total = GetLane(SumOfLanes(d, lanes));
  for (; i < count; ++i) total += GetLane(term(hn::CappedTag<Acc, 1>(), i));
  return total;
}

template <class Acc>
HWY_FLATTEN void add_dot(const std::byte* a, const std::byte* b, int64_t count, std::byte* sum) {
  *as<Acc>(sum) += sum_of<Acc>(count, [&](auto d, int64_t i) {
    return LoadU(d, as<Acc>(a) + i) * LoadU(d, as<Acc>(b) + i);
  });
}

template <class Acc>
HWY_FLATTEN void normalize(const Normalization& given) {
  const Normalization work = given;
  const Acc* row = as<Acc>(work.row);
  const auto count = static_cast<Acc>(work.count);
  const Acc mean =
      sum_of<Acc>(work.count, [&](auto d, int64_t i) { return LoadU(d, row + i); }) / count;
  const auto centred = [&](auto d, int64_t i) { return LoadU(d, row + i) - Set(d, mean); };
  const Acc variance =
      sum_of<Acc>(work.count, [&](auto d, int64_t i) { return centred(d, i) * centred(d, i); }) /
      count;
  const Acc scale = 1 / std::sqrt(variance + static_cast<Acc>(work.epsilon));
  for_each_element<Acc>(work.count, [&](auto d, int64_t i) {
    const auto normal = MulAdd(centred(d, i) * Set(d, scale), LoadU(d, as<Acc>(work.weight) + i),
                               LoadU(d, as<Acc>(work.bias) + i));
    StoreU(IfThenZeroElse(normal < Zero(d), normal) + LoadU(d, as<Acc>(work.residual) + i), d,
           as<Acc>(work.out) + i);
  });
}

GemmOps choose_gemm_ops(DType stored) {
  return with_float(stored, []<class T>(T) {
    using Acc = Accumulator<T>;
    return GemmOps{&multiply_rows<Acc>, &multiply_outer<Acc>, &pack<T>,
                   &scale<Acc>,         &add_dot<Acc>,        &normalize<Acc>};
  });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_gemm_ops);

GemmOps find_gemm_ops(DType stored) { return HWY_DYNAMIC_DISPATCH(choose_gemm_ops)(stored); }

}  // namespace edgewise::cpu::simd
#endif
