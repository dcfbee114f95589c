#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/gemm.h"
#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
constexpr int kMostVectors = kHas32Registers ? 4 : 2;

/// The width of the next panel. The last one keeps a whole vector, or it could not overlap itself.
template <class Acc>
int64_t panel_width(int64_t left) {
  constexpr int64_t kVector = kLanes<hn::ScalableTag<Acc>>;
  constexpr int64_t kWidest = kMostVectors * kVector;
  if (left <= kWidest) return left;
  return left < kWidest + kVector ? kWidest - kVector : kWidest;
}

/// Sums of products in registers. The last vector of a row ends with it, overlapping the one
/// before.
template <class D, int kVectors>
class RegisterTile {
 public:
  using Acc = hn::TFromD<D>;
  static constexpr int kRows = kVectors <= kMostVectors / 2 ? kTileRows : 6;

  HWY_INLINE RegisterTile(int64_t columns, const Acc* bias) : last_(columns - kLanes<D>) {
    each([&](int row, int v) {
      sums_[row][v] = bias != nullptr ? LoadU(D(), bias + at(v)) : Zero(D());
    });
  }

  /// Row r gains factor(r) * values.
  template <class Factor>
  HWY_INLINE void add(const Factor& factor, const Acc* values) {
    hn::Vec<D> loaded[kVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) loaded[v] = LoadU(D(), values + at(v));
    each([&](int row, int v) {
      sums_[row][v] = MulAdd(Set(D(), factor(row)), loaded[v], sums_[row][v]);
    });
  }

  /// Writes the rows from `begin` to `end` to place(row), one after another.
  template <class Place>
  HWY_INLINE void write(int64_t begin, int64_t end, bool adds, const Place& place) {
    HWY_UNROLL(8)
    for (int row = 0; row < kRows; ++row) {
      if (row < begin || row >= end) continue;
      Acc* to = place(row);
      if (adds) {
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) sums_[row][v] += LoadU(D(), to + at(v));
      }
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) StoreU(sums_[row][v], D(), to + at(v));
    }
  }

 private:
  [[nodiscard]] HWY_INLINE int64_t at(int v) const {
    return v + 1 < kVectors ? v * kLanes<D> : last_;
  }

  template <class Fn>
  static HWY_INLINE void each(const Fn& fn) {
    HWY_UNROLL(8)
    for (int row = 0; row < kRows; ++row) {
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) fn(row, v);
    }
  }

  hn::Vec<D> sums_[kRows][kVectors];
  int64_t last_;
};

template <class D, int kVectors = 1, class Fn>
HWY_INLINE void with_vectors(int64_t columns, const Fn& fn) {
  constexpr int kMost = kLanes<D> == kLanes<hn::ScalableTag<hn::TFromD<D>>> ? kMostVectors : 2;
  if constexpr (kVectors < kMost) {
    if (columns > kVectors * kLanes<D>) return with_vectors<D, kVectors + 1>(columns, fn);
  }
  fn(std::type_identity<RegisterTile<D, kVectors>>());
}

/// Calls fn(tile type, first column, columns) on panels that cover `columns`.
template <class Acc, class Fn>
HWY_INLINE void for_each_panel(int64_t columns, const Fn& fn) {
  for (int64_t first = 0, width = 0; first < columns; first += width) {
    width = panel_width<Acc>(columns - first);
    with_lanes<Acc>(width, [&]<class D>(D) {
      with_vectors<D>(width, [&](auto tile) { fn(tile, first, width); });
    });
  }
}

