#include "support/backends.h"

namespace edgewise::test {
namespace {

using Factor = Trilinear::Factor;

TEST_P(EveryBackend, TypedProductsMatchReference) {
  for (int round = 0; round < (on_cpu() ? 276 : 72); ++round) {
    const auto by = static_cast<Factor>(round % 3);
    DType dtype = one_of({DType::f16, DType::bf16, DType::f32, DType::f32, DType::f64});
    const bool is_large = round % 24 >= 21;
    int64_t inner = is_large ? one_of({130, 270}) : one_of({0, 1, 3, 7, 8, 17, 64});
    int64_t outer = is_large ? one_of({70, 530}) : one_of({1, 2, 5, 8, 16, 33, 48, 67, 100});
    int64_t items = is_large ? 40 : one_of({0, 1, 30, 30, 200, inner * outer < 600 ? 2600 : 300});
    const bool suits_pairs = round >= 240;
    if (suits_pairs) {
      dtype = DType::bf16;
      inner = one_of({40, 64, 530});
      outer = one_of({33, 70});
      items = one_of({150, 301});
    }
    const std::array<int64_t, 3> sizes = {7, one_of({1, 5}), one_of({1, 50})};
    std::array<std::vector<int64_t>, 3> lists;
    for (int end = 0; end < 3; ++end) {
      for (int64_t i = 0; i < items; ++i)
        lists.at(end).push_back(below(2) == 0 ? 0 : below(sizes.at(end)) / 2 * 2);
    }
    const Graph graph(Groups(list(lists[0]), sizes[0], context()),
                      Groups(list(lists[1]), sizes[1], context()),
                      Groups(list(lists[2]), sizes[2], context()));
    const auto array = [&](const Dims& shape) {
      return random(dtype, shape, static_cast<Order>(below(2) == 0 ? 0 : below(4)));
    };
    const Target a_target = one_of({Target::src, Target::edge});
    const Target c_target = one_of({Target::type, Target::edge});
    const Tensor a = array({graph.count(a_target), inner});
    const Tensor b = array({sizes[1], inner, outer});
    const Tensor c = array({graph.count(c_target), outer});
    const Tensor weight = array({items});
    const Tensor bias = array({sizes[1], outer});
    Trilinear form{{a, a_target}, {b, Target::dst}, {c, c_target}, {}, {}, below(3) == 0};
    if (below(2) == 0 && !suits_pairs) form.weight = {weight};
    if (by == Factor::c && c_target == Target::edge && !form.weight)
      form.bias = {bias, Target::dst};
    const Tensor& out = by == Factor::b ? b : by == Factor::c ? c : weight;

    const auto [av, bv, cv, wv, biases] =
        std::array{a.values(), b.values(), c.values(), weight.values(), bias.values()};
    std::vector<double> expected = form.accumulate ? out.values() : std::vector<double>(out.size());
    for (int64_t i = 0; i < items; ++i) {
      const int64_t row_a = a_target == Target::edge ? i : lists[0][i];
      const int64_t row_c = c_target == Target::edge ? i : lists[2][i];
      const double w = form.weight ? wv[i] : 1;
      for (int64_t j = 0; j < outer; ++j) {
        const int64_t in_c = (row_c * outer) + j;
        if (form.bias) expected[in_c] += biases[(lists[1][i] * outer) + j];
        for (int64_t k = 0; k < inner; ++k) {
          const double x = av[(row_a * inner) + k];
          const int64_t in_b = (((lists[1][i] * inner) + k) * outer) + j;
          if (by == Factor::b) expected[in_b] += w * x * cv[in_c];
          if (by == Factor::c) expected[in_c] += w * x * bv[in_b];
          if (by == Factor::weight) expected[i] += x * bv[in_b] * cv[in_c];
        }
      }
    }
    for (double& value : expected) value = stored_as(dtype, value);
    Context where = context(static_cast<int>(1 + below(3)));
    where.allow_tf32 = below(2) == 0;  // Small whole numbers are exact in TF32.

    typed_matmul(graph, form, by, out, where);

    EXPECT_TRUE(same(out.values(), expected)) << "round " << round;
  }
}

TEST_P(EveryBackend, TypedProductsHaveTheSameBitsForAnyThreadCount) {
  const int64_t items = on_cpu() ? 20'000 : 700;
  std::vector<int64_t> types(items);
  std::vector<int64_t> rows(items);
  Tensor a = blank(DType::f32, {items, 20});
  for (int64_t i = 0; i < items; ++i) std::tie(types[i], rows[i]) = std::pair(below(3), below(40));
  for (int64_t i = 0; i < a.size(); ++i) a.set(i, std::normal_distribution<double>()(rng_));
  const auto results_with = [&](int threads) {
    const Tensor b = blank(DType::f32, {3, 20, 20});
    const Tensor c = blank(DType::f32, {40, 20});
    gather_outer(a, a, {.b = list(types)}, b, {}, context(threads));
    gather_mm(a, b, {.b = list(types), .c = list(rows)}, c, {}, context(threads));
    return c.values();
  };

  const std::vector<double> serial = results_with(1);

  EXPECT_TRUE(same(results_with(2), serial));
  EXPECT_TRUE(same(results_with(7), serial));
}

TEST_P(EveryBackend, SegmentAndGatherProductsTakeStackedMatrices) {
  const Tensor a = tensor(DType::f32, {3, 2}, {1, 2, 3, 4, 5, 6});
  const Tensor stacked = tensor(DType::f32, {6, 1}, {1, 10, 0, 0, 100, 1000});
  const Groups groups = Groups::from_lengths(list({2, 0, 1}), 3, context());
  const Tensor c = blank(DType::f32, {3, 1});
  const Tensor sums = blank(DType::f32, {6, 1});

  segment_mm(a, stacked, groups, c, {}, context());
  EXPECT_TRUE(same(c.values(), {21, 43, 6500}));
  gather_mm(a, stacked, {.a = list({0, 0, 1})}, c, {.accumulate = true}, context());
  EXPECT_TRUE(same(c.values(), {42, 43, 10800}));
  segment_outer(a, c, groups, sums, {}, context());
  EXPECT_TRUE(same(sums.values(), {171, 256, 0, 0, 54000, 64800}));
  EXPECT_THAT([&] { gather_mm(a, stacked, {.b = list({0, 7, 1})}, c, {}, context()); },
              throws<std::out_of_range>("gather_mm: idx_b holds 7, outside the range [0, 3)"));
}

TEST_P(EveryBackend, BFloat16ProductsKeepTheSmallestValues) {
  constexpr int64_t kRows = 64;
  constexpr int64_t kWidth = 32;
  const Groups one_type = Groups::from_offsets(list({0, kRows}), {}, context());
  const auto filled = [&](const Dims& shape, double value) {
    return tensor(DType::bf16, shape, std::vector(shape.product(), value));
  };
  // Ordinary factors, a subnormal one, and normal ones with a subnormal product.
  for (const auto& [left, right] :
       {std::pair(0.5, 4.0), {0x1p-130, 0x1p100}, {0x1p100, 0x1p-130}, {0x1p-66, 0x1p-66}}) {
    const Tensor a = filled({kRows, kWidth}, left);
    const Tensor c = blank(DType::bf16, {kRows, kWidth});
    const Tensor b = blank(DType::bf16, {1, kWidth, kWidth});

    segment_mm(a, filled({1, kWidth, kWidth}, right), one_type, c, {}, context());
    segment_outer(a, filled({kRows, kWidth}, right), one_type, b, {}, context());

    EXPECT_TRUE(same(c.values(), std::vector(c.size(), kWidth * left * right)));
    EXPECT_TRUE(same(b.values(), std::vector(b.size(), kRows * left * right)));
  }
}

}  // namespace
}  // namespace edgewise::test
