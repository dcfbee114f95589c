#pragma once

#include <cstdint>

namespace edgewise {

/// How an edge's two operands, a and b, make its message.
enum class Combine : std::uint8_t {
  copy,  ///< a alone
  add,
  sub,
  mul,
  div,
  // The steps of statistics.h. Messages that use them can only be summed or averaged.
  shift,         ///< a - b, but -inf if both are
  exp_shift,     ///< exp(a shift b), for a <= b
  squared_diff,  ///< (a - b)^2
  add_log,       ///< a + log(b), or a if that is infinite
  sub_log,       ///< a - log(b), or a if b is 0
};

/// How a group's messages make its result. NaN propagates; an integer mean rounds down.
enum class Reduce : std::uint8_t { sum, mean, mul, min, max, root_mean };

}  // namespace edgewise
