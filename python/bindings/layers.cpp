#include "edgewise/layers.h"

#include "bindings.h"

namespace edgewise::python {
namespace {

constexpr std::string_view kName = "RelationalConv";

void moments(const Graph& graph, nb::handle relation, nb::handle x, bool adds, nb::handle result,
             nb::handle where) {
  const View table = view_of(relation, kName, "relation");
  const View rows = view_of(x, kName, "x");
  const MutableView out = view_of(result, kName, "out");
  const Context context = context_of(where);
  const nb::gil_scoped_release unlocked;
  rspmm_moments(graph, table, rows, adds ? Combine::add : Combine::mul, out, context);
}

/// `arrays` are the fields of NodeUpdate, in order.
void update(const nb::tuple& arrays, float epsilon, nb::handle result, nb::handle where) {
  const auto view = [&](int position) { return view_of(arrays[position], kName, "an input"); };
  const NodeUpdate step{view(0), view(1), view(2), view(3), view(4), view(5), view(6), epsilon};
  const MutableView out = view_of(result, kName, "out");
  const Context context = context_of(where);
  const nb::gil_scoped_release unlocked;
  update_nodes(step, out, context);
}

}  // namespace

void bind_layers(nb::module_& module) {
  module.def("rspmm_moments", &moments);
  module.def("update_nodes", &update);
}

}  // namespace edgewise::python
