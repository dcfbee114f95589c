#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "edgewise/groups.h"

namespace edgewise {

/// What the rows of an array belong to.
enum class Target : std::uint8_t { src, dst, type, edge };

/// Edge lists, checked once: immutable, cheap to copy and thread-safe. Messages go src -> dst.
/// The edges are sorted by destination, source or type when a kernel first needs that order.
class Graph {
 public:
  /// Edge e runs from src[e] to dst[e] and has type edge_type[e].
  Graph(const View& src, const View& dst, std::int64_t num_src, std::int64_t num_dst,
        const std::optional<View>& edge_type = {}, const Context& context = {});

  /// The same from lists that are checked already. Without `src`, edges are just items to group.
  Graph(std::optional<Groups> src, Groups dst, std::optional<Groups> type = {});

  [[nodiscard]] std::int64_t num_edges() const { return groups(Target::dst).num_items(); }
  [[nodiscard]] Device device() const { return groups(Target::dst).device(); }

  [[nodiscard]] bool has(Target target) const;
  /// The number of sources, destinations, types or edges.
  [[nodiscard]] std::int64_t count(Target target) const;
  /// The edges by source, destination or type.
  [[nodiscard]] const Groups& groups(Target target) const;

  /// Each edge's `target`, with the edges sorted by `order`. Null stands for 0, 1, 2, ...
  [[nodiscard]] const Index* rows(Target target, Target order, const Context& context = {}) const;

  /// Builds every order now. On a GPU it waits for them, so that any stream may use the graph.
  void prepare(const Context& context = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace edgewise
