// Vectors of accumulators: loading and storing every element type, and the shared functors.
// Like all -inl.h files here, it is compiled once for each Highway target.

#if defined(EW_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EW_LANES_INL_H
#undef EW_LANES_INL_H
#else
#define EW_LANES_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstring>
#include <numbers>

#include "cpu/simd/simd.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kIsFallback = HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128;

template <class D>
inline constexpr int64_t kLanes = hn::MaxLanes(D());

/// Into the second-level cache, which can wait for twice as many lines at once as the first.
HWY_INLINE void prefetch_far(const void* address) { __builtin_prefetch(address, 0, 2); }

template <class V>
HWY_INLINE auto AtMost(V a, V b) {
  if constexpr (std::is_floating_point_v<hn::TFromV<V>>) {
    return a <= b;
  } else {
    return Not(a > b);
  }
}

// Highway leaves the NaN of Min and Max to the hardware: x86 returns the second operand, and NEON
// the number. Setting every bit of a lane makes it NaN.
template <class V>
HWY_INLINE V keep_nan(V extreme, [[maybe_unused]] V best, [[maybe_unused]] V next) {
  if constexpr (std::is_floating_point_v<hn::TFromV<V>>) {
    const auto nan = HWY_ARCH_X86 && !kIsFallback ? IsNaN(next) : Or(IsNaN(next), IsNaN(best));
    return Or(extreme, VecFromMask(hn::DFromV<V>(), nan));
  } else {
    return extreme;
  }
}

template <class V>
HWY_INLINE V MaxOrNaN(V best, V next) {
  return keep_nan(Max(next, best), best, next);
}

template <class V>
HWY_INLINE V MinOrNaN(V best, V next) {
  return keep_nan(Min(next, best), best, next);
}

template <class V>
HWY_INLINE V Splat(V /*like*/, double value) {
  return Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

// Highway's Exp and Log are right for ordinary arguments only.

template <class V>
HWY_INLINE V Exponential(V x) {
  const hn::DFromV<V> d;
  if constexpr (sizeof(hn::TFromV<V>) == 8) {
    return IfThenElse(IsNaN(x), x, hn::Exp(d, Min(x, Splat(x, 710))));
  } else {
    // Softmax spends its time here, and this takes half the instructions, within 2 ulp.
    // x = n ln(2) + r; adding kRound leaves n + 127 in the low bits, ready to become 2^n.
    constexpr double kRound = 0x1.8p23 + 127;
    const V shifted = MulAdd(x, Splat(x, std::numbers::log2e), Splat(x, kRound));
    const V n = shifted - Splat(x, kRound);
    constexpr double kLn2High = 0x1.63p-1;
    const V r =
        NegMulAdd(n, Splat(x, std::numbers::ln2 - kLn2High), NegMulAdd(n, Splat(x, kLn2High), x));
    V series = Splat(x, 1.0 / 5040);
    HWY_UNROLL(8)
    for (const double factorial : {720, 120, 24, 6, 2, 1, 1})
      series = MulAdd(series, r, Splat(x, 1 / factorial));
    const V result =
        series * BitCast(d, hn::ShiftLeft<23>(BitCast(hn::RebindToSigned<decltype(d)>(), shifted)));
    // Subnormal results are slow and count for nothing beside the maximum's 1.
    return IfThenZeroElse(x < Splat(x, -87.3),
                          IfThenElse(x > Splat(x, 88.37), Splat(x, kHighest<double>), result));
  }
}

template <class V>
HWY_INLINE V Logarithm(V x) {
  const V zero = Splat(x, 0);
  const V infinity = Splat(x, kHighest<double>);
  const V ordinary = IfThenElse(x == infinity, x, hn::Log(hn::DFromV<V>(), x));
  return IfThenElse(x > zero, ordinary,
                    IfThenElse(x == zero, Neg(infinity), Splat(x, std::nan(""))));
}

using hn::Add;
using hn::Mul;

#undef EW_LANES
#define EW_LANES HWY_INLINE
#include "core/operators-inl.h"

template <class T>
HWY_INLINE const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}

template <class T>
HWY_INLINE T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

// Highway's own 16-bit conversions are used only where they are right in every version: it has
// truncated to bfloat16, and mishandles float16 infinities without F16C.

