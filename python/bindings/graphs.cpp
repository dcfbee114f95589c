// Makes native graphs from a Plan's arrays, and keeps the recent ones. _plan.py has the fields.

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <memory>
#include <vector>

#include "bindings.h"
#include "edgewise/graph.h"

namespace edgewise::python {
namespace {

/// The rows of each Target, where they are known.
using Sizes = std::array<std::optional<int64_t>, kTargets.size()>;
enum class Kind : std::uint8_t { edges, index, offsets };

class Lists {
 public:
  Lists(std::string_view function, std::string_view kind, std::string_view names,
        const nb::tuple& arrays, const Sizes& sizes)
      : function_(function),
        kind_(parse<Kind>(kind, Words<3>{"edges", "index", "offsets"})),
        sizes_(sizes) {
    std::size_t slot = slot_of(kind_ == Kind::edges ? Target::src : Target::dst);
    for (const nb::handle array : arrays) {
      const std::string_view name = take(names, ',');
      lists_.at(slot++) = {view_of(array, function, name), name};
    }
  }

  [[nodiscard]] const Sizes& sizes() const { return sizes_; }

  [[nodiscard]] Graph graph(bool wait, const Context& context) const {
    std::array<std::optional<Groups>, kListed> groups;
    for (std::size_t slot = 0; slot < kListed; ++slot) {
      if (const auto& list = lists_[slot])
        groups[slot] = groups_of(*list, sizes_[slot], wait, context);
    }
    return {groups[0], groups[1].value(), groups[2]};  // NOLINT(bugprone-unchecked-optional-access)
  }

  /// Whether they are worth comparing with those of earlier calls, and can be without waiting.
  [[nodiscard]] bool may_recur() const {
    return kind_ != Kind::offsets && std::ranges::all_of(lists_, [](const auto& list) {
             return !list || (list->view.rank() == 1 && list->view.device.is_cpu());
           });
  }

  [[nodiscard]] bool made(const Graph& graph, const Context& context) const {
    for (std::size_t slot = 0; slot < kListed; ++slot) {
      const auto target = static_cast<Target>(slot);
      const auto& list = lists_[slot];
      if (list.has_value() != graph.has(target) ||
          (list && !graph.groups(target).has_index(list->view, context)))
        return false;
    }
    return true;
  }

 private:
  struct List {
    View view;
    std::string_view name;
  };
  static constexpr std::size_t kListed = 3;

  static std::size_t slot_of(Target target) { return static_cast<std::size_t>(target); }

  [[nodiscard]] Groups groups_of(const List& list, std::optional<int64_t> size, bool wait,
                                 const Context& context) const {
    const IndexCheck check{function_, list.name, wait};
    if (kind_ == Kind::offsets)
      return Groups::from_offsets(list.view, sizes_[slot_of(Target::edge)], context, check);
    // The context is that of the first list.
    if (const auto& src = lists_[0]; src && src->view.device != list.view.device) {
      throw std::invalid_argument(std::string(function_) + ": " + std::string(list.name) +
                                  " is on another device than " + std::string(src->name));
    }
    const Dims& shape = list.view.shape;
    if (shape.size() == 3 && size) *size /= std::max<int64_t>(1, shape[0] * shape[2]);
    return Groups(list.view, size, context, check);
  }

  std::string_view function_;
  Kind kind_;
  Sizes sizes_;
  std::array<std::optional<List>, kListed> lists_;
};

nb::object make_graph(const Lists& lists, bool wait, const Context& context) {
  return nb::cast(without_gil([&] { return lists.graph(wait, context); }));
}

constexpr int64_t kMostEdges = 1 << 24;

struct Recent {
  Sizes sizes;
  nb::object graph;
};

/// Newest first. The GIL guards it, and is released only while a copy is in use. It is never
/// destroyed, since its objects must not outlive the interpreter.
std::vector<Recent>& recent_graphs() {
  static auto* const kRecent = new std::vector<Recent>;
  return *kRecent;
}

void remember(const Recent& used) {
  constexpr std::size_t kMostGraphs = 8;
  const auto edges_of = [](const Recent& recent) {
    return nb::inst_ptr<Graph>(recent.graph)->num_edges();
  };
  int64_t edges = edges_of(used);
  if (edges > kMostEdges) return;
  // Dropping a graph can run Python code, so that happens only once the list is in order.
  std::vector<Recent> kept{used};
  for (const Recent& other : recent_graphs()) {
    if (other.graph.is(used.graph)) continue;
    edges += edges_of(other);
    if (kept.size() == kMostGraphs || edges > kMostEdges) break;
    kept.push_back(other);
  }
  recent_graphs().swap(kept);
}

nb::object find_or_make(const Lists& lists, nb::handle earlier, const Context& context) {
  if (!lists.may_recur()) return make_graph(lists, false, context);
  const Sizes& sizes = lists.sizes();
  std::vector<Recent> candidates = recent_graphs();
  if (nb::isinstance<Graph>(earlier)) candidates.push_back({sizes, nb::borrow(earlier)});
  for (const Recent& recent : candidates) {
    const Graph& graph = *nb::inst_ptr<Graph>(recent.graph);
    if (recent.sizes == sizes && without_gil([&] { return lists.made(graph, context); })) {
      remember(recent);
      return recent.graph;
    }
  }
  nb::object graph = make_graph(lists, false, context);
  remember({sizes, graph});
  return graph;
}

nb::tuple ends_of(nb::handle array, std::string_view function, std::string_view name) {
  const View list = view_of(array, function, name);
  if (!list.device.is_cpu() || list.rank() != 1 || list.rows() == 0 || !is_index(list.dtype)) {
    return nb::make_tuple();
  }
  const auto at = [&](int64_t position) -> int64_t {
    const int64_t offset = position * list.strides[0];
    return list.dtype == DType::i64 ? static_cast<const int64_t*>(list.data)[offset]
                                    : static_cast<const Index*>(list.data)[offset];
  };
  return nb::make_tuple(at(0), at(list.rows() - 1));
}

}  // namespace

void bind_graphs(nb::module_& module) {
  using Text = std::string_view;
  module.def("make_graph", [](Text function, Text kind, Text names, const nb::tuple& arrays,
                              const Sizes& sizes, nb::handle where) {
    return make_graph({function, kind, names, arrays, sizes}, true, context_of(where));
  });
  module.def(
      "find_or_make",
      [](Text function, Text kind, Text names, const nb::tuple& arrays, const Sizes& sizes,
         nb::handle where, nb::handle earlier) {
        return find_or_make({function, kind, names, arrays, sizes}, earlier, context_of(where));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.attr("MOST_CACHED_EDGES") = kMostEdges;
  module.def("clear_cache", [] { std::vector<Recent>().swap(recent_graphs()); });
  module.def("ends_of", &ends_of);

  nb::class_<Graph>(module, "Graph", nb::is_weak_referenceable())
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
