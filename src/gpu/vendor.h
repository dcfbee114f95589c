#pragma once

// Everything that differs between CUDA and HIP. The emulator in tests/ defines the same names.

#ifdef EW_EMULATED
#include "emulator/vendor.h"
#else

// A bad index must stop the program in a release build too.
#undef NDEBUG
#include <cassert>
#include <cstdint>
#include <stdexcept>
#include <string>

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define EW_RUNTIME(name) hip##name
#define EW_KERNEL_ARGUMENT const
#else
#include <cuda_runtime.h>
#define EW_RUNTIME(name) cuda##name
#define EW_KERNEL_ARGUMENT const __grid_constant__
#endif

#ifdef EW_WITH_ALGORITHMS
#ifdef __HIPCC__
#include <rocprim/device/device_radix_sort.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#endif
#endif

#include "core/backend.h"

#define EW_DEVICE __device__ __forceinline__
#define EW_UNROLL _Pragma("unroll")
#define EW_DEVICE_ASSERT(condition, message) assert((condition) && (message))

namespace edgewise::gpu {

inline constexpr int kBlockThreads = 256;

EW_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
EW_DEVICE int64_t block_index() { return blockIdx.x; }
EW_DEVICE int64_t block_count() { return gridDim.x; }
EW_DEVICE void sync_block() { __syncthreads(); }

/// The `value` of lane `source` in this thread's team: an aligned part of a warp, of a power of two
/// lanes, all of which must make the call.
template <class T>
EW_DEVICE T shuffle(T value, int source, int team) {
#ifdef __HIPCC__
  return __shfl(value, source, team);
#else
  const unsigned lanes = 0xFFFFFFFFU >> (32 - team);
  return __shfl_sync(lanes << (threadIdx.x % 32 & ~(team - 1)), value, source, team);
#endif
}

EW_DEVICE Index fetch_add(Index* counter, Index amount) { return atomicAdd(counter, amount); }

inline void check(EW_RUNTIME(Error_t) status) {
  if (status == EW_RUNTIME(Success)) return;
  static_cast<void>(EW_RUNTIME(GetLastError)());
  throw std::runtime_error(std::string("edgewise: GPU error: ") +
                           EW_RUNTIME(GetErrorString)(status));
}

inline auto stream_of(Site site) { return static_cast<EW_RUNTIME(Stream_t)>(site.context.stream); }

/// Makes the site's device current while it lives.
class DeviceGuard {
 public:
  explicit DeviceGuard(Site site) : wanted_(site.device.index) {
    check(EW_RUNTIME(GetDevice)(&previous_));
    if (wanted_ != previous_) check(EW_RUNTIME(SetDevice)(wanted_));
  }
  ~DeviceGuard() {
    if (wanted_ != previous_) static_cast<void>(EW_RUNTIME(SetDevice)(previous_));
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  int wanted_;
  int previous_ = 0;
};

inline int warp_width([[maybe_unused]] Site site) {
  int width = 32;
#ifdef __HIPCC__
  check(hipDeviceGetAttribute(&width, hipDeviceAttributeWarpSize, site.device.index));
#endif
  return width;
}

template <class Kernel>
__global__ __launch_bounds__(kBlockThreads) void run_kernel(EW_KERNEL_ARGUMENT Kernel kernel) {
  if constexpr (requires { typename Kernel::Shared; }) {
    __shared__ typename Kernel::Shared shared;
    kernel(shared);
  } else {
    kernel();
  }
}

/// Runs kernel(), or kernel(shared) if it has a Shared type, on blocks of kBlockThreads.
template <class Kernel>
void launch(Site site, int64_t blocks, const Kernel& kernel) {
  if (blocks == 0) return;
  if (blocks > kMaxCount) throw std::length_error("edgewise: the call is too large for one launch");
  run_kernel<<<static_cast<unsigned>(blocks), kBlockThreads, 0, stream_of(site)> > >(kernel);
  check(EW_RUNTIME(GetLastError)());
}

inline void wait_for(Site site) { check(EW_RUNTIME(StreamSynchronize)(stream_of(site))); }

/// Waits for the copy.
inline void copy_to_host(Site site, const void* from, int64_t bytes, void* to) {
  check(EW_RUNTIME(MemcpyAsync)(to, from, bytes, EW_RUNTIME(MemcpyDeviceToHost), stream_of(site)));
  wait_for(site);
}

#ifdef EW_WITH_ALGORITHMS
/// A stable sort by the low `bits` of keys that are not negative.
inline void sort_pairs(Site site, const Index* keys, const Index* values, int64_t count, int bits,
                       Index* sorted_keys, Index* sorted_values) {
  const auto sort = [&](void* scratch, std::size_t& bytes) {
#ifdef __HIPCC__
    check(rocprim::radix_sort_pairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                    static_cast<unsigned>(count), 0, bits, stream_of(site)));
#else
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                          static_cast<int>(count), 0, bits, stream_of(site)));
#endif
  };
  std::size_t bytes = 0;
  sort(nullptr, bytes);
  sort(site.context.allocate(bytes).get(), bytes);
}
#endif

}  // namespace edgewise::gpu

#endif
