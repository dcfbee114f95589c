// Products of bfloat16 with the dot-product instruction of AVX512-BF16, which adds in float.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm_pairs.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3

/// Highway has no target with this instruction in every version that we build with.
struct PairStep {
  template <class V>
  static HWY_INLINE V apply(V a, V b, V sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

HWY_INLINE void pair_up(const BFloat16* low, const BFloat16* high, int64_t stride, int64_t count,
                        std::uint32_t* to) {
  const auto pair_at = [&](int64_t at) {
    return low[at].bits | (high != nullptr ? std::uint32_t{high[at].bits} << 16 : 0);
  };
  if (stride != 1 || high == nullptr) {
    for (int64_t i = 0; i < count; ++i) to[i] = pair_at(i * stride);
    return;
  }
  with_lanes<std::uint32_t>(count, [&]<class D>(D d) {
    for_each_vector(d, count, [&](int64_t i) {
      const auto widened = [&](const BFloat16* row) {
        return PromoteTo(d, LoadU(hn::Rebind<std::uint16_t, D>(), &row[i].bits));
      };
      StoreU(Or(widened(low), hn::ShiftLeft<16>(widened(high))), d, to + i);
    });
  });
}

HWY_FLATTEN void pack(const std::byte* bytes, int64_t depth_stride, int64_t column_stride,
                      int64_t depth, int64_t columns, std::byte* packed) {
  auto* to = as<std::uint32_t>(packed);
  for (int64_t first = 0, width = 0; first < columns; first += width) {
    width = panel_width<float>(columns - first);
    for (int64_t k = 0; k < depth; k += 2, to += width) {
      const BFloat16* row = as<BFloat16>(bytes) + (first * column_stride) + (k * depth_stride);
      pair_up(row, row + depth_stride, column_stride, width, to);
    }
  }
}

HWY_FLATTEN void pair_rows(RowPointers rows, int64_t items, int64_t columns, std::byte* to) {
  for (int64_t i = 0; i < items; i += 2) {
    pair_up(as<BFloat16>(rows[i]), i + 1 < items ? as<BFloat16>(rows[i + 1]) : nullptr, 1, columns,
            as<std::uint32_t>(to) + (i / 2 * columns));
  }
}

HWY_FLATTEN float least_magnitude(const std::byte* values, int64_t count) {
  // Less 1, a zero wraps round to the largest number.
  std::uint16_t least = 0x7F7E;
  for (int64_t i = 0; i < count; ++i)
    least =
        std::min(least, static_cast<std::uint16_t>((as<BFloat16>(values)[i].bits & 0x7FFF) - 1));
  return widen(BFloat16{static_cast<std::uint16_t>(least + 1)});
}

const PairedOps* choose_paired_ops() {
  static constexpr PairedOps kOps{&multiply_rows<float, PairStep>, &multiply_outer<float, PairStep>,
                                  &pack, &pair_rows, &least_magnitude};
  return __builtin_cpu_supports("avx512bf16") ? &kOps : nullptr;
}

#else

const PairedOps* choose_paired_ops() { return nullptr; }

#endif

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_paired_ops);

const PairedOps* find_paired_ops(DType stored) {
  return stored == DType::bf16 ? HWY_DYNAMIC_DISPATCH(choose_paired_ops)() : nullptr;
}

}  // namespace edgewise::cpu::simd
#endif
