#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "support/tensor.h"

namespace edgewise::test {

/// A way to run the kernels: a SIMD target, the GPU emulator or a GPU.
struct Platform {
  std::string name;
  Device device;
  Allocator allocate;  ///< Memory that both the host and the device can use.
  std::function<void()> activate;

  friend void PrintTo(const Platform& platform, std::ostream* out) { *out << platform.name; }
};

std::shared_ptr<void> on_heap(std::size_t bytes);

std::vector<Platform> platforms();
std::vector<Platform> gpu_platforms();

class EveryBackend : public testing::TestWithParam<Platform> {
 protected:
  void SetUp() override { GetParam().activate(); }
  void TearDown() override;

  [[nodiscard]] static bool on_cpu() { return GetParam().device.is_cpu(); }
  [[nodiscard]] static Context context(int threads = 2) {
    return {.threads = threads, .allocate = GetParam().allocate};
  }

  /// Fills with a value that no test expects, to show anything left unwritten.
  static Tensor blank(DType dtype, const Dims& shape, Order order = Order::dense);
  static Tensor tensor(DType dtype, const Dims& shape, const std::vector<double>& values);
  static Tensor list(const std::vector<int64_t>& values, DType dtype = DType::i64);

  /// Small whole numbers, whose sums are exact in any order and which often tie.
  Tensor random(DType dtype, const Dims& shape, Order order = Order::dense);

  int64_t below(int64_t bound) { return static_cast<int64_t>(rng_() % bound); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  std::mt19937_64 rng_{2024};  // NOLINT(bugprone-random-generator-seed)
};

template <class Exception>
auto throws(const std::string& text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

}  // namespace edgewise::test
