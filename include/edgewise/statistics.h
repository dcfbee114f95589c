#pragma once

// Statistics of groups that take more than one pass. None needs memory for each item, and 16-bit
// floats are rounded once.

#include "edgewise/messages.h"

namespace edgewise {

enum class Statistic : std::uint8_t {
  softmax,      ///< A row for each item. A group of only -inf, or with +inf or NaN, is all NaN.
  log_softmax,  ///< Its logarithm, except that a group of only -inf stays -inf.
  logsumexp,    ///< A row for each group; -inf for an empty one.
  std,          ///< A row for each group; 0 for an empty one.
};

struct StatisticOptions {
  Statistic statistic = Statistic::softmax;
  Target by = Target::dst;
  /// std divides by the count less this, but by 1 at least.
  Index correction = 1;
  std::string_view function = "edgewise";  ///< For error messages.
  std::optional<double> fill;              ///< Another result for an empty group.
  Shifts out_shifts;
};

/// The statistic of each feature of `x`, over the edges that share their `by`.
void statistic(const Graph& graph, const Operand& x, const StatisticOptions& options,
               const MutableView& out, const Context& context = {});

}  // namespace edgewise
