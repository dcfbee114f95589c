#include "ops/spmm.h"

#include "core/require.h"
#include "ops/layout.h"

namespace edgewise {

Message spmm_message(const std::optional<Operand>& x, const std::optional<Operand>& edge_data,
                     Combine combine) {
  if (x && edge_data) return {{*x, combine, edge_data}, {}, "spmm"};
  if (x) return {{*x}, {}, "spmm"};
  if (!edge_data) fail("spmm", "give x, edge_data or both");
  return {{*edge_data}, {}, "spmm"};
}

Message sddmm_message(const Operand& lhs, const Operand& rhs, const SddmmOptions& options,
                      const View& out) {
  Message message{{lhs, options.combine}, {}, "sddmm"};
  Dims features = features_of(lhs.values.shape);
  if (options.combine != Combine::copy) {
    message.formula.rhs = rhs;
    const Dims other = features_of(rhs.values.shape);
    require(!options.dot || from_right(features, 0) == from_right(other, 0), "sddmm",
            "a dot needs equal last axes, but the rows have shapes ", features, " and ", other);
    features = broadcast(features, other, "sddmm", rhs.name);
  }
  if (options.dot && features.size() > 0) features[features.size() - 1] = 1;
  require(features == features_of(out.shape), "sddmm", "out has shape ", out.shape,
          ", but the result's rows have shape ", features);
  return message;
}

void spmm(const Graph& graph, const std::optional<View>& x, const std::optional<View>& edge_data,
          const MutableView& out, Combine combine, const Reduction& reduction,
          const Context& context) {
  const auto operand = [](const std::optional<View>& values, Target target, std::string_view name) {
    return values ? std::optional<Operand>({*values, target, name}) : std::nullopt;
  };
  aggregate(graph,
            spmm_message(operand(x, Target::src, "x"),
                         operand(edge_data, Target::edge, "edge_data"), combine),
            Target::dst, reduction, out, context);
}

void sddmm(const Graph& graph, const View& lhs, const View& rhs, const MutableView& out,
           const SddmmOptions& options, const Context& context) {
  edge_map(graph,
           sddmm_message({lhs, options.lhs_target, "lhs"}, {rhs, options.rhs_target, "rhs"},
                         options, out),
           out, context);
}

void edge_softmax(const Graph& graph, const View& logits, const MutableView& out, Target by,
                  const Context& context) {
  statistic(graph, {logits, Target::edge, "logits"}, {.by = by, .function = "edge_softmax"}, out,
            context);
}

}  // namespace edgewise
