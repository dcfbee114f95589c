#pragma once

// Generalised SpMM and SDDMM. Edge arrays are in the order of the graph's lists, and the feature
// axes of operands broadcast as in NumPy.

#include "edgewise/statistics.h"

namespace edgewise {

/// out[v] = the reduction, over the edges e into v, of x[src[e]] combine edge_data[e]; or of the
/// one operand that is given.
void spmm(const Graph& graph, const std::optional<View>& x, const std::optional<View>& edge_data,
          const MutableView& out, Combine combine = Combine::mul, const Reduction& reduction = {},
          const Context& context = {});

struct SddmmOptions {
  Combine combine = Combine::mul;  ///< With `copy`, rhs is ignored.
  bool dot = true;                 ///< Sums over the last axis, which has size 1 in the result.
  Target lhs_target = Target::src;
  Target rhs_target = Target::dst;
};

/// out[e] = lhs[lhs_target of e] combine rhs[rhs_target of e].
void sddmm(const Graph& graph, const View& lhs, const View& rhs, const MutableView& out,
           const SddmmOptions& options = {}, const Context& context = {});

/// The softmax of each feature over the edges that share a destination, or a source.
void edge_softmax(const Graph& graph, const View& logits, const MutableView& out,
                  Target by = Target::dst, const Context& context = {});

}  // namespace edgewise
