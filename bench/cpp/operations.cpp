#include "operations.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

namespace edgewise::bench {
namespace {

using Floats = std::vector<float>;
using List = std::vector<int64_t>;
using Visit = std::function<void(const Operation&)>;
constexpr int64_t kTypes = 16;

struct Edges {
  int64_t nodes;
  List src, dst, type;

  Edges(Topology topology, int64_t count) : nodes(count / (topology <= Topology::grid ? 4 : 10)) {
    std::mt19937_64 rng(0);  // NOLINT(bugprone-random-generator-seed)
    const auto below = [&](int64_t bound) { return static_cast<int64_t>(rng() % bound); };
    // Scrambled, so that the popular nodes are not neighbours in memory.
    const auto popular = [&] {
      const double rank =
          std::pow(std::uniform_real_distribution()(rng), 3) * static_cast<double>(nodes);
      return static_cast<int64_t>(rank) * 2'147'483'647 % nodes;
    };
    const auto side = static_cast<int64_t>(std::sqrt(nodes));
    for (int64_t e = 0; e < count; ++e) {
      const int64_t node = e * nodes / count;
      const auto in_molecule = [&] { return std::min(nodes - 1, (node / 25 * 25) + below(25)); };
      const auto [from, to] = [&]() -> std::pair<int64_t, int64_t> {
        if (topology == Topology::molecules) return {in_molecule(), in_molecule()};
        if (topology == Topology::grid)
          return {(nodes + node + std::array<int64_t, 4>{-side, -1, 1, side}[e % 4]) % nodes, node};
        if (topology == Topology::power_law) return {below(nodes), popular()};
        return {below(nodes), below(5) > 0 ? nodes / 3 : below(nodes)};
      }();
      src.push_back(from);
      dst.push_back(to);
      type.push_back(below(kTypes));
    }
  }

  [[nodiscard]] int64_t count() const { return std::ssize(src); }
};

/// Rows of small whole numbers, whose sums are exact in any order.
struct Rows {
  Floats values;
  int64_t rows, width;

  Rows(int64_t rows, int64_t width) : values(rows * width), rows(rows), width(width) {
    std::minstd_rand rng(rows);
    for (float& value : values) value = static_cast<float>(rng() % 5) - 2;
  }

