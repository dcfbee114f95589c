#include "cpu/groups.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>
#include <vector>

#include "cpu/memory.h"
#include "cpu/parallel.h"
#include "cpu/simd/simd.h"

namespace edgewise::cpu {
namespace {

constexpr int64_t kStep = 8192;

const void* element(const RawIndex& index, int64_t offset) {
  return static_cast<const std::byte*>(index.data) + (offset * size_of(index.dtype));
}

/// Whether each outer slice is evenly strided from end to end.
bool has_flat_slices(const RawIndex& index) {
  return index.inner == 1 || index.stride == index.inner * index.inner_stride;
}

/// Calls fn(flat position, first element, count, stride) on evenly strided runs that together cover
/// the flat range [begin, end). No run leaves its outer slice.
template <class Fn>
void for_each_run(const RawIndex& index, int64_t begin, int64_t end, Fn&& fn) {
  const int64_t run = has_flat_slices(index) ? index.length * index.inner : index.inner;
  while (begin < end) {
    const int64_t inner = begin % index.inner;
    const int64_t position = begin / index.inner % index.length;
    const int64_t outer = begin / index.inner / index.length;
    const int64_t count = std::min(run - (begin % run), end - begin);
    const int64_t offset =
        (outer * index.outer_stride) + (position * index.stride) + (inner * index.inner_stride);
    fn(begin, element(index, offset), count, index.inner > 1 ? index.inner_stride : index.stride);
    begin += count;
  }
}

void offsets_of_sorted(const Index* keys, int64_t items, int64_t size, Index* offsets,
                       int threads) {
  if (items > 0) std::fill_n(offsets, keys[0] + 1, 0);
  std::fill(offsets + (items > 0 ? keys[items - 1] + 1 : 0), offsets + size + 1,
            static_cast<Index>(items));
  auto* mark = simd::find_mark_offsets();
  parallel_ranges(
      threads_for(threads, (items / 2) + (2 * size)), items, kStep,
      [&](int64_t begin, int64_t end) { mark(keys, std::max<int64_t>(begin, 1), end, offsets); });
}

/// A stable counting sort of [0, items) into `bins`, in `chunks` parallel parts. It calls
/// place(item, position) for every item and writes where each bin starts, counted from `base`.
template <class BinOf, class Place>
void counting_sort(int64_t items, int64_t bins, int chunks, Index base, Index* offsets,
                   const BinOf& bin_of, const Place& place) {
  const int64_t pitch = bins + (kCacheLine / int64_t{sizeof(Index)});
  const auto cursors = scratch<Index>(chunks * pitch);
  const auto for_each_chunk = [&](const auto& body) {
    parallel_for(chunks, chunks, [&](int64_t chunk) {
      body(cursors.get() + (chunk * pitch), items * chunk / chunks, items * (chunk + 1) / chunks);
    });
  };
  for_each_chunk([&](Index* counts, int64_t begin, int64_t end) {
    std::fill_n(counts, bins, 0);
    for (int64_t item = begin; item < end; ++item) ++counts[bin_of(item)];
  });
  for (int64_t bin = 0; bin < bins; ++bin) {
    offsets[bin] = base;
    for (int chunk = 0; chunk < chunks; ++chunk) {
      base += std::exchange(cursors.get()[(chunk * pitch) + bin], base);
    }
  }
  for_each_chunk([&](Index* cursor, int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) place(item, cursor[bin_of(item)]++);
  });
}

/// Sorts by the high bits of the keys and then each bucket by the rest, so that the counters and
/// the places written stay in cache, and no serial step grows with the size.
void group_in_two_passes(const Index* keys, int64_t items, int64_t size, Index* offsets,
                         Index* order, int threads) {
  struct Entry {
    Index key;
    Index item;
  };
  constexpr int kBucketBits = 8;
  const int shift =
      std::max(0, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size))) - kBucketBits);
  const int64_t buckets = ceil_div(size, int64_t{1} << shift);
  const auto storage = scratch<Entry>(items);
  Entry* entries = storage.get();
  std::vector<Index> starts(buckets + 1, static_cast<Index>(items));
  counting_sort(
      items, buckets, threads, 0, starts.data(), [=](int64_t item) { return keys[item] >> shift; },
      [=](int64_t item, Index at) { entries[at] = {keys[item], static_cast<Index>(item)}; });
  const auto sort_bucket = [&](int64_t bucket, int chunks) {
    const int64_t first = bucket << shift;
    const Entry* own = entries + starts[bucket];
    counting_sort(
        starts[bucket + 1] - starts[bucket], std::min(size - first, int64_t{1} << shift), chunks,
        starts[bucket], offsets + first, [=](int64_t i) { return own[i].key - first; },
        [=](int64_t i, Index at) { order[at] = own[i].item; });
  };
  // A hub's bucket would hold up its one thread, so several share it.
  const auto threads_on = [&](int64_t bucket) {
    const int64_t count = starts[bucket + 1] - starts[bucket];
    if (count * threads <= items) return 1;
    return threads_for(static_cast<int>(std::clamp<int64_t>(count >> shift, 1, threads)),
                       4 * count);
  };
  parallel_for(threads, buckets, [&](int64_t bucket) {
    if (threads_on(bucket) == 1) sort_bucket(bucket, 1);
  });
  for (int64_t bucket = 0; bucket < buckets; ++bucket) {
    if (threads_on(bucket) > 1) sort_bucket(bucket, threads_on(bucket));
  }
}

}  // namespace

