// Scans of a caller's indices: plain loops, which the compiler vectorises for each target.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/indices.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

/// Calls fn(stride) with a constant in the contiguous case.
template <class Fn>
HWY_INLINE auto with_stride(int64_t stride, Fn&& fn) {
  return stride == 1 ? fn(std::integral_constant<int64_t, 1>()) : fn(stride);
}

template <class T>
HWY_FLATTEN void summarize(const void* index, int64_t stride, int64_t count, Index* out,
                           IndexSummary& summary) {
  const T* values = static_cast<const T*>(index);
  with_stride(stride, [&](auto step) {
    T lowest = values[0];
    T highest = values[0];
    T falls = 0;
    for (int64_t i = 1; i < count; ++i) {
      lowest = std::min(lowest, values[i * step]);
      highest = std::max(highest, values[i * step]);
      falls |= values[i * step] < values[(i - 1) * step] ? 1 : 0;
    }
    summary = {std::min<int64_t>(summary.lowest, lowest),
               std::max<int64_t>(summary.highest, highest), summary.ascending && falls == 0};
    if (out == nullptr) return;
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<Index>(values[i * step]);
  });
}

template <class T>
HWY_FLATTEN bool equal(const void* index, int64_t stride, int64_t count, const Index* known) {
  return with_stride(stride, [&](auto step) {
    T difference = 0;
    for (int64_t i = 0; i < count; ++i)
      difference |= static_cast<const T*>(index)[i * step] ^ known[i];
    return difference == 0;
  });
}

Summarize* choose_summarize(DType dtype) {
  return with_index_type(dtype, []<class T>(T) { return &summarize<T>; });
}

Equal* choose_equal(DType dtype) {
  return with_index_type(dtype, []<class T>(T) { return &equal<T>; });
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_summarize);
HWY_EXPORT(choose_equal);
HWY_EXPORT(target_name);

Summarize* find_summarize(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_summarize)(dtype); }
Equal* find_equal(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_equal)(dtype); }
const char* find_target_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace edgewise::cpu::simd
#endif
