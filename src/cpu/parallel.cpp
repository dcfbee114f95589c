#include "cpu/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <exception>
#include <vector>

#include "cpu/memory.h"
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

struct alignas(cpu::kCacheLine) Share {
  std::atomic<int64_t> next;
  int64_t end;

  /// Takes ever shorter stretches, so that the threads finish together.
  template <class Run>
  void drain(const Run& run) {
    for (int64_t left = end - next; left > 0; left = end - next) {
      const int64_t stretch = ceil_div(left, 16);
      const int64_t begin = next.fetch_add(stretch);
      for (int64_t task = begin; task < std::min(end, begin + stretch); ++task) run(task);
    }
  }
};

}  // namespace

int default_threads() { return is_forked_child ? 1 : omp_get_max_threads(); }

int cpu::threads_for(int requested, int64_t cycles) {
  if (cycles < 2 * kCyclesPerThread || is_forked_child) return 1;
  const int available = requested > 0 ? requested : default_threads();
  return static_cast<int>(std::min<int64_t>(available, cycles / kCyclesPerThread));
}

void cpu::run_tasks(int threads, int64_t tasks, Task* run, const void* closure) {
  if (threads <= 1 || tasks <= 1) {
    for (int64_t task = 0; task < tasks; ++task) run(closure, task, 0);
    return;
  }
  // A thread starts on an even share, the one that PyTorch and the last call gave it too, so that
  // it finds its rows in its own caches. Then it helps the others with theirs.
  std::vector<Share> shares(threads);
  for (int owner = 0; owner < threads; ++owner) {
    shares[owner].next.store(tasks * owner / threads, std::memory_order_relaxed);
    shares[owner].end = tasks * (owner + 1) / threads;
  }
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  try {
    const int worker = omp_get_thread_num();
    for (int turn = 0; turn < threads; ++turn) {
      shares[(worker + turn) % threads].drain([&](int64_t task) { run(closure, task, worker); });
    }
  } catch (...) {
    for (Share& share : shares) share.next = tasks;
#pragma omp critical(edgewise_failure)
    failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace edgewise
