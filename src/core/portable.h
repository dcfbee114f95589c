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

}  // namespace edgewise
