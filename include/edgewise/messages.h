#pragma once

// The two kernels behind rspmm, scatter, gather, spmm, sddmm and all their gradients.

#include <optional>
#include <span>
#include <string_view>

#include "edgewise/graph.h"
#include "edgewise/operators.h"

namespace edgewise {

/// For an array that lies in several allocations: the edges of type t find their rows shifts[t]
/// elements from where the view has them. HeteroGraph works these out from lists of arrays.
using Shifts = std::span<const std::int64_t>;

/// An array with a row for each source, destination, type or edge. The feature axes of all the
/// arrays in a call broadcast as in NumPy. Rows past a graph's last type are ignored.
struct Operand {
  View values;
  Target target = Target::edge;
  std::string_view name = "operand";  ///< For error messages.
  Shifts shifts;
};

/// weight * (lhs combine rhs) for each edge. Integers can only be copied.
struct Formula {
  Operand lhs;
  Combine combine = Combine::copy;
  std::optional<Operand> rhs;
  std::optional<Operand> weight;
  Combine weighting = Combine::mul;  ///< Another operator to apply the weight with, on the right.
};

/// Picks out the edges that won an earlier min or max, feature by feature.
struct Winners {
  /// That reduction's `arg`; or, with `original`, its result.
  Operand record;
  /// That reduction's formula. With it, every edge that tied for the result counts as a winner.
  std::optional<Formula> original;
};

/// The formula's value; with `winners`, exactly 0 for the other edges, and then the only
/// reduction is a sum.
struct Message {
  Formula formula;
  std::optional<Winners> winners;
  std::string_view function = "edgewise";  ///< For error messages.
  /// Lets float32 operands and results stand beside a 16-bit lhs, in a sum or an average.
  bool widens = false;
};

struct Reduction {
  Reduce reduce = Reduce::sum;
  /// The result of an empty group: by default 0, or 1 for a product.
  std::optional<double> fill;
  /// For min and max, receives the lowest winning edge, or the number of edges for an empty group.
  /// It is int32 or int64, with the result's shape.
  std::optional<MutableView> arg;
  /// Receives the size of each group, as contiguous int32, unless `out` has no elements.
  std::optional<MutableView> counts;
  /// An average divides by the count less this, but by 1 at least.
  Index correction = 0;
};

/// out[g] = the reduction of the messages of the edges whose `by` is g.
/// 16-bit floats accumulate in float and round once; integers accumulate in 64 bits.
void aggregate(const Graph& graph, const Message& message, Target by, const Reduction& reduction,
               const MutableView& out, const Context& context = {});

/// out[e] = the message of edge e. One feature axis of `out` may have size 1 where the message's
/// is longer; the message is then summed over it.
void edge_map(const Graph& graph, const Message& message, const MutableView& out,
              const Context& context = {}, Shifts out_shifts = {});

}  // namespace edgewise
