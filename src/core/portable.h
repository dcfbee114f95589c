#pragma once

#include <cstdint>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define EW_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define EW_HOST_DEVICE
#endif

namespace edgewise {

using std::int64_t;

EW_HOST_DEVICE constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// The last i in [first, end) where `holds`, which is true up to some point; `first` is not asked.
template <class Holds>
EW_HOST_DEVICE int64_t last_where(int64_t first, int64_t end, const Holds& holds) {
  while (end - first > 1) {
    const int64_t middle = (first + end) / 2;
    if (holds(middle)) {
      first = middle;
    } else {
      end = middle;
    }
  }
  return first;
}

}  // namespace edgewise
