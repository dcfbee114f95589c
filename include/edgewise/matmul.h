#pragma once

// Matrix products with a matrix for each type. Rows are read and written in place, through their
// indices. Values are floating-point, of one dtype; 16-bit ones accumulate in float.

#include "edgewise/messages.h"

namespace edgewise {

struct MatmulOptions {
  std::optional<View> weight;  ///< A factor for each item.
  std::optional<View> bias;    ///< [R, D2]; only without `weight` and an index for C.
  bool transpose_b = false;    ///< Each matrix is stored as [D2, D1].
  bool accumulate = false;     ///< Adds to the output in place of overwriting it.
};

// A is [N, D1] and C is [N, D2]. The matrices, B, are [R, D1, D2] or [R * D1, D2].

/// C[i] = A[i] B[the group of i] + bias[the group of i].
void segment_mm(const View& a, const View& b, const Groups& groups, const MutableView& c,
                const MatmulOptions& options = {}, const Context& context = {});

/// B[g] = the sum over the items of group g of A[i]^T C[i]: segment_mm with A transposed.
void segment_outer(const View& a, const View& c, const Groups& groups, const MutableView& b,
                   const MatmulOptions& options = {}, const Context& context = {});

/// Each item's row of A, matrix and row of C. An absent list stands for 0, 1, 2, ...
struct MatmulIndices {
  std::optional<View> a, b, c;
};

/// C[idx.c[i]] = the sum of weight[i] A[idx.a[i]] B[idx.b[i]].
void gather_mm(const View& a, const View& b, const MatmulIndices& idx, const MutableView& c,
               const MatmulOptions& options = {}, const Context& context = {});

/// B[idx.b[i]] = the sum of weight[i] A[idx.a[i]]^T C[idx.c[i]].
void gather_outer(const View& a, const View& c, const MatmulIndices& idx, const MutableView& b,
                  const MatmulOptions& options = {}, const Context& context = {});

/// The sum over a graph's edges of weight * a b c^T, where b is [rows, D1, D2]. The functions above
/// and their gradients are its derivatives; call it directly to reuse a graph's sorted orders.
struct Trilinear {
  enum class Factor : std::uint8_t { b, c, weight };

  Operand a, b, c;
  std::optional<Operand> weight;
  std::optional<Operand> bias;  ///< Added to a b; see MatmulOptions.
  bool accumulate = false;
  std::string_view function = "edgewise";  ///< For error messages.
};

/// Writes the derivative of `form` by one factor, of which it reads only the target and the name.
void typed_matmul(const Graph& graph, Trilinear form, Trilinear::Factor by, const MutableView& out,
                  const Context& context = {});

}  // namespace edgewise
