#pragma once

// A panel is a Work cut down to the features that one pass over the items covers: some whole
// heads, or part of one.

#include <algorithm>

#include "cpu/simd/simd.h"

namespace edgewise::cpu {

inline constexpr int64_t kMaxPanelBytes = 4 << 10;

inline simd::Window window_on(const Table& table, const Work& panel) {
  return {panel.heads, panel.columns, table.head_stride, table.column_stride};
}

/// Whether consecutive rows are neighbours in memory, as when the last axis is reduced. Such a
/// table is transposed on its way in or out, which pays in narrow panels of many rows.
inline bool lies_in_columns(const Table& table, const Work& work) {
  return table.index == nullptr && table.shifts == nullptr && table.row_stride == 1 &&
         work.columns > 1 && table.column_stride > 1;
}

inline int64_t narrow_panel_width(const Work& work) {
  return simd::kMaxKeyedBytes / size_of(accumulator_of(work.out.dtype));
}

/// The size of the next part when `left` is cut into parts of at most `most`, none of them tiny.
constexpr int64_t next_part(int64_t left, int64_t most) {
  if (left <= most) return left;
  return left < most + (most / 8) ? most / 2 : most;
}

/// Calls fn(panel, its first column) on panels that cover the work, each at most `max_width` wide.
template <class Kind, class Fn>
void for_each_panel(const Kind& work, int64_t max_width, Fn&& fn) {
  // Heads that lie far apart, as the batches of a [batch, rows, columns] array do, go one by one.
  constexpr int64_t kWorthAPass = 16;
  int64_t heads = std::max<int64_t>(1, max_width / work.columns);
  Work::for_each_input(work, [&](const Table& table) {
    const bool apart = table.column_stride == 1 && table.head_stride != work.columns;
    if (apart && work.columns >= kWorthAPass) heads = 1;
  });
  for (int64_t head = 0; head < work.heads; head += heads) {
    for (int64_t column = 0; column < work.columns;) {
      Kind panel = work;
      panel.heads = std::min(heads, work.heads - head);
      panel.columns = next_part(work.columns - column, max_width);
      const auto shift = [&](Table& table) { table.data = table.address(0, head, column); };
      Work::for_each_input(panel, shift);
      shift(panel.out);
      if constexpr (std::is_same_v<Kind, Aggregation>) shift(panel.arg);
      fn(panel, column);
      column += panel.columns;
    }
  }
}

}  // namespace edgewise::cpu
