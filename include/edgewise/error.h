#pragma once

#include <stdexcept>

namespace edgewise {

// Bad input throws before anything is written: std::out_of_range for an index, TypeError for a
// dtype, std::length_error past a documented limit, and std::invalid_argument for the rest.

class TypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace edgewise
