#pragma once

#include <cstdint>

namespace edgewise {

/// How an edge's two operands make its message. `copy` takes the first alone.
enum class Combine : std::uint8_t { copy, add, sub, mul, div };

/// How a group's messages make its result. NaN propagates; an integer mean rounds down.
enum class Reduce : std::uint8_t { sum, mean, mul, min, max };

}  // namespace edgewise
