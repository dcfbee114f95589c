#pragma once

// A checked typed matrix product, as the kernels see it.

#include "core/work.h"
#include "edgewise/matmul.h"

namespace edgewise {

/// Items come sorted by type. In `b`, a head is a row of a matrix.
struct Product {
  using Factor = Trilinear::Factor;

  Factor result = Factor::c;  ///< The table that is written.
  int64_t items = 0;
  int64_t types = 0;
  int64_t inner = 0;  ///< The columns of a.
  int64_t outer = 0;  ///< The columns of c.
  const Index* offsets = nullptr;
  Table a, b, c;
  Table weight, bias;     ///< Optional.
  bool scatters = false;  ///< Several items, or none, may have the same row of c.
  bool accumulate = false;
};

/// Cuts each type's items into slices of at most `length`, which are numbered without a scan: some
/// numbers go unused, and an empty type has one empty slice.
struct Slices {
  struct Slice {
    int64_t type, begin, end;
    int64_t part, parts;  ///< The slice is unused unless part < parts.
    /// Where a type with several parts keeps their partial results, below partial_count().
    int64_t first_partial;
  };

  const Index* offsets;
  int64_t types;
  int64_t items;
  int64_t length;

  [[nodiscard]] EW_HOST_DEVICE int64_t count() const { return (items / length) + types; }
  [[nodiscard]] EW_HOST_DEVICE int64_t partial_count() const {
    return items > length ? 2 * (items / length) : 0;
  }

  [[nodiscard]] EW_HOST_DEVICE Slice at(int64_t number) const {
    const int64_t type = last_where(0, types, [&](int64_t t) { return passed(t) + t <= number; });
    const int64_t part = number - passed(type) - type;
    const int64_t begin = offsets[type] + (part * length);
    const int64_t end = offsets[type + 1];
    return {type,
            begin,
            begin + length < end ? begin + length : end,
            part,
            end > offsets[type] ? ceil_div(end - offsets[type], length) : 1,
            2 * passed(type)};
  }

 private:
  [[nodiscard]] EW_HOST_DEVICE int64_t passed(int64_t type) const {
    return offsets[type] / static_cast<Index>(length);
  }
};

}  // namespace edgewise
