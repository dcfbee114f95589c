#include <edgewise/torch/rspmm.h>
#include <edgewise/torch/scatter.h>

#include <iostream>

namespace {

using at::Tensor;

int failures = 0;

void expect(const char* what, const Tensor& got, const std::vector<double>& expected) {
  if (got.detach().flatten().to(at::kDouble).allclose(at::tensor(expected))) return;
  std::cerr << what << " is\n" << got << '\n';
  ++failures;
}

Tensor floats(const std::vector<double>& values) { return at::tensor(values).requires_grad_(); }
Tensor longs(const std::vector<int64_t>& values) { return at::tensor(values); }
Tensor gradient(const Tensor& out, const Tensor& x) {
  return torch::autograd::grad({out.sum()}, {x}, {}, true, true)[0];
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  const Tensor x = floats({0, 2, 3, 4});
  const Tensor index = longs({0, 0, 0, 2});
  expect("sum", scatter_sum(x, index, -1, {}, {}), {5, 0, 4});
  expect("mean into out", scatter_mean(x, index, 0, at::tensor({1.0, 7.0, 0.0}), {}), {2, 7, 4});
  expect("the gradient of mul", gradient(scatter_mul(x, index, 0, {}, 4), x), {6, 0, 0, 1});
  const auto [most, arg] = scatter_max(x.view({2, 2}), longs({1, 1, 0, 1}).view({2, 2}), 1, {}, {});
  expect("arg", arg, {2, 1, 0, 1});
  expect("the gradient of max", gradient(most, x), {0, 1, 1, 1});
  expect("integer mean", segment_mean_coo(longs({-1, -2}), longs({0, 0}), {}, {}), {-1});
  expect("batched min",
         std::get<1>(segment_min_csr(x.view({2, 2}), longs({1, 2, 0, 0}).view({2, 2}), {})),
         {1, 2});
  expect("second derivative",
         gradient(gradient(segment_sum_csr(x, longs({1, 3}), {}).square(), x), x), {0, 4, 4, 0});
  expect("gather_coo", gather_coo(x, longs({1, 1, 3}), {}), {2, 2, 4});
  expect("gather_csr", gather_csr(floats({5, 6}), longs({0, 1, 3}), {}), {5, 6, 6});

  const Tensor edges = longs({1, 1, 0, 0}).view({2, 2});
  const Tensor types = longs({0, 0});
  const Tensor weights = at::ones({2}, at::kDouble);
  const Tensor relation = at::tensor({2.0}).view({1, 1});
  const Tensor input = at::tensor({5.0, 7.0}).view({2, 1});
  expect("rspmm", at::rspmm_add_add_forward_cpu(edges, types, weights, relation, input), {0, 14});
  const Tensor out = at::rspmm_max_mul_forward_cpu(edges, types, weights, relation, input);
  const auto gradients = at::rspmm_max_mul_backward_cpu(edges, types, weights, relation, input, out,
                                                        at::ones_like(out));
  expect("rspmm's weight gradient", std::get<0>(gradients), {10, 10});
  expect("rspmm's relation gradient", std::get<1>(gradients), {10});
  expect("rspmm's input gradient", std::get<2>(gradients), {4, 0});
  expect("ind2ptr", at::ind2ptr(longs({2, 0, 0}), 3), {0, 2, 2});
  return failures;
}
