#pragma once

// Divides unsorted items among threads.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/work.h"

namespace edgewise::cpu {

/// Enough items for a task, and few enough to list in cache.
inline constexpr int64_t kSlabItems = 16 << 10;

struct KeyRange {
  int64_t first, end;

  [[nodiscard]] int64_t size() const { return end - first; }
};

/// Consecutive items, and a range that holds their keys.
struct Chunk {
  int64_t begin, end;
  KeyRange keys;
  /// A key with so many of the items that each slab of them takes turns on spare keys of its own,
  /// after the range. Threads can then share them, and no item waits for the one before.
  std::optional<Index> hub;
  int64_t spares = 0;  ///< For each slab; a power of two.

  [[nodiscard]] int64_t slabs() const { return ceil_div(end - begin, kSlabItems); }
  [[nodiscard]] int64_t table_rows() const { return keys.size() + (spares * slabs()); }
  [[nodiscard]] KeyRange spare_keys(int64_t slab) const {
    return {keys.end + (spares * slab), keys.end + (spares * (slab + 1))};
  }
};

/// As many chunks as can afford a table for their range of keys. They depend on the data alone.
std::vector<Chunk> chunks_of(const Aggregation& work, int threads);

/// Picks items out of the slabs of a chunk, as aggregations of their own.
class Picker {
 public:
  Picker(const Aggregation& whole, const Chunk& chunk) : whole_(whole), chunk_(chunk) {}

  /// Moves on to a slab, and returns the keys of its items, with its spare keys for the hub.
  std::span<const Index> open(int64_t slab);
  /// The slab's items whose keys lie in the range. The result lasts until the next call.
  const Aggregation& pick(KeyRange range);

 private:
  Index* list(std::size_t number);

  const Aggregation& whole_;
  const Chunk& chunk_;
  int64_t begin_ = 0;
  std::span<const Index> keys_;
  Aggregation picked_;
  std::vector<std::shared_ptr<Index[]>> lists_;
};

}  // namespace edgewise::cpu
