// Matrix products in register tiles.

#if defined(EW_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EW_GEMM_INL_H
#undef EW_GEMM_INL_H
#else
#define EW_GEMM_INL_H
#endif

#include "cpu/simd/gemm.h"
#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {

struct FusedStep {
  template <class V>
  static HWY_INLINE V apply(V a, V b, V sum) {
    return MulAdd(a, b, sum);
  }
};

inline constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
inline constexpr int kMostVectors = kHas32Registers ? 4 : 2;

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

  /// Row r gains *factor(r) times the values.
  template <class Step, class Factor>
  HWY_INLINE void add(Step /*step*/, const Factor& factor, const Acc* values) {
    hn::Vec<D> loaded[kVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) loaded[v] = LoadU(D(), values + at(v));
    each([&](int row, int v) {
      Acc own;  // A pair of 16-bit elements need not be aligned as a float is.
      std::memcpy(&own, factor(row), sizeof own);
      sums_[row][v] = Step::apply(Set(D(), own), loaded[v], sums_[row][v]);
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

template <class Tile, class Step>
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
      tile.add(
          Step(), [&](int row) { return static_cast<const void*>(a[row] + k); },
          panel + (k * pitch));
    tile.write(0, work.rows - base, work.adds,
               [&](int row) { return as<Acc>(work.out[base + row]) + first; });
  }
}

template <class Acc, class Step = FusedStep>
void multiply_rows(const RowProducts& work) {
  for_each_panel<Acc>(work.b.columns,
                      [&]<class Tile>(std::type_identity<Tile>, int64_t first, int64_t columns) {
                        multiply_panel<Tile, Step>(work, first, columns);
                      });
}

template <class Tile, class Step>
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
      tile.add(
          Step(), [&](int row) { return static_cast<const void*>(a + row); },
          as<Acc>(rows_of_c[item]) + first);
    }
    tile.write(done - top, work.height - top, work.adds,
               [&](int row) { return as<Acc>(work.out) + ((top + row) * work.pitch) + first; });
  }
}

template <class Acc, class Step = FusedStep>
void multiply_outer(const OuterProducts& work) {
  for_each_panel<Acc>(work.columns,
                      [&]<class Tile>(std::type_identity<Tile>, int64_t first, int64_t columns) {
                        sum_panel<Tile, Step>(work, first, columns);
                      });
}

}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
