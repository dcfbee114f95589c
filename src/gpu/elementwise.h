#pragma once

#include "gpu/vendor.h"

namespace edgewise::gpu {

template <class Step>
struct ForEach {
  Step step;
  int64_t count;

  EW_DEVICE void operator()() const {
    const int64_t i = (block_index() * kBlockThreads) + thread_index();
    if (i < count) step(i);
  }
};

/// Runs step(i) for every i in [0, count), a thread each.
template <class Step>
void for_each(Site site, int64_t count, const Step& step) {
  launch(site, ceil_div(count, kBlockThreads), ForEach<Step>{step, count});
}

struct Iota {
  Index* out;

  EW_DEVICE void operator()(int64_t i) const { out[i] = static_cast<Index>(i); }
};

/// How many of the ascending `values` are below `bound`.
EW_DEVICE int64_t count_below(const Index* values, int64_t count, int64_t bound) {
  return last_where(0, count + 1, [&](int64_t below) { return values[below - 1] < bound; });
}

}  // namespace edgewise::gpu
