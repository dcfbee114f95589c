#pragma once

// Runs GPU kernels on the CPU: a fiber for each thread, one block at a time, switching at barriers
// and shuffles. Blocks and threads run in a seeded random order and shared memory starts out
// poisoned, so that a missing barrier gives a wrong result. Memory ordering is not modelled.

#include <cstdint>
#include <functional>

namespace edgewise::emulator {

inline constexpr int kThreads = 256;

struct Position {
  int thread;
  std::int64_t block;
  std::int64_t blocks;
};

void configure(int warp_width, unsigned seed);
int warp_width();

/// Throws std::runtime_error if a thread fails, or waits for one that will never arrive.
void run(std::int64_t blocks, const std::function<void()>& start_block,
         const std::function<void()>& thread_body);

// For use by the running threads.
const Position& position();
void sync_block();
std::uint64_t shuffle(std::uint64_t bits, int source, int team);
[[noreturn]] void fail(const char* message);

}  // namespace edgewise::emulator
