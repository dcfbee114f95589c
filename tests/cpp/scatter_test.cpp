#include <cmath>
#include <numeric>

#include "support/backends.h"
#include "support/reference.h"

namespace edgewise::test {
namespace {

constexpr double kInf = HUGE_VAL;
const double kNan = std::nan("");

/// A result for each item or, for logsumexp and std, one for the group.
std::vector<double> reference_statistic(Statistic statistic, std::vector<double> x) {
  const auto count = static_cast<double>(x.size());
  const auto sum_of = [&](auto term) {
    return std::transform_reduce(x.begin(), x.end(), 0.0, std::plus(), term);
  };
  if (statistic == Statistic::std) {
    const double mean = sum_of([](double v) { return v; }) / count;
    return {std::sqrt(sum_of([&](double v) { return (v - mean) * (v - mean); }) /
                      std::max(count - 1, 1.0))};
  }
  const double total = std::log(sum_of([](double v) { return std::exp(v); }));
  if (statistic == Statistic::logsumexp) return {total};
  for (double& v : x) v = statistic == Statistic::softmax ? std::exp(v - total) : v - total;
  return x;
}

TEST_P(EveryBackend, StatisticsMatchReference) {
  const std::vector<Edges> graphs = hard_graphs(rng_);
  for (int round = 0; round < 96; ++round) {
    const Edges& edges = graphs[round / 4 % graphs.size()];
    const auto kind = static_cast<Statistic>(round % 4);
    const DType dtype = one_of({DType::f16, DType::bf16, DType::f32, DType::f64});
    const int64_t width = one_of({1, 3, 8, 36});
    const int64_t items = edges.count(Target::edge);
    const bool per_item = kind <= Statistic::log_softmax;
    SCOPED_TRACE(edges.name + " round " + std::to_string(round));
    const Tensor x = random(dtype, {items, width}, one_of({Order::dense, Order::transposed}));
    const Tensor out = blank(dtype, {per_item ? items : edges.sizes[1], width});

    statistic(Graph({}, Groups(list(edges.lists[1]), edges.sizes[1], context())), {x}, {kind}, out,
              context());

    const std::vector<double> values = x.values();
    std::vector<std::vector<int64_t>> members(edges.sizes[1]);
    for (int64_t item = 0; item < items; ++item) members[edges.lists[1][item]].push_back(item);
    std::vector<double> expected(out.size());
    for (int64_t cell = 0; cell < edges.sizes[1] * width; ++cell) {
      const std::vector<int64_t>& own = members[cell / width];
      std::vector<double> column(own.size());
      std::ranges::transform(own, column.begin(),
                             [&](int64_t item) { return values[(item * width) + (cell % width)]; });
      const std::vector<double> results = reference_statistic(kind, column);
      for (std::size_t i = 0; i < results.size(); ++i)
        expected[per_item ? (own[i] * width) + (cell % width) : cell] = results[i];
    }
    const double tolerances[] = {5e-4, 4e-3, 2e-5, 1e-12};
    EXPECT_TRUE(same(out.values(), expected, tolerances[static_cast<int>(dtype)]));
  }
}

TEST_P(EveryBackend, StatisticsHandleInfinitiesAndLargeValues) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Groups groups = Groups::from_lengths(list({2, 2, 2, 2, 2, 0}), 10, context());
    const Tensor x = tensor(dtype, {10}, {-kInf, -kInf, -kInf, 3, kInf, 1, kNan, 1, 1e30, 1e30});
    const Tensor items = blank(dtype, {10});
    const Tensor totals = blank(dtype, {6});
    const double half = std::log(0.5);

    softmax(x, groups, items, context());
    EXPECT_TRUE(same(items.values(), {kNan, kNan, 0, 1, kNan, kNan, kNan, kNan, 0.5, 0.5}));
    log_softmax(x, groups, items, context());
    EXPECT_TRUE(
        same(items.values(), {-kInf, -kInf, -kInf, 0, kNan, kNan, kNan, kNan, half, half}, 1e-6));
    logsumexp(x, groups, totals, context());
    EXPECT_TRUE(same(totals.values(), {-kInf, 3, kInf, kNan, 1e30, -kInf}, 1e-6));
    standard_deviation(x, groups, totals, 0, context());
    EXPECT_TRUE(same(totals.values(), {kNan, kNan, kNan, kNan, 0, 0}));
  }
}

TEST_P(EveryBackend, ScatterAndGatherWorkAlongAnyAxis) {
  const Groups groups(list({2, 0, 2}), {}, context());
  const Tensor x = tensor(DType::i16, {2, 3}, {1, 2, 3, 40, 50, 60});
  const Tensor sums = blank(DType::i16, {2, 3});
  const Tensor spread = blank(DType::i16, {2, 3});

  scatter(x.view().with_rows_on(1), groups, sums.view().with_rows_on(1), {}, context());
  gather(sums.view().with_rows_on(1), groups, spread.view().with_rows_on(1), context());

  EXPECT_TRUE(same(sums.values(), {2, 0, 4, 50, 0, 100}));
  EXPECT_TRUE(same(spread.values(), {4, 2, 4, 100, 50, 100}));
  EXPECT_THAT([&] { scatter(x, groups, sums, {}, context()); },
              throws<std::invalid_argument>("scatter: x has 2 rows, but there are 3 items"));
  EXPECT_THAT([&] { Groups::from_lengths(list({1, 1}), 3, context()); },
              throws<std::invalid_argument>("lengths add up to 2, but there are 3 items"));
}

}  // namespace
}  // namespace edgewise::test
