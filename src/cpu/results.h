#pragma once

#include "cpu/messages.h"

namespace edgewise::cpu {

/// Rows of totals for one panel, in memory of their own.
class TotalsBuffer {
 public:
  TotalsBuffer(const Aggregation& work, int64_t rows);

  [[nodiscard]] simd::Totals at(int64_t row) const;

 private:
  int64_t width_;
  int64_t row_bytes_;
  std::shared_ptr<std::byte[]> values_;
  std::shared_ptr<std::byte[]> args_;
};

/// Turns the totals of one panel into an aggregation's outputs.
class Results {
 public:
  explicit Results(const Aggregation& work);

  [[nodiscard]] simd::Reducer reducer() const { return {work_.reduce, work_.arg.present}; }
  [[nodiscard]] const simd::TotalOps& ops() const { return ops_; }

  /// Whether write() needs the size of each group.
  [[nodiscard]] bool needs_counts() const { return needs_counts_; }
  /// If not, it only asks whether that is 0.
  [[nodiscard]] bool needs_exact_counts() const {
    return work_.counts != nullptr || work_.averages();
  }

  /// The most groups that a place can hold.
  [[nodiscard]] int64_t max_groups() const;
  /// Where to total the groups from `first` on: in the outputs themselves if their types allow.
  [[nodiscard]] simd::Totals place_for(int64_t first, Workspace& space) const;
  /// The same, for the flat operations.
  [[nodiscard]] simd::Totals dense_place_for(int64_t first, Workspace& space) const;
  [[nodiscard]] simd::Totals advanced(simd::Totals totals, int64_t elements) const {
    totals.values += elements * size_of(accumulator_);
    if (work_.arg) totals.args += elements * size_of(accumulator_);
    return totals;
  }

  /// Finishes the totals, and stores those that are not in place.
  void write(simd::Totals totals, int64_t first, int64_t groups, const Index* counts) const;

 private:
  [[nodiscard]] bool holds_totals(const Table& table, DType dtype) const;
  [[nodiscard]] simd::Totals place_in(Workspace& space) const;

  const Aggregation& work_;
  DType accumulator_;
  simd::TotalOps ops_;
  bool needs_counts_;
};

}  // namespace edgewise::cpu
