// The inner loops of edge map.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/map_rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/sources-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Source>
HWY_INLINE void prefetch_row(const Source& source, int64_t item, int64_t columns) {
  for (int64_t column = 0; column < columns; column += kPerLine<Source>) {
    if constexpr (kIsPlain<Source>) {
      source.prefetch_all(item, column);
    } else {
      source.prefetch(item, column);
    }
  }
}

template <class Source, class D>
HWY_FLATTEN void map_rows(const Block& block, int64_t columns, int64_t items, std::byte* out,
                          int64_t pitch) {
  const Source source(block, 0);
  const bool prefetches = block.prefetches;
  for (int64_t item = 0; item < items; ++item) {
    if (prefetches) prefetch_row(source, item, columns);
    const auto message = source.at(item);
    auto* row = as<typename Source::Stored>(out) + (item * pitch);
    for_each_vector(D(), columns,
                    [&](int64_t column) { store(D(), message(D(), column), row + column); });
  }
}

/// Sums each kWidth values in place, by adding neighbours in whole vectors until one is left. That
/// takes a few instructions a sum, where adding across one vector takes many in a row.
template <int kWidth, class Acc>
HWY_INLINE void fold(Acc* values, int64_t sums) {
  if constexpr (kWidth > 1) {
    const hn::ScalableTag<Acc> d;
    constexpr int64_t kStep = kLanes<decltype(d)>;
    StoreU(Zero(d), d, values + (sums * kWidth));
    StoreU(Zero(d), d, values + (sums * kWidth) + kStep);
    for (int64_t i = 0; i < sums * kWidth / 2; i += kStep) {
      const auto low = LoadU(d, values + (2 * i));
      const auto high = LoadU(d, values + (2 * i) + kStep);
      StoreU(ConcatEven(d, high, low) + ConcatOdd(d, high, low), d, values + i);
    }
    fold<kWidth / 2>(values, sums);
  }
}

template <class Source, class D>
HWY_FLATTEN void sum_rows(const Block& block, int64_t heads, int64_t columns, int64_t items,
                          std::byte* out) {
  const D d;
  const Source source(block, 0);
  const bool prefetches = block.prefetches;
  // The last vector ends with the head, and drops the lanes that the others cover.
  const int64_t last = columns - kLanes<D>;
  const auto repeated = FirstN(d, (kLanes<D> - (last % kLanes<D>)) % kLanes<D>);
  auto* to = as<hn::TFromD<D>>(out);
  for (int64_t item = 0; item < items; ++item) {
    if (prefetches) prefetch_row(source, item, heads * columns);
    const auto message = source.at(item);
    for (int64_t first = 0; first < heads * columns; first += columns, to += kLanes<D>) {
      auto sum = IfThenZeroElse(repeated, message(d, first + last));
      for (int64_t column = 0; column < last; column += kLanes<D>)
        sum = sum + message(d, first + column);
      StoreU(sum, d, to);
    }
  }
  fold<kLanes<D>>(as<hn::TFromD<D>>(out), items * heads);
}

/// Returns loop(source, tag) with the widest tag that fits. Rows narrower than 32 bytes are better
/// staged, which fills whole vectors with several items.
template <class Result, class Loop>
Result* choose_row_loop(Form form, DType dtype, int64_t columns, const Loop& loop) {
  return with_source<Result>(form, dtype, [&]<class Source>(std::type_identity<Source> source) {
    using Acc = Accumulator<typename Source::Stored>;
    return with_lanes<Acc>(columns, [&]<class D>(D d) -> Result* {
      constexpr bool kIsWide = kLanes<D> * int64_t{sizeof(Acc)} >= std::min<int>(32, HWY_MAX_BYTES);
      if constexpr (std::is_floating_point_v<Acc> && (kIsStaged<Source> || kIsWide)) {
        return loop(source, d);
      } else {
        return nullptr;
      }
    });
  });
}

MapRows* choose_map_rows(Form form, DType dtype, int64_t columns) {
  if (columns * size_of(accumulator_of(dtype)) < 32) return nullptr;
  return choose_row_loop<MapRows>(
      form, dtype, columns,
      []<class S, class D>(std::type_identity<S>, D) { return &map_rows<S, D>; });
}

SumRows* choose_sum_rows(Form form, DType dtype, int64_t columns) {
  return choose_row_loop<SumRows>(
      form, dtype, columns,
      []<class S, class D>(std::type_identity<S>, D) { return &sum_rows<S, D>; });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_map_rows);
HWY_EXPORT(choose_sum_rows);

MapRows* find_map_rows(Form form, DType dtype, int64_t columns) {
  return HWY_DYNAMIC_DISPATCH(choose_map_rows)(form, dtype, columns);
}

SumRows* find_sum_rows(Form form, DType dtype, int64_t columns) {
  return HWY_DYNAMIC_DISPATCH(choose_sum_rows)(form, dtype, columns);
}

}  // namespace edgewise::cpu::simd
#endif
