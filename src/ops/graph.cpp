#include "edgewise/graph.h"

#include <array>

#include "core/buffer.h"
#include "core/require.h"
#include "ops/checks.h"
#include "ops/layout.h"
#include "ops/lazy.h"

namespace edgewise {
namespace {

constexpr std::array kListed = {Target::src, Target::dst, Target::type};

int slot(Target target) { return static_cast<int>(target); }

Groups edge_list(const View& list, std::optional<int64_t> size, std::string_view name,
                 const Context& context) {
  require(list.rank() == 1, "Graph", name, " must be one-dimensional, but has shape ", list.shape);
  return Groups(list, size, context, {"Graph", name});
}

}  // namespace

struct Graph::State {
  std::array<std::optional<Groups>, kListed.size()> groups;
  Lazy<Buffer<Index>> sorted_lists[kListed.size()][kListed.size()];  // [target][order]
};

Graph::Graph(const View& src, const View& dst, int64_t num_src, int64_t num_dst,
             const std::optional<View>& edge_type, const Context& context)
    : Graph(edge_list(src, num_src, "src", context), edge_list(dst, num_dst, "dst", context),
            edge_type ? std::optional(edge_list(*edge_type, {}, "edge_type", context))
                      : std::nullopt) {
  if (!device().is_cpu()) prepare(context);
}

Graph::Graph(std::optional<Groups> src, Groups dst, std::optional<Groups> type)
    : state_(std::make_shared<State>()) {
  for (const auto& [list, name] : {std::pair(&src, "src"), std::pair(&type, "edge_type")}) {
    if (!*list) continue;
    require((*list)->num_items() == dst.num_items(), "Graph", name, " lists ", (*list)->num_items(),
            " edges, but dst lists ", dst.num_items());
    require((*list)->device() == dst.device(), "Graph", name, " is on ", (*list)->device(),
            ", but dst is on ", dst.device());
  }
  state_->groups = {std::move(src), std::move(dst), std::move(type)};
}

bool Graph::has(Target target) const {
  return target == Target::edge || state_->groups[slot(target)].has_value();
}

int64_t Graph::count(Target target) const {
  return target == Target::edge ? num_edges() : groups(target).size();
}

const Groups& Graph::groups(Target target) const {
  require(target != Target::edge, "Graph", "edges are grouped by source, destination or type");
  const std::optional<Groups>& groups = state_->groups[slot(target)];
  if (!groups) fail("Graph", "this graph has no ", target);
  return *groups;
}

const Index* Graph::rows(Target target, Target order, const Context& context) const {
  const Index* edges = order == Target::edge ? nullptr : groups(order).order(context);
  if (target == Target::edge) return edges;
  const Index* list = groups(target).index(context);
  if (edges == nullptr) return list;

  const auto sort_list = [&] {
    const Backend& backend = backend_for(device(), "Graph");
    const Site site{device(), context};
    Buffer<Index> sorted = make_buffer<Index>(backend, site, num_edges());
    EdgeMap gather;
    gather.items = num_edges();
    gather.terms.lhs = table_of({list, {num_edges()}});
    gather.terms.lhs.index = edges;
    gather.out = table_of({sorted.get(), {num_edges()}});
    backend.edge_map(site, gather);
    return sorted;
  };
  return state_->sorted_lists[slot(target)][slot(order)].get(sort_list).get();
}

void Graph::prepare(const Context& context) const {
  for (const Target order : kListed) {
    if (!has(order)) continue;
    static_cast<void>(groups(order).offsets(context));
    for (const Target target : kListed) {
      if (has(target)) static_cast<void>(rows(target, order, context));
    }
  }
  backend_for(device(), "Graph").wait({device(), context});
}

}  // namespace edgewise
