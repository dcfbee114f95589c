#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "core/portable.h"

namespace edgewise::cpu {

/// How many of the `requested` threads (0 for the default) to spend on about `cycles` of work.
int threads_for(int requested, int64_t cycles);

using Task = void(const void* closure, int64_t task, int worker);
void run_tasks(int threads, int64_t tasks, Task* run, const void* closure);

/// Calls body(task, worker) for every task in [0, tasks), in any order. Tasks that run at once have
/// different workers, below `threads`. Rethrows a task's exception.
template <class Body>
void parallel_for_workers(int threads, int64_t tasks, const Body& body) {
  const auto run = [](const void* closure, int64_t task, int worker) {
    (*static_cast<const Body*>(closure))(task, worker);
  };
  run_tasks(threads, tasks, run, &body);
}

/// The same with body(task).
template <class Body>
void parallel_for(int threads, int64_t tasks, const Body& body) {
  parallel_for_workers(threads, tasks, [&](int64_t task, int) { body(task); });
}

/// Calls body(begin, end) on ranges of `step` that cover [0, count).
template <class Body>
void parallel_ranges(int threads, int64_t count, int64_t step, const Body& body) {
  parallel_for(threads, ceil_div(count, step),
               [&](int64_t task) { body(task * step, std::min(count, (task + 1) * step)); });
}

/// Replaces each value by the sum of those up to it.
template <class T>
void add_up(T* values, int64_t count, int threads) {
  threads = threads_for(threads, count);
  const int64_t step = std::max<int64_t>(1, ceil_div(count, threads));
  std::vector<T> before(threads);
  parallel_ranges(threads, std::min(count, step * (threads - 1)), step,
                  [&](int64_t begin, int64_t end) {
                    before[(begin / step) + 1] = std::reduce(values + begin, values + end);
                  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  parallel_ranges(threads, count, step, [&](int64_t begin, int64_t end) {
    std::inclusive_scan(values + begin, values + end, values + begin, std::plus(),
                        before[begin / step]);
  });
}

}  // namespace edgewise::cpu
