#pragma once

#include "core/backend.h"

namespace edgewise::cpu {

const Backend& backend();

void aggregate_sorted(const Aggregation& work, int threads);
void aggregate_unsorted(const Aggregation& work, int threads);
/// Four results, `plane_bytes` apart; see rspmm_moments.
void moments(const Aggregation& work, int64_t plane_bytes, int threads);
void edge_map(const EdgeMap& work, int threads);

std::unique_ptr<SparseProduct> prepare(const Patterns& patterns, int threads);
void sample(const Sample& work, int threads);
void write_indices(IndexList from, IndexOutput out, int threads);

/// A rough count of the cycles that `rows` rows of `width` elements take, for threads_for.
constexpr int64_t cycles_for(int64_t rows, int64_t width) { return rows * (4 + (width / 4)); }

}  // namespace edgewise::cpu
