#include <edgewise/edgewise.h>

#include <vector>

int main() {  // NOLINT(bugprone-exception-escape)
  namespace ew = edgewise;
  const std::vector<int> src = {0, 1}, dst = {1, 1}, types = {1, 0};
  const std::vector<float> x = {1, 10}, relation = {2, 3};
  std::vector<float> out(2);
  const ew::Graph graph(src, dst, 2, 2, types);
  int failures = 0;
  const auto expect = [&](float first, float second) {
    failures += out == std::vector{first, second} ? 0 : 1;
  };

  ew::rspmm(graph, relation, x, out);
  expect(0, 23);
  ew::scatter(x, ew::Groups(dst), out, {ew::Reduce::max});
  expect(0, 10);
  ew::sddmm(graph, x, x, out);
  expect(10, 100);
  ew::segment_mm({x.data(), {2, 1}}, {relation.data(), {2, 1, 1}}, ew::Groups(types),
                 {out.data(), {2, 1}});
  expect(3, 20);

  const std::vector<int> offsets = {0, 1, 2};
  const ew::SparsePattern diagonal{2, 2, offsets, src};
  const ew::CsrMatrix square = ew::spgemm({diagonal, diagonal}, {x, x});
  std::copy_n(static_cast<const float*>(square.values.data), 2, out.begin());
  expect(1, 100);
  return failures;
}
