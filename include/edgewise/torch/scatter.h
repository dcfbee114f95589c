#pragma once

// The functions of torch_scatter's scatter.h, differentiable any number of times.

#include <torch/autograd.h>

#include <optional>
#include <tuple>

#include "edgewise/torch/tensors.h"

namespace edgewise::torch_adapter {

using at::Tensor;

/// Sums rows by group or, the other way, gathers them. Each is the other's gradient.
struct Linear : torch::autograd::Function<Linear> {
  struct Saved : torch::CustomClassHolder {
    explicit Saved(Groups groups) : groups(std::move(groups)) {}
    Groups groups;
  };

  static Tensor forward(torch::autograd::AutogradContext* ctx, const Tensor& rows,
                        const Groups& groups, bool gathers) {
    ctx->saved_data["groups"] = c10::IValue::make_capsule(c10::make_intrusive<Saved>(groups));
    ctx->saved_data["gathers"] = gathers;
    Tensor out = with_rows(rows, gathers ? groups.num_items() : groups.size());
    gathers ? gather(view_of(rows), groups, view_of(out), context_of(rows))
            : scatter(view_of(rows), groups, view_of(out), {}, context_of(rows));
    return out;
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 const torch::autograd::variable_list& grads) {
    const auto saved =
        c10::static_intrusive_pointer_cast<Saved>(ctx->saved_data["groups"].toCapsule());
    return {apply(grads[0], saved->groups, !ctx->saved_data["gathers"].toBool()), {}, {}};
  }

  static Tensor with_rows(const Tensor& like, std::int64_t rows) {
    std::vector<std::int64_t> shape = like.sizes().vec();
    shape[0] = rows;
    return like.new_empty(shape);
  }
};

/// A call's groups, and how its arrays become rows: by moving the axis to the front or, for groups
/// that differ between batches, by flattening the first `flattened` axes.
struct Axis {
  Groups groups;
  std::int64_t dim, size, items, flattened;
  std::int64_t spare = 0;  ///< Groups at each end of a batch, for items outside the offsets.

  static Axis of_index(at::IntArrayRef shape, Tensor index, std::int64_t dim,
                       std::optional<std::int64_t> size) {
    const std::int64_t count = size                ? *size
                               : index.numel() > 0 ? index.max().item<std::int64_t>() + 1
                                                   : 0;
    const Context context = context_of(index);
    if (index.dim() == 1)
      return {Groups(view_of(index.expand({shape[dim]})), count, context), dim, count, shape[dim],
              0};
    while (index.dim() <= dim) index = index.unsqueeze(-1);
    const at::IntArrayRef leading = shape.slice(0, index.dim());
    const Tensor lists =
        index.expand(leading).reshape({c10::multiply_integers(leading.slice(0, dim)), shape[dim],
                                       c10::multiply_integers(leading.slice(dim + 1))});
    return {Groups(view_of(lists), count, context), dim, count, shape[dim], index.dim()};
  }

  static Axis of_offsets(at::IntArrayRef shape, const Tensor& indptr, std::int64_t items) {
    const std::int64_t dim = indptr.dim() - 1;
    std::vector<std::int64_t> batches = shape.slice(0, dim).vec();
    const std::int64_t count = c10::multiply_integers(batches);
    batches.push_back(indptr.size(dim));
    const Tensor starts = at::arange(count + 1, indptr.options()).unsqueeze(1) * items;
    const Tensor own =
        indptr.expand(batches).reshape({count, indptr.size(dim)}) + starts.narrow(0, 0, count);
    const Tensor offsets =
        at::cat({at::cat({starts.narrow(0, 0, count), own}, 1).flatten(), starts[count]});
    return {Groups::from_offsets(view_of(offsets), count * items, context_of(indptr),
                                 {.argument = "indptr"}),
            dim,
            indptr.size(dim) - 1,
            items,
            dim + 1,
            1};
  }

  [[nodiscard]] Tensor as_rows(const Tensor& values) const {
    return flattened > 0 ? values.flatten(0, flattened - 1) : values.movedim(dim, 0);
  }

  /// `like` has the caller's shape, apart from the axis.
  [[nodiscard]] Tensor from_rows(const Tensor& rows, const Tensor& like,
                                 std::int64_t length) const {
    std::vector<std::int64_t> shape = like.sizes().vec();
    shape[dim] = length;
    return flattened > 0 ? rows.reshape(shape) : rows.movedim(0, dim).contiguous();
  }

