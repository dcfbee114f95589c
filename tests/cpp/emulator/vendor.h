#pragma once

// The names of src/gpu/vendor.h, on the emulator.

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "core/backend.h"
#include "emulator/emulator.h"

#define EW_DEVICE inline
#define EW_UNROLL
#define EW_NO_UNROLL
#define EW_DEVICE_ASSERT(condition, message) ((condition) ? void() : emulator::fail(message))

namespace edgewise::gpu {

inline constexpr int kBlockThreads = emulator::kThreads;

// Small, so that the tests need several rounds.
inline constexpr int64_t kStagingBytes = 16 << 10;
inline constexpr int kBitmapWords = kBlockThreads;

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

inline Index compare_exchange(Index* place, Index expected, Index value) {
  return *place == expected ? std::exchange(*place, value) : *place;
}
inline void lower_to(Index* place, Index value) { *place = std::min(*place, value); }
inline void set_bits(std::uint32_t* word, std::uint32_t bits) { *word |= bits; }
inline int count_bits(std::uint32_t word) { return std::popcount(word); }
inline void sync_team(int team) { shuffle(0, 0, team); }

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

inline void copy(Site /*site*/, const void* from, int64_t bytes, void* to) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

// These stand in for CUB and rocPRIM.

inline void add_up(Site /*site*/, int64_t* values, int64_t count) {
  std::partial_sum(values, values + count, values);
}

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

inline constexpr bool kHasTensorCores = true;
inline bool has_tensor_cores(Site /*site*/, DType /*dtype*/) {
  return emulator::warp_width() == 32;
}

/// Stands in for tensor cores: each lane of a warp of 32 holds half a row.
template <class T>
class TensorSquare {
 public:
  static constexpr int kDepth = 32 / sizeof(T);

  void add(const T* left, const T* right, std::ptrdiff_t pitch) {
    require_aligned({left, right}, pitch * sizeof(T));
    for (int k = 0; k < kDepth; ++k) {
      for (int i = 0; i < 8; ++i)
        sums_[i] += widen(left[(k * pitch) + row()]) * widen(right[(k * pitch) + column() + i]);
    }
  }

  void store(float* to, std::ptrdiff_t pitch) const {
    require_aligned({to}, pitch * sizeof(float));
    std::copy_n(sums_, 8, to + (row() * pitch) + column());
  }

 private:
  static int row() { return thread_index() % 32 / 2; }
  static int column() { return thread_index() % 2 * 8; }

  static void require_aligned(std::initializer_list<const void*> starts, std::size_t pitch_bytes) {
    for (const void* start : starts) {
      EW_DEVICE_ASSERT(reinterpret_cast<std::uintptr_t>(start) % 32 == 0 && pitch_bytes % 16 == 0,
                       "a tensor-core operand is misaligned");
    }
  }

  float sums_[8] = {};
};

}  // namespace edgewise::gpu
