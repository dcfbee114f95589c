#pragma once

// Cuts runs of sorted items into blocks that the inner loops can take.

#include <algorithm>

#include "cpu/simd/simd.h"

namespace edgewise::cpu {

/// Calls reduce(runs) on blocks that cover one run, each resuming the one before.
template <class Reduce>
void reduce_long_run(int64_t begin, int64_t end, int64_t most_items, const Reduce& reduce) {
  int64_t at = begin;
  do {  // The last part of a split group can be empty, and must still hold the identity.
    const Index bounds[] = {static_cast<Index>(at),
                            static_cast<Index>(std::min(end, at + most_items))};
    reduce(simd::Runs{bounds, 1, at > begin});
    at = bounds[1];
  } while (at < end);
}

/// Reduces as many of the runs at `bounds` as fit in a block, but one at least; returns how many.
template <class Reduce>
int64_t reduce_next_runs(const Index* bounds, int64_t most_runs, int64_t most_items,
                         const Reduce& reduce) {
  const int64_t limit = bounds[0] + most_items;
  // Steps of a cache line keep the offsets streaming in, where a bisection would wait for each.
  constexpr int64_t kLine = 16;
  int64_t fitting = 0;
  while (fitting + kLine <= most_runs && bounds[fitting + kLine] <= limit) fitting += kLine;
  if (fitting < 2 * kLine || fitting + kLine > most_runs) {
    while (fitting < most_runs && bounds[fitting + 1] <= limit) ++fitting;
  }
  if (fitting == 0) {
    reduce_long_run(bounds[0], bounds[1], most_items, reduce);
    return 1;
  }
  reduce(simd::Runs{bounds, fitting, false});
  return fitting;
}

}  // namespace edgewise::cpu