template <class Tile>
HWY_NOINLINE HWY_FLATTEN void multiply_panel(const RowProducts& given, int64_t first,
                                             int64_t columns) {
  const RowProducts work = given;  // A copy, which the stores below cannot change.
  using Acc = Tile::Acc;
  constexpr int64_t kRows = Tile::kRows;
  constexpr int64_t kPerLine = 64 / sizeof(Acc);
  const int64_t depth = work.b.depth;
  const int64_t pitch = work.b.pitch != 0 ? work.b.pitch : columns;
  const Acc* panel = as<Acc>(work.b.data) + (work.b.pitch != 0 ? first : first * depth);
  const Acc* bias = work.bias != nullptr ? as<Acc>(work.bias) + first : nullptr;
  for (int64_t base = 0; base < work.rows; base += kRows) {
    const Acc* a[kRows];
    HWY_UNROLL(8)
    for (int row = 0; row < kRows; ++row) a[row] = as<Acc>(work.a[base + row]);
    for (int row = 0; work.prefetches && row < kRows; ++row) {
      const Acc* next_in = as<Acc>(work.a[base + row + (3 * kRows)]);
      for (int64_t k = 0; k < depth && first == 0; k += kPerLine) prefetch_far(next_in + k);
      const Acc* next_out = as<Acc>(work.out[base + row + (2 * kRows)]) + first;
      for (int64_t i = 0; i < columns; i += kPerLine) prefetch_far(next_out + i);
    }
    Tile tile(columns, bias);
    for (int64_t k = 0; k < depth; ++k)
      tile.add([&](int row) { return a[row][k]; }, panel + (k * pitch));
    tile.write(0, work.rows - base, work.adds,
               [&](int row) { return as<Acc>(work.out[base + row]) + first; });
  }
}

template <class Acc>
void multiply_rows(const RowProducts& work) {
  for_each_panel<Acc>(work.b.columns,
                      [&]<class Tile>(std::type_identity<Tile>, int64_t first, int64_t columns) {
                        multiply_panel<Tile>(work, first, columns);
                      });
}

template <class Tile>
HWY_NOINLINE HWY_FLATTEN void sum_panel(const OuterProducts& work, int64_t first, int64_t columns) {
  using Acc = Tile::Acc;
  const RowPointers rows_of_a = work.a;
  const RowPointers rows_of_c = work.c;
  for (int64_t done = 0; done < work.height; done += Tile::kRows) {
    // The last tile steps back to stay inside the rows, and skips what is written already.
    const int64_t top = std::max<int64_t>(0, std::min(done, work.height - Tile::kRows));
    Tile tile(columns, nullptr);
    for (int64_t item = 0; item < work.items; ++item) {
      const Acc* a = as<Acc>(rows_of_a[item]) + top;
      tile.add([&](int row) { return a[row]; }, as<Acc>(rows_of_c[item]) + first);
    }
    tile.write(done - top, work.height - top, work.adds,
               [&](int row) { return as<Acc>(work.out) + ((top + row) * work.pitch) + first; });
  }
}

template <class Acc>
void multiply_outer(const OuterProducts& work) {
  for_each_panel<Acc>(work.columns,
                      [&]<class Tile>(std::type_identity<Tile>, int64_t first, int64_t columns) {
                        sum_panel<Tile>(work, first, columns);
                      });
}

/// Transposes as many 4 x 4 squares of a panel as fit, and returns the depth that they cover.
template <class T, class Acc>
HWY_INLINE int64_t transpose_squares(const T* from, int64_t stride, int64_t depth, int64_t width,
                                     Acc* to) {
  if constexpr (sizeof(Acc) == 4 && !kIsFallback) {
    if (width < 4) return 0;
    const hn::FixedTag<Acc, 4> d;
    for_each_vector(d, width, [&](int64_t column) {
      const T* rows = from + (column * stride);
      for (int64_t k = 0; k + 4 <= depth; k += 4) {
        const auto row = [&](int i) { return load(d, rows + (i * stride) + k); };
        const auto low_even = InterleaveLower(d, row(0), row(2));
        const auto low_odd = InterleaveLower(d, row(1), row(3));
        const auto high_even = InterleaveUpper(d, row(0), row(2));
        const auto high_odd = InterleaveUpper(d, row(1), row(3));
        Acc* square = to + (k * width) + column;
        StoreU(InterleaveLower(d, low_even, low_odd), d, square);
        StoreU(InterleaveUpper(d, low_even, low_odd), d, square + width);
        StoreU(InterleaveLower(d, high_even, high_odd), d, square + (2 * width));
        StoreU(InterleaveUpper(d, high_even, high_odd), d, square + (3 * width));
      }
    });
    return depth / 4 * 4;
  } else {
    return 0;
  }
}

