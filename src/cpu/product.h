#pragma once

// What the CPU's typed products share: blocks of rows, as accumulators.

#include <vector>

#include "core/product.h"
#include "cpu/memory.h"
#include "cpu/simd/gemm.h"
#include "edgewise/layers.h"

namespace edgewise::cpu {

void multiply_rows(const Product& work, int threads);
void multiply_outer(const Product& work, int threads);
void update_nodes(const NodeUpdate& update, const MutableView& out, int threads);

/// A block has at most this many items, and this many columns of a or c.
inline constexpr int64_t kMostItems = 192;
inline constexpr int64_t kMostColumns = 512;

struct Span {
  int64_t begin;
  int64_t count;
};

/// Some items: those at `listed`, or else the positions of `span`.
struct Items {
  Span span;
  const Index* listed = nullptr;

  [[nodiscard]] bool are_consecutive_in(const Table& table) const {
    return listed == nullptr && table.index == nullptr;
  }
  [[nodiscard]] int64_t row_in(const Table& table, int64_t i) const {
    return table.row_at(listed != nullptr ? listed[span.begin + i] : span.begin + i);
  }
};

/// One thread's pointers to a block's rows, and room for a copy of them.
class RowBlock {
 public:
  /// Slot numbers keep the blocks that are in use at once apart.
  static RowBlock& of_this_thread(int slot);

  /// The rows where they are.
  std::byte* const* locate(const Table& table, const Items& items, Span columns);
  /// Uninitialised dense rows of `bytes` each.
  std::byte* const* dense(int64_t rows, int64_t bytes);
  /// The rows as accumulators: in place if they can be read so, unless `copies`.
  std::byte* const* read(const Table& table, const Items& items, Span columns, bool copies = false);

  /// Half as many rows, of pairs.
  std::byte* const* read_pairs(const simd::PairedOps& ops, const Table& table, const Items& items,
                               Span columns);

  /// Memory that lasts until the next call.
  std::byte* reserve(int64_t bytes);

 private:
  std::byte* const* padded(int64_t rows);

  simd::Locate* locate_ = simd::find_locate();
  std::byte* rows_[kMostItems + simd::kRowPadding];
  std::shared_ptr<std::byte[]> memory_;
  int64_t capacity_ = 0;
};

inline bool holds_accumulators(const Table& table) {
  return table.dtype == accumulator_of(table.dtype) && table.column_stride == 1;
}

/// Whether the weights are an input.
inline bool is_weighted(const Product& work) {
  return work.weight && work.result != Product::Factor::weight;
}

/// The loops on pairs, if they suit the product and would lose nothing of it; else null.
const simd::PairedOps* paired_ops_for(const Product& work, int threads);

/// The columns of a, times the weights if the product has them as an input.
simd::RowPointers weighted_rows(const Product& work, const simd::GemmOps& ops, const Items& items,
                                Span columns, bool copies);

/// Rounds `count` accumulators into a row of the table, first adding what is there if `adds`.
void write_row(const Table& table, std::byte* row, std::byte* values, int64_t count, bool adds);

/// A rough count of the cycles of a product, for threads_for.
inline int64_t cycles_of(const Product& work) {
  return (work.items + work.types) * (8 + ((work.inner + 8) * (work.outer + 8) / 24));
}

}  // namespace edgewise::cpu
