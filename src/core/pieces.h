#pragma once

// Splits sorted items into pieces of nearly equal work, counting one step for each item and one
// for each group. The cuts depend on the offsets and the piece length alone, which is what makes
// results independent of the thread count.

#include "core/portable.h"
#include "edgewise/groups.h"

namespace edgewise {

struct Cut {
  Index group;
  Index position;
};

/// A piece holds its cut's group and those up to the next cut's. Only a group longer than a piece
/// is ever split, and its first part starts a piece, so only a piece's first group can be partial.
struct Piece {
  Cut begin;
  Cut end;
  bool continues;   ///< An earlier piece holds the start of the first group.
  bool unfinished;  ///< A later piece holds the end of the first group.

  [[nodiscard]] EW_HOST_DEVICE bool is_partial() const { return continues || unfinished; }
};

struct Pieces {
  const Index* offsets;
  int64_t groups;
  int64_t items;
  int64_t length;

  [[nodiscard]] EW_HOST_DEVICE int64_t count() const { return ceil_div(groups + items, length); }

  /// The first step of a group.
  [[nodiscard]] EW_HOST_DEVICE int64_t start_of(int64_t group) const {
    return offsets[group] + group;
  }

  [[nodiscard]] EW_HOST_DEVICE Cut cut(int64_t piece) const {
    const int64_t step = piece * length;
    if (step >= groups + items) return {static_cast<Index>(groups), static_cast<Index>(items)};
    const int64_t group = last_where(0, groups, [&](int64_t g) { return start_of(g) <= step; });
    const bool splits = step - length >= start_of(group);
    return {static_cast<Index>(group), splits ? static_cast<Index>(step - group) : offsets[group]};
  }

  [[nodiscard]] EW_HOST_DEVICE Piece between(Cut begin, Cut end) const {
    return {begin, end, begin.position > offsets[begin.group], begin.group == end.group};
  }

  /// The last piece that holds items of a split group.
  [[nodiscard]] EW_HOST_DEVICE int64_t last_piece_of(int64_t group) const {
    return (start_of(group + 1) - 2) / length;
  }
};

}  // namespace edgewise
