#pragma once

// Graphs with several types of nodes and edges. All the edge types whose arrays are laid out alike
// run in one parallel region or launch.

#include <span>
#include <vector>

#include "edgewise/spmm.h"

namespace edgewise {

/// The edges of one type as a CSR matrix: rows are sources, columns destinations.
struct Relation {
  int src_type = 0;
  int dst_type = 0;
  View offsets;  ///< One more than there are nodes of src_type.
  View columns;
  std::optional<View> edge_ids;  ///< The edge of each entry; by default its position.
};

/// Checked once, immutable, cheap to copy and thread-safe.
class HeteroGraph {
 public:
  /// There are num_nodes[k] nodes of type k. Indices are int32 or int64.
  HeteroGraph(std::span<const Relation> relations, std::span<const std::int64_t> num_nodes,
              const Context& context = {});

  [[nodiscard]] int num_edge_types() const;
  [[nodiscard]] int num_node_types() const;

  /// The rows that an edge type's operand on `target` has.
  [[nodiscard]] std::int64_t count(int edge_type, Target target) const;
  /// Which array of a list that operand is: the node type, or for Target::edge the edge type.
  [[nodiscard]] int array_for(int edge_type, Target target) const;
  /// The number of nodes of earlier types; for num_node_types(), of all.
  [[nodiscard]] std::int64_t first_node(int node_type) const;

  /// The edges of the given types, type after type, between the nodes of all types.
  [[nodiscard]] Graph flattened(const std::vector<int>& edge_types,
                                const Context& context = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Lists of arrays go by node type or by edge type, as their target does. Arrays that no edge reads
// are ignored.

/// sddmm for each edge type. The types may differ in feature shape.
void sddmm(const HeteroGraph& graph, std::span<const View> lhs, std::span<const View> rhs,
           std::span<const MutableView> out, const SddmmOptions& options = {},
           const Context& context = {});

/// spmm, jointly over the types that meet at a node. `x` or `edge_data` may be empty. `out` has a
/// row for every node, type after type, and an arg counts edges type after type.
void spmm(const HeteroGraph& graph, std::span<const View> x, std::span<const View> edge_data,
          const MutableView& out, Combine combine = Combine::mul, const Reduction& reduction = {},
          const Context& context = {});

/// edge_softmax, jointly over the types that meet at a node.
void edge_softmax(const HeteroGraph& graph, std::span<const View> logits,
                  std::span<const MutableView> out, Target by = Target::dst,
                  const Context& context = {});

/// Arrays with alike rows, one for each edge type of a graph, described as one array with shifts.
class Stack {
 public:
  /// parts[t] holds the rows from first_rows[t] on, of `rows` in all. Empty parts are ignored.
  Stack(std::span<const View> parts, std::span<const std::int64_t> first_rows, std::int64_t rows,
        std::string_view function, std::string_view name);

  [[nodiscard]] Operand operand(Target target) const { return {whole_, target, name_, shifts_}; }
  /// For parts that were writable.
  [[nodiscard]] MutableView output() const;
  [[nodiscard]] Shifts shifts() const { return shifts_; }

 private:
  View whole_;
  std::string_view name_;
  std::vector<std::int64_t> shifts_;  // None if every part is the same whole array.
};

}  // namespace edgewise
