#pragma once

#include <optional>

#include "edgewise/messages.h"

namespace edgewise {

struct RspmmOptions {
  std::optional<View> edge_weight;  ///< One value an edge.
  Combine combine = Combine::mul;
  Reduction reduction;
};

/// out[v] = the reduction, over the edges e into v, of
///          edge_weight[e] * (relation[type[e]] combine x[src[e]]).
void rspmm(const Graph& graph, const View& relation, const View& x, const MutableView& out,
           const RspmmOptions& options = {}, const Context& context = {});

}  // namespace edgewise
