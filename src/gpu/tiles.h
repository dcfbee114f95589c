#pragma once

// A block's 64 x 64 tile of a matrix product, built up from slabs in shared memory.

#include "gpu/lanes.h"

namespace edgewise::gpu {

inline constexpr int kTileSide = 64;

/// The operands of one step, both with the summed axis first, and room for the finished tile.
template <class Operand, class Acc, int kSlabDepth>
struct TileMemory {
  static constexpr int kDepth = kSlabDepth;
  /// The padding spreads a column over the banks, and keeps the alignment that tensor cores need.
  static constexpr int kPitch = kTileSide + (16 / sizeof(Operand));
  static constexpr int kSumPitch = kTileSide + (16 / sizeof(Acc));

  alignas(32) Operand left[kDepth][kPitch];
  alignas(32) Operand right[kDepth][kPitch];
  alignas(32) Acc sums[kTileSide][kSumPitch];
};

/// Each thread sums 4 x 4 results with fused multiply-adds.
template <class Acc>
class PlainTile {
 public:
  using Operand = Acc;
  using Memory = TileMemory<Acc, Acc, 64 / sizeof(Acc)>;

  EW_DEVICE void add(const Memory& memory) {
    EW_UNROLL
    for (int k = 0; k < Memory::kDepth; ++k) {
      each([&](Acc& sum, int row, int column) {
        sum = std::fma(memory.left[k][row], memory.right[k][column], sum);
      });
    }
  }

  EW_DEVICE void store(Memory& memory) {
    each([&](Acc& sum, int row, int column) { memory.sums[row][column] = sum; });
  }

 private:
  template <class Fn>
  EW_DEVICE void each(const Fn& fn) {
    EW_UNROLL
    for (int i = 0; i < 4; ++i) {
      EW_UNROLL
      for (int j = 0; j < 4; ++j)
        fn(sums_[i][j], (thread_index() / 16 * 4) + i, (thread_index() % 16 * 4) + j);
    }
  }

  Acc sums_[4][4] = {};
};

/// Each warp sums two 16 x 16 squares on tensor cores, from Float16, BFloat16 or (as TF32) float.
template <class T>
class TensorTile {
 public:
  using Operand = T;
  using Memory = TileMemory<T, float, 16>;

  EW_DEVICE void add(const Memory& memory) {
    EW_UNROLL
    for (int k = 0; k < Memory::kDepth; k += TensorSquare<T>::kDepth) {
      EW_UNROLL
      for (int i = 0; i < 2; ++i)
        squares_[i].add(&memory.left[k][top()], &memory.right[k][left(i)], Memory::kPitch);
    }
  }

  EW_DEVICE void store(Memory& memory) {
    EW_UNROLL
    for (int i = 0; i < 2; ++i) squares_[i].store(&memory.sums[top()][left(i)], Memory::kSumPitch);
  }

 private:
  static EW_DEVICE int top() { return thread_index() / 64 * 16; }
  static EW_DEVICE int left(int square) { return (thread_index() / 32 % 2 * 32) + (square * 16); }

  TensorSquare<T> squares_[2];
};

/// One side of a product: a function from (k, position in the tile) to a value, 0 outside the data.
template <class Read>
struct Side {
  Read read;
  bool runs_along_depth;  ///< Whether consecutive k are consecutive in memory.
};

/// Leaves the product of the sides in memory.sums. A slab's loads overlap the last slab's
/// arithmetic.
template <class Tile, class Left, class Right>
EW_DEVICE void multiply_tile(typename Tile::Memory& memory, int64_t depth, const Side<Left>& left,
                             const Side<Right>& right) {
  constexpr int kDepth = Tile::Memory::kDepth;
  constexpr int kShare = kDepth * kTileSide / kBlockThreads;
  typename Tile::Operand held[2][kShare];
  const auto for_share = [](bool along_depth, const auto& fn) {
    EW_UNROLL
    for (int i = 0; i < kShare; ++i) {
      const int flat = (i * kBlockThreads) + thread_index();
      fn(i, along_depth ? flat % kDepth : flat / kTileSide,
         along_depth ? flat / kDepth : flat % kTileSide);
    }
  };
  const auto fetch = [&](int64_t first) {
    for_share(left.runs_along_depth,
              [&](int i, int k, int at) { held[0][i] = left.read(first + k, at); });
    for_share(right.runs_along_depth,
              [&](int i, int k, int at) { held[1][i] = right.read(first + k, at); });
  };
  Tile tile;
  fetch(0);
  EW_NO_UNROLL
  for (int64_t first = 0; first < depth; first += kDepth) {
    sync_block();
    for_share(left.runs_along_depth,
              [&](int i, int k, int at) { memory.left[k][at] = held[0][i]; });
    for_share(right.runs_along_depth,
              [&](int i, int k, int at) { memory.right[k][at] = held[1][i]; });
    sync_block();
    if (first + kDepth < depth) fetch(first + kDepth);
    tile.add(memory);
  }
  sync_block();
  tile.store(memory);
  sync_block();
}

}  // namespace edgewise::gpu