  float* operator[](int64_t row) { return values.data() + (row * width); }
  MutableView view() { return {values.data(), {rows, width}}; }
  void fill(float value) { std::ranges::fill(values, value); }
};

/// Calls fn(edge, column) for every feature of every edge.
template <class Fn>
void each(const Edges& edges, int64_t width, const Fn& fn) {
  for (int64_t e = 0; e < edges.count(); ++e) {
    for (int64_t i = 0; i < width; ++i) fn(e, i);
  }
}

template <class Ours, class Plain>
Operation writing(Rows& out, const std::string& name, Ours ours, Plain plain) {
  return {name, [&out, ours](const Context& context) -> View { return ours(context), out.view(); },
          [&out, plain]() -> View { return plain(), out.view(); }};
}

void visit_scatters(const Edges& edges, int64_t width, const Visit& visit) {
  const List& dst = edges.dst;
  Rows items(edges.count(), width);
  Rows nodes(edges.nodes, width);
  Rows to_items(edges.count(), width);
  Rows to_nodes(edges.nodes, width);
  const auto groups = [&](const Context& context) { return Groups(dst, edges.nodes, context); };
  const auto sum = [&](Rows& from) {
    to_nodes.fill(0);
    each(edges, width, [&](int64_t e, int64_t i) { to_nodes[dst[e]][i] += from[e][i]; });
  };
  const auto max = [&] {
    to_nodes.fill(-HUGE_VALF);
    each(edges, width, [&](int64_t e, int64_t i) {
      to_nodes[dst[e]][i] = std::max(to_nodes[dst[e]][i], items[e][i]);
    });
  };
  visit(writing(
      to_nodes, "scatter sum",
      [&](const Context& c) { scatter(items.view(), groups(c), to_nodes.view(), {}, c); },
      [&] { sum(items); }));
  visit(writing(
      to_nodes, "scatter max",
      [&](const Context& c) {
        scatter(items.view(), groups(c), to_nodes.view(), {Reduce::max, -HUGE_VAL}, c);
      },
      max));
  visit(writing(
      to_items, "gather",
      [&](const Context& c) { gather(nodes.view(), groups(c), to_items.view(), c); },
      [&] {
        each(edges, width, [&](int64_t e, int64_t i) { to_items[e][i] = nodes[dst[e]][i]; });
      }));
  visit(writing(
      to_items, "softmax",
      [&](const Context& c) { softmax(items.view(), groups(c), to_items.view(), c); },
      [&] {
        max();
        each(edges, width, [&](int64_t e, int64_t i) {
          to_items[e][i] = std::exp(items[e][i] - to_nodes[dst[e]][i]);
        });
        sum(to_items);
        each(edges, width, [&](int64_t e, int64_t i) { to_items[e][i] /= to_nodes[dst[e]][i]; });
      }));
}

void visit_messages(const Edges& edges, int64_t width, const Visit& visit) {
  const auto make_graph = [&](const Context& context) {
    return Graph(edges.src, edges.dst, edges.nodes, edges.nodes, edges.type, context);
  };
  const Graph graph = make_graph({});
  Rows x(edges.nodes, width);
  Rows relation(kTypes, width);
  Rows weight(edges.count(), 1);
  Rows out(edges.nodes, width);
  Rows dots(edges.count(), 1);
  const auto sum_of = [&](const auto& factor) {
    return [&, factor] {
      out.fill(0);
      each(edges, width, [&](int64_t e, int64_t i) {
        out[edges.dst[e]][i] += factor(e, i) * x[edges.src[e]][i];
      });
    };
  };
  const auto related = sum_of([&](int64_t e, int64_t i) { return relation[edges.type[e]][i]; });
  visit(writing(
      out, "rspmm",
      [&](const Context& c) { rspmm(graph, relation.view(), x.view(), out.view(), {}, c); },
      related));
  visit(writing(
      out, "rspmm, new graph",
      [&](const Context& c) { rspmm(make_graph(c), relation.view(), x.view(), out.view(), {}, c); },
      related));
  visit(writing(
      out, "spmm",
      [&](const Context& c) {
        spmm(graph, x.view(), weight.view(), out.view(), Combine::mul, {}, c);
      },
      sum_of([&](int64_t e, int64_t) { return *weight[e]; })));
  visit(writing(
      dots, "sddmm",
      [&](const Context& c) { sddmm(graph, x.view(), x.view(), dots.view(), {}, c); },
      [&] {
        for (int64_t e = 0; e < edges.count(); ++e)
          *dots[e] = std::transform_reduce(x[edges.src[e]], x[edges.src[e]] + width,
                                           x[edges.dst[e]], 0.0F);
      }));
}

void visit_products(const Edges& edges, int64_t width, const Visit& visit) {
  Rows a(edges.count(), width);
  Rows b(kTypes * width, width);
  Rows c(edges.count(), width);
  Rows sums(kTypes * width, width);
  List ascending = edges.type;
  std::ranges::sort(ascending);
  const Groups segments(ascending, kTypes);
  const auto add = [&](float* to, float factor, const float* from) {
    for (int64_t i = 0; i < width; ++i) to[i] += factor * from[i];
  };
  const auto multiply = [&](const List& types) {
    c.fill(0);
    each(edges, width,
         [&](int64_t e, int64_t k) { add(c[e], a[e][k], b[(types[e] * width) + k]); });
  };
  visit(writing(
      c, "segment_mm",
      [&](const Context& context) {
        segment_mm(a.view(), b.view(), segments, c.view(), {}, context);
      },
      [&] { multiply(ascending); }));
  visit(writing(
      c, "gather_mm",
      [&](const Context& context) {
        gather_mm(a.view(), b.view(), {.b = edges.type}, c.view(), {}, context);
      },
      [&] { multiply(edges.type); }));
  visit(writing(
      sums, "gather_outer",
      [&](const Context& context) {
        gather_outer(a.view(), a.view(), {.b = edges.type}, sums.view(), {}, context);
      },
      [&] {
        sums.fill(0);
        each(edges, width,
             [&](int64_t e, int64_t k) { add(sums[(edges.type[e] * width) + k], a[e][k], a[e]); });
      }));
}

/// The square of the adjacency matrix.
void visit_spgemm(const Edges& edges, const Visit& visit) {
  const Graph graph(edges.src, edges.dst, edges.nodes, edges.nodes);
  const Index* offsets = graph.groups(Target::dst).offsets();
  const Index* columns = graph.rows(Target::src, Target::dst);
  const SparsePattern a{
      edges.nodes, edges.nodes, {offsets, {edges.nodes + 1}}, {columns, {edges.count()}}};
  const Floats ones(edges.count(), 1);
  CsrMatrix ours;
  Floats values;
  std::vector<Index> found;
  const auto gustavson = [&]() -> View {
    Floats sums(edges.nodes);
    values = Floats();
    found = std::vector<Index>();
    for (int64_t row = 0; row < edges.nodes; ++row) {
      for (Index i = offsets[row]; i < offsets[row + 1]; ++i) {
        for (Index j = offsets[columns[i]]; j < offsets[columns[i] + 1]; ++j) {
          if (sums[columns[j]] == 0) found.push_back(columns[j]);
          sums[columns[j]] += ones[i] * ones[j];
        }
      }
      std::sort(found.begin() + std::ssize(values), found.end());
      while (values.size() < found.size())
        values.push_back(std::exchange(sums[found[values.size()]], 0));
    }
    return values;
  };
  visit({"spgemm",
         [&](const Context& context) {
           ours = {};
           ours = spgemm({a, a}, {ones, ones}, context);
           return ours.values;
         },
         gustavson});
}

}  // namespace

std::string name_of(Topology topology) {
  return std::array{"molecules", "grid", "power law", "one hub"}[static_cast<int>(topology)];
}

void for_each_operation(Topology topology, int64_t edges, int64_t width, const Visit& visit) {
  const Edges graph(topology, edges);
  visit_scatters(graph, width, visit);
  visit_messages(graph, width, visit);
  // The types are alike in every topology, and the square of a hub is dense.
  if (topology == Topology::grid) visit_products(graph, width, visit);
  if (width == 1 && topology != Topology::hub) visit_spgemm(graph, visit);
}

double seconds_of(const std::function<void()>& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace edgewise::bench
