#include "support/backends.h"

namespace edgewise::test {
namespace {

TEST_P(EveryBackend, RspmmGivesHandComputedValues) {
  const Graph graph(list({1, 0, 1}), list({0, 2, 0}), 2, 3, list({0, 1, 1}), context());
  const Tensor relation = tensor(DType::f32, {2, 1}, {2, -3});
  const Tensor x = tensor(DType::f32, {2, 1}, {1, 10});
  const Tensor weight = tensor(DType::f32, {3}, {1, 2, 4});
  const auto run = [&](Combine combine, Reduce reduce) {
    const Tensor out = blank(DType::f32, {3, 1});
    rspmm(graph, relation, x, out, {weight, combine, {reduce}}, context());
    return out.values();
  };

  EXPECT_TRUE(same(run(Combine::mul, Reduce::sum), {-100, 0, -6}));
  EXPECT_TRUE(same(run(Combine::mul, Reduce::max), {20, 0, -6}));
  EXPECT_TRUE(same(run(Combine::add, Reduce::mean), {20, 0, -4}));
  EXPECT_TRUE(same(run(Combine::add, Reduce::min), {12, 0, -4}));
}

TEST_P(EveryBackend, RspmmNamesBadInputAndWritesNothing) {
  const Graph graph(list({1, 0}), list({0, 1}), 2, 2, list({0, 1}), context());
  const Tensor good = random(DType::f32, {2, 4});
  const Tensor out = blank(DType::f32, {2, 4});
  const auto with = [&](const View& relation, const View& x, const RspmmOptions& options = {}) {
    return [=, &graph, &out] { rspmm(graph, relation, x, out, options, context()); };
  };
  const Tensor one_row = random(DType::f32, {1, 4});
  const Tensor narrow = random(DType::f32, {2, 3});
  const Tensor doubles = random(DType::f64, {2, 4});
  const Tensor weights = random(DType::f32, {3});
  View elsewhere = good;
  elsewhere.device = {Device::Kind::hip, 3};
  using Invalid = std::invalid_argument;

  EXPECT_THAT(with(one_row, good),
              throws<Invalid>("rspmm: relation has 1 rows, but the graph has 2 edge types"));
  EXPECT_THAT(with(good, one_row),
              throws<Invalid>("x has 1 rows, but the graph has 2 source nodes"));
  EXPECT_THAT(with(narrow, good), throws<Invalid>("relation has shape [2, 3] and x has [2, 4]"));
  EXPECT_THAT(with(narrow, narrow), throws<Invalid>("the rows of out have shape [4]"));
  EXPECT_THAT(with(doubles, good), throws<TypeError>("relation is float64, but x is float32"));
  EXPECT_THAT(with(good, good, {weights}), throws<Invalid>("edge_weight has 3 rows"));
  EXPECT_THAT(with(good, elsewhere), throws<Invalid>("x is on hip:3"));
  EXPECT_THAT(with(good, out), throws<Invalid>("out overlaps the memory of x"));
  EXPECT_THAT(out.values(), testing::Each(101));
}

TEST(Graph, NamesBadInput) {
  using List = std::vector<int64_t>;
  EXPECT_THAT([] { Graph(List{0}, List{2}, 2, 2); },
              throws<std::out_of_range>("Graph: dst holds 2, outside the range [0, 2)"));
  EXPECT_THAT([] { Graph(List{0, 1}, List{1}, 2, 2); },
              throws<std::invalid_argument>("src lists 2 edges, but dst lists 1"));
}

}  // namespace
}  // namespace edgewise::test
