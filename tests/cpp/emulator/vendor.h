#pragma once

// The names of src/gpu/vendor.h, on the emulator.

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <vector>

#include "core/backend.h"
#include "emulator/emulator.h"

#define EW_DEVICE inline
#define EW_UNROLL
#define EW_DEVICE_ASSERT(condition, message) ((condition) ? void() : emulator::fail(message))

namespace edgewise::gpu {

inline constexpr int kBlockThreads = emulator::kThreads;

inline int thread_index() { return emulator::position().thread; }
inline int64_t block_index() { return emulator::position().block; }
inline int64_t block_count() { return emulator::position().blocks; }
using emulator::sync_block;

template <class T>
T shuffle(T value, int source, int team) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = emulator::shuffle(bits, source, team);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline Index fetch_add(Index* counter, Index amount) { return (*counter += amount) - amount; }

struct DeviceGuard {
  explicit DeviceGuard(Site /*site*/) {}
};

inline int warp_width(Site /*site*/) { return emulator::warp_width(); }

template <class Kernel>
void launch(Site /*site*/, int64_t blocks, const Kernel& kernel) {
  static_assert(sizeof(Kernel) <= 4096, "a GPU takes no more bytes of arguments");
  if constexpr (requires { typename Kernel::Shared; }) {
    using Shared = Kernel::Shared;
    static_assert(sizeof(Shared) <= 48 << 10, "a GPU has no more static shared memory");
    const auto shared = std::make_unique<Shared>();
    emulator::run(
        blocks, [&] { std::memset(static_cast<void*>(shared.get()), 0x7E, sizeof(Shared)); },
        [&] { kernel(*shared); });
  } else {
    emulator::run(blocks, [] {}, [&] { kernel(); });
  }
}

inline void wait_for(Site /*site*/) {}

inline void copy_to_host(Site /*site*/, const void* from, int64_t bytes, void* to) {
  std::memcpy(to, from, bytes);
}

/// Stands in for CUB and rocPRIM.
inline void sort_pairs(Site /*site*/, const Index* keys, const Index* values, int64_t count,
                       int bits, Index* sorted_keys, Index* sorted_values) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys[i] % (int64_t{1} << bits); });
  for (int64_t i = 0; i < count; ++i) {
    sorted_keys[i] = keys[order[i]];
    sorted_values[i] = values[order[i]];
  }
}

}  // namespace edgewise::gpu
