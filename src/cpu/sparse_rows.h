#pragma once

// What the sparse product and its gradient share.

#include <algorithm>
#include <vector>

#include "core/sparse.h"
#include "cpu/memory.h"
#include "cpu/parallel.h"

namespace edgewise::cpu {

inline constexpr int64_t kSparseStep = 4096;

/// Calls body(worker, begin, end, prepare) on short ranges of rows. The first time that a worker
/// calls prepare(), that calls start(worker).
template <class Start, class Body>
void share_rows(int workers, int64_t rows, const Start& start, const Body& body) {
  const int64_t step = workers == 1
                           ? std::max<int64_t>(rows, 1)
                           : std::clamp<int64_t>(rows / (int64_t{64} * workers), 1, kSparseStep);
  std::vector<char> has_started(workers);
  parallel_for_workers(workers, ceil_div(rows, step), [&](int64_t task, int worker) {
    body(worker, task * step, std::min(rows, (task + 1) * step), [&] {
      if (has_started[worker] != 0) return;
      start(worker);
      has_started[worker] = 1;
    });
  });
}

/// Roughly, from a sample of the entries of A.
inline int64_t products_of(const Pattern& a, const Pattern& b) {
  const int64_t step = (a.entries / 1024) + 1;
  int64_t products = 0;
  for (int64_t entry = 0; entry < a.entries; entry += step)
    products += b.offsets[a.columns[entry] + 1] - b.offsets[a.columns[entry]];
  return products * step;
}

/// The values in the order of the pattern, times a factor: in place, or else in `copy`.
template <class T>
const T* in_order(const Pattern& pattern, SparseValues values, Coefficient factor, int threads,
                  std::shared_ptr<T[]>& copy) {
  if (pattern.order == nullptr && values.stride == 1 && factor.is_one &&
      !(kIsComplex<T> && values.conjugates)) {
    return static_cast<const T*>(values.data);
  }
  copy = scratch<T>(pattern.entries);
  parallel_ranges(threads_for(threads, 2 * pattern.entries), pattern.entries, kSparseStep,
                  [&, to = copy.get()](int64_t begin, int64_t end) {
                    for (int64_t entry = begin; entry < end; ++entry)
                      to[entry] = factor.times(values.at<T>(pattern.value_at(entry)));
                  });
  return copy.get();
}

}  // namespace edgewise::cpu
