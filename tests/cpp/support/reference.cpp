#include "support/reference.h"

#include <algorithm>
#include <cmath>

#include "ops/layout.h"

namespace edgewise::test {

std::vector<Edges> hard_graphs(std::mt19937_64& rng) {
  const auto make = [&](const char* name, int64_t edges, std::array<int64_t, 3> sizes,
                        double skew) {
    Edges graph{name, {}, sizes};
    std::uniform_real_distribution<double> unit;
    for (int list = 0; list < 3; ++list) {
      for (int64_t e = 0; e < edges; ++e) {
        const auto rank =
            static_cast<int64_t>(std::pow(unit(rng), skew) * static_cast<double>(sizes[list]));
        graph.lists[list].push_back((rank + (sizes[list] / 2)) % sizes[list]);
      }
    }
    if (edges > 0) graph.lists[2].back() = sizes[2] - 1;
    return graph;
  };
  std::vector graphs = {
      make("no nodes", 0, {0, 0, 0}, 1),      make("no edges", 0, {3, 4, 0}, 1),
      make("one edge", 1, {1, 1, 1}, 1),      make("mostly empty", 40, {9, 1300, 3}, 1),
      make("even", 300, {30, 41, 5}, 1),      make("skewed", 1700, {50, 70, 4}, 6),
      make("one hub", 1600, {7, 3, 1}, 1000), make("sorted", 700, {20, 60, 6}, 3)};
  std::ranges::sort(graphs.back().lists[1]);
  return graphs;
}

namespace reference {
namespace {

/// Where each element of `features` lies in a row of shape `own` that broadcasts to it.
std::vector<int64_t> broadcast_offsets(const Dims& own, const Dims& features) {
  std::vector<int64_t> offsets(features.product());
  const Dims strides = own.dense_strides();
  for (int64_t f = 0; f < std::ssize(offsets); ++f) {
    int64_t rest = f;
    for (int back = 1; back <= std::min(own.size(), features.size()); ++back) {
      const int64_t size = features[features.size() - back];
      if (own[own.size() - back] > 1) offsets[f] += rest % size * strides[own.size() - back];
      rest /= size;
    }
  }
  return offsets;
}

std::vector<double> on_edges(const Edges& edges, const Operand& operand, const Dims& features) {
  const Dims own = features_of(operand.values.shape);
  const std::vector<double> values = values_of(operand.values);
  const std::vector<int64_t> offsets = broadcast_offsets(own, features);
  std::vector<double> result;
  for (int64_t e = 0; e < edges.count(Target::edge); ++e) {
    const int64_t row = edges.row(operand.target, e) * own.product();
    for (const int64_t offset : offsets) result.push_back(values[row + offset]);
  }
  return result;
}

std::vector<double> evaluate(const Edges& edges, const Formula& formula, const Dims& features) {
  std::vector<double> result = on_edges(edges, formula.lhs, features);
  const auto apply = [&](const std::optional<Operand>& operand, Combine combine) {
    if (!operand) return;
    const std::vector<double> other = on_edges(edges, *operand, features);
    for (std::size_t i = 0; i < result.size(); ++i) {
      if (combine == Combine::add) result[i] += other[i];
      if (combine == Combine::sub) result[i] -= other[i];
      if (combine == Combine::mul) result[i] *= other[i];
      if (combine == Combine::div) result[i] /= other[i];
    }
  };
  apply(formula.rhs, formula.combine);
  apply(formula.weight, Combine::mul);
  return result;
}

}  // namespace

std::vector<double> messages(const Edges& edges, const Message& message, const Dims& features) {
  std::vector<double> result = evaluate(edges, message.formula, features);
  if (!message.winners) return result;
  const auto& [record, original] = *message.winners;
  const std::vector<double> recorded = on_edges(edges, record, features);
  const auto rivals = original ? evaluate(edges, *original, features) : std::vector<double>();
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const int64_t edge = i / features.product();
    const bool won =
        original ? std::isnan(rivals[i]) || stored_as(record.values.dtype, rivals[i]) == recorded[i]
                 : recorded[i] == static_cast<double>(edge);
    if (!won) result[i] = 0;
  }
  return result;
}

Reduced aggregate(const Edges& edges, const Message& message, Target by, const Reduction& reduction,
                  const Dims& features) {
  const int64_t width = features.product();
  const Reduce reduce = reduction.reduce;
  const DType dtype = message.formula.lhs.values.dtype;
  const std::vector<double> all = messages(edges, message, features);
  Reduced out{
      std::vector(edges.count(by) * width, reduction.fill.value_or(reduce == Reduce::mul ? 1 : 0)),
      std::vector(edges.count(by) * width, static_cast<double>(edges.count(Target::edge))),
      std::vector(edges.count(by), 0.0)};
  for (int64_t e = 0; e < edges.count(Target::edge); ++e) {
    const int64_t group = edges.row(by, e);
    const bool is_first = out.counts[group]++ == 0;
    for (int64_t f = 0; f < width; ++f) {
      const double next = all[(e * width) + f];
      double& total = out.values[(group * width) + f];
      const bool beats = (reduce == Reduce::max ? next > total : next < total) ||
                         (std::isnan(next) && !std::isnan(total));
      if (is_first || (beats && (reduce == Reduce::min || reduce == Reduce::max))) {
        total = next;
        out.args[(group * width) + f] = static_cast<double>(e);
      } else if (reduce == Reduce::mul) {
        total *= next;
      } else if (reduce == Reduce::sum || reduce == Reduce::mean) {
        total += next;
      }
    }
  }
  for (int64_t i = 0; i < std::ssize(out.values); ++i) {
    double& total = out.values[i];
    if (const double count = out.counts[i / width]; reduce == Reduce::mean && count > 0) {
      total = is_float(dtype) ? total / count : std::floor(total / count);
    }
    total = stored_as(dtype, total);
  }
  return out;
}

std::vector<double> edge_map(const Edges& edges, const Message& message, const Dims& features,
                             const Dims& out_features) {
  const std::vector<double> all = messages(edges, message, features);
  const std::vector<int64_t> offsets = broadcast_offsets(out_features, features);
  std::vector<double> out(edges.count(Target::edge) * out_features.product());
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    out[(i / features.product() * out_features.product()) + offsets[i % features.product()]] +=
        all[i];
  }
  for (double& value : out) value = stored_as(message.formula.lhs.values.dtype, value);
  return out;
}

}  // namespace reference
}  // namespace edgewise::test
