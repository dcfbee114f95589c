#pragma once

// The functions of ULTRA's rspmm.h. Row 0 of edge_index receives, in any order.

#include <ATen/TensorUtils.h>

#include <limits>
#include <tuple>

#include "edgewise/torch/tensors.h"

namespace at {

inline void rspmm_forward_check(CheckedFrom c, const TensorArg& edge_index,
                                const TensorArg& edge_type, const TensorArg& edge_weight,
                                const TensorArg& relation, const TensorArg& input) {
  checkDim(c, relation, 2);
  checkDim(c, input, 2);
  checkDim(c, edge_type, 1);
  checkSize(c, edge_index, {2, edge_type->size(0)});
  checkSameSize(c, edge_weight, edge_type);
  checkSize(c, relation, 1, input->size(1));
  checkAllSameType(c, {edge_weight, relation, input});
}

inline void rspmm_backward_check(CheckedFrom c, const TensorArg& edge_index,
                                 const TensorArg& edge_type, const TensorArg& edge_weight,
                                 const TensorArg& relation, const TensorArg& input,
                                 const TensorArg& output, const TensorArg& output_grad) {
  rspmm_forward_check(c, edge_index, edge_type, edge_weight, relation, input);
  checkAllSameSize(c, {input, output, output_grad});
  checkAllSameType(c, {input, output, output_grad});
}

/// ptr[i] is the number of entries of `index` below i, for each i below `size`.
inline Tensor ind2ptr(const Tensor& index, int size) {
  using namespace edgewise::torch_adapter;
  const Tensor counts = at::empty({size}, index.options().dtype(kLong));
  const Tensor ones = counts.new_ones({1}).expand({index.numel()});
  edgewise::scatter(view_of(ones), edgewise::Groups(view_of(index), size, context_of(index)),
                    view_of(counts), {}, context_of(index));
  return counts.cumsum(0) - counts;
}

}  // namespace at

namespace edgewise::torch_adapter {

class Relational {
 public:
  Relational(Reduce reduce, Combine combine, const at::Tensor& edge_index,
             const at::Tensor& edge_type, const at::Tensor& edge_weight, const at::Tensor& relation,
             const at::Tensor& input)
      : reduce_(reduce),
        context_(context_of(input)),
        graph_(graph_of(edge_index, edge_type, edge_weight, relation, input)),
        formula_{{view_of(input), Target::src, "input"},
                 combine,
                 Operand{view_of(relation), Target::type, "relation"},
                 Operand{view_of(edge_weight), Target::edge, "edge_weight"}},
        factors_{edge_weight, relation, input} {}

  [[nodiscard]] at::Tensor forward() const {
    const at::Tensor& input = factors_[2];
    at::Tensor out = input.new_empty(input.sizes());
    const double highest = AT_DISPATCH_FLOATING_TYPES_AND2(
        at::kHalf, at::kBFloat16, input.scalar_type(), "rspmm",
        [] { return static_cast<double>(std::numeric_limits<scalar_t>::max()); });
    const double fill = reduce_ == Reduce::sum ? 0 : reduce_ == Reduce::min ? highest : -highest;
    aggregate(graph_, {formula_, {}, "rspmm"}, Target::dst, {reduce_, fill}, view_of(out),
              context_);
    return out;
  }

  /// For the weights, the relations and the input. Every tied edge gets the gradient.
  [[nodiscard]] std::tuple<at::Tensor, at::Tensor, at::Tensor> backward(
      const at::Tensor& output, const at::Tensor& output_grad) const {
    const Operand grad{view_of(output_grad), Target::dst, "output_grad"};
    const auto message = [&](const Formula& formula) {
      Message result{formula, {}, "rspmm"};
      if (reduce_ != Reduce::sum)
        result.winners = Winners{{view_of(output), Target::dst, "output"}, formula_};
      return result;
    };
    const auto through = [&](const std::optional<Operand>& other) {
      return message(formula_.combine == Combine::mul
                         ? Formula{grad, Combine::mul, other, formula_.weight}
                         : Formula{grad, Combine::copy, {}, formula_.weight});
    };
    const auto like = [&](int factor) {
      return factors_.at(factor).new_empty(factors_.at(factor).sizes());
    };
    const std::tuple gradients{like(0), like(1), like(2)};
    edge_map(graph_, message({formula_.lhs, formula_.combine, formula_.rhs, grad}),
             view_of(std::get<0>(gradients)), context_);
    aggregate(graph_, through(formula_.lhs), Target::type, {}, view_of(std::get<1>(gradients)),
              context_);
    aggregate(graph_, through(formula_.rhs), Target::src, {}, view_of(std::get<2>(gradients)),
              context_);
    return gradients;
  }

 private:
  [[nodiscard]] Graph graph_of(const at::Tensor& edge_index, const at::Tensor& edge_type,
                               const at::Tensor& edge_weight, const at::Tensor& relation,
                               const at::Tensor& input) const {
    at::rspmm_forward_check("rspmm", {edge_index, "edge_index", 1}, {edge_type, "edge_type", 2},
                            {edge_weight, "edge_weight", 3}, {relation, "relation", 4},
                            {input, "input", 5});
    const auto groups = [&](const at::Tensor& index, const at::Tensor& rows,
                            std::string_view name) {
      return Groups(view_of(index), rows.size(0), context_, {"rspmm", name, false});
    };
    return {groups(edge_index[1], input, "edge_index[1]"),
            groups(edge_index[0], input, "edge_index[0]"),
            groups(edge_type, relation, "edge_type")};
  }

  Reduce reduce_;
  Context context_;
  Graph graph_;
  Formula formula_;
  std::array<at::Tensor, 3> factors_;
};

}  // namespace edgewise::torch_adapter

#define EW_RSPMM_INPUTS                                                         \
  const Tensor &edge_index, const Tensor &edge_type, const Tensor &edge_weight, \
      const Tensor &relation, const Tensor &input
#define EW_RSPMM_CALL(reduce, combine)                                                      \
  edgewise::torch_adapter::Relational(edgewise::Reduce::reduce, edgewise::Combine::combine, \
                                      edge_index, edge_type, edge_weight, relation, input)
#define EW_RSPMM_ON(device, name, reduce, combine)                                        \
  inline Tensor rspmm_##name##_##combine##_forward_##device(EW_RSPMM_INPUTS) {            \
    return EW_RSPMM_CALL(reduce, combine).forward();                                      \
  }                                                                                       \
  inline std::tuple<Tensor, Tensor, Tensor> rspmm_##name##_##combine##_backward_##device( \
      EW_RSPMM_INPUTS, const Tensor& output, const Tensor& output_grad) {                 \
    return EW_RSPMM_CALL(reduce, combine).backward(output, output_grad);                  \
  }
#define EW_RSPMM(name, reduce)        \
  EW_RSPMM_ON(cpu, name, reduce, mul) \
  EW_RSPMM_ON(cpu, name, reduce, add) \
  EW_RSPMM_ON(cuda, name, reduce, mul) EW_RSPMM_ON(cuda, name, reduce, add)

namespace at {

// rspmm_{add,min,max}_{mul,add}_{forward,backward}_{cpu,cuda}
EW_RSPMM(add, sum)
EW_RSPMM(min, min)
EW_RSPMM(max, max)

}  // namespace at
