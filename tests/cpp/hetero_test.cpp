#include <numeric>

#include "support/backends.h"
#include "support/reference.h"

namespace edgewise::test {
namespace {

constexpr std::array<int64_t, 3> kNodes = {9, 1, 30};

template <class Element>
std::vector<Element> views_of(const std::vector<Tensor>& tensors) {
  return {tensors.begin(), tensors.end()};
}

/// Random relations as CSR with shuffled edge ids, and the same as plain lists. The first is empty.
struct Problem {
  struct Tools : EveryBackend {
    using EveryBackend::list;
  };

  std::vector<Edges> lists;
  std::vector<Relation> relations;
  std::vector<Tensor> arrays;

  explicit Problem(std::mt19937_64& rng) {
    for (int type = 0; type < 7; ++type) {
      const int src_type = type % 3;
      const int dst_type = type / 2 % 3;
      const int64_t edges = type == 0 ? 0 : static_cast<int64_t>(rng() % (type == 3 ? 900 : 40));
      std::vector<int64_t> ids(edges);
      std::iota(ids.begin(), ids.end(), 0);
      Edges& own = lists.emplace_back(Edges{"", {}, {kNodes.at(src_type), kNodes.at(dst_type), 1}});
      for (int end = 0; end < 3; ++end) {
        for (int64_t e = 0; e < edges; ++e)
          own.lists[end].push_back(static_cast<int64_t>(rng() % own.sizes[end]));
      }
      std::ranges::sort(ids, {}, [&](int64_t e) { return own.lists[0][e]; });
      std::vector<int64_t> offsets(own.sizes[0] + 1);
      std::vector<int64_t> columns;
      for (const int64_t e : ids) {
        ++offsets[own.lists[0][e] + 1];
        columns.push_back(own.lists[1][e]);
      }
      std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
      const auto keep = [&](const std::vector<int64_t>& values) -> View {
        return arrays.emplace_back(Tools::list(values, type % 2 == 0 ? DType::i32 : DType::i64));
      };
      relations.push_back({src_type, dst_type, keep(offsets), keep(columns), keep(ids)});
    }
  }
};

TEST_P(EveryBackend, HeteroSddmmMatchesReferenceWhenTypesDifferInWidth) {
  const Problem problem(rng_);
  const HeteroGraph graph(problem.relations, kNodes, context());
  for (int round = 0; round < 24; ++round) {
    const DType dtype = one_of({DType::f16, DType::bf16, DType::f32, DType::f64});
    const SddmmOptions options{one_of({Combine::copy, Combine::add, Combine::sub, Combine::mul}),
                               below(2) == 0, one_of({Target::src, Target::dst}), Target::edge};
    const std::array<int64_t, 3> widths = {one_of({1, 16}), 16, one_of({3, 16})};
    std::vector<Tensor> lhs;
    std::vector<Tensor> rhs;
    std::vector<Tensor> out;
    lhs.reserve(kNodes.size());
    for (int type = 0; type < 3; ++type)
      lhs.push_back(random(dtype, {kNodes.at(type), widths.at(type)}));
    for (int type = 0; type < graph.num_edge_types(); ++type) {
      const int64_t width = widths.at(graph.array_for(type, options.lhs_target));
      rhs.push_back(random(dtype, {graph.count(type, Target::edge), width},
                           one_of({Order::dense, Order::padded_rows})));
      out.push_back(blank(dtype, {graph.count(type, Target::edge), options.dot ? 1 : width}));
    }

    sddmm(graph, views_of<View>(lhs), views_of<View>(rhs), views_of<MutableView>(out), options,
          context());

    for (int type = 0; type < graph.num_edge_types(); ++type) {
      Formula formula{{lhs[graph.array_for(type, options.lhs_target)], options.lhs_target},
                      options.combine};
      if (options.combine != Combine::copy) formula.rhs = {rhs[type]};
      EXPECT_TRUE(same(out[type].values(), reference::edge_map(problem.lists[type], {formula},
                                                               {rhs[type].view().shape[1]},
                                                               {out[type].view().shape[1]})))
          << "round " << round << ", type " << type;
    }
  }
}

TEST_P(EveryBackend, HeteroSpmmAndSoftmaxAreJointOverTypes) {
  const Problem problem(rng_);
  const HeteroGraph graph(problem.relations, kNodes, context());
  std::vector<Tensor> x;
  std::vector<Tensor> logits;
  std::vector<Tensor> shares;
  x.reserve(kNodes.size());
  for (const int64_t nodes : kNodes) x.push_back(random(DType::f64, {nodes, 4}));
  for (const Edges& edges : problem.lists) {
    logits.push_back(random(DType::f64, {edges.count(Target::edge), 1}));
    shares.push_back(blank(DType::f64, {edges.count(Target::edge), 1}));
  }
  const Tensor out = blank(DType::f64, {graph.first_node(3), 4});

  edge_softmax(graph, views_of<View>(logits), views_of<MutableView>(shares), Target::dst,
               context());
  spmm(graph, views_of<View>(x), views_of<View>(shares), out, Combine::mul, {}, context());

  std::vector<double> expected(out.size());
  std::vector<double> totals(graph.first_node(3));
  for (int type = 0; type < graph.num_edge_types(); ++type) {
    const std::vector<double> own = logits[type].values();
    const std::vector<double> rows = x[graph.array_for(type, Target::src)].values();
    for (int64_t e = 0; e < std::ssize(own); ++e) {
      const int64_t node =
          graph.first_node(graph.array_for(type, Target::dst)) + problem.lists[type].lists[1][e];
      totals[node] += std::exp(own[e]);
      for (int i = 0; i < 4; ++i)
        expected[(node * 4) + i] +=
            std::exp(own[e]) * rows[(problem.lists[type].lists[0][e] * 4) + i];
    }
  }
  for (int64_t i = 0; i < out.size(); ++i) expected[i] /= totals[i / 4] > 0 ? totals[i / 4] : 1;
  EXPECT_TRUE(same(out.values(), expected, 1e-12));
}

TEST_P(EveryBackend, HeteroGraphNamesBadInputAndWritesNothing) {
  const Tensor offsets = list({0, 2});
  const Tensor columns = list({0, 0});
  const Tensor ones = list({1, 1});
  const std::array<int64_t, 2> nodes = {1, 1};
  const auto making = [&](const Relation& relation) {
    return [=] { HeteroGraph({&relation, 1}, nodes, context()); };
  };
  EXPECT_THAT(making({0, 1, offsets, ones}), throws<std::out_of_range>("columns holds 1"));
  EXPECT_THAT(making({0, 2, offsets, columns}), throws<std::out_of_range>("node type 2"));
  EXPECT_THAT(making({0, 1, offsets, columns, ones}),
              throws<std::invalid_argument>("edge_ids holds 1 twice"));

  const std::array<Relation, 2> relations = {Relation{0, 0, offsets, columns},
                                             Relation{1, 1, offsets, columns}};
  const HeteroGraph graph(relations, nodes, context());
  const std::vector<Tensor> x = {random(DType::f32, {1, 2}), random(DType::f32, {1, 3})};
  const Tensor good = blank(DType::f32, {2, 1});
  const auto into = [&](const Tensor& second) {
    return [&, second] {
      sddmm(graph, views_of<View>(x), views_of<View>(x), views_of<MutableView>({good, second}), {},
            context());
    };
  };
  EXPECT_THAT(into(blank(DType::f32, {1, 1})),
              throws<std::invalid_argument>("out[1] has shape [1, 1]"));
  EXPECT_THAT(into(blank(DType::f64, {2, 1})), throws<TypeError>("out is float64"));
  EXPECT_THAT(into(good), throws<std::invalid_argument>("overlap"));
  EXPECT_TRUE(same(good.values(), {101, 101}));
}

TEST_P(EveryBackend, SpmmAndSddmmGiveHandComputedValues) {
  const Graph graph(list({1, 0}), list({0, 0}), 2, 1, {}, context());
  const Tensor x = tensor(DType::f32, {2, 2}, {1, 2, 30, 40});
  const Tensor y = tensor(DType::f32, {1, 2}, {5, 6});
  const Tensor edges = blank(DType::f32, {2, 1});
  const Tensor nodes = blank(DType::f32, {1, 2});

  sddmm(graph, x, y, edges, {}, context());
  spmm(graph, x, edges, nodes, Combine::sub, {Reduce::max}, context());

  EXPECT_TRUE(same(edges.values(), {390, 17}));
  EXPECT_TRUE(same(nodes.values(), {-16, -15}));
}

}  // namespace
}  // namespace edgewise::test
