// How each operation grows with its input, and how far its tasks would let it spread over threads.
//
// This program stands in for the library's thread pool. It runs the tasks one after another, times
// each, and deals them to imaginary threads. So it sees serial steps, uneven tasks and repeated
// work, but not the limits of a machine's memory.

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "cpu/parallel.h"
#include "operations.h"

namespace {

using edgewise::bench::seconds_of;
using std::int64_t;

constexpr int kThreads = 64;
constexpr double kSecondsToWake = 5e-6;

struct Usage {
  double seconds = 0;
  double in_tasks = 0;   ///< The part of `seconds` that threads could share.
  double if_shared = 0;  ///< What that part would then take.
  int64_t bytes = 0;
  int64_t peak_bytes = 0;

  [[nodiscard]] double serial() const { return seconds - in_tasks; }
  [[nodiscard]] double in_parallel() const { return serial() + if_shared; }
};
Usage usage;

Usage best_of_three(const edgewise::bench::Operation& operation, int threads) {
  Usage best{.seconds = HUGE_VAL};
  int64_t peak_bytes = 0;
  for (int turn = 0; turn < 3; ++turn) {
    usage = {};
    usage.seconds = seconds_of([&] { operation.ours({.threads = threads}); });
    if (usage.in_parallel() < best.in_parallel()) best = usage;
    peak_bytes = std::max(peak_bytes, usage.peak_bytes);
  }
  best.peak_bytes = peak_bytes;
  return best;
}

}  // namespace

void edgewise::cpu::run_tasks(int threads, int64_t tasks, Task* run, const void* closure) {
  if (threads <= 1 || tasks <= 1) {
    for (int64_t task = 0; task < tasks; ++task) run(closure, task, 0);
    return;
  }
  std::vector<double> busy(threads);
  // Short tasks go in batches, or the clock would take longer than they do.
  const int64_t batch = ceil_div(tasks, int64_t{32} * threads);
  usage.in_tasks += seconds_of([&] {
    for (int64_t first = 0; first < tasks; first += batch) {
      const auto worker = static_cast<int>(std::ranges::min_element(busy) - busy.begin());
      busy[worker] += seconds_of([&] {
        for (int64_t task = first; task < std::min(tasks, first + batch); ++task)
          run(closure, task, worker);
      });
    }
  });
  usage.if_shared += kSecondsToWake + std::ranges::max(busy);
}

// The library takes its arrays from the aligned forms.

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* memory = memalign(static_cast<std::size_t>(alignment), bytes);
  if (memory == nullptr) throw std::bad_alloc();
  usage.bytes += static_cast<int64_t>(malloc_usable_size(memory));
  usage.peak_bytes = std::max(usage.peak_bytes, usage.bytes);
  return memory;
}

void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  usage.bytes -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

int main() {
  using namespace edgewise::bench;
  constexpr int64_t kEdges = 10'000'000;
  for (const Topology topology : kTopologies) {
    for (const int64_t width : {1, 17}) {
      std::vector<Usage> at_a_tenth;
      for_each_operation(topology, kEdges / 10, width, [&](const Operation& operation) {
        at_a_tenth.push_back(best_of_three(operation, 1));
      });
      auto small = at_a_tenth.begin();
      for_each_operation(topology, kEdges, width, [&](const Operation& operation) {
        const Usage alone = best_of_three(operation, 1);
        const Usage spread = best_of_three(operation, kThreads);
        std::cout << R"({"operation": ")" << operation.name << R"(", "graph": ")"
                  << name_of(topology) << R"(", "width": )" << width << R"(, "seconds": [)"
                  << small->seconds << ", " << alone.seconds << R"(], "bytes": [)"
                  << small->peak_bytes << ", " << alone.peak_bytes << R"(], "serial_share": )"
                  << spread.serial() / spread.seconds << R"(, "speedup": )"
                  << alone.seconds / spread.in_parallel() << "}\n";
        ++small;
      });
    }
  }
}
