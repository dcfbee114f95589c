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
  return table.column_stride == 1 && table.row_stride % count == 0 &&
         table.head_stride % count == 0 &&
         reinterpret_cast<std::uintptr_t>(table.data) % (count * size_of(table.dtype)) == 0;
}

/// Calls fn(T{}, std::integral_constant<int, kCount>()) with the widest pack that suits the work.
template <class Fn>
void with_packs(const Work& work, bool writes_packs, Fn&& fn) {
  with_dtype(work.out.dtype, [&](auto type) {
    constexpr int kWide = kWidePack<decltype(type)>;
    bool fits = work.columns % kWide == 0 && (!writes_packs || holds_packs(work.out, kWide));
    Work::for_each_input(work, [&](const Table& table) {
      const bool is_arg = table.dtype != work.out.dtype;
      fits = fits && (is_arg || table.column_stride == 0 || holds_packs(table, kWide));
    });
    if (fits) {
      fn(type, std::integral_constant<int, kWide>());
    } else {
      fn(type, std::integral_constant<int, 1>());
    }
  });
}

/// Rounds and stores a pack at `offset` elements into the table.
template <class T, int kCount>
EW_DEVICE void store(const Table& table, int64_t offset, const Accumulator<T> (&values)[kCount]) {
  Pack<T, kCount> pack;
  EW_UNROLL
  for (int i = 0; i < kCount; ++i) pack.values[i] = narrow<T>(values[i]);
  *reinterpret_cast<Pack<T, kCount>*>(reinterpret_cast<T*>(table.data) + offset) = pack;
}

}  // namespace edgewise::gpu
