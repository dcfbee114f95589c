#pragma once

// Element types, their accumulators, and scalar conversions between the two.

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <type_traits>

#include "core/portable.h"
#include "edgewise/dtype.h"

namespace edgewise {

template <class T>
using Accumulator = std::conditional_t<std::is_integral_v<T>, int64_t,
                                       std::conditional_t<sizeof(T) == 8, double, float>>;

constexpr DType accumulator_of(DType dtype) {
  if (!is_float(dtype)) return DType::i64;
  return dtype == DType::f64 ? DType::f64 : DType::f32;
}

/// The signed integer as wide as T, so that both fit the same SIMD lanes.
template <class T>
using SameSizeInt = std::conditional_t<sizeof(T) == 8, int64_t, std::int32_t>;

template <class T>
inline constexpr T kHighest =
    std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                         : std::numeric_limits<T>::max();
template <class T>
inline constexpr T kLowest =
    std::numeric_limits<T>::has_infinity ? -kHighest<T> : std::numeric_limits<T>::lowest();

template <class To, class From>
EW_HOST_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
EW_HOST_DEVICE Accumulator<T> widen(T value) {
  return value;
}

EW_HOST_DEVICE inline float widen(BFloat16 value) {
  return bit_cast<float>(std::uint32_t{value.bits} << 16);
}

EW_HOST_DEVICE inline float widen(Float16 value) {
#if defined(__CUDA_ARCH__)
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#elif defined(__HIP_DEVICE_COMPILE__)
  return bit_cast<_Float16>(value.bits);
#else
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t exponent = (value.bits >> 10) & 0x1FU;
  const std::uint32_t mantissa = value.bits & 0x3FFU;
  if (exponent == 0) {
    const float subnormal = static_cast<float>(mantissa) * 0x1p-24F;
    return sign != 0 ? -subnormal : subnormal;
  }
  const std::uint32_t wide_exponent = exponent == 0x1F ? 0xFF : exponent + 127 - 15;
  return bit_cast<float>(sign | (wide_exponent << 23) | (mantissa << 13));
#endif
}

/// Rounds a float to nearest, ties to even; wraps an integer.
template <class T>
EW_HOST_DEVICE T narrow(Accumulator<T> value) {
  return static_cast<T>(value);
}

template <>
EW_HOST_DEVICE inline BFloat16 narrow<BFloat16>(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return {0x7FC0};
  return {static_cast<std::uint16_t>((bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16)};
}

template <>
EW_HOST_DEVICE inline Float16 narrow<Float16>(float value) {
#if defined(__CUDA_ARCH__)
  Float16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#elif defined(__HIP_DEVICE_COMPILE__)
  return {bit_cast<std::uint16_t>(static_cast<_Float16>(value))};
#else
  const std::uint32_t sign = (bit_cast<std::uint32_t>(value) >> 16) & 0x8000U;
  const std::uint32_t bits = bit_cast<std::uint32_t>(value) & 0x7FFFFFFFU;
  const auto magnitude = bit_cast<float>(bits);
  std::uint32_t half = 0;
  if (bits > 0x7F800000U) {
    half = 0x7E00;
  } else if (magnitude >= 65520.0F) {
    half = 0x7C00;
  } else if (magnitude < 0x1p-14F) {
    // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    half = bit_cast<std::uint32_t>(magnitude + 0.5F) - bit_cast<std::uint32_t>(0.5F);
  } else {
    half = (bits - ((127U - 15U) << 23) + 0xFFFU + ((bits >> 13) & 1U)) >> 13;
  }
  return {static_cast<std::uint16_t>(sign | half)};
#endif
}

/// A caller's double as an accumulator; integers saturate.
template <class Acc>
EW_HOST_DEVICE Acc from_double(double value) {
  if constexpr (std::is_integral_v<Acc>) {
    if (value >= 0x1p63) return kHighest<Acc>;
    if (!(value > -0x1p63)) return kLowest<Acc>;
  }
  return static_cast<Acc>(value);
}

/// sum / count, rounded down for integers.
template <class Acc>
EW_HOST_DEVICE Acc mean_of(Acc sum, std::int32_t count) {
  if constexpr (std::is_integral_v<Acc>) {
    return (sum / count) - (sum % count < 0 ? 1 : 0);
  } else {
    return sum / static_cast<Acc>(count);
  }
}

// A run-time dtype becomes a type: each of these calls fn(T{}).

template <class Fn>
decltype(auto) with_float(DType dtype, Fn&& fn) {
  switch (dtype) {
    case DType::f16:
      return fn(Float16{});
    case DType::bf16:
      return fn(BFloat16{});
    case DType::f32:
      return fn(float{});
    case DType::f64:
      return fn(double{});
    default:
      throw std::logic_error("not a floating-point type");
  }
}

template <class Fn>
decltype(auto) with_dtype(DType dtype, Fn&& fn) {
  switch (dtype) {
    case DType::u8:
      return fn(std::uint8_t{});
    case DType::i8:
      return fn(std::int8_t{});
    case DType::i16:
      return fn(std::int16_t{});
    case DType::i32:
      return fn(std::int32_t{});
    case DType::i64:
      return fn(int64_t{});
    default:
      return with_float(dtype, fn);
  }
}

template <class Fn>
decltype(auto) with_accumulator(DType dtype, Fn&& fn) {
  if (!is_float(dtype)) return fn(int64_t{});
  return dtype == DType::f64 ? fn(double{}) : fn(float{});
}

template <class Fn>
decltype(auto) with_index_type(DType dtype, Fn&& fn) {
  return dtype == DType::i64 ? fn(int64_t{}) : fn(std::int32_t{});
}

}  // namespace edgewise
