#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace edgewise {

/// The bits of an IEEE binary16 number.
struct Float16 {
  std::uint16_t bits;
};

/// The upper 16 bits of a float.
struct BFloat16 {
  std::uint16_t bits;
};

enum class DType : std::uint8_t { f16, bf16, f32, f64, u8, i8, i16, i32, i64, c64, c128 };

template <class T>
consteval DType dtype_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, Float16>) {
    return DType::f16;
  } else if constexpr (std::is_same_v<U, BFloat16>) {
    return DType::bf16;
  } else if constexpr (std::is_same_v<U, float>) {
    return DType::f32;
  } else if constexpr (std::is_same_v<U, double>) {
    return DType::f64;
  } else if constexpr (std::is_same_v<U, std::complex<float>>) {
    return DType::c64;
  } else if constexpr (std::is_same_v<U, std::complex<double>>) {
    return DType::c128;
  } else if constexpr (std::is_same_v<U, std::uint8_t>) {
    return DType::u8;
  } else {
    static_assert(std::is_integral_v<U> && std::is_signed_v<U>, "unsupported element type");
    return sizeof(U) == 1   ? DType::i8
           : sizeof(U) == 2 ? DType::i16
           : sizeof(U) == 4 ? DType::i32
                            : DType::i64;
  }
}

constexpr bool is_float(DType dtype) { return dtype <= DType::f64; }

constexpr bool is_index(DType dtype) { return dtype == DType::i32 || dtype == DType::i64; }

/// Only the sparse product takes these.
constexpr bool is_complex(DType dtype) { return dtype >= DType::c64; }

constexpr std::int64_t size_of(DType dtype) {
  constexpr std::int64_t kBytes[] = {2, 2, 4, 8, 1, 1, 2, 4, 8, 8, 16};
  return kBytes[static_cast<int>(dtype)];
}

constexpr std::string_view name_of(DType dtype) {
  constexpr std::string_view kNames[] = {"float16", "bfloat16",  "float32",   "float64",
                                         "uint8",   "int8",      "int16",     "int32",
                                         "int64",   "complex64", "complex128"};
  return kNames[static_cast<int>(dtype)];
}

}  // namespace edgewise