template <class D, class T>
HWY_INLINE hn::Vec<D> load(D d, const T* from) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return LoadU(d, from);
  } else if constexpr (std::is_same_v<T, BFloat16> && !kIsFallback) {
    const auto bits = LoadU(hn::Rebind<std::uint16_t, D>(), &from->bits);
    return BitCast(d, hn::ShiftLeft<16>(PromoteTo(hn::RebindToUnsigned<D>(), bits)));
  } else if constexpr (std::is_same_v<T, Float16> && !kIsFallback) {
    const auto bits = LoadU(hn::Rebind<std::uint16_t, D>(), &from->bits);
    return PromoteTo(d, BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
  } else {
    hn::TFromD<D> lanes[kLanes<D>];
    for (int i = 0; i < kLanes<D>; ++i) lanes[i] = static_cast<hn::TFromD<D>>(widen(from[i]));
    return LoadU(d, lanes);
  }
}

/// The nearest bfloat16, ties to even, still in the upper half of each lane.
template <class D>
HWY_INLINE auto bfloat16_bits(D /*d*/, hn::Vec<D> values) {
  const hn::RebindToUnsigned<D> du;
  const auto bits = BitCast(du, values);
  const auto rounded = bits + Set(du, 0x7FFF) + And(hn::ShiftRight<16>(bits), Set(du, 1));
  return IfThenElse(RebindMask(du, IsNaN(values)), Set(du, 0x7FC00000), rounded);
}

template <class D, class T>
HWY_INLINE void store(D d, hn::Vec<D> values, T* to) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    StoreU(values, d, to);
  } else if constexpr (std::is_same_v<T, BFloat16> && !kIsFallback) {
    const hn::Rebind<std::uint16_t, D> d16;
    const auto low = hn::ShiftRight<16>(bfloat16_bits(d, values));
    StoreU(DemoteTo(d16, BitCast(hn::RebindToSigned<D>(), low)), d16, &to->bits);
  } else if constexpr (std::is_same_v<T, Float16> && !kIsFallback) {
    const hn::Rebind<std::uint16_t, D> d16;
    StoreU(BitCast(d16, DemoteTo(hn::Rebind<hwy::float16_t, D>(), values)), d16, &to->bits);
  } else {
    hn::TFromD<D> lanes[kLanes<D>];
    StoreU(values, d, lanes);
    for (int i = 0; i < kLanes<D>; ++i) to[i] = narrow<T>(lanes[i]);
  }
}

/// The values as they would read after being stored as T.
template <class T, class D>
HWY_INLINE hn::Vec<D> rounded(D d, hn::Vec<D> values) {
  if constexpr (sizeof(T) > 2) {
    return values;
  } else {
    T stored[kLanes<D>];
    store(d, values, stored);
    return load(d, stored);
  }
}

/// Calls fn(d) with the widest tag of T, at most kMax lanes, that fits in `count` >= 1 elements.
template <class T, int kMax = HWY_LANES(T), class Fn>
HWY_INLINE decltype(auto) with_lanes(int64_t count, Fn&& fn) {
  if constexpr (kMax > 1) {
    if (count < kMax) return with_lanes<T, kMax / 2>(count, fn);
  }
  return fn(hn::CappedTag<T, kMax>());
}

/// Calls fn(offset) on vectors that cover `count` >= kLanes<D> elements. The last overlaps the one
/// before, so that no mask is needed and nothing outside the row is touched.
template <class D, class Fn>
HWY_INLINE void for_each_vector(D /*d*/, int64_t count, Fn&& fn) {
  const int64_t last = count - kLanes<D>;
  for (int64_t offset = 0; offset < last; offset += kLanes<D>) fn(offset);
  fn(last);
}

/// Calls fn(d, offset) on whole vectors and then single lanes, for work that must not overlap.
template <class T, class Fn>
HWY_INLINE void for_each_element(int64_t count, Fn&& fn) {
  const hn::ScalableTag<T> d;
  int64_t offset = 0;
  for (; offset + kLanes<decltype(d)> <= count; offset += kLanes<decltype(d)>) fn(d, offset);
  for (; offset < count; ++offset) fn(hn::CappedTag<T, 1>(), offset);
}

}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
