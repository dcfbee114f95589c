#include "cpu/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <exception>

#include "edgewise/context.h"

namespace edgewise {
namespace {

// A forked child inherits OpenMP's record of its pool but not the threads, and would wait for them
// for ever.
std::atomic<bool> is_forked_child = false;
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

// Waking a thread costs a few microseconds.
constexpr int64_t kCyclesPerThread = 20'000;

}  // namespace

int default_threads() { return is_forked_child ? 1 : omp_get_max_threads(); }

int cpu::threads_for(int requested, int64_t cycles) {
  if (cycles < 2 * kCyclesPerThread || is_forked_child) return 1;
  const int available = requested > 0 ? requested : default_threads();
  return static_cast<int>(std::min<int64_t>(available, cycles / kCyclesPerThread));
}

void cpu::run_tasks(int threads, int64_t tasks, void (*run)(const void*, int64_t),
                    const void* closure) {
  if (threads <= 1 || tasks <= 1) {
    for (int64_t task = 0; task < tasks; ++task) run(closure, task);
    return;
  }
  // Threads take long stretches first, so that they stream through memory and fault in different
  // pages, and ever shorter ones, so that they finish together.
  std::atomic<int64_t> next = 0;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  try {
    while (true) {
      const int64_t stretch = std::max<int64_t>(1, (tasks - next) / (int64_t{4} * threads));
      const int64_t begin = next.fetch_add(stretch);
      if (begin >= tasks) break;
      for (int64_t task = begin; task < std::min(tasks, begin + stretch); ++task)
        run(closure, task);
    }
  } catch (...) {
    next = tasks;
#pragma omp critical(edgewise_failure)
    failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace edgewise