  [[nodiscard]] Tensor from_groups(const Tensor& rows, const Tensor& like) const {
    return from_rows(rows, like, size + (2 * spare)).narrow(dim, spare, size).contiguous();
  }

  [[nodiscard]] Tensor sum(const Tensor& src) const {
    return from_groups(Linear::apply(as_rows(src), groups, false), src);
  }

  [[nodiscard]] Tensor spread(const Tensor& src) const {
    std::vector<std::int64_t> padding(2 * (src.dim() - dim));
    std::fill(padding.end() - 2, padding.end(), spare);
    return from_rows(
        Linear::apply(as_rows(spare > 0 ? at::constant_pad_nd(src, padding) : src), groups, true),
        src, items);
  }

  [[nodiscard]] Tensor mean(const Tensor& src, const std::optional<Tensor>& old,
                            const char* rounding) const {
    const bool is_float = src.is_floating_point();
    const Tensor total =
        sum(src.to(is_float ? at::promote_types(src.scalar_type(), at::kFloat) : at::kLong));
    const Tensor counts = sum(src.new_ones({}, at::kInt).expand(src.sizes())).clamp_min(1);
    const Tensor whole = old ? total + *old : total;
    return (is_float ? whole / counts : whole.div(counts, rounding)).to(src.scalar_type());
  }

  /// The result without gradients and, for a min or max, the winning rows.
  [[nodiscard]] std::pair<Tensor, Tensor> reduced(const Tensor& src, Reduce reduce) const {
    const Tensor rows = as_rows(src.detach());
    const Tensor out = Linear::with_rows(rows, groups.size());
    const Tensor arg = out.new_empty(out.sizes(), at::kLong);
    scatter(view_of(rows), groups, view_of(out),
            {reduce, {}, reduce == Reduce::mul ? std::nullopt : std::optional(view_of(arg))},
            context_of(rows));
    return {from_groups(out, src), from_groups(arg, src)};
  }

  [[nodiscard]] Tensor product(const Tensor& src) const {
    if (!src.requires_grad()) return reduced(src, Reduce::mul).first;
    // The same value, as a function with the right derivatives at up to one zero in a group.
    const Tensor is_zero = src == 0;
    const Tensor nonzero = src.masked_fill(is_zero, 1);
    const Tensor zeros = sum(is_zero.to(at::kInt));
    const Tensor lone_zero =
        sum(src.masked_fill(~is_zero, 0)).masked_fill(zeros != 1, 0).masked_fill(zeros == 0, 1);
    const Tensor ratios = (nonzero / nonzero.detach()).masked_fill(~nonzero.isfinite(), 1);
    return reduced(nonzero, Reduce::mul).first * sum(ratios.log()).exp() * lone_zero;
  }

  [[nodiscard]] std::tuple<Tensor, Tensor> extreme(const Tensor& src, Reduce reduce,
                                                   const std::optional<Tensor>& old) const {
    auto [values, arg] = reduced(src, reduce);
    Tensor stays = arg == groups.num_items();
    if (flattened > 0)
      arg = arg.floor_divide(std::max<std::int64_t>(
                1, c10::multiply_integers(src.sizes().slice(dim + 1, flattened - dim - 1)))) %
            std::max<std::int64_t>(1, items);
    if (src.requires_grad() && items > 0)
      values = src.gather(dim, arg.masked_fill(stays, 0)).masked_fill(stays, 0);
    if (old) {
      stays = stays | old->isnan() | (reduce == Reduce::min ? *old <= values : *old >= values);
      values = at::where(stays, *old, values);
    }
    return {values, arg.masked_fill(stays, items)};
  }
};

/// One call of the original's interface.
struct Call {
  Tensor src;
  std::optional<Tensor> out;
  Axis axis;
  std::optional<Tensor> old;  ///< What takes part in the result: `out`, except with offsets.
  const char* rounding;

  static Call indexed(const Tensor& src, const Tensor& index, std::int64_t dim,
                      const std::optional<Tensor>& out, std::optional<std::int64_t> size,
                      const char* rounding) {
    dim = at::maybe_wrap_dim(dim, src.dim());
    return {src, out, Axis::of_index(src.sizes(), index, dim, out ? out->size(dim) : size), out,
            rounding};
  }

