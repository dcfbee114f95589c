// The emulator must catch what it is there to catch.

#include <numeric>

#include "gpu/vendor.h"
#include "support/backends.h"

namespace edgewise::gpu {
namespace {

const Context kContext;
const Site kSite{{}, kContext};

struct Reverse {
  struct Shared {
    int values[kBlockThreads];
  };

  int* data;
  bool with_barrier;

  void operator()(Shared& shared) const {
    shared.values[thread_index()] = data[thread_index()];
    if (with_barrier) sync_block();
    data[thread_index()] = shared.values[kBlockThreads - 1 - thread_index()];
  }
};

bool reverses(int count, bool with_barrier) {
  std::vector<int> data(count);
  std::iota(data.rbegin(), data.rend(), 0);
  launch(kSite, 1, Reverse{data.data(), with_barrier});
  return std::ranges::is_sorted(data);
}

TEST(Emulator, ShowsAMissingBarrier) {
  EXPECT_TRUE(reverses(kBlockThreads, true));
  EXPECT_FALSE(reverses(kBlockThreads, false));
}

#ifdef EW_SANITIZED
TEST(Emulator, ShowsAnOverrun) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(reverses(kBlockThreads - 1, true), "heap-buffer-overflow");
}
#endif

TEST(Emulator, ShowsDivergentAndOverwideCollectives) {
  emulator::configure(32, 0);
  const auto running = [](auto kernel) { return [=] { launch(kSite, 2, kernel); }; };

  EXPECT_THAT(running([] { thread_index() != 5 ? sync_block() : void(); }),
              test::throws<std::runtime_error>("never reach"));
  EXPECT_THAT(running([] { static_cast<void>(thread_index() != 5 ? shuffle(1, 0, 8) : 0); }),
              test::throws<std::runtime_error>("never reach"));
  EXPECT_THAT(running([] { shuffle(1, 0, 64); }),
              test::throws<std::runtime_error>("outside its warp"));
}

TEST(Emulator, ReportsTheAssertsOfIndicesCheckedWithoutWaiting) {
  const test::Platform platform = test::gpu_platforms().front();
  platform.activate();
  const Context context{.allocate = platform.allocate};
  const auto groups = [&](const std::vector<int64_t>& values, bool are_offsets) {
    return [=] {
      const View view(values.data(), {std::ssize(values)}, platform.device);
      static_cast<void>(are_offsets ? Groups::from_offsets(view, 3, context, {.wait = false})
                                    : Groups(view, 3, context, {.wait = false}));
    };
  };

  groups({2, 0, 1}, false)();
  groups({0, 2, 2, 3}, true)();
  for (const int64_t bad : {int64_t{-1}, int64_t{3}, int64_t{1} << 32}) {
    EXPECT_THAT(groups({0, bad}, false), test::throws<std::runtime_error>("out of range"));
  }
  for (const std::vector<int64_t>& bad : {std::vector<int64_t>{1, 3}, {0, 2}, {0, 2, 1, 3}}) {
    EXPECT_THAT(groups(bad, true), test::throws<std::runtime_error>("must ascend"));
  }
}

}  // namespace
}  // namespace edgewise::gpu
