#pragma once

// What code that computes nothing may ask about the operators.

#include "core/listing.h"
#include "core/numbers.h"
#include "edgewise/operators.h"

namespace edgewise {

namespace listed {
#define EW_LANES inline
#include "core/operators-inl.h"
#undef EW_LANES
}  // namespace listed

constexpr bool is_arithmetic(Combine combine) { return listed::Arithmetic::has(combine); }

}  // namespace edgewise
