#pragma once

#include <ostream>
#include <string_view>

#include "edgewise/graph.h"

namespace edgewise {

/// Prints the plural noun, for error messages.
inline std::ostream& operator<<(std::ostream& out, Target target) {
  constexpr std::string_view kNouns[] = {"source nodes", "destination nodes", "edge types",
                                         "edges"};
  return out << kNouns[static_cast<int>(target)];
}

}  // namespace edgewise