  static Call with_offsets(const Tensor& src, const Tensor& indptr,
                           const std::optional<Tensor>& out) {
    return {
        src, out, Axis::of_offsets(src.sizes(), indptr, src.size(indptr.dim() - 1)), {}, "trunc"};
  }

  [[nodiscard]] Tensor deliver(const Tensor& result) const {
    if (!out) return result;
    TORCH_CHECK(out->sizes() == result.sizes() && out->dtype() == src.dtype(),
                "edgewise: out must be ", src.dtype(), " of shape ", result.sizes());
    return out->copy_(result);
  }

  [[nodiscard]] Tensor sum() const { return deliver(old ? axis.sum(src) + *old : axis.sum(src)); }
  [[nodiscard]] Tensor mul() const {
    return deliver(old ? axis.product(src) * old->clone() : axis.product(src));
  }
  [[nodiscard]] Tensor mean() const { return deliver(axis.mean(src, old, rounding)); }
  [[nodiscard]] std::tuple<Tensor, Tensor> min() const { return extreme(Reduce::min); }
  [[nodiscard]] std::tuple<Tensor, Tensor> max() const { return extreme(Reduce::max); }

  [[nodiscard]] std::tuple<Tensor, Tensor> extreme(Reduce reduce) const {
    const auto [values, arg] = axis.extreme(src, reduce, old);
    return {deliver(values), arg};
  }
};

}  // namespace edgewise::torch_adapter

// NOLINTBEGIN(performance-unnecessary-value-param)
#define EW_SCATTER(reduce)                                                                       \
  inline auto scatter_##reduce(at::Tensor src, at::Tensor index, int64_t dim,                    \
                               std::optional<at::Tensor> out, std::optional<int64_t> dim_size) { \
    return edgewise::torch_adapter::Call::indexed(src, index, dim, out, dim_size, "floor")       \
        .reduce();                                                                               \
  }
#define EW_SEGMENT(reduce)                                                                    \
  inline auto segment_##reduce##_coo(at::Tensor src, at::Tensor index,                        \
                                     std::optional<at::Tensor> out,                           \
                                     std::optional<int64_t> dim_size) {                       \
    return edgewise::torch_adapter::Call::indexed(src, index, index.dim() - 1, out, dim_size, \
                                                  "trunc")                                    \
        .reduce();                                                                            \
  }                                                                                           \
  inline auto segment_##reduce##_csr(at::Tensor src, at::Tensor indptr,                       \
                                     std::optional<at::Tensor> out) {                         \
    return edgewise::torch_adapter::Call::with_offsets(src, indptr, out).reduce();            \
  }

EW_SCATTER(sum)
EW_SCATTER(mul)
EW_SCATTER(mean)
EW_SCATTER(min)
EW_SCATTER(max)
EW_SEGMENT(sum)
EW_SEGMENT(mean)
EW_SEGMENT(min)
EW_SEGMENT(max)

inline at::Tensor gather_coo(at::Tensor src, at::Tensor index, std::optional<at::Tensor> out) {
  using namespace edgewise::torch_adapter;
  const int64_t dim = index.dim() - 1;
  std::vector<int64_t> shape = src.sizes().vec();
  shape.at(dim) = index.size(dim);
  const Call call{src, out, Axis::of_index(shape, index, dim, src.size(dim))};
  return call.deliver(call.axis.spread(src));
}

inline at::Tensor gather_csr(at::Tensor src, at::Tensor indptr, std::optional<at::Tensor> out) {
  using namespace edgewise::torch_adapter;
  const int64_t items = out ? out->size(indptr.dim() - 1) : indptr.flatten()[-1].item<int64_t>();
  const Call call{src, out, Axis::of_offsets(src.sizes(), indptr, items)};
  const at::Tensor result = call.axis.spread(src);
  return call.deliver(
      out ? at::where(call.axis.spread(at::ones_like(src, at::kByte)) > 0, result, *out) : result);
}
// NOLINTEND(performance-unnecessary-value-param)

namespace scatter {

inline int64_t cuda_version() noexcept {
#ifdef EDGEWISE_TORCH_CUDA
  return CUDART_VERSION;
#else
  return -1;
#endif
}

}  // namespace scatter
