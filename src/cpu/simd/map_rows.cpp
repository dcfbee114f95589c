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
  // The hardware takes over on longer rows.
  const int64_t end = std::min(columns, 8 * kPerLine<Source>);
  for (int64_t column = 0; column < end; column += kPerLine<Source>) source.prefetch(item, column);
}

template <class Source, class D>
HWY_FLATTEN void map_rows(const Block& block, Columns columns, int64_t items, std::byte* out,
                          int64_t pitch) {
  const Source source(block, columns.begin);
  for (int64_t item = 0; item < items; ++item) {
    prefetch_row(source, item, columns.count);
    const auto message = source.at(item);
    auto* row = as<typename Source::Stored>(out) + (item * pitch);
    for_each_vector(D(), columns.count,
                    [&](int64_t column) { store(D(), message(D(), column), row + column); });
  }
}

template <class Source, class D>
HWY_FLATTEN void sum_rows(const Block& block, Columns columns, int64_t items, std::byte* out,
                          int64_t pitch) {
  const D d;
  const Source source(block, columns.begin);
  // The last vector ends with the row, and drops the lanes that the others cover.
  const int64_t last = columns.count - kLanes<D>;
  const auto repeated = FirstN(d, (kLanes<D> - (last % kLanes<D>)) % kLanes<D>);
  for (int64_t item = 0; item < items; ++item) {
    prefetch_row(source, item, columns.count);
    const auto message = source.at(item);
    auto even = IfThenZeroElse(repeated, message(d, last));
    auto odd = Zero(d);
    int64_t column = 0;
    for (; column + kLanes<D> < last; column += 2 * kLanes<D>) {
      odd = odd + message(d, column);
      even = even + message(d, column + kLanes<D>);
    }
    if (column < last) odd = odd + message(d, column);
    as<hn::TFromD<D>>(out)[item * pitch] = GetLane(SumOfLanes(d, even + odd));
  }
}

/// Returns loop(source, tag) with the widest tag that fits. Rows narrower than 32 bytes are better
/// staged, which fills whole vectors with several items.
template <class Loop>
MapRows* choose_row_loop(Form form, DType dtype, int64_t columns, const Loop& loop) {
  return with_source<MapRows>(form, dtype, [&]<class Source>(std::type_identity<Source> source) {
    using Acc = Accumulator<typename Source::Stored>;
    return with_lanes<Acc>(columns, [&]<class D>(D d) -> MapRows* {
      constexpr bool kIsWide = kLanes<D> * sizeof(Acc) >= std::min<int>(32, HWY_MAX_BYTES);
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
  return choose_row_loop(form, dtype, columns, []<class S, class D>(std::type_identity<S>, D) {
    return &map_rows<S, D>;
  });
}

SumRows* choose_sum_rows(Form form, DType dtype, int64_t columns) {
  return choose_row_loop(form, dtype, columns, []<class S, class D>(std::type_identity<S>, D) {
    return &sum_rows<S, D>;
  });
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
