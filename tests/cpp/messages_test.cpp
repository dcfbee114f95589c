#include <cmath>
#include <deque>

#include "core/require.h"
#include "support/backends.h"
#include "support/reference.h"

namespace edgewise::test {
namespace {

constexpr auto kFloats = {DType::f16, DType::bf16, DType::f32, DType::f64};
constexpr auto kIntegers = {DType::u8, DType::i8, DType::i16, DType::i32, DType::i64};
constexpr auto kListed = {Target::src, Target::dst, Target::type};
constexpr auto kTargets = {Target::src, Target::dst, Target::type, Target::edge};

/// One graph and the arrays of some calls on it, each compared with the reference.
class Trial {
 public:
  struct Tools : EveryBackend {
    using EveryBackend::blank, EveryBackend::context, EveryBackend::list;
  };

  Trial(const Edges& edges, DType dtype, const Dims& features, std::mt19937_64& rng)
      : edges_(edges),
        graph_(Tools::list(edges.lists[0]), Tools::list(edges.lists[1], DType::i32), edges.sizes[0],
               edges.sizes[1], Tools::list(edges.lists[2]), Tools::context()),
        dtype_(dtype),
        features_(features),
        rng_(rng) {}

  bool vary_layouts = false;
  bool add_specials = false;
  int threads = 2;
  Order usual_order = Order::dense;

  /// Powers of two, so that quotients are exact too; for a product, only 1 and -1.
  Operand operand(Target target, const Dims& features, int largest_exponent = 2) {
    Tensor& values = keep(dtype_, target, features);
    for (int64_t i = 0; i < values.size(); ++i) {
      double value = std::ldexp(rng_() % 2 == 0 || dtype_ == DType::u8 ? 1 : -1,
                                static_cast<int>(rng_() % (largest_exponent + 1)));
      if (add_specials && rng_() % 50 == 0)
        value *= std::array{0.0, HUGE_VAL, std::nan("")}[rng_() % 3];
      values.set(i, value);
    }
    return {values, target};
  }

  /// Checks the reduction, and returns the winners in both forms.
  std::pair<Winners, Winners> check_aggregate(const Message& message, Target by,
                                              Reduction reduction,
                                              std::optional<DType> arg_type = {}) {
    const Tensor& out = keep(dtype_, by, features_);
    const Tensor& arg = keep(arg_type.value_or(DType::i32), by, features_);
    const Tensor counts = Tools::blank(DType::i32, {edges_.count(by)});
    if (arg_type) reduction.arg = arg.view();
    if (reduction.reduce == Reduce::mean) reduction.counts = counts.view();

    aggregate(graph_, message, by, reduction, out, Tools::context(threads));

    const auto expected = reference::aggregate(edges_, message, by, reduction, features_);
    EXPECT_TRUE(same(out.values(), expected.values));
    EXPECT_TRUE(!arg_type || same(arg.values(), expected.args));
    EXPECT_TRUE(!reduction.counts || out.size() == 0 || same(counts.values(), expected.counts));
    return {Winners{{arg, by}}, Winners{{out, by}, message.formula}};
  }

  void check_edge_map(const Message& message, const Dims& out_features) {
    const Tensor& out = keep(dtype_, Target::edge, out_features);

    edge_map(graph_, message, out, Tools::context());

    EXPECT_TRUE(same(out.values(), reference::edge_map(edges_, message, features_, out_features)));
  }

 private:
  Tensor& keep(DType dtype, Target target, const Dims& features) {
    Dims shape{edges_.count(target)};
    for (const int64_t size : features) shape.push_back(size);
    const Order order =
        vary_layouts && rng_() % 2 == 0 ? static_cast<Order>(rng_() % 4) : usual_order;
    return arrays_.emplace_back(Tools::blank(dtype, shape, order));
  }

