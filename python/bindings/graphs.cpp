#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"
#include "edgewise/graph.h"

namespace edgewise::python {
namespace {

template <bool kFromOffsets>
Groups make_groups(nb::handle array, std::optional<int64_t> count, std::string_view function,
                   std::string_view name, bool wait, nb::handle where) {
  const View view = view_of(array, function, name);
  const Context context = context_of(where);
  const nb::gil_scoped_release unlocked;
  return kFromOffsets ? Groups::from_offsets(view, count, context, {function, name, wait})
                      : Groups(view, count, context, {function, name, wait});
}

/// Whether the graph was made from these lists: dst alone; src and dst; or those and the types.
bool has_lists(const Graph& graph, const nb::tuple& lists, std::string_view function, int threads) {
  constexpr Target kOrder[] = {Target::src, Target::dst, Target::type};
  for (std::size_t i = 0; i < lists.size(); ++i) {
    const View list = view_of(lists[i], function, "an index");
    const Groups& groups = graph.groups(lists.size() == 1 ? Target::dst : kOrder[i]);
    const nb::gil_scoped_release unlocked;
    if (!groups.has_index(list, {.threads = threads})) return false;
  }
  return true;
}

}  // namespace

void bind_graphs(nb::module_& module) {
  const auto def_maker = [](nb::class_<Groups>& groups, const char* name, auto maker) {
    groups.def_static(name, maker, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
                      nb::arg());
  };
  nb::class_<Groups> groups(module, "Groups");
  def_maker(groups, "from_index", &make_groups<false>);
  def_maker(groups, "from_offsets", &make_groups<true>);

  nb::class_<Graph>(module, "Graph", nb::is_weak_referenceable())
      .def(nb::init<std::optional<Groups>, Groups, std::optional<Groups>>(), nb::arg().none(),
           nb::arg(), nb::arg().none())
      .def("has_lists", &has_lists)
      .def("sizes",
           [](const Graph& graph) {
             const auto count = [&](Target target) {
               return graph.has(target) ? graph.count(target) : 0;
             };
             return nb::make_tuple(count(Target::src), count(Target::dst), count(Target::type),
                                   count(Target::edge));
           })
      .def("prepare", [](const Graph& graph, nb::handle where) {
        const Context context = context_of(where);
        const nb::gil_scoped_release unlocked;
        graph.prepare(context);
      });
}

}  // namespace edgewise::python
