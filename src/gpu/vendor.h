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
#include <rocprim/device/device_scan.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#endif
#endif

#if defined(EW_WITH_TENSOR_CORES) && !defined(__HIPCC__)
#include <mma.h>
#endif

#include "core/backend.h"

#define EW_DEVICE __device__ __forceinline__
#define EW_UNROLL _Pragma("unroll")
#define EW_NO_UNROLL _Pragma("unroll 1")
#define EW_DEVICE_ASSERT(condition, message) assert((condition) && (message))

namespace edgewise::gpu {

inline constexpr int kBlockThreads = 256;
/// Scratch of this size stays in the last-level cache of a large GPU.
inline constexpr int64_t kStagingBytes = 24 << 20;
/// An odd number for each thread, so that threads which scan their own use different banks.
inline constexpr int kBitmapWords = 31 * kBlockThreads;

EW_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
EW_DEVICE int64_t block_index() { return blockIdx.x; }
EW_DEVICE int64_t block_count() { return gridDim.x; }
EW_DEVICE void sync_block() { __syncthreads(); }

EW_DEVICE unsigned lanes_of(int team) {
  return 0xFFFFFFFFU >> (32 - team) << (threadIdx.x % 32 & ~(team - 1));
}

/// A barrier for a team, which also orders its accesses to shared memory.
EW_DEVICE void sync_team([[maybe_unused]] int team) {
#ifdef __HIPCC__
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
  __syncwarp(lanes_of(team));
#endif
}

/// The `value` of lane `source` in this thread's team: an aligned part of a warp, of a power of two
/// lanes, all of which must make the call.
template <class T>
EW_DEVICE T shuffle(T value, int source, int team) {
#ifdef __HIPCC__
  return __shfl(value, source, team);
#else
  return __shfl_sync(lanes_of(team), value, source, team);
#endif
}

EW_DEVICE Index fetch_add(Index* counter, Index amount) { return atomicAdd(counter, amount); }
EW_DEVICE Index compare_exchange(Index* place, Index expected, Index value) {
  return atomicCAS(place, expected, value);
}
EW_DEVICE void lower_to(Index* place, Index value) { atomicMin(place, value); }
EW_DEVICE void set_bits(std::uint32_t* word, std::uint32_t bits) { atomicOr(word, bits); }
EW_DEVICE int count_bits(std::uint32_t word) { return static_cast<int>(__popc(word)); }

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

/// Left to choose the blocks for each multiprocessor itself, ptxas spills to fit one more.
template <class Kernel>
__global__ __launch_bounds__(kBlockThreads, 1) void run_kernel(EW_KERNEL_ARGUMENT Kernel kernel) {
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
  void* arguments[] = {const_cast<Kernel*>(&kernel)};
  check(EW_RUNTIME(LaunchKernel)(reinterpret_cast<const void*>(&run_kernel<Kernel>),
                                 dim3(static_cast<unsigned>(blocks)), dim3(kBlockThreads),
                                 arguments, 0, stream_of(site)));
}

inline void wait_for(Site site) { check(EW_RUNTIME(StreamSynchronize)(stream_of(site))); }

/// Copies in either direction, and waits for that.
inline void copy(Site site, const void* from, int64_t bytes, void* to) {
  check(EW_RUNTIME(MemcpyAsync)(to, from, bytes, EW_RUNTIME(MemcpyDefault), stream_of(site)));
  wait_for(site);
}

#ifdef EW_WITH_ALGORITHMS
/// These libraries' functions first say how much scratch they need, and then run.
template <class Algorithm>
void with_scratch(Site site, const Algorithm& algorithm) {
  std::size_t bytes = 0;
  algorithm(nullptr, bytes);
  algorithm(site.context.allocate(bytes + 1).get(), bytes);
}

/// Replaces each value by the sum of those up to it.
inline void add_up(Site site, int64_t* values, int64_t count) {
  with_scratch(site, [&](void* scratch, std::size_t& bytes) {
#ifdef __HIPCC__
    check(rocprim::inclusive_scan(scratch, bytes, values, values, count, rocprim::plus<int64_t>(),
                                  stream_of(site)));
#else
    check(cub::DeviceScan::InclusiveSum(scratch, bytes, values, values, static_cast<int>(count), stream_of(site)));
#endif
  });
}

/// A stable sort by the low `bits` of keys that are not negative.
inline void sort_pairs(Site site, const Index* keys, const Index* values, int64_t count, int bits,
                       Index* sorted_keys, Index* sorted_values) {
  with_scratch(site, [&](void* scratch, std::size_t& bytes) {
#ifdef __HIPCC__
    check(rocprim::radix_sort_pairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                    static_cast<unsigned>(count), 0, bits, stream_of(site)));
#else
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                          static_cast<int>(count), 0, bits, stream_of(site)));
#endif
  });
}
#endif

#if defined(EW_WITH_TENSOR_CORES) && defined(__HIPCC__)
inline constexpr bool kHasTensorCores = false;
inline bool has_tensor_cores(Site /*site*/, DType /*dtype*/) { return false; }
template <class T>
class TensorSquare;
#elif defined(EW_WITH_TENSOR_CORES)
inline constexpr bool kHasTensorCores = true;

static __global__ void probe_kernel() {}

/// Asks what the loaded code was compiled for, which may be older than the device.
inline bool has_tensor_cores(Site /*site*/, DType dtype) {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, probe_kernel));
  return attributes.ptxVersion >= (dtype == DType::f16 ? 70 : 80);
}

/// A warp's 16 x 16 sums of products, of operands in shared memory that have the summed axis first.
template <class T>
class TensorSquare {
 public:
  static constexpr int kDepth = 32 / sizeof(T);

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  static constexpr bool kExists = true;
#else
  static constexpr bool kExists = std::is_same_v<T, Float16>;
#endif

  EW_DEVICE TensorSquare() { nvcuda::wmma::fill_fragment(sums_, 0.0F); }

  EW_DEVICE void add(const T* left, const T* right, int pitch) {
    namespace wmma = nvcuda::wmma;
    if constexpr (kExists) {
      using Element = std::conditional_t<sizeof(T) == 4, float, Native<T> >;
      wmma::fragment<wmma::matrix_a, 16, 16, kDepth, Native<T>, wmma::col_major> a;
      wmma::fragment<wmma::matrix_b, 16, 16, kDepth, Native<T>, wmma::row_major> b;
      wmma::load_matrix_sync(a, reinterpret_cast<const Element*>(left), pitch);
      wmma::load_matrix_sync(b, reinterpret_cast<const Element*>(right), pitch);
#if __CUDA_ARCH__ >= 800
      if constexpr (sizeof(T) == 4) {
        for (float& value : a.x) value = wmma::__float_to_tf32(value);
        for (float& value : b.x) value = wmma::__float_to_tf32(value);
      }
#endif
      wmma::mma_sync(sums_, a, b, sums_);
    } else {
      __trap();
    }
  }

  EW_DEVICE void store(float* to, int pitch) const {
    nvcuda::wmma::store_matrix_sync(to, sums_, pitch, nvcuda::wmma::mem_row_major);
  }

 private:
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  template <class U>
  using Native =
      std::conditional_t<sizeof(U) == 4, nvcuda::wmma::precision::tf32,
                         std::conditional_t<std::is_same_v<U, Float16>, __half, __nv_bfloat16> >;
#else
  template <class U>
  using Native = std::conditional_t<sizeof(U) == 2, __half, U>;
#endif

  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, kExists ? kDepth : 16, float> sums_;
};
#endif

}  // namespace edgewise::gpu

#endif
