#pragma once

// The specification: plain loops over doubles.

#include <array>
#include <random>
#include <string>

#include "support/tensor.h"

namespace edgewise::test {

struct Edges {
  std::string name;
  std::array<std::vector<int64_t>, 3> lists;  // By Target.
  std::array<int64_t, 3> sizes;

  [[nodiscard]] int64_t count(Target target) const {
    return target == Target::edge ? std::ssize(lists[0]) : sizes.at(static_cast<int>(target));
  }
  [[nodiscard]] int64_t row(Target target, int64_t edge) const {
    return target == Target::edge ? edge : lists.at(static_cast<int>(target))[edge];
  }
};

/// The shapes that break kernels: no nodes, no edges, mostly empty rows, sorted, skewed, one hub.
std::vector<Edges> hard_graphs(std::mt19937_64& rng);

namespace reference {

/// Edges x `features`, row-major.
std::vector<double> messages(const Edges& edges, const Message& message, const Dims& features);

struct Reduced {
  std::vector<double> values, args, counts;
};

Reduced aggregate(const Edges& edges, const Message& message, Target by, const Reduction& reduction,
                  const Dims& features);

std::vector<double> edge_map(const Edges& edges, const Message& message, const Dims& features,
                             const Dims& out_features);

}  // namespace reference
}  // namespace edgewise::test
