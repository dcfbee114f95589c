#pragma once

#include <array>
#include <string_view>

#include "core/work.h"
#include "edgewise/view.h"

namespace edgewise {

/// Broadcasts the feature axes of a call's arrays against each other and flattens them to the
/// heads and columns of a Work.
class Layout {
 public:
  explicit Layout(std::string_view function) : function_(function) {}

  /// Points `table`, a member of the Work that will run, at `view`.
  void add(const View& view, std::string_view name, Table& table);

  /// The feature shape that the arrays added so far broadcast to.
  [[nodiscard]] const Dims& features() const { return features_; }

  /// Throws if an array added so far overlaps `out`, or if `out` repeats an element.
  /// Where either is shifted, overlap is left to whoever knows the parts.
  void require_writable(const View& out, std::string_view name, bool is_shifted = false) const;

  /// Settles the tables. Returns whether `out` lacks the columns, which are then to be summed.
  bool flatten(Work& work);

  /// Calls run() for each slice of heads x columns: once, unless the arrays broadcast or are
  /// strided in three or more different ways.
  template <class Run>
  void for_each_slice(Run&& run, int axis = 0) {
    if (axis >= sizes_.size() - 2) return run();
    for (int64_t i = 0; i < sizes_[axis]; ++i) {
      for_each_slice(run, axis + 1);
      advance(axis, 1);
    }
    advance(axis, -sizes_[axis]);
  }

 private:
  struct Entry {
    const View* view;
    std::string_view name;
    Table* table;
    std::int64_t strides[kMaxRank];  // Along sizes_.
  };

  [[nodiscard]] int64_t stride_along(const Entry& entry, int feature_axis) const;
  void append_axis(int feature_axis);
  void advance(int axis, int64_t steps);

  std::string_view function_;
  std::array<Entry, 9> entries_;
  int count_ = 0;
  Dims features_;
  Dims sizes_;
};

/// The addresses that an array spans; none if it is empty.
struct Extent {
  std::uintptr_t begin;
  std::uintptr_t end;

  [[nodiscard]] bool overlaps(Extent other) const { return begin < other.end && other.begin < end; }
};
Extent extent_of(const View& view);

/// For an array of rows, rows x columns, or rows x heads x columns.
Table table_of(const View& view);

/// The shape without its first axis.
Dims features_of(const Dims& shape);

/// The size of `dims` on the axis that lies `from_end` before the last; 1 where it has none.
int64_t from_right(const Dims& dims, int from_end);

/// The shape that `features` and the rows of the array `name` broadcast to.
Dims broadcast(const Dims& features, const Dims& own, std::string_view function,
               std::string_view name);

void require_same_rows(std::string_view function, const View& a, std::string_view a_name,
                       const View& b, std::string_view b_name);

}  // namespace edgewise
