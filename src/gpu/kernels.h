#pragma once

#include "core/buffer.h"

// See Backend for the contracts. The site's device is current.
namespace edgewise::gpu {

const Backend& backend();

IndexSummary summarize(Site site, const RawIndex& index, Index* out);
void convert(Site site, const RawIndex& index, IndexRule rule, Index* out);
void group(Site site, const Index* keys, int64_t items, int64_t size, Index* offsets, Index* order);
void ungroup(Site site, const Index* offsets, int64_t size, int64_t items, Index* keys);

void aggregate(Site site, const Aggregation& work);
void edge_map(Site site, const EdgeMap& work);
void multiply(Site site, const Product& work);

std::unique_ptr<SparseProduct> prepare(Site site, const Patterns& patterns);
void sample(Site site, const Sample& work);
void write_indices(Site site, IndexList from, IndexOutput out);

template <class T>
Buffer<T> scratch(Site site, int64_t count) {
  return make_buffer<T>(backend(), site, count);
}

/// The smallest power of two that is at least `count`, but at most `limit`.
EW_HOST_DEVICE constexpr int lanes_for(int64_t count, int limit) {
  int lanes = 1;
  while (lanes < count && lanes < limit) lanes *= 2;
  return lanes;
}

}  // namespace edgewise::gpu
