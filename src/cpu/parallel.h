#pragma once

#include <algorithm>
#include <cstdint>

#include "core/portable.h"

namespace edgewise::cpu {

/// How many of the `requested` threads (0 for the default) to spend on about `cycles` of work.
int threads_for(int requested, int64_t cycles);

void run_tasks(int threads, int64_t tasks, void (*run)(const void*, int64_t), const void* closure);

/// Calls body(task) for every task in [0, tasks), in any order. Rethrows a task's exception.
template <class Body>
void parallel_for(int threads, int64_t tasks, const Body& body) {
  run_tasks(
      threads, tasks,
      [](const void* closure, int64_t task) { (*static_cast<const Body*>(closure))(task); }, &body);
}

/// Calls body(begin, end) on ranges of `step` that cover [0, count).
template <class Body>
void parallel_ranges(int threads, int64_t count, int64_t step, const Body& body) {
  parallel_for(threads, ceil_div(count, step),
               [&](int64_t task) { body(task * step, std::min(count, (task + 1) * step)); });
}

}  // namespace edgewise::cpu
