#pragma once

#include "core/backend.h"

// See Backend for the contracts.
namespace edgewise::cpu {

IndexSummary summarize(const RawIndex& index, Index* out, int threads);
void convert(const RawIndex& index, int64_t size, Index* out, int threads);
bool same_values(const RawIndex& list, const Index* known, int threads);

void group(const Index* keys, int64_t items, int64_t size, Index* offsets, Index* order,
           int threads);
void ungroup(const Index* offsets, int64_t size, Index* keys, int threads);

}  // namespace edgewise::cpu
