#pragma once

// The steps of a relational layer, fused for inference. CPU and float32 only.

#include "edgewise/graph.h"
#include "edgewise/operators.h"

namespace edgewise {

/// The sum, the sum of squares, the min and the max of rspmm's messages, in one walk. `out` is a
/// dense [4, nodes, D]. A node that receives nothing gets 0, 0, inf and -inf.
void rspmm_moments(const Graph& graph, const View& relation, const View& x, Combine combine,
                   const MutableView& out, const Context& context = {});

/// out = relu(layer_norm([x, a + boundary] weight^T + bias)) + x, for each row.
struct NodeUpdate {
  View x, a, boundary;                ///< [N, D], with contiguous rows.
  View weight;                        ///< [D, 2 D].
  View bias, norm_weight, norm_bias;  ///< [D], contiguous.
  float epsilon = 1e-5F;
};

/// `out` may be `a` itself.
void update_nodes(const NodeUpdate& update, const MutableView& out, const Context& context = {});

}  // namespace edgewise
