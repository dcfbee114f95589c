#include <map>
#include <mutex>
#include <numeric>

#include "core/require.h"
#include "edgewise/hetero.h"
#include "ops/host.h"

namespace edgewise {
namespace {

constexpr std::string_view kName = "HeteroGraph";

/// One type's edges in id order, between nodes that are numbered across all types.
struct EdgeLists {
  int src_type, dst_type;
  std::vector<Index> src, dst;
};

}  // namespace

struct HeteroGraph::State {
  Device device;
  std::vector<int64_t> first_nodes{0};
  std::vector<EdgeLists> lists;
  std::mutex mutex;
  std::map<std::vector<int>, Graph> flattened;

  [[nodiscard]] int64_t nodes_of(int type) const {
    require<std::out_of_range>(type >= 0 && type + 1 < std::ssize(first_nodes), kName, "node type ",
                               type, " is outside the range [0, ", first_nodes.size() - 1, ")");
    return first_nodes[type + 1] - first_nodes[type];
  }

  [[nodiscard]] EdgeLists read(const Relation& relation, const Context& context) const {
    const Site site{device, context};
    const auto checked = [&](const View& list, int64_t size, std::string_view name) {
      require(list.rank() == 1 && list.device == device, kName, name,
              " must be one-dimensional and on ", device, ", but has shape ", list.shape, " on ",
              list.device);
      return to_host(site, Groups(list, size, context, {kName, name}).index(context), list.rows());
    };
    const std::vector<Index> columns =
        checked(relation.columns, nodes_of(relation.dst_type), "columns");
    const int64_t edges = std::ssize(columns);
    require(relation.offsets.shape == Dims{nodes_of(relation.src_type) + 1} &&
                relation.offsets.device == device,
            kName, "offsets has shape ", relation.offsets.shape, " on ", relation.offsets.device,
            ", but there are ", nodes_of(relation.src_type), " sources on ", device);
    const std::vector<Index> rows = to_host(
        site,
        Groups::from_offsets(relation.offsets, edges, context, {kName, "offsets"}).index(context),
        edges);
    std::vector<Index> ids(edges);
    std::iota(ids.begin(), ids.end(), 0);
    if (relation.edge_ids) ids = checked(*relation.edge_ids, edges, "edge_ids");
    require(std::ssize(ids) == edges, kName, "edge_ids lists ", ids.size(),
            " edges, but columns lists ", edges);

    EdgeLists own{relation.src_type, relation.dst_type, std::vector<Index>(edges, -1),
                  std::vector<Index>(edges)};
    for (int64_t entry = 0; entry < edges; ++entry) {
      require(own.src[ids[entry]] < 0, kName, "edge_ids holds ", ids[entry], " twice");
      own.src[ids[entry]] = static_cast<Index>(first_nodes[own.src_type] + rows[entry]);
      own.dst[ids[entry]] = static_cast<Index>(first_nodes[own.dst_type] + columns[entry]);
    }
    return own;
  }

  [[nodiscard]] Graph flatten(const std::vector<int>& edge_types, const Context& context) const {
    std::vector<Index> src;
    std::vector<Index> dst;
    std::vector<Index> types;
    for (Index position = 0; position < std::ssize(edge_types); ++position) {
      const EdgeLists& own = lists.at(edge_types[position]);
      src.insert(src.end(), own.src.begin(), own.src.end());
      dst.insert(dst.end(), own.dst.begin(), own.dst.end());
      types.resize(src.size(), position);
    }
    const Site site{device, context};
    Graph graph(groups_from_host(site, src, first_nodes.back()),
                groups_from_host(site, dst, first_nodes.back()),
                groups_from_host(site, types, std::ssize(edge_types)));
    if (!device.is_cpu()) graph.prepare(context);
    return graph;
  }
};

HeteroGraph::HeteroGraph(std::span<const Relation> relations, std::span<const int64_t> num_nodes,
                         const Context& context)
    : state_(std::make_shared<State>()) {
  require(!relations.empty(), kName, "there must be at least one edge type");
  state_->device = relations[0].columns.device;
  for (const int64_t count : num_nodes) {
    require(count >= 0, kName, "num_nodes holds ", count, ", but must not be negative");
    require<std::length_error>(count <= kMaxCount - state_->first_nodes.back(), kName,
                               "there are more nodes than the limit of ", kMaxCount);
    state_->first_nodes.push_back(state_->first_nodes.back() + count);
  }
  for (const Relation& relation : relations)
    state_->lists.push_back(state_->read(relation, context));
}

int HeteroGraph::num_edge_types() const { return static_cast<int>(state_->lists.size()); }
int HeteroGraph::num_node_types() const { return static_cast<int>(state_->first_nodes.size()) - 1; }
int64_t HeteroGraph::first_node(int node_type) const { return state_->first_nodes.at(node_type); }

int64_t HeteroGraph::count(int edge_type, Target target) const {
  if (target == Target::edge) return std::ssize(state_->lists.at(edge_type).src);
  return state_->nodes_of(array_for(edge_type, target));
}

int HeteroGraph::array_for(int edge_type, Target target) const {
  require(target != Target::type, kName, "operands belong to sources, destinations or edges");
  const EdgeLists& own = state_->lists.at(edge_type);
  if (target == Target::edge) return edge_type;
  return target == Target::src ? own.src_type : own.dst_type;
}

Graph HeteroGraph::flattened(const std::vector<int>& edge_types, const Context& context) const {
  const std::scoped_lock lock(state_->mutex);
  auto& known = state_->flattened;
  if (const auto found = known.find(edge_types); found != known.end()) return found->second;
  // One call's selections are disjoint, so this holds a few calls' worth of them.
  if (std::ssize(known) > int64_t{4} * num_edge_types()) known.clear();
  return known.emplace(edge_types, state_->flatten(edge_types, context)).first->second;
}

}  // namespace edgewise
