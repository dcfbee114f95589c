#pragma once

#include <functional>
#include <string>
#include <vector>

#include "edgewise/edgewise.h"

namespace edgewise::bench {

using std::int64_t;

enum class Topology : std::uint8_t { molecules, grid, power_law, hub };
inline constexpr Topology kTopologies[] = {Topology::molecules, Topology::grid, Topology::power_law,
                                           Topology::hub};
std::string name_of(Topology topology);

/// One call, and the loop that a user would otherwise write. Both return their results.
struct Operation {
  std::string name;
  std::function<View(const Context&)> ours;
  std::function<View()> plain;
};

/// Calls visit(operation) for every family, on a generated graph of about `edges` edges. The sparse
/// product has no width, and comes with width 1 alone.
void for_each_operation(Topology topology, int64_t edges, int64_t width,
                        const std::function<void(const Operation&)>& visit);

double seconds_of(const std::function<void()>& run);

}  // namespace edgewise::bench
