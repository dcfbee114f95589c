#include "ops/layout.h"

#include <algorithm>
#include <span>

#include "ops/checks.h"

namespace edgewise {

int64_t from_right(const Dims& dims, int from_end) {
  return from_end < dims.size() ? dims[dims.size() - 1 - from_end] : 1;
}

Extent extent_of(const View& view) {
  const auto start = reinterpret_cast<std::uintptr_t>(view.data);
  Extent extent{start, start + size_of(view.dtype)};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 0) return {0, 0};
    const int64_t reach = (view.shape[axis] - 1) * view.strides[axis] * size_of(view.dtype);
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

Table table_of(const View& view) {
  const int rank = view.rank();
  return {.data = static_cast<std::byte*>(const_cast<void*>(view.data)),
          .rows = view.rows(),
          .row_stride = view.strides[0],
          .head_stride = rank == 3 ? view.strides[1] : 0,
          .column_stride = rank > 1 && view.shape[rank - 1] > 1 ? view.strides[rank - 1] : 1,
          .dtype = view.dtype,
          .present = true};
}

Dims features_of(const Dims& shape) {
  Dims features;
  for (int axis = 1; axis < shape.size(); ++axis) features.push_back(shape[axis]);
  return features;
}

Dims broadcast(const Dims& features, const Dims& own, std::string_view function,
               std::string_view name) {
  if (own == features) return own;
  Dims merged;
  for (int from_end = std::max(own.size(), features.size()) - 1; from_end >= 0; --from_end) {
    const int64_t mine = from_right(own, from_end);
    const int64_t theirs = from_right(features, from_end);
    require(mine == theirs || mine == 1 || theirs == 1, function, "the rows of ", name,
            " have shape ", own, ", which does not broadcast with ", features);
    merged.push_back(mine == 1 ? theirs : mine);
  }
  return merged;
}

void require_same_rows(std::string_view function, const View& a, std::string_view a_name,
                       const View& b, std::string_view b_name) {
  require(features_of(a.shape) == features_of(b.shape), function, a_name, " has shape ", a.shape,
          " and ", b_name, " has ", b.shape, ", but their rows must be alike");
}

void Layout::add(const View& view, std::string_view name, Table& table) {
  features_ = broadcast(features_, features_of(view.shape), function_, name);
  table.data = static_cast<std::byte*>(const_cast<void*>(view.data));
  table.rows = view.rows();
  table.row_stride = view.strides[0];
  table.dtype = view.dtype;
  table.present = true;
  Entry& entry = entries_.at(count_++);
  entry.view = &view;
  entry.name = name;
  entry.table = &table;
}

void Layout::require_writable(const View& out, std::string_view name, bool is_shifted) const {
  const Extent written = extent_of(out);
  if (written.begin == written.end) return;
  require_no_repeats(out, function_, name);
  for (const Entry& entry : std::span(entries_.data(), count_)) {
    if (is_shifted || entry.table->shifts != nullptr) continue;
    require(!written.overlaps(extent_of(*entry.view)), function_, name, " overlaps the memory of ",
            entry.name);
  }
}

int64_t Layout::stride_along(const Entry& entry, int feature_axis) const {
  const int axis = feature_axis + entry.view->rank() - features_.size();
  return axis >= 1 && entry.view->shape[axis] != 1 ? entry.view->strides[axis] : 0;
}

void Layout::append_axis(int feature_axis) {
  const int64_t size = features_[feature_axis];
  const std::span entries(entries_.data(), count_);
  const bool joins_last =
      sizes_.size() > 0 && std::ranges::all_of(entries, [&](const Entry& e) {
        return e.strides[sizes_.size() - 1] == stride_along(e, feature_axis) * size;
      });
  if (joins_last) {
    sizes_[sizes_.size() - 1] *= size;
  } else {
    sizes_.push_back(size);
  }
  for (Entry& entry : entries) entry.strides[sizes_.size() - 1] = stride_along(entry, feature_axis);
}

bool Layout::flatten(Work& work) {
  const std::span entries(entries_.data(), count_);
  const View& out = *std::ranges::find(entries, &work.out, &Entry::table)->view;
  const Dims kept = features_of(out.shape);
  int summed = -1;
  for (int axis = 0; axis < features_.size(); ++axis) {
    if (features_[axis] == 1) continue;
    if (from_right(kept, features_.size() - 1 - axis) != 1) {
      append_axis(axis);
    } else {
      require(summed < 0, function_, "the rows of out have shape ", kept,
              ", which leaves more than one axis of ", features_, " to sum over");
      summed = axis;
    }
  }
  if (summed >= 0) {
    sizes_.push_back(features_[summed]);
    for (Entry& entry : entries) entry.strides[sizes_.size() - 1] = stride_along(entry, summed);
  }

  const int last = sizes_.size() - 1;
  work.heads = from_right(sizes_, 1);
  work.columns = from_right(sizes_, 0);
  for (const Entry& entry : entries) {
    entry.table->head_stride = last >= 1 ? entry.strides[last - 1] : 0;
    entry.table->column_stride = last >= 0 ? entry.strides[last] : 1;
  }
  return summed >= 0;
}

void Layout::advance(int axis, int64_t steps) {
  for (const Entry& entry : std::span(entries_.data(), count_)) {
    entry.table->data += steps * entry.strides[axis] * size_of(entry.table->dtype);
  }
}

}  // namespace edgewise
