#pragma once

// The inner loops of the CPU backend, each over one small block of rows. They are compiled for
// every SIMD target; a find_ function returns the best one for this machine. Everything above them
// is compiled once, for any element type.

#include <cstddef>
#include <span>

#include "core/backend.h"
#include "core/work.h"

namespace edgewise::cpu::simd {

using RowPointers = const std::byte* const*;

/// Row pointers run this far past a block's end, for prefetching.
inline constexpr int kLookahead = 32;
inline constexpr int kVectorBytes = 64;  ///< At most.
/// The accumulators of one tile, which stay in registers.
inline constexpr int kTileBytes = 256;

/// The messages that have a loop of their own. All others are first staged in a buffer.
enum class Form : std::uint8_t {
  copy,                ///< weight * lhs
  add,                 ///< weight * (lhs + rhs)
  mul,                 ///< weight * (lhs * rhs)
  add_times_row,       ///< third * (lhs + rhs)
  mul_times_row,       ///< third * (lhs * rhs)
  exp_shift,           ///< weight * exp_shift(lhs, rhs)
  exp_shift_over_row,  ///< exp_shift(lhs, rhs) / third
  winning_copy,        ///< `copy` where winners == id
  winning_mul,         ///< `mul` where winners == id
  tied_copy,           ///< `copy` where winners == the original `add`
  tied_mul,            ///< `mul` where winners == the original `mul`
};

/// One accumulator for each item.
struct Scalars {
  const std::byte* data;
  int64_t stride;
};

/// The inputs of a block of messages. Rows are contiguous.
struct Block {
  RowPointers lhs, rhs, third, winners, original_lhs, original_rhs;
  Scalars weight, original_weight;
  const Index* ids;
  bool prefetches;  ///< For rows that the hardware cannot foresee.
};

struct Columns {
  int64_t begin;
  int64_t count;
};

/// Rows of accumulators and, for a min or max with arg, of integers as wide.
struct Totals {
  std::byte* values;
  std::byte* args;
  int64_t pitch;  ///< In elements, of `values`.
  int64_t arg_pitch;
};

/// Run r covers the block's items from bounds[r] - bounds[0] to bounds[r + 1] - bounds[0].
struct Runs {
  const Index* bounds;
  int64_t count;
  bool resume;  ///< Start from the totals, not from the identity. Only one run can.

  [[nodiscard]] int64_t items() const { return bounds[count] - bounds[0]; }
};

struct Reducer {
  Reduce reduce;
  bool with_arg;
};

/// Reduces run r into row r of the totals, for one tile of columns.
using ReduceRuns = void(const Block&, Columns, Runs, Totals);
/// Null if there is no such loop. A copy of accumulators always has one.
ReduceRuns* find_reduce_runs(Form form, DType dtype, Reducer reducer, int64_t columns);
/// The same results for rows wider than a tile, each read from end to end, which is the only order
/// that the hardware streams from memory at its full rate. Null if there is no such loop.
ReduceRuns* find_reduce_whole_rows(Form form, DType dtype, Reducer reducer);

/// The sum, sum of squares, min and max of float messages, in totals that lie `plane_bytes` apart.
using MomentRuns = void(const Block&, int64_t columns, Runs, Totals, int64_t plane_bytes);
/// Null if there is no such loop. A copy always has one, up to the width of a tile.
MomentRuns* find_moment_runs(Form form, int64_t columns);

/// Like ReduceRuns, for dense messages of one column, with a vector across each run's items.
using ReduceScalars = void(const std::byte* dense, Runs, Totals);
/// It reads up to this many items past the last.
inline constexpr int kScalarsOverread = 32;
/// Null if there is no such loop.
ReduceScalars* find_reduce_scalars(DType accumulator, Reducer reducer);

struct KeyedBlock {
  const std::byte* dense;
  int64_t columns;
  const Index* keys;  ///< With `prefetches`, they run kLookahead past `items`.
  int64_t first_key;
  const Index* ids;
  int64_t items;
  bool prefetches;  ///< For totals too large to stay in a near cache.
};

/// Reduces row i of the block into row keys[i] - first_key of the totals.
using ReduceByKey = void(KeyedBlock, Totals);
inline constexpr int kMaxKeyedBytes = 64;
ReduceByKey* find_reduce_by_key(DType accumulator, Reducer reducer, int64_t columns);

/// Flat operations on totals.
struct TotalOps {
  /// Sets the identity, and no arg.
  void (*reset)(Totals, int64_t count);
  /// Reduces later totals into earlier ones.
  void (*merge)(Totals earlier, Totals later, int64_t count);
  /// Completes an average, and gives empty rows `fill` and the arg `none`.
  void (*finish)(Totals, int64_t rows, int64_t width, const Index* counts, Finish, int64_t none);
  bool (*holds_identity)(const std::byte* values, int64_t count);
  /// Adds 1 to the count of each row that does not start with the identity.
  void (*mark_changed)(const std::byte* values, int64_t rows, int64_t width, Index* counts);
};
TotalOps find_total_ops(DType accumulator, Reducer reducer);

/// Writes each message to a contiguous row of its own type.
using MapRows = void(const Block&, int64_t columns, int64_t items, std::byte* out, int64_t pitch);
/// Null if there is no such loop.
MapRows* find_map_rows(Form form, DType dtype, int64_t columns);

/// Writes the sum of each head's columns, for every message, to a dense block of accumulators. It
/// needs room there for kVectorBytes in place of each sum, and twice that more.
using SumRows = void(const Block&, int64_t heads, int64_t columns, int64_t items, std::byte* out);
/// Null if there is no such loop. A copy of accumulators always has one.
SumRows* find_sum_rows(Form form, DType dtype, int64_t columns);

/// The part of each row that a transfer covers.
struct Window {
  int64_t heads, columns;
  int64_t head_stride, column_stride;

