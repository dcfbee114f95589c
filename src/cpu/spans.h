#pragma once

#include <algorithm>

#include "core/sparse.h"
#include "cpu/memory.h"
#include "cpu/parallel.h"

namespace edgewise::cpu {

/// The entries of B, with neighbours that lie in one span of 2^shift columns merged. A column that
/// does not ascend starts a new span, so a span never holds one twice.
class Spans {
 public:
  /// Empty unless, in a sample of rows, the spans hold `worthwhile` entries on average.
  Spans(const Pattern& b, int shift, double worthwhile, int threads) : b_(b), shift_(shift) {
    int64_t entries = 0;
    int64_t spans = 0;
    for (int64_t row = 0; row < b.rows; row += (b.rows / 256) + 1) {
      entries += b.offsets[row + 1] - b.offsets[row];
      spans += count_in(row);
    }
    if (static_cast<double>(entries) <= worthwhile * static_cast<double>(spans)) return;
    offsets = scratch<Index>(b.rows + 1);
    offsets[0] = 0;
    for_each_row(threads,
                 [&](int64_t row) { offsets[row + 1] = static_cast<Index>(count_in(row)); });
    add_up(offsets.get(), b.rows + 1, threads);
  }

  [[nodiscard]] int64_t count() const { return offsets[b_.rows]; }

  /// Fills kPer values for each span: zeros, and then put(the span's values, entry, column).
  template <int kPer, class T, class Put>
  void fill(T* values, int threads, const Put& put) const {
    for_each_row(threads, [&](int64_t row) {
      std::fill(values + (int64_t{offsets[row]} * kPer),
                values + (int64_t{offsets[row + 1]} * kPer), T{});
      int64_t span = offsets[row] - 1;
      for (int64_t entry = b_.offsets[row], first = entry, end = b_.offsets[row + 1]; entry < end;
           ++entry) {
        span += entry == first || starts_span(entry) ? 1 : 0;
        put(span, entry, b_.columns[entry]);
      }
    });
  }

  std::shared_ptr<Index[]> offsets;

 private:
  [[nodiscard]] bool starts_span(int64_t entry) const {
    const Index column = b_.columns[entry];
    const Index before = b_.columns[entry - 1];
    return static_cast<int>(((column ^ before) >> shift_) != 0) +
               static_cast<int>(column <= before) >
           0;
  }

  [[nodiscard]] int64_t count_in(int64_t row) const {
    const int64_t first = b_.offsets[row];
    const int64_t end = b_.offsets[row + 1];
    Index count = first < end ? 1 : 0;
    for (int64_t entry = first + 1; entry < end; ++entry) count += starts_span(entry) ? 1 : 0;
    return count;
  }

  template <class Fn>
  void for_each_row(int threads, const Fn& fn) const {
    parallel_ranges(threads_for(threads, 2 * b_.entries), b_.rows, 256,
                    [&](int64_t begin, int64_t end) {
                      for (int64_t row = begin; row < end; ++row) fn(row);
                    });
  }

  Pattern b_;
  int shift_;
};

}  // namespace edgewise::cpu
