#include "cpu/results.h"

#include <algorithm>
#include <cmath>

namespace edgewise::cpu {

TotalsBuffer::TotalsBuffer(const Aggregation& work, int64_t rows)
    : width_(work.width()), row_bytes_(width_ * size_of(accumulator_of(work.out.dtype))) {
  if (rows == 0) return;
  values_ = scratch<std::byte>(rows * row_bytes_);
  if (work.arg) args_ = scratch<std::byte>(rows * row_bytes_);
}

simd::Totals TotalsBuffer::at(int64_t row) const {
  return {values_.get() + (row * row_bytes_), args_ ? args_.get() + (row * row_bytes_) : nullptr,
          width_, width_};
}

Results::Results(const Aggregation& work)
    : work_(work),
      accumulator_(accumulator_of(work.out.dtype)),
      ops_(simd::find_total_ops(accumulator_, reducer())),
      needs_counts_(work.counts != nullptr || work.reduce != Reduce::sum || work.fill != 0 ||
                    std::signbit(work.fill)) {}

bool Results::holds_totals(const Table& table, DType dtype) const {
  return table.dtype == dtype && window_on(table, work_).is_contiguous();
}

int64_t Results::max_groups() const {
  return std::min(kMaxBlockItems, kStageBytes / (work_.width() * size_of(accumulator_)));
}

simd::Totals Results::place_in(Workspace& space) const {
  return {space.totals[0], work_.arg ? space.totals[1] : nullptr, work_.width(), work_.width()};
}

simd::Totals Results::dense_place_for(int64_t first, Workspace& space) const {
  const simd::Totals totals = place_for(first, space);
  return totals.pitch == work_.width() && totals.arg_pitch == work_.width() ? totals
                                                                            : place_in(space);
}

simd::Totals Results::place_for(int64_t first, Workspace& space) const {
  simd::Totals totals = place_in(space);
  if (holds_totals(work_.out, accumulator_)) {
    totals.values = work_.out.address(first);
    totals.pitch = work_.out.row_stride;
  }
  if (work_.arg && holds_totals(work_.arg, arg_type_of(accumulator_))) {
    totals.args = work_.arg.address(first);
    totals.arg_pitch = work_.arg.row_stride;
  }
  return totals;
}

void Results::write(simd::Totals totals, int64_t first, int64_t groups, const Index* counts) const {
  if (needs_counts_) {
    ops_.finish(totals, groups, work_.width(), counts, work_, work_.items);
  }
  if (work_.counts != nullptr) std::copy_n(counts, groups, work_.counts + first);
  const auto store = [&](const std::byte* dense, DType dtype, const Table& table) {
    std::byte* rows = table.address(first);
    if (rows == dense) return;
    simd::find_store_rows(table.dtype, dtype)(dense, window_on(table, work_), groups, rows,
                                              table.row_stride);
  };
  store(totals.values, accumulator_, work_.out);
  if (work_.arg) store(totals.args, arg_type_of(accumulator_), work_.arg);
}

}  // namespace edgewise::cpu