template <class T>
HWY_FLATTEN void pack(const std::byte* bytes, int64_t depth_stride, int64_t column_stride,
                      int64_t depth, int64_t columns, std::byte* packed) {
  using Acc = Accumulator<T>;
  const hn::ScalableTag<Acc> d;
  for (int64_t first = 0, width = 0; first < columns; first += width) {
    width = panel_width<Acc>(columns - first);
    const T* from = as<T>(bytes) + (first * column_stride);
    Acc* to = as<Acc>(packed) + (first * depth);
    for (int64_t k = depth_stride == 1 ? transpose_squares(from, column_stride, depth, width, to)
                                       : 0;
         k < depth; ++k) {
      const T* row = from + (k * depth_stride);
      if (column_stride == 1 && width >= kLanes<decltype(d)>) {
        for_each_vector(d, width,
                        [&](int64_t i) { StoreU(load(d, row + i), d, to + (k * width) + i); });
      } else {
        for (int64_t i = 0; i < width; ++i) to[(k * width) + i] = widen(row[i * column_stride]);
      }
    }
  }
}

template <class Acc>
HWY_FLATTEN void scale(std::byte* row, int64_t count, const std::byte* factor) {
  const Acc value = *as<Acc>(factor);
  for_each_element<Acc>(count, [&](auto d, int64_t i) {
    StoreU(LoadU(d, as<Acc>(row) + i) * Set(d, value), d, as<Acc>(row) + i);
  });
}

/// The sum of term(tag, offset) over `count` elements.
template <class Acc, class Term>
HWY_INLINE Acc sum_of(int64_t count, const Term& term) {
  const hn::ScalableTag<Acc> d;
  auto lanes = Zero(d);
  int64_t i = 0;
  for (; i + kLanes<decltype(d)> <= count; i += kLanes<decltype(d)>) lanes += term(d, i);
  Acc total = GetLane(SumOfLanes(d, lanes));
  for (; i < count; ++i) total += GetLane(term(hn::CappedTag<Acc, 1>(), i));
  return total;
}

template <class Acc>
HWY_FLATTEN void add_dot(const std::byte* a, const std::byte* b, int64_t count, std::byte* sum) {
  *as<Acc>(sum) += sum_of<Acc>(count, [&](auto d, int64_t i) {
    return LoadU(d, as<Acc>(a) + i) * LoadU(d, as<Acc>(b) + i);
  });
}

template <class Acc>
HWY_FLATTEN void normalize(const Normalization& given) {
  const Normalization work = given;
  const Acc* row = as<Acc>(work.row);
  const auto count = static_cast<Acc>(work.count);
  const Acc mean =
      sum_of<Acc>(work.count, [&](auto d, int64_t i) { return LoadU(d, row + i); }) / count;
  const auto centred = [&](auto d, int64_t i) { return LoadU(d, row + i) - Set(d, mean); };
  const Acc variance =
      sum_of<Acc>(work.count, [&](auto d, int64_t i) { return centred(d, i) * centred(d, i); }) /
      count;
  const Acc scale = 1 / std::sqrt(variance + static_cast<Acc>(work.epsilon));
  for_each_element<Acc>(work.count, [&](auto d, int64_t i) {
    const auto normal = MulAdd(centred(d, i) * Set(d, scale), LoadU(d, as<Acc>(work.weight) + i),
                               LoadU(d, as<Acc>(work.bias) + i));
    StoreU(IfThenZeroElse(normal < Zero(d), normal) + LoadU(d, as<Acc>(work.residual) + i), d,
           as<Acc>(work.out) + i);
  });
}

GemmOps choose_gemm_ops(DType stored) {
  return with_float(stored, []<class T>(T) {
    using Acc = Accumulator<T>;
    return GemmOps{&multiply_rows<Acc>, &multiply_outer<Acc>, &pack<T>,
                   &scale<Acc>,         &add_dot<Acc>,        &normalize<Acc>};
  });
}

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_gemm_ops);

GemmOps find_gemm_ops(DType stored) { return HWY_DYNAMIC_DISPATCH(choose_gemm_ops)(stored); }

}  // namespace edgewise::cpu::simd
#endif
