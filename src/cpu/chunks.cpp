#include "cpu/chunks.h"

#include <algorithm>
#include <bit>

#include "cpu/memory.h"
#include "cpu/parallel.h"
#include "cpu/simd/simd.h"

namespace edgewise::cpu {

std::vector<Chunk> chunks_of(const Aggregation& work, int threads) {
  constexpr std::uint64_t kMostChunks = 128;
  const auto count = static_cast<int64_t>(
      std::bit_floor(std::clamp<std::uint64_t>(work.items / kFewestChunkItems, 1, kMostChunks)));
  if (count == 1) return {{0, work.items, {0, work.groups}}};

  std::vector<Chunk> chunks(count);
  auto* summarize = simd::find_summarize(dtype_of<Index>());
  parallel_for(threads_for(threads, work.items / 2), count, [&](int64_t k) {
    const int64_t begin = work.items * k / count;
    const int64_t end = work.items * (k + 1) / count;
    IndexSummary keys;
    summarize(work.keys + begin, 1, end - begin, nullptr, keys);
    chunks[k] = {begin, end, {keys.lowest, keys.highest + 1}};
  });

  // Clearing and merging the tables should stay a small part of the work.
  const int64_t affordable =
      std::max(work.items / 4, std::min(2 * work.groups, work.groups + work.items));
  const auto table_rows = [&] {
    int64_t rows = 0;
    for (const Chunk& chunk : chunks) rows += chunk.keys.size();
    return rows;
  };
  while (table_rows() > affordable) {
    for (std::size_t k = 0; k < chunks.size() / 2; ++k) {
      const Chunk& left = chunks[2 * k];
      const Chunk& right = chunks[(2 * k) + 1];
      chunks[k] = {
          left.begin,
          right.end,
          {std::min(left.keys.first, right.keys.first), std::max(left.keys.end, right.keys.end)}};
    }
    chunks.resize(chunks.size() / 2);
  }
  return chunks;
}

const Aggregation& Subset::select(int64_t begin, int64_t end, KeyRange keys) {
  std::size_t used = 0;
  const auto next_list = [&] {
    if (used == lists_.size()) lists_.push_back(scratch<Index>(kMostItems + simd::kVectorBytes));
    return lists_[used++].get();
  };
  chosen_ = whole_;
  Index* positions = next_list();
  chosen_.items = simd::find_select()(whole_.keys, begin, end, keys.first, keys.end, positions);
  const auto narrow = [&](const Index*& list) {
    if (list == nullptr) {
      list = positions;
      return;
    }
    Index* own = next_list();
    for (int64_t i = 0; i < chosen_.items; ++i) own[i] = list[positions[i]];
    list = own;
  };
  narrow(chosen_.ids);
  narrow(chosen_.keys);
  if (chosen_.types != nullptr) narrow(chosen_.types);
  Work::for_each_input(chosen_, [&](Table& table) { narrow(table.index); });
  return chosen_;
}

}  // namespace edgewise::cpu
