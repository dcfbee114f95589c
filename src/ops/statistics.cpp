#include "edgewise/statistics.h"

#include "core/buffer.h"
#include "core/require.h"
#include "ops/layout.h"

namespace edgewise {
namespace {

/// A row for each group, shaped like the rows of `like`.
class GroupRows {
 public:
  GroupRows(const Backend& backend, Site site, const View& like, int64_t groups, DType dtype) {
    Dims shape = like.shape;
    shape[0] = groups;
    memory_ = backend.allocate(site, shape.product() * size_of(dtype));
    view = {memory_.get(), dtype, shape, shape.dense_strides(), site.device};
  }

  MutableView view;

 private:
  std::shared_ptr<void> memory_;
};

/// out = lhs combine rhs, on arrays of one shape.
void combine_rows(const Backend& backend, Site site, const View& lhs, Combine combine,
                  const View& rhs, const View& out, std::string_view function) {
  EdgeMap work;
  work.items = out.rows();
  work.terms.combine = combine;
  Layout layout(function);
  layout.add(lhs, "lhs", work.terms.lhs);
  layout.add(rhs, "rhs", work.terms.rhs);
  layout.require_writable(out, "out");
  layout.add(out, "out", work.out);
  layout.flatten(work);
  if (out.shape.product() > 0) layout.for_each_slice([&] { backend.edge_map(site, work); });
}

}  // namespace

void statistic(const Graph& graph, const Operand& x, const StatisticOptions& options,
               const MutableView& out, const Context& context) {
  const std::string_view function = options.function;
  const View& values = x.values;
  const Target by = options.by;
  require<TypeError>(is_float(values.dtype), function, x.name, " must be floating-point, but is ",
                     values.dtype);
  require<TypeError>(out.dtype == values.dtype, function, "out is ", out.dtype, ", but ", x.name,
                     " is ", values.dtype);
  require(values.rank() >= 1, function, x.name, " must have at least one dimension");
  Dims shape = values.shape;
  shape[0] = graph.count(options.statistic <= Statistic::log_softmax ? Target::edge : by);
  require(out.shape == shape && out.device == graph.device(), function, "out has shape ", out.shape,
          " on ", out.device, ", but the result has shape ", shape, " on ", graph.device());

  const Backend& backend = backend_for(graph.device(), function);
  const Site site{graph.device(), context};
  const auto rows_of = [&](DType dtype) {
    return GroupRows(backend, site, values, graph.count(by), dtype);
  };
  const auto widened = [&](const Formula& formula) { return Message{formula, {}, function, true}; };
  const GroupRows sums = rows_of(accumulator_of(values.dtype));
  const Operand sum{sums.view, by};

  if (options.statistic == Statistic::std) {
    aggregate(graph, widened({x}), by, {Reduce::mean}, sums.view, context);
    return aggregate(
        graph, widened({x, Combine::squared_diff, sum}), by,
        {.reduce = Reduce::root_mean, .fill = options.fill, .correction = options.correction}, out,
        context);
  }

  const GroupRows maxima = rows_of(values.dtype);
  const Operand max{maxima.view, by};
  aggregate(graph, {{x}, {}, function}, by, {Reduce::max, options.fill.value_or(kLowest<double>)},
            maxima.view, context);
  // With a sum of 1, the logsumexp of an empty group is its fill.
  aggregate(graph, widened({x, Combine::exp_shift, max}), by, {Reduce::sum, options.fill ? 1 : 0},
            sums.view, context);
  if (options.statistic == Statistic::logsumexp) {
    return combine_rows(backend, site, maxima.view, Combine::add_log, sums.view, out, function);
  }
  const Formula normalized = options.statistic == Statistic::softmax
                                 ? Formula{x, Combine::exp_shift, max, sum, Combine::div}
                                 : Formula{x, Combine::shift, max, sum, Combine::sub_log};
  edge_map(graph, widened(normalized), out, context, options.out_shifts);
}

}  // namespace edgewise
