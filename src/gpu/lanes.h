#pragma once

// A thread's share of a row, and the shared functors on its scalars.

#include <type_traits>

#include "core/work.h"
#include "gpu/vendor.h"

namespace edgewise::gpu {

// Integers wrap, which only unsigned arithmetic may do.
template <class V>
using Wrapping = std::conditional_t<std::is_integral_v<V>, std::uint64_t, V>;

template <class V>
EW_DEVICE V Add(V a, V b) {
  return static_cast<V>(static_cast<Wrapping<V>>(a) + static_cast<Wrapping<V>>(b));
}
template <class V>
EW_DEVICE V Mul(V a, V b) {
  return static_cast<V>(static_cast<Wrapping<V>>(a) * static_cast<Wrapping<V>>(b));
}
template <class V>
EW_DEVICE bool AtMost(V a, V b) {
  return a <= b;
}
EW_DEVICE bool Not(bool a) { return !a; }
EW_DEVICE bool Or(bool a, bool b) { return a || b; }
EW_DEVICE bool AndNot(bool a, bool b) { return !a && b; }

template <class V>
EW_DEVICE V IfThenElse(bool condition, V a, V b) {
  return condition ? a : b;
}
template <class V>
EW_DEVICE V Splat(V /*like*/, double value) {
  return static_cast<V>(value);
}
template <class V>
EW_DEVICE V Abs(V a) {
  return std::fabs(a);
}
template <class V>
EW_DEVICE V Exponential(V a) {
  return std::exp(a);
}
template <class V>
EW_DEVICE V Logarithm(V a) {
  return std::log(a);
}

#define EW_LANES EW_DEVICE
#include "core/operators-inl.h"
#undef EW_LANES

/// Consecutive elements that move in one load or store.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T values[kCount];
};

/// 128 bits, or fewer for the narrow integers, which widen to 64 bits each.
template <class T>
inline constexpr int kWidePack = std::is_integral_v<T> && sizeof(T) < 4 ? 4 : 16 / sizeof(T);

/// Whether every pack of `count` columns in the table is contiguous and aligned.
inline bool holds_packs(const Table& table, int count) {
  return table.column_stride == 1 && (table.row_stride | table.shift_bits) % count == 0 &&
         table.head_stride % count == 0 &&
         reinterpret_cast<std::uintptr_t>(table.data) % (count * size_of(table.dtype)) == 0;
}

/// Stands for float16, bfloat16 or float32, whichever a table holds.
struct AnyFloat {
  float value;
};

/// Calls fn(std::integral_constant<int, kCount>()) with the widest pack of T that suits the work.
template <class T, class Fn>
void with_packs(const Work& work, bool writes_packs, Fn&& fn) {
  constexpr int kWide = kWidePack<T>;
  bool fits = work.columns % kWide == 0 && (!writes_packs || holds_packs(work.out, kWide));
  Work::for_each_input(work, [&](const Table& table) {
    const bool is_arg = is_float(table.dtype) != is_float(work.out.dtype);
    fits = fits && (is_arg || table.column_stride == 0 || holds_packs(table, kWide));
  });
  if (fits) {
    fn(std::integral_constant<int, kWide>());
  } else {
    fn(std::integral_constant<int, 1>());
  }
}

/// Calls fn(element) with T or, for AnyFloat, with the type that the table holds.
template <class T, class Fn>
EW_DEVICE void with_element(const Table& table, Fn&& fn) {
  if constexpr (!std::is_same_v<T, AnyFloat>) {
    fn(T{});
  } else if (table.dtype == DType::f16) {
    fn(Float16{});
  } else if (table.dtype == DType::bf16) {
    fn(BFloat16{});
  } else {
    fn(float{});
  }
}

/// Rounds and stores a pack at `offset` elements into the table.
template <class T, int kCount>
EW_DEVICE void store(const Table& table, int64_t offset, const Accumulator<T> (&values)[kCount]) {
  with_element<T>(table, [&](auto element) {
    using Element = decltype(element);
    Pack<Element, kCount> pack;
    EW_UNROLL
    for (int i = 0; i < kCount; ++i) pack.values[i] = narrow<Element>(values[i]);
    *reinterpret_cast<Pack<Element, kCount>*>(reinterpret_cast<Element*>(table.data) + offset) =
        pack;
  });
}

/// Where the row of the item at `position` starts, in elements.
EW_DEVICE int64_t row_offset(const Work& work, const Table& table, int64_t position) {
  return (table.row_at(position) * table.row_stride) +
         (table.shifts != nullptr ? table.shifts[work.types[position]] : 0);
}

}  // namespace edgewise::gpu
