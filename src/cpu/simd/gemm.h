#pragma once

// The inner loops of the typed matrix products, on accumulators.

#include "cpu/simd/simd.h"

namespace edgewise::cpu::simd {

/// Lists of row pointers run this far past their end, repeating some valid row.
inline constexpr int kRowPadding = kLookahead;
/// The most rows of a register tile, and so the fewest elements that an outer product reads.
inline constexpr int kTileRows = 8;

/// A [depth, columns] block of a matrix.
struct MatrixBlock {
  const std::byte* data;
  int64_t pitch;  ///< In elements; 0 if each panel is packed, one after another.
  int64_t depth;
  int64_t columns;
};

/// out[i] (+)= a[i] b + bias, for i < rows. With `adds`, rows of `out` may repeat.
struct RowProducts {
  RowPointers a;
  MatrixBlock b;
  const std::byte* bias;  ///< Optional.
  std::byte* const* out;
  int64_t rows;
  bool adds;
  bool prefetches = true;  ///< For rows that the hardware cannot foresee.
};

/// out (+)= the sum over i < items of a[i]^T c[i], which is [height, columns].
struct OuterProducts {
  RowPointers a, c;
  int64_t items, height, columns;
  std::byte* out;
  int64_t pitch;
  bool adds;
};

/// out = relu(layer_norm(row) * weight + bias) + residual.
struct Normalization {
  const std::byte *row, *residual, *weight, *bias;
  int64_t count;
  double epsilon;
  std::byte* out;
};

struct GemmOps {
  void (*multiply_rows)(const RowProducts&);
  void (*multiply_outer)(const OuterProducts&);
  /// Converts a block of stored values to packed panels.
  void (*pack)(const std::byte* from, int64_t depth_stride, int64_t column_stride, int64_t depth,
               int64_t columns, std::byte* to);
  /// row *= *factor
  void (*scale)(std::byte* row, int64_t count, const std::byte* factor);
  /// *sum += a . b
  void (*add_dot)(const std::byte* a, const std::byte* b, int64_t count, std::byte* sum);
  void (*normalize)(const Normalization&);
};
GemmOps find_gemm_ops(DType stored);

/// Some CPUs multiply two neighbouring bfloat16 in the time of one float. These loops take such
/// pairs along the summed axis in place of each element, and so half the depth or half the items.
/// They take subnormal factors and sums for 0.
struct PairedOps {
  void (*multiply_rows)(const RowProducts&);
  void (*multiply_outer)(const OuterProducts&);
  /// Like GemmOps::pack, for an even `depth` of elements.
  void (*pack)(const std::byte* from, int64_t depth_stride, int64_t column_stride, int64_t depth,
               int64_t columns, std::byte* to);
  /// Pairs each two contiguous rows, and an odd last one with zeros, into a dense block.
  void (*pair_rows)(RowPointers rows, int64_t items, int64_t columns, std::byte* to);
  /// The least magnitude but 0 among contiguous elements, or something huge if there is none.
  float (*least_magnitude)(const std::byte* values, int64_t count);
};
/// Null unless `stored` is bfloat16 and this CPU is one of those.
const PairedOps* find_paired_ops(DType stored);

}  // namespace edgewise::cpu::simd
