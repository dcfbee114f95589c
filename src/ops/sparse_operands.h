#pragma once

// A caller's sparse matrices, checked and turned into what the kernels read.

#include <optional>
#include <vector>

#include "core/buffer.h"
#include "edgewise/graph.h"
#include "edgewise/spgemm.h"

namespace edgewise {

/// op(M), as a graph with an edge from each entry's column to its row.
class Entries {
 public:
  Entries(const SparsePattern& matrix, std::string_view name, std::string_view function,
          const Context& context);
  Entries(const Groups& rows, const Groups& columns) : graph_(columns, rows) {}

  [[nodiscard]] int64_t rows() const { return graph_.count(Target::dst); }
  [[nodiscard]] int64_t columns() const { return graph_.count(Target::src); }
  [[nodiscard]] int64_t count() const { return graph_.num_edges(); }
  [[nodiscard]] Device device() const { return graph_.device(); }

  [[nodiscard]] Pattern pattern(const Context& context, bool transposed = false) const;

  /// The caller's values for these entries.
  [[nodiscard]] SparseValues values(const View& view, DType dtype, std::string_view function) const;

  /// Numbers the rows or columns that `sides` use consecutively, in order, if there are far more
  /// than entries; otherwise a matrix with few entries could need gigabytes. Returns their old
  /// numbers.
  static std::optional<Groups> compact(const std::vector<std::pair<Entries*, Target>>& sides,
                                       Site site);

 private:
  Graph graph_;
  std::string_view name_ = "c";
  bool conjugates_ = false;
};

Coefficient coefficient_of(const Scalar& scalar, DType dtype, std::string_view name,
                           std::string_view function, const Context& context);

}  // namespace edgewise
