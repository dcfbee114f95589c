#if defined(EW_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EW_TRANSPOSE_INL_H
#undef EW_TRANSPOSE_INL_H
#else
#define EW_TRANSPOSE_INL_H
#endif

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {

/// to[j * to_pitch + i] = from[i * from_pitch + j] for i < height and j < width, by way of Acc.
template <class Acc, class From, class To>
HWY_INLINE void transpose(const From* from, int64_t from_pitch, int64_t height, int64_t width,
                          To* to, int64_t to_pitch) {
  // The longer side is the inner loop, so that few lines of the larger array are open at once.
  const auto for_each_pair = [&](const auto& cover, const auto& fn) {
    if (height < width)
      return cover(height, [&](int64_t i) { cover(width, [&](int64_t j) { fn(i, j); }); });
    cover(width, [&](int64_t j) { cover(height, [&](int64_t i) { fn(i, j); }); });
  };
  if constexpr (std::is_same_v<Acc, float> && !kIsFallback) {
    if (height >= 4 && width >= 4) {
      const hn::FixedTag<Acc, 4> d;
      const auto by_fours = [&](int64_t count, const auto& fn) { for_each_vector(d, count, fn); };
      return for_each_pair(by_fours, [&](int64_t i, int64_t j) {
        const auto row = [&](int k) { return load(d, from + ((i + k) * from_pitch) + j); };
        const auto low_even = InterleaveLower(d, row(0), row(2));
        const auto low_odd = InterleaveLower(d, row(1), row(3));
        const auto high_even = InterleaveUpper(d, row(0), row(2));
        const auto high_odd = InterleaveUpper(d, row(1), row(3));
        To* square = to + (j * to_pitch) + i;
        store(d, InterleaveLower(d, low_even, low_odd), square);
        store(d, InterleaveUpper(d, low_even, low_odd), square + to_pitch);
        store(d, InterleaveLower(d, high_even, high_odd), square + (2 * to_pitch));
        store(d, InterleaveUpper(d, high_even, high_odd), square + (3 * to_pitch));
      });
    }
  }
  const auto by_ones = [](int64_t count, const auto& fn) {
    HWY_UNROLL(4)
    for (int64_t i = 0; i < count; ++i) fn(i);
  };
  for_each_pair(by_ones, [&](int64_t i, int64_t j) {
    to[(j * to_pitch) + i] = narrow<To>(static_cast<Acc>(widen(from[(i * from_pitch) + j])));
  });
}

}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
