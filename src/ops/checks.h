#pragma once

#include <ostream>
#include <string_view>

#include "core/portable.h"
#include "core/require.h"
#include "edgewise/graph.h"

namespace edgewise {

/// Prints the plural noun, for error messages.
inline std::ostream& operator<<(std::ostream& out, Target target) {
  constexpr std::string_view kNouns[] = {"source nodes", "destination nodes", "edge types",
                                         "edges"};
  return out << kNouns[static_cast<int>(target)];
}

/// Throws unless the array is on the graph's device, with a row for each of `target`.
inline void require_rows(const Graph& graph, const View& view, Target target,
                         std::string_view function, std::string_view name,
                         bool may_have_more = false) {
  require(view.device == graph.device(), function, name, " is on ", view.device,
          ", but the indices are on ", graph.device());
  require(view.rank() >= 1, function, name, " must have at least one dimension");
  require(graph.has(target), function, name, " needs a graph with ", target);
  const int64_t rows = graph.count(target);
  if (view.rows() == rows || (may_have_more && view.rows() > rows)) return;
  if (graph.has(Target::src))
    fail(function, name, " has ", view.rows(), " rows, but the graph has ", rows, " ", target);
  fail(function, name, " has ", view.rows(), " rows, but there are ", rows,
       target == Target::edge ? " items" : " groups");
}

inline void require_no_repeats(const View& out, std::string_view function, std::string_view name) {
  for (int axis = 0; axis < out.rank(); ++axis) {
    require(out.strides[axis] != 0 || out.shape[axis] == 1 || out.shape.product() == 0, function,
            name, " must not repeat elements, but has stride 0 on axis ", axis);
  }
}

}  // namespace edgewise
