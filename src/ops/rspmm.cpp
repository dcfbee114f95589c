#include "edgewise/rspmm.h"

#include "core/require.h"
#include "ops/layout.h"

namespace edgewise {

void rspmm(const Graph& graph, const View& relation, const View& x, const MutableView& out,
           const RspmmOptions& options, const Context& context) {
  require_same_rows("rspmm", relation, "relation", x, "x");
  require(options.combine == Combine::mul || options.combine == Combine::add, "rspmm",
          "combine must be mul or add");
  // The kernels prefetch the left operand, and there are far more nodes than relations.
  Formula formula{{x, Target::src, "x"}, options.combine, {{relation, Target::type, "relation"}}};
  if (const auto& weight = options.edge_weight) {
    require(weight->rank() == 1, "rspmm", "edge_weight must be one-dimensional, but has shape ",
            weight->shape);
    formula.weight = {*weight, Target::edge, "edge_weight"};
  }
  aggregate(graph, {formula, {}, "rspmm"}, Target::dst, options.reduction, out, context);
}

}  // namespace edgewise
