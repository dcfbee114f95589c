#pragma once

// What the sparse product's kernels share. The rows of B, D and the mask are sorted here.

#include "gpu/elementwise.h"
#include "gpu/kernels.h"

namespace edgewise::gpu {

/// Some lanes of a warp, or a whole block.
template <int kSize>
struct Team {
  static constexpr int kPerBlock = kBlockThreads / kSize;

  static EW_DEVICE int lane() { return thread_index() % kSize; }
  static EW_DEVICE int in_block() { return thread_index() / kSize; }
  static EW_DEVICE int64_t number() { return (block_index() * kPerBlock) + in_block(); }
  static EW_DEVICE int64_t count() { return block_count() * kPerBlock; }

  static EW_DEVICE void sync() {
    if constexpr (kSize == kBlockThreads) {
      sync_block();
    } else {
      sync_team(kSize);
    }
  }

  /// The sum of `value` over this lane and those before it. Not for a block.
  static EW_DEVICE int running_sum(int value) {
    for (int step = 1; step < kSize; step *= 2) {
      const int earlier = shuffle(value, (lane() - step) & (kSize - 1), kSize);
      if (lane() >= step) value += earlier;
    }
    return value;
  }
  static EW_DEVICE int sum(int value) { return shuffle(running_sum(value), kSize - 1, kSize); }
};

struct Range {
  int64_t begin, end;
};

/// The first entry of a sorted row whose column is at least `column`.
EW_DEVICE int64_t first_from(const Pattern& matrix, int64_t row, int64_t column) {
  const int64_t begin = matrix.offsets[row];
  return begin + count_below(matrix.columns + begin, matrix.offsets[row + 1] - begin, column);
}

/// The entry at a place in a sorted row, or -1.
EW_DEVICE int64_t find_entry(const Pattern& matrix, int64_t row, int64_t column) {
  const int64_t entry = first_from(matrix, row, column);
  return entry < matrix.offsets[row + 1] && matrix.columns[entry] == column ? entry : -1;
}

/// The rows from `first` up to `last` of C, whose entries are stored from position `origin` on.
struct RowWindow {
  int64_t first, last;
  const int64_t* offsets;
  int64_t origin;
  int64_t entries;

  [[nodiscard]] EW_HOST_DEVICE int64_t rows() const { return last - first; }
};

/// The workspace holds the number of rows in each bin, and then each bin's rows.
inline constexpr int kBins = 4;
inline int64_t bins_bytes(int64_t rows) { return kBins * (rows + 1) * int64_t{sizeof(Index)}; }

/// Writes each row's number of columns, before any selection.
void count_columns(Site site, const Patterns& patterns, Index* bins, int64_t* lengths);
void find_columns(Site site, const Patterns& patterns, Index* bins, const RowWindow& rows,
                  Index* columns);
void compute_values(Site site, const Patterns& patterns, const Numbers& numbers,
                    const RowWindow& rows, const Index* columns, void* values);

}  // namespace edgewise::gpu
