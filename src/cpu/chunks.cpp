#include "cpu/chunks.h"

#include <algorithm>
#include <bit>

#include "cpu/memory.h"
#include "cpu/parallel.h"
#include "cpu/simd/simd.h"

namespace edgewise::cpu {

namespace {

constexpr int64_t kMostSpares = 8;

/// The commonest key in a sample, if that has a large share of it.
std::optional<Index> hub_of(const Index* keys, const Chunk& chunk) {
  constexpr int64_t kSample = 64;
  if (chunk.slabs() < 2 || chunk.keys.end + (kMostSpares * chunk.slabs()) > kMaxCount) return {};
  Index sample[kSample];
  for (int64_t i = 0; i < kSample; ++i)
    sample[i] = keys[chunk.begin + ((chunk.end - chunk.begin) * i / kSample)];
  std::pair<int, Index> commonest;
  for (const Index key : sample) {
    int share = 0;
    for (const Index other : sample) share += other == key ? 1 : 0;
    commonest = std::max(commonest, {share, key});
  }
  return commonest.first >= kSample / 8 ? std::optional(commonest.second) : std::nullopt;
}

}  // namespace

std::vector<Chunk> chunks_of(const Aggregation& work, int threads) {
  constexpr std::uint64_t kMostChunks = 128;
  const auto count = static_cast<int64_t>(
      std::bit_floor(std::clamp<std::uint64_t>(work.items / kSlabItems, 1, kMostChunks)));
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
  parallel_for(threads_for(threads, work.items / 16), std::ssize(chunks), [&](int64_t k) {
    chunks[k].hub = hub_of(work.keys, chunks[k]);
    // Taking turns would lose the order that settles ties.
    if (chunks[k].hub) chunks[k].spares = work.arg ? 1 : kMostSpares;
  });
  return chunks;
}

Index* Picker::list(std::size_t number) {
  while (lists_.size() <= number) lists_.push_back(scratch<Index>(kSlabItems));
  return lists_[number].get();
}

std::span<const Index> Picker::open(int64_t slab) {
  begin_ = chunk_.begin + (slab * kSlabItems);
  keys_ = {whole_.keys + begin_,
           static_cast<std::size_t>(std::min(kSlabItems, chunk_.end - begin_))};
  if (chunk_.hub) {
    const auto first = static_cast<Index>(chunk_.spare_keys(slab).first);
    const auto last_turn = static_cast<Index>(chunk_.spares - 1);
    const Index hub = *chunk_.hub;
    const Index* from = keys_.data();
    Index* to = list(0);
    for (Index i = 0, count = static_cast<Index>(keys_.size()); i < count; ++i) {
      const Index spare = first + (i & last_turn);
      to[i] = from[i] == hub ? spare : from[i];
    }
    keys_ = {list(0), keys_.size()};
  }
  return keys_;
}

const Aggregation& Picker::pick(KeyRange range) {
  picked_ = whole_;
  Index* positions = list(1);
  const int64_t count = picked_.items =
      simd::find_select()(keys_, range.first, range.end, positions);
  std::size_t used = 2;
  const auto picked_from = [&](const Index* values) {
    Index* own = list(used++);
    for (int64_t i = 0; i < count; ++i) own[i] = values[positions[i]];
    return own;
  };
  picked_.keys = picked_from(keys_.data());
  for (int64_t i = 0; i < count; ++i) positions[i] += static_cast<Index>(begin_);
  const auto narrow = [&](const Index*& values) {
    values = values != nullptr ? picked_from(values) : positions;
  };
  narrow(picked_.ids);
  if (picked_.types != nullptr) narrow(picked_.types);
  Work::for_each_input(picked_, [&](Table& table) { narrow(table.index); });
  return picked_;
}

}  // namespace edgewise::cpu
