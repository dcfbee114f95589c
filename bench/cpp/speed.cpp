// Checks each C++ function against a plain serial loop, times both, and prints a line of JSON.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <span>

#include "operations.h"

namespace edgewise::bench {
namespace {

std::span<const float> floats_of(const View& view) {
  return {static_cast<const float*>(view.data), static_cast<std::size_t>(view.shape.product())};
}

bool agrees(const Operation& operation) {
  const std::span<const float> plain = floats_of(operation.plain());
  const std::vector<float> expected(plain.begin(), plain.end());
  // Both may write the same array, and ours must not pass by leaving it alone.
  std::fill_n(const_cast<float*>(plain.data()), plain.size(), NAN);
  // The plain loop's sum of a hub's exponentials drifts by this much.
  const float tolerance = operation.name == "softmax" ? 5e-2F : 0;
  return std::ranges::equal(floats_of(operation.ours({})), expected, [&](float got, float wanted) {
    return got == wanted || std::abs(got - wanted) <= tolerance * wanted;
  });
}

double best_ms(const std::function<void()>& run) {
  double best = HUGE_VAL;
  for (double spent = 0; spent < 0.01;) {
    const double seconds = seconds_of(run);
    spent += seconds;
    best = std::min(best, seconds);
  }
  return best * 1e3;
}

void race(const Operation& operation, Topology topology, int64_t edges, int64_t width) {
  if (!agrees(operation)) throw std::runtime_error(operation.name + " differs from the plain loop");
  double ours = HUGE_VAL;
  double plain = HUGE_VAL;
  for (int turn = 0; turn < 3; ++turn) {
    ours = std::min(ours, best_ms([&] { operation.ours({}); }));
    plain = std::min(plain, best_ms(operation.plain));
  }
  std::cout << R"({"operation": ")" << operation.name << R"(", "graph": ")" << name_of(topology)
            << ", " << edges << R"(", "width": )" << width << R"(, "ms": )" << ours
            << R"(, "peers_ms": {"plain loop": )" << plain << "}}\n";
}

}  // namespace
}  // namespace edgewise::bench

int main() try {
  using namespace edgewise::bench;
  constexpr std::pair<int64_t, int64_t> kSizes[] = {{100, 17},      {2000, 1000},   {30'000, 1},
                                                    {30'000, 100},  {1'000'000, 1}, {1'000'000, 3},
                                                    {1'000'000, 17}};
  for (const Topology topology : kTopologies) {
    for (const auto& size : kSizes) {
      for_each_operation(topology, size.first, size.second, [&](const Operation& operation) {
        race(operation, topology, size.first, size.second);
      });
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
