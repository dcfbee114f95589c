#pragma once

// Divides unsorted items among threads.

#include <memory>
#include <vector>

#include "core/work.h"

namespace edgewise::cpu {

struct KeyRange {
  int64_t first, end;

  [[nodiscard]] int64_t size() const { return end - first; }
};

/// Consecutive items, and a range that holds their keys.
struct Chunk {
  int64_t begin, end;
  KeyRange keys;
};

/// A task should have this many items.
inline constexpr int64_t kFewestChunkItems = 16 << 10;

/// As many chunks as can afford a table for their range of keys. They depend on the data alone.
std::vector<Chunk> chunks_of(const Aggregation& work, int threads);

/// Those of some items whose keys lie in a range, as an aggregation of their own.
class Subset {
 public:
  static constexpr int64_t kMostItems = 16 << 10;

  explicit Subset(const Aggregation& whole) : whole_(whole) {}

  /// The result lasts until the next call.
  const Aggregation& select(int64_t begin, int64_t end, KeyRange keys);

 private:
  const Aggregation& whole_;
  Aggregation chosen_;
  std::vector<std::shared_ptr<Index[]>> lists_;
};

}  // namespace edgewise::cpu
