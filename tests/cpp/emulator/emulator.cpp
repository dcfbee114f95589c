#include "emulator/emulator.h"

#ifdef EW_SANITIZED
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

namespace edgewise::emulator {
namespace {

// Boost's own fiber class cannot tell AddressSanitizer about these switches.
namespace context = boost::context::detail;

constexpr std::size_t kStackBytes = 128 << 10;

struct Stack {
  const void* bottom = nullptr;
  std::size_t size = 0;
};

void arrive([[maybe_unused]] void* own_frames, [[maybe_unused]] Stack* previous) {
#ifdef EW_SANITIZED
  __sanitizer_finish_switch_fiber(own_frames, &previous->bottom, &previous->size);
#endif
}

/// Runs `other`, whose stack is `stack`, until it switches back.
void switch_to(context::fcontext_t& other, Stack& stack) {
  void* own_frames = nullptr;
#ifdef EW_SANITIZED
  __sanitizer_start_switch_fiber(&own_frames, stack.bottom, stack.size);
#endif
  const context::fcontext_t resumed_by = context::jump_fcontext(other, nullptr).fctx;
  arrive(own_frames, &stack);
  other = resumed_by;
}

struct Barrier {
  int arrived = 0;
  unsigned round = 0;
};

struct Thread {
  std::vector<std::byte> memory = std::vector<std::byte>(kStackBytes);
  Stack stack{memory.data(), kStackBytes};
  context::fcontext_t fiber = nullptr;
  bool done = false;
  const Barrier* awaited = nullptr;
  unsigned awaited_round = 0;
};

struct Team {
  Barrier barrier;
  // Two rounds, as one lane may offer its next value before another has read the last.
  std::array<std::array<std::uint64_t, 64>, 2> offered{};
};

struct Machine {  // NOLINT(bugprone-random-generator-seed)
  int warp_width = 32;
  std::mt19937 rng;
  std::array<Thread, kThreads> threads;
  Barrier block_barrier;
  std::array<Team, std::size_t{2} * kThreads> teams;  // A binary tree: by size, then position.
  Position position{};
  const std::function<void()>* body = nullptr;
  const char* failure = nullptr;
  context::fcontext_t scheduler = nullptr;
  Stack scheduler_stack;
};

Machine& machine() {
  static Machine instance;
  return instance;
}

void yield() { switch_to(machine().scheduler, machine().scheduler_stack); }

void wait_at(Barrier& barrier, int expected) {
  if (++barrier.arrived == expected) {
    barrier = {0, barrier.round + 1};
  } else {
    Thread& self = machine().threads.at(position().thread);
    self.awaited = &barrier;
    self.awaited_round = barrier.round;
  }
  yield();
}

[[noreturn]] void thread_main(context::transfer_t from) {
  Machine& m = machine();
  arrive(nullptr, &m.scheduler_stack);
  m.scheduler = from.fctx;
  while (true) {
    (*m.body)();
    m.threads.at(m.position.thread).done = true;
    yield();
  }
}

/// Drops the threads that a failure left in the middle of a kernel.
void abandon_block(Machine& m) {
  for (Thread& thread : m.threads) thread.fiber = nullptr;
  for (Team& team : m.teams) team.barrier = {};
  m.block_barrier = {};
}

void run_block(Machine& m) {
  for (Thread& thread : m.threads) {
    thread.done = false;
    thread.awaited = nullptr;
    if (thread.fiber != nullptr) continue;
#ifdef EW_SANITIZED
    __asan_unpoison_memory_region(thread.memory.data(), kStackBytes);
#endif
    thread.fiber =
        context::make_fcontext(thread.memory.data() + kStackBytes, kStackBytes, thread_main);
  }
  std::vector<int> unfinished(kThreads);
  std::iota(unfinished.begin(), unfinished.end(), 0);
  std::shuffle(unfinished.begin(), unfinished.end(), m.rng);
  while (!unfinished.empty() && m.failure == nullptr) {
    bool progressed = false;
    for (const int number : unfinished) {
      Thread& thread = m.threads.at(number);
      if (m.failure != nullptr ||
          (thread.awaited != nullptr && thread.awaited->round == thread.awaited_round))
        continue;
      thread.awaited = nullptr;
      m.position.thread = number;
      switch_to(thread.fiber, thread.stack);
      progressed = true;
    }
    std::erase_if(unfinished, [&](int number) { return m.threads.at(number).done; });
    if (!progressed)
      m.failure = "some threads never reach a barrier or shuffle that others wait at";
    if (m.rng() % 2 == 0) std::ranges::reverse(unfinished);
  }
}

}  // namespace

void configure(int warp_width, unsigned seed) {
  machine().warp_width = warp_width;
  machine().rng.seed(seed);
}

int warp_width() { return machine().warp_width; }

void run(std::int64_t blocks, const std::function<void()>& start_block,
         const std::function<void()>& thread_body) {
  Machine& m = machine();
  std::vector<std::int64_t> order(blocks);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), m.rng);
  m.body = &thread_body;
  m.failure = nullptr;
  for (const std::int64_t block : order) {
    m.position = {0, block, blocks};
    start_block();
    run_block(m);
    if (m.failure == nullptr) continue;
    abandon_block(m);
    throw std::runtime_error(m.failure);
  }
}

const Position& position() { return machine().position; }

void sync_block() { wait_at(machine().block_barrier, kThreads); }

std::uint64_t shuffle(std::uint64_t bits, int source, int team) {
  if (team > warp_width() || (team & (team - 1)) != 0 || source < 0 || source >= team) {
    fail("a shuffle reaches outside its warp or team");
  }
  const int thread = position().thread;
  Team& own = machine().teams.at((kThreads + thread) / team);
  auto& offered = own.offered.at(own.barrier.round % 2);
  offered.at(thread % team) = bits;
  wait_at(own.barrier, team);
  return offered.at(source);
}

void fail(const char* message) {
  machine().failure = message;
  yield();
  std::abort();
}

}  // namespace edgewise::emulator