  [[nodiscard]] int64_t width() const { return heads * columns; }
  [[nodiscard]] bool is_contiguous() const {
    return (columns == 1 || column_stride == 1) && (heads == 1 || head_stride == columns);
  }
};

/// Converts rows to a dense block.
using LoadRows = void(RowPointers rows, Window, int64_t items, std::byte* dense);
/// The same for rows that are neighbours in memory.
using LoadColumns = void(const std::byte* first, int64_t column_stride, int64_t columns,
                         int64_t items, std::byte* dense);
/// Converts a dense block to evenly spaced rows.
using StoreRows = void(const std::byte* dense, Window, int64_t items, std::byte* rows,
                       int64_t row_stride);
/// `dense` is the accumulator of `stored`, or else both are index types.
LoadRows* find_load_rows(DType stored, DType dense);
LoadColumns* find_load_columns(DType stored, DType dense);
StoreRows* find_store_rows(DType stored, DType dense);

/// Copies contiguous rows bit for bit.
using CopyRows = void(RowPointers rows, int64_t bytes, int64_t items, std::byte* out,
                      int64_t pitch_bytes, bool prefetches);
CopyRows* find_copy_rows();

/// Copies the rows at base + index[i] * pitch_bytes to a dense block.
using GatherRows = void(const std::byte* base, int64_t pitch_bytes, const Index* index,
                        int64_t items, int64_t bytes, std::byte* dense);
/// Null unless the rows are narrow.
GatherRows* find_gather_rows(int64_t bytes);

/// rows[i] = base + (index ? index[i] : i) * pitch_bytes.
using Locate = void(const std::byte* base, int64_t pitch_bytes, const Index* index, int64_t items,
                    const std::byte** rows);
Locate* find_locate();

inline constexpr int kFewColumns = 8;

/// Operations on dense blocks of accumulators. `out` may be the first input.
struct DenseOps {
  void (*combine)(Combine, const std::byte* a, const std::byte* b, int64_t count, std::byte* out);
  /// Sums each `columns` values, which are fewer than kFewColumns. `out` is another array.
  void (*sum_columns)(const std::byte* values, int64_t columns, int64_t sums, std::byte* out);
  /// Zeroes each value whose arg is not its row's id.
  void (*keep_winners)(const std::byte* values, const std::byte* args, const Index* ids,
                       int64_t items, int64_t width, std::byte* out);
  /// Zeroes each value whose message, rounded to the stored type, did not tie for the result.
  void (*keep_ties)(const std::byte* values, const std::byte* messages, const std::byte* results,
                    int64_t count, std::byte* out);
};
DenseOps find_dense_ops(DType stored);

/// Adds strided indices to a summary and, if `out` is given, narrows them into it.
using Summarize = void(const void* index, int64_t stride, int64_t count, Index* out, IndexSummary&);
Summarize* find_summarize(DType dtype);

/// Indices that take turns among `count` lists, the first of them in list `first`.
struct Lists {
  int64_t first_group, first, count;
};
/// Writes first_group + index * count + list for each index.
using NumberGroups = void(const void* index, int64_t stride, int64_t count, Lists, Index* out);
NumberGroups* find_number_groups(DType dtype);

using Equal = bool(const void* index, int64_t stride, int64_t count, const Index* known);
Equal* find_equal(DType dtype);

/// Lists the positions of the keys that lie in [first_key, end_key), and returns their number.
using Select = int64_t(std::span<const Index> keys, int64_t first_key, int64_t end_key,
                       Index* positions);
Select* find_select();

/// For ascending keys, writes the offsets that lie in [begin, end), where begin > 0.
using MarkOffsets = void(const Index* keys, int64_t begin, int64_t end, Index* offsets);
MarkOffsets* find_mark_offsets();

const char* find_target_name();

}  // namespace edgewise::cpu::simd