IndexSummary summarize(const RawIndex& index, Index* out, int threads) {
  const int64_t count = index.count();
  std::vector<IndexSummary> parts(ceil_div(count, kStep));
  const auto scan = simd::find_summarize(index.dtype);
  parallel_ranges(threads_for(threads, count), count, kStep, [&](int64_t begin, int64_t end) {
    IndexSummary& part = parts[begin / kStep];
    for_each_run(index, begin, end, [&](int64_t at, const void* run, int64_t n, int64_t stride) {
      scan(run, stride, n, out != nullptr ? out + at : nullptr, part);
    });
  });
  IndexSummary whole;
  for (const IndexSummary& part : parts) {
    whole.ascending = whole.ascending && part.ascending && whole.highest <= part.lowest;
    whole.lowest = std::min(whole.lowest, part.lowest);
    whole.highest = std::max(whole.highest, part.highest);
  }
  return whole;
}

void convert(const RawIndex& index, int64_t size, Index* out, int threads) {
  const int64_t count = index.count();
  const int64_t inner = index.inner;
  auto* number = simd::find_number_groups(index.dtype);
  parallel_ranges(threads_for(threads, count), count, kStep, [&](int64_t begin, int64_t end) {
    for_each_run(index, begin, end, [&](int64_t at, const void* run, int64_t n, int64_t stride) {
      const int64_t first_group = ((at / inner / index.length * size) - index.base) * inner;
      number(run, stride, n, {first_group, at % inner, inner}, out + at);
    });
  });
}

bool same_values(const RawIndex& list, const Index* known, int threads) {
  std::atomic<bool> same = true;
  const auto equal = simd::find_equal(list.dtype);
  parallel_ranges(
      threads_for(threads, list.length), list.length, kStep, [&](int64_t begin, int64_t end) {
        if (same &&
            !equal(element(list, begin * list.stride), list.stride, end - begin, known + begin)) {
          same = false;
        }
      });
  return same;
}

void group(const Index* keys, int64_t items, int64_t size, Index* offsets, Index* order,
           int threads) {
  if (order == nullptr) return offsets_of_sorted(keys, items, size, offsets, threads);
  threads = threads_for(threads, (4 * items) + size);
  offsets[size] = static_cast<Index>(items);
  constexpr int64_t kCountersInCache = 1 << 16;
  if (size * threads > kCountersInCache) {
    return group_in_two_passes(keys, items, size, offsets, order, threads);
  }
  counting_sort(
      items, size, threads, 0, offsets, [=](int64_t item) { return keys[item]; },
      [=](int64_t item, Index at) { order[at] = static_cast<Index>(item); });
}

void ungroup(const Index* offsets, int64_t size, Index* keys, int threads) {
  const int64_t items = offsets[size];
  parallel_ranges(threads_for(threads, items + size), items, kStep,
                  [&](int64_t begin, int64_t end) {
                    // Short groups are written a fixed span at a time, which the next group then
                    // overwrites.
                    constexpr int64_t kSpan = 16;
                    int64_t group = std::upper_bound(offsets, offsets + size, begin) - offsets - 1;
                    for (; begin < end; begin = offsets[++group]) {
                      const int64_t count = std::min<int64_t>(offsets[group + 1], end) - begin;
                      if (count <= kSpan && begin + kSpan <= end) {
                        std::fill_n(keys + begin, kSpan, static_cast<Index>(group));
                      } else {
                        std::fill_n(keys + begin, count, static_cast<Index>(group));
                      }
                    }
                  });
}

}  // namespace edgewise::cpu
