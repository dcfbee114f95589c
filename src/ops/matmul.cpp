#include "edgewise/matmul.h"

#include <numeric>

#include "core/require.h"
#include "ops/checks.h"
#include "ops/host.h"
#include "ops/layout.h"

namespace edgewise {
namespace {

using Factor = Trilinear::Factor;

void check(const Graph& graph, const Trilinear& form, const Operand& written) {
  const std::string_view function = form.function;
  const Operand& a = form.a;
  require<TypeError>(is_float(a.values.dtype), function, a.name, " must be floating-point, but is ",
                     a.values.dtype);
  require_no_repeats(written.values, function, written.name);
  const auto check_array = [&](const Operand& operand, int rank) {
    const View& view = operand.values;
    require<TypeError>(view.dtype == a.values.dtype, function, operand.name, " is ", view.dtype,
                       ", but ", a.name, " is ", a.values.dtype);
    require(view.rank() == rank, function, operand.name, " must be ", rank,
            "-dimensional, but has shape ", view.shape);
    require_rows(graph, view, operand.target, function, operand.name);
    require(&operand == &written || !extent_of(view).overlaps(extent_of(written.values)), function,
            written.name, " overlaps the memory of ", operand.name);
  };
  check_array(a, 2);
  check_array(form.b, 3);
  check_array(form.c, 2);
  const Dims& matrices = form.b.values.shape;
  require(matrices[1] == a.values.shape[1] && matrices[2] == form.c.values.shape[1], function,
          form.b.name, " has shape ", matrices, ", which does not map the rows of ", a.name, ", ",
          a.values.shape, ", to those of ", form.c.name, ", ", form.c.values.shape);
  require(form.b.target != Target::edge, function,
          "the matrices belong to sources, destinations or types");
  if (form.weight) {
    require(form.weight->target == Target::edge, function, "weights belong to edges");
    check_array(*form.weight, 1);
  }
  if (form.bias) {
    require(&written == &form.c && form.c.target == Target::edge && !form.weight &&
                form.bias->target == form.b.target,
            function,
            "a bias goes only with a product that has no weight and no index for its result");
    check_array(*form.bias, 2);
    require(form.bias->values.shape[1] == matrices[2], function, form.bias->name, " has shape ",
            form.bias->values.shape, ", but the result's rows have ", matrices[2], " values");
  }
}

/// The caller's matrices as [R, D1, D2].
template <class Void>
BasicView<Void> as_matrices(BasicView<Void> b, const View& a, const View& c, bool transposed,
                            std::string_view function) {
  require(a.rank() == 2 && c.rank() == 2, function,
          "a and c must be 2-dimensional, but have shapes ", a.shape, " and ", c.shape);
  if (b.rank() == 2) {
    const int64_t height = (transposed ? c : a).shape[1];
    require(height > 0 && b.rows() % height == 0, function, "b has shape ", b.shape,
            ", which is not a stack of matrices with ", height, " rows");
    b.shape = {b.rows() / height, height, b.shape[1]};
    b.strides = {height * b.strides[0], b.strides[0], b.strides[1]};
  }
  require(b.rank() == 3, function, "b must have 2 or 3 dimensions, but has shape ", b.shape);
  if (transposed) {
    std::swap(b.shape[1], b.shape[2]);
    std::swap(b.strides[1], b.strides[2]);
  }
  return b;
}

Trilinear form_of(const View& a, const View& b, const View& c, const MatmulOptions& options,
                  std::string_view function) {
  Trilinear form{{a, Target::edge, "a"},
                 {as_matrices(b, a, c, options.transpose_b, function), Target::dst, "b"},
                 {c, Target::edge, "c"}};
  if (options.weight) form.weight = {*options.weight, Target::edge, "weight"};
  if (options.bias) form.bias = {*options.bias, Target::dst, "bias"};
  form.accumulate = options.accumulate;
  form.function = function;
  return form;
}

/// The graph of the indices; sets the form's targets to match.
Graph graph_of(const MatmulIndices& idx, Trilinear& form, const Context& context) {
  const auto groups = [&](const View& index, const Operand& operand, std::string_view name) {
    require(index.rank() == 1, form.function, name, " must be one-dimensional, but has shape ",
            index.shape);
    return Groups(index, operand.values.rows(), context, {form.function, name});
  };
  std::optional<Groups> rows_of_a;
  std::optional<Groups> rows_of_c;
  if (idx.a) {
    rows_of_a = groups(*idx.a, form.a, "idx_a");
    form.a.target = Target::src;
  }
  if (idx.c) {
    rows_of_c = groups(*idx.c, form.c, "idx_c");
    form.c.target = Target::type;
  }
  if (idx.b) return {rows_of_a, groups(*idx.b, form.b, "idx_b"), rows_of_c};
  std::vector<Index> each(form.b.values.rows());
  std::iota(each.begin(), each.end(), 0);
  return {rows_of_a, groups_from_host({form.a.values.device, context}, each, std::ssize(each)),
          rows_of_c};
}

}  // namespace

void typed_matmul(const Graph& graph, Trilinear form, Factor by, const MutableView& out,
                  const Context& context) {
  if (by == Factor::weight && !form.weight) form.weight = {out, Target::edge, "out"};
  Operand& written = by == Factor::b ? form.b
                     : by == Factor::c
                         ? form.c
                         : *form.weight;  // NOLINT(bugprone-unchecked-optional-access)
  written.values = out;
  check(graph, form, written);
  if (out.shape.product() == 0) return;

  const Target order = form.b.target;
  const auto walked = [&](const Operand& operand) {
    Table table = table_of(operand.values);
    table.index = graph.rows(operand.target, order, context);
    return table;
  };
  const Product work{.result = by,
                     .items = graph.num_edges(),
                     .types = graph.count(order),
                     .inner = form.a.values.shape[1],
                     .outer = form.c.values.shape[1],
                     .offsets = graph.groups(order).offsets(context),
                     .a = walked(form.a),
                     .b = table_of(form.b.values),
                     .c = walked(form.c),
                     .weight = form.weight ? walked(*form.weight) : Table(),
                     .bias = form.bias ? table_of(form.bias->values) : Table(),
                     .scatters = by == Factor::c && form.c.target != Target::edge,
                     .accumulate = form.accumulate};
  backend_for(graph.device(), form.function).multiply({graph.device(), context}, work);
}

void segment_mm(const View& a, const View& b, const Groups& groups, const MutableView& c,
                const MatmulOptions& options, const Context& context) {
  typed_matmul(Graph({}, groups), form_of(a, b, c, options, "segment_mm"), Factor::c, c, context);
}

void segment_outer(const View& a, const View& c, const Groups& groups, const MutableView& b,
                   const MatmulOptions& options, const Context& context) {
  constexpr std::string_view kName = "segment_outer";
  typed_matmul(Graph({}, groups), form_of(a, b, c, options, kName), Factor::b,
               as_matrices(b, a, c, options.transpose_b, kName), context);
}

void gather_mm(const View& a, const View& b, const MatmulIndices& idx, const MutableView& c,
               const MatmulOptions& options, const Context& context) {
  Trilinear form = form_of(a, b, c, options, "gather_mm");
  const Graph graph = graph_of(idx, form, context);
  typed_matmul(graph, form, Factor::c, c, context);
}

void gather_outer(const View& a, const View& c, const MatmulIndices& idx, const MutableView& b,
                  const MatmulOptions& options, const Context& context) {
  Trilinear form = form_of(a, b, c, options, "gather_outer");
  const Graph graph = graph_of(idx, form, context);
  typed_matmul(graph, form, Factor::b, as_matrices(b, a, c, options.transpose_b, form.function),
               context);
}

}  // namespace edgewise