  const Edges& edges_;
  Graph graph_;
  DType dtype_;
  Dims features_;
  std::mt19937_64& rng_;
  std::deque<Tensor> arrays_;
};

testing::Message describe(const Edges& edges, DType dtype, const Dims& features) {
  std::ostringstream text;
  text << edges.name << ' ' << dtype << ' ' << features;
  return testing::Message() << text.str();
}

TEST_P(EveryBackend, RspmmAndItsGradientsMatchReferenceAtEveryWidth) {
  const std::vector<Edges> graphs = hard_graphs(rng_);
  for (const int64_t width :
       {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 71, 72, 100, 128, 129, 515}) {
    for (const DType dtype : kFloats) {
      const Edges& edges = graphs[width > 200 ? 4 : 3 + below(5)];
      SCOPED_TRACE(describe(edges, dtype, {width}));
      Trial trial(edges, dtype, {width}, rng_);
      const Operand x = trial.operand(Target::src, {width});
      const Operand relation = trial.operand(Target::type, {width});
      const Operand weight = trial.operand(Target::edge, {});
      const Operand grad = trial.operand(Target::dst, {width});
      const Combine combine = one_of({Combine::mul, Combine::add});
      const Message forward{{x, combine, relation, weight}};
      const Formula for_x = combine == Combine::mul ? Formula{grad, combine, relation, weight}
                                                    : Formula{grad, Combine::copy, {}, weight};

      trial.check_aggregate(forward, Target::dst, {one_of({Reduce::sum, Reduce::mean})});
      trial.check_aggregate(forward, Target::dst, {one_of({Reduce::min, Reduce::max})});
      const auto [by_arg, by_value] = trial.check_aggregate(
          forward, Target::dst, {one_of({Reduce::min, Reduce::max})}, DType::i32);
      trial.check_aggregate({for_x, by_arg}, Target::src, {});
      trial.check_aggregate({for_x, by_value}, Target::type, {});
      trial.check_edge_map({{x, combine, relation, grad}}, {1});
      trial.check_edge_map(forward, {width});
    }
  }
}

TEST_P(EveryBackend, RandomMessagesMatchReference) {
  const std::vector<Edges> graphs = hard_graphs(rng_);
  for (int round = 0; round < 300; ++round) {
    const Edges& edges = graphs[round % graphs.size()];
    const DType dtype = one_of(kFloats);
    const Dims features = one_of<Dims>(
        {{}, {1}, {0}, {3}, {8}, {20}, {2, 1}, {4, 8}, {3, 5}, {2, 16}, {2, 36}, {2, 3, 4}});
    SCOPED_TRACE(describe(edges, dtype, features) << " round " << round);
    Trial trial(edges, dtype, features, rng_);
    trial.vary_layouts = below(2) == 0;
    trial.add_specials = below(3) == 0;
    const auto any_operand = [&](bool may_broadcast) {
      Dims own;
      for (const int64_t size : features) {
        const bool broadcasts = may_broadcast && below(3) == 0;
        if (!broadcasts || own.size() > 0 || below(2) == 0) own.push_back(broadcasts ? 1 : size);
      }
      return trial.operand(one_of(kTargets), own);
    };
    const auto any_formula = [&] {
      const bool lhs_broadcasts = below(4) == 0;
      Formula formula{any_operand(lhs_broadcasts)};
      if (lhs_broadcasts || below(4) > 0) {
        formula.combine =
            one_of({Combine::add, Combine::sub, Combine::mul, Combine::mul, Combine::div});
        formula.rhs = any_operand(!lhs_broadcasts);
      }
      if (below(2) == 0) formula.weight = any_operand(true);
      return formula;
    };
    const Message message{any_formula()};
    Dims summed = features;
    if (summed.size() > 0) summed[static_cast<int>(below(summed.size()))] = 1;

    trial.check_aggregate(message, one_of(kListed),
                          {one_of({Reduce::sum, Reduce::mean, Reduce::min, Reduce::max}),
                           one_of<std::optional<double>>({{}, -7})});
    trial.check_edge_map(message, one_of({features, summed}));
    const auto [by_arg, by_value] =
        trial.check_aggregate(message, one_of(kListed), {one_of({Reduce::min, Reduce::max})},
                              one_of({DType::i32, DType::i64}));
    const Message selected{any_formula(), one_of({by_arg, by_value})};
    trial.check_aggregate(selected, one_of(kListed), {});
    trial.check_edge_map(selected, one_of({features, summed}));
  }
}

TEST_P(EveryBackend, CopiesOfEveryTypeMatchReference) {
  const std::vector<Edges> graphs = hard_graphs(rng_);
  for (int round = 0; round < 120; ++round) {
    const Edges& edges = graphs[round % graphs.size()];
    const DType dtype = one_of(round % 3 == 0 ? kFloats : kIntegers);
    const Dims features{one_of({1, 1, 2, 3, 8, 13, 16, 40})};
    SCOPED_TRACE(describe(edges, dtype, features) << " round " << round);
    Trial trial(edges, dtype, features, rng_);
    trial.vary_layouts = below(3) == 0;
    const Message items{{trial.operand(Target::edge, features, 4)}};

    trial.check_aggregate(items, Target::dst,
                          {one_of({Reduce::sum, Reduce::mean, Reduce::min, Reduce::max})});
    trial.check_aggregate(items, Target::dst, {one_of({Reduce::min, Reduce::max})}, DType::i64);
    trial.check_aggregate({{trial.operand(Target::edge, features, 0)}}, Target::dst, {Reduce::mul});
    trial.check_edge_map({{trial.operand(Target::dst, features)}}, features);
  }
}

TEST_P(EveryBackend, LongInputsMatchReference) {
  // Enough items for several unsorted chunks, and enough reuse of a large table to pack it.
  for (const auto& [nodes, width] : {std::pair<int64_t, int64_t>{300, 2}, {2100, 1030}}) {
    if (width > 2 && !on_cpu()) continue;
    Edges edges{"long", {}, {nodes, 50, 1}};
    for (int64_t e = 0; e < (width == 2 ? 70'000 : 6 * nodes); ++e) {
      for (int list = 0; list < 3; ++list) edges.lists[list].push_back(below(edges.sizes[list]));
    }
    Trial trial(edges, DType::f32, {width}, rng_);
    trial.add_specials = width == 2;
    const Operand rows = trial.operand(width == 2 ? Target::edge : Target::src, {width});

    trial.check_aggregate({{rows}}, Target::dst, {Reduce::mean});
    trial.check_aggregate({{rows}}, Target::dst, {Reduce::max}, DType::i64);
    trial.check_edge_map({{rows, Combine::mul, trial.operand(Target::dst, {width})}}, {1});
  }
}

TEST_P(EveryBackend, UnsortedItemsMatchReferenceHoweverThreadsShareThem) {
  if (!on_cpu()) GTEST_SKIP() << "a GPU sorts the items";
  // Keys that move on with the items make many chunks; scattered ones make few, which threads
  // split.
  // A spread of 0 stands for scattered keys and a hub.
  constexpr int64_t kItems = 135'000;
  constexpr int64_t kNodes = 70'000;
  for (const int64_t spread : {int64_t{30}, kNodes, int64_t{0}}) {
    Edges edges{"spread " + std::to_string(spread), {}, {50, kNodes, 1}};
    for (int64_t e = 0; e < kItems; ++e) {
      edges.lists[0].push_back(below(50));
      edges.lists[1].push_back(spread > 0 ? ((e / 2) + below(spread)) % kNodes
                                          : below(2) * below(kNodes));
      edges.lists[2].push_back(0);
    }
    for (const int64_t width : {1, 3}) {
      const DType dtype = one_of(kFloats);
      SCOPED_TRACE(describe(edges, dtype, {width}));
      Trial trial(edges, dtype, {width}, rng_);
      trial.threads = one_of({2, 7, 7});
      trial.vary_layouts = width > 1;
      trial.add_specials = true;
      const Operand items = trial.operand(Target::edge, {width});

      trial.check_aggregate({{items, Combine::mul, trial.operand(Target::src, {width})}},
                            Target::dst, {Reduce::mean, -7});
      trial.check_aggregate({{items}}, Target::dst, {Reduce::min, -7});
      trial.check_aggregate({{items}}, Target::dst, {Reduce::max, -7}, DType::i64);
    }
  }
}

TEST_P(EveryBackend, ArraysStoredColumnByColumnMatchReference) {
  const std::vector<Edges> graphs = hard_graphs(rng_);
  for (int round = 0; round < 32; ++round) {
    const Edges& edges = graphs[round % graphs.size()];
    const DType dtype = one_of(round % 5 == 0 ? kIntegers : kFloats);
    const Dims features{one_of({2, 5, 16, 17, 70})};
    SCOPED_TRACE(describe(edges, dtype, features));
    Trial trial(edges, dtype, features, rng_);
    trial.usual_order = Order::transposed;
    const Message items{{trial.operand(Target::edge, features)}};

    trial.check_aggregate(items, Target::dst, {Reduce::mean});
    trial.check_aggregate(items, Target::dst, {Reduce::max}, one_of({DType::i32, DType::i64}));
    trial.check_edge_map({{trial.operand(Target::dst, features)}}, features);
  }
}

TEST_P(EveryBackend, WideRowsInShortGroupsMatchReference) {
  // Most nodes receive an edge or none, and one more than fit in a block.
  Edges edges{"short groups", {}, {700, 300, 1}};
  for (int64_t e = 0; e < 600; ++e) {
    edges.lists[0].push_back(below(700));
    edges.lists[1].push_back(e % 2 == 0 ? 7 : below(300));
    edges.lists[2].push_back(0);
  }
  for (const DType dtype : kFloats) {
    const Dims features{one_of({70, 200, 530})};
    SCOPED_TRACE(describe(edges, dtype, features));
    Trial trial(edges, dtype, features, rng_);
    trial.add_specials = true;
    const Formula weighted{
        trial.operand(Target::src, features), Combine::copy, {}, trial.operand(Target::edge, {})};

    trial.check_aggregate({weighted}, Target::dst, {});
    trial.check_aggregate({{trial.operand(Target::edge, features)}}, Target::dst, {Reduce::max});
    trial.check_edge_map({{weighted.lhs}}, features);
  }
}

TEST_P(EveryBackend, ResultsHaveTheSameBitsForAnyThreadCount) {
  const int64_t edges = on_cpu() ? 140'000 : 5000;
  for (const auto& sizes : {std::pair<int64_t, int64_t>{500, 1}, {500, 24}, {edges / 2, 1}}) {
    const int64_t nodes = sizes.first;
    const int64_t width = sizes.second;
    std::vector<int64_t> dst(edges);
    for (int64_t& node : dst) node = below(2) == 0 ? 3 : below(nodes);
    Tensor values = blank(DType::f32, {edges, width});
    std::normal_distribution<double> normal;
    for (int64_t i = 0; i < values.size(); ++i)
      values.set(i, std::exp(5 * normal(rng_)) * normal(rng_));
    const auto sum_with = [&](int threads) {
      const Graph graph({}, Groups(list(dst), nodes, context(threads)));
      const Tensor out = blank(DType::f32, {nodes, width});
      aggregate(graph, {{{values}}}, Target::dst, {}, out, context(threads));
      return out.values();
    };

    const std::vector<double> serial = sum_with(1);

    EXPECT_TRUE(same(sum_with(2), serial));
    EXPECT_TRUE(same(sum_with(7), serial));
  }
}

}  // namespace
}  // namespace edgewise::test
