#include "edgewise/layers.h"

#include "core/require.h"
#include "cpu/kernels.h"
#include "cpu/product.h"
#include "ops/checks.h"
#include "ops/layout.h"

namespace edgewise {

namespace {

void require_plain(const View& view, const Dims& shape, std::string_view function,
                   std::string_view name) {
  require<TypeError>(view.dtype == DType::f32 && view.device.is_cpu(), function, name,
                     " must be float32 on the cpu, but is ", view.dtype, " on ", view.device);
  require(view.shape == shape && (from_right(shape, 0) <= 1 || shape.product() == 0 ||
                                  from_right(view.strides, 0) == 1),
          function, name, " must have contiguous rows and shape ", shape, ", but has ", view.shape);
}

}  // namespace

void rspmm_moments(const Graph& graph, const View& relation, const View& x, Combine combine,
                   const MutableView& out, const Context& context) {
  constexpr std::string_view kName = "rspmm_moments";
  require(combine == Combine::mul || combine == Combine::add, kName, "combine must be mul or add");
  Aggregation work;
  work.columns = from_right(x.shape, 0);
  work.groups = graph.count(Target::dst);
  require_plain(out, {4, work.groups, work.columns}, kName, "out");
  require(out.shape.product() == 0 || out.strides == out.shape.dense_strides(), kName,
          "out must be dense");
  const auto input = [&](const View& view, Target target, std::string_view name) {
    require_rows(graph, view, target, kName, name, target == Target::type);
    require_plain(view, {view.rows(), work.columns}, kName, name);
    require(!extent_of(view).overlaps(extent_of(out)), kName, "out overlaps the memory of ", name);
    Table table = table_of(view);
    table.index = graph.rows(target, Target::dst, context);
    return table;
  };
  work.terms = {.lhs = input(x, Target::src, "x"),
                .rhs = input(relation, Target::type, "relation"),
                .combine = combine};
  if (out.shape.product() == 0) return;
  work.items = graph.num_edges();
  work.offsets = graph.groups(Target::dst).offsets(context);
  work.out = table_of({static_cast<float*>(out.data), {work.groups, work.columns}});
  cpu::moments(work, out.strides[0] * size_of(out.dtype), context.threads);
}

void update_nodes(const NodeUpdate& update, const MutableView& out, const Context& context) {
  constexpr std::string_view kName = "update_nodes";
  require(out.rank() == 2, kName, "out must be 2-dimensional, but has shape ", out.shape);
  require_no_repeats(out, kName, "out");
  const int64_t width = out.shape[1];
  const auto check = [&](const View& view, std::string_view name, const Dims& shape,
                         bool may_be_out = false) {
    require_plain(view, shape, kName, name);
    const bool is_out = may_be_out && view.data == out.data && view.strides == out.strides;
    require(is_out || !extent_of(view).overlaps(extent_of(out)), kName,
            "out overlaps the memory of ", name);
  };
  check(out, "out", out.shape, true);
  check(update.a, "a", out.shape, true);
  check(update.x, "x", out.shape);
  check(update.boundary, "boundary", out.shape);
  check(update.weight, "weight", {width, 2 * width});
  check(update.bias, "bias", {width});
  check(update.norm_weight, "norm_weight", {width});
  check(update.norm_bias, "norm_bias", {width});
  if (out.shape.product() > 0) cpu::update_nodes(update, out, context.threads);
}

}  // namespace edgewise
