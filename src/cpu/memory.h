#pragma once

#include <cstddef>
#include <memory>

#include "core/work.h"

namespace edgewise::cpu {

inline constexpr int64_t kCacheLine = 64;
/// What an array can count on of the last-level cache.
inline constexpr int64_t kCacheBytes = 8 << 20;

/// Uninitialised memory that starts on a cache line.
std::shared_ptr<void> allocate(int64_t bytes);

template <class T>
std::shared_ptr<T[]> scratch(int64_t count) {
  return std::static_pointer_cast<T[]>(allocate(count * int64_t{sizeof(T)}));
}

/// Asks for huge pages under a large array that is about to be written. Faulting in fresh memory
/// 4 KiB at a time takes several times longer than most kernels.
void expect_writes(void* data, int64_t bytes);
void expect_writes(const Table& table, int64_t width);

}  // namespace edgewise::cpu
