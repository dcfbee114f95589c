#pragma once

// A checked call, as the kernels see it: plain pointers, and features flattened to two axes.

#include <cmath>
#include <cstddef>

#include "core/numbers.h"
#include "core/operators.h"
#include "edgewise/groups.h"

namespace edgewise {

/// An array of rows x heads x columns. A stride of 0 broadcasts.
struct Table {
  std::byte* data = nullptr;
  const Index* index = nullptr;     ///< The row at each position; null for the position itself.
  const int64_t* shifts = nullptr;  ///< Optional: an offset for each of the Work's types.
  int64_t shift_bits = 0;           ///< Their bitwise or, which tells their alignment.
  int64_t rows = 0;
  int64_t row_stride = 0;
  int64_t head_stride = 0;
  int64_t column_stride = 0;
  DType dtype = DType::f32;
  bool present = false;

  EW_HOST_DEVICE explicit operator bool() const { return present; }

  [[nodiscard]] EW_HOST_DEVICE int64_t row_at(int64_t position) const {
    return index != nullptr ? index[position] : position;
  }
  [[nodiscard]] EW_HOST_DEVICE int64_t offset(int64_t head, int64_t column) const {
    return (head * head_stride) + (column * column_stride);
  }
  [[nodiscard]] std::byte* address(int64_t row, int64_t head = 0, int64_t column = 0) const {
    return data + (((row * row_stride) + offset(head, column)) * size_of(dtype));
  }
};

/// weight * (lhs combine rhs).
struct Terms {
  Table lhs;
  Table rhs;
  Table weight;
  Combine combine = Combine::copy;
  Combine weighting = Combine::mul;

  [[nodiscard]] bool is_arithmetic() const {
    return edgewise::is_arithmetic(combine) && weighting == Combine::mul;
  }
};

/// The messages of `items` edges, in the order that a kernel walks them.
struct Work {
  int64_t items = 0;
  int64_t heads = 1;
  int64_t columns = 1;
  const Index* ids = nullptr;    ///< The edge at each position; null for the position itself.
  const Index* types = nullptr;  ///< The type at each position, if a table has shifts.
  Terms terms;
  Table winners;   ///< Optional: winning edge ids or, with `original`, winning values.
  Terms original;  ///< Optional: the formula whose messages are compared with `winners`.
  Table out;

  [[nodiscard]] EW_HOST_DEVICE int64_t width() const { return heads * columns; }

  /// Calls fn(table) for each input that is present.
  template <class Self, class Fn>
  static void for_each_input(Self& work, Fn&& fn) {
    for (auto* table : {&work.terms.lhs, &work.terms.rhs, &work.terms.weight, &work.winners,
                        &work.original.lhs, &work.original.rhs, &work.original.weight}) {
      if (*table) fn(*table);
    }
  }
};

struct EdgeMap : Work {
  bool sum_columns = false;
};

/// How a group's total becomes its result.
struct Finish {
  Reduce reduce = Reduce::sum;
  Index correction = 0;
  double fill = 0;

  template <class Acc>
  [[nodiscard]] EW_HOST_DEVICE Acc average(Acc sum, Index count) const {
    const Index divisor = count - correction;
    const Acc mean = mean_of(sum, divisor > 1 ? divisor : 1);
    if constexpr (!std::is_integral_v<Acc>) {
      if (reduce == Reduce::root_mean) return std::sqrt(mean);
    }
    return mean;
  }
  [[nodiscard]] EW_HOST_DEVICE bool averages() const {
    return reduce == Reduce::mean || reduce == Reduce::root_mean;
  }
};

struct Aggregation : Work, Finish {
  int64_t groups = 0;
  const Index* offsets = nullptr;  ///< Of each group's positions, if the items come sorted.
  const Index* keys = nullptr;     ///< The group at each position, if they do not.
  Table arg;                       ///< Optional.
  Index* counts = nullptr;         ///< Optional.
};

}  // namespace edgewise
