#include <complex>
#include <map>
#include <numeric>
#include <set>

#include "core/backend.h"
#include "support/backends.h"

namespace edgewise::test {
namespace {

using Number = std::complex<double>;
using Position = std::pair<int64_t, int64_t>;
using Cells = std::map<Position, Number>;

struct Tools : EveryBackend {
  using EveryBackend::blank, EveryBackend::context, EveryBackend::list, EveryBackend::tensor;
};

/// Values of any dtype, kept as real and imaginary parts.
struct Values {
  DType dtype;
  Tensor parts;

  Values(DType dtype, const std::vector<Number>& numbers)
      : dtype(dtype),
        parts(Tools::blank(
            is_complex(dtype) ? (dtype == DType::c64 ? DType::f32 : DType::f64) : dtype,
            {std::ssize(numbers), step()})) {
    for (int64_t i = 0; i < parts.size(); ++i)
      parts.set(i, i % step() == 0 ? numbers[i / step()].real() : numbers[i / step()].imag());
  }

  [[nodiscard]] int64_t step() const { return is_complex(dtype) ? 2 : 1; }
  [[nodiscard]] MutableView view() const {
    return {parts.view().data, dtype, {parts.view().rows()}, {1}, parts.view().device};
  }
  [[nodiscard]] std::vector<Number> read() const {
    const std::vector<double> flat = parts.values();
    std::vector<Number> numbers;
    for (int64_t i = 0; i < std::ssize(flat); i += step())
      numbers.emplace_back(flat[i], step() == 2 ? flat[i + 1] : 0);
    return numbers;
  }
};

struct Shape {
  int64_t rows, columns, per_row;
  bool is_banded = false;
};

/// A random op(M) with unsorted and repeated entries, stored in a random form.
struct Matrix {
  std::vector<Position> positions;  // In op(M), by stored entry.
  std::vector<Number> numbers;      // Likewise.
  std::vector<Tensor> lists;
  std::optional<Values> values;
  SparsePattern pattern;

  Matrix(Shape shape, DType dtype, std::mt19937_64& rng) {
    const auto below = [&](int64_t bound) { return static_cast<int64_t>(rng() % bound); };
    const auto op = static_cast<Transpose>(below(3));
    const bool flips = op != Transpose::none;
    for (int64_t row = 0; row < std::min<int64_t>(shape.rows, 300) && shape.columns > 0; ++row) {
      const int64_t length =
          shape.is_banded || row == 1 ? shape.per_row : below(1 + (shape.per_row >> below(8)));
      for (int64_t i = 0; i < length; ++i) {
        positions.emplace_back(row,
                               shape.is_banded ? (row + i) % shape.columns : below(shape.columns));
      }
    }
    const auto stored = [&](const Position& at) {
      return flips ? Position(at.second, at.first) : at;
    };
    std::ranges::stable_sort(positions, {}, [&](const Position& at) { return stored(at).first; });
    const auto [rows, columns] = stored({shape.rows, shape.columns});
    const bool is_coo = rows > 100'000 || below(4) == 0;
    const int base = static_cast<int>(below(2));
    std::vector<int64_t> major(is_coo ? 0 : rows + 1);
    std::vector<int64_t> minor;
    std::vector<Number> kept;
    for (const Position& at : positions) {
      is_coo ? major.push_back(stored(at).first + base) : void(++major[stored(at).first + 1]);
      minor.push_back(stored(at).second + base);
      kept.emplace_back(below(5) - 2, is_complex(dtype) ? below(5) - 2 : 0);
      numbers.push_back(op == Transpose::conjugate ? std::conj(kept.back()) : kept.back());
    }
    for (int64_t row = 0; !is_coo && row <= rows; ++row)
      major[row] += row == 0 ? base : major[row - 1];
    for (const auto& list : {major, minor})
      lists.push_back(Tools::list(list, below(2) == 0 ? DType::i32 : DType::i64));
    values.emplace(dtype, kept);
    pattern = {rows, columns, lists[0], lists[1], base, op, is_coo};
  }

  [[nodiscard]] View view() const { return values ? values->view() : MutableView(); }
};

/// Calls fn(entry of a, entry of b, position in the result) for every product.
template <class Fn>
void for_each_product(const Matrix& a, const Matrix& b, const Fn& fn) {
  std::multimap<int64_t, std::size_t> rows_of_b;
  for (std::size_t j = 0; j < b.positions.size(); ++j) rows_of_b.emplace(b.positions[j].first, j);
  for (std::size_t i = 0; i < a.positions.size(); ++i) {
    for (auto [j, end] = rows_of_b.equal_range(a.positions[i].second); j != end; ++j) {
      fn(i, j->second, Position(a.positions[i].first, b.positions[j->second].second));
    }
  }
}

void keep_top(Cells& cells, int64_t n) {
  std::map<int64_t, std::set<std::pair<double, int64_t>>> rows;
  for (const auto& [at, value] : cells) rows[at.first].emplace(-value.real(), at.second);
  for (const auto& [row, ranked] : rows) {
    int64_t rank = 0;
    for (const auto& entry : ranked) {
      if (rank++ >= n) cells.erase({row, entry.second});
    }
  }
}

std::vector<std::pair<Position, Number>> read_csr(const View& offsets, const View& indices,
                                                  const std::vector<Number>& values, int base) {
  const std::vector<double> starts = values_of(offsets);
  const std::vector<double> columns = values_of(indices);
  std::vector<std::pair<Position, Number>> entries;
  for (std::size_t row = 0; row + 1 < starts.size(); ++row) {
    for (auto i = static_cast<int64_t>(starts[row]) - base;
         i < static_cast<int64_t>(starts[row + 1]) - base; ++i) {
      entries.push_back({{row, static_cast<int64_t>(columns.at(i)) - base}, values.at(i)});
    }
  }
  return entries;
}

TEST_P(EveryBackend, SpgemmAndItsGradientsMatchReference) {
  // Nothing; every size of row; more short rows than are listed at once; dense bands; a huge inner
  // size; and a huge width.
  const std::vector<std::pair<Shape, Shape>> shapes = {
      {{0, 3, 2}, {3, 0, 2}},
      {{4, 0, 2}, {0, 5, 2}},
      {{30, 20, 4}, {20, 25, 6}},
      {{300, 200, 14}, {200, 60, 14}},
      {{300, 300, 4, true}, {300, 310, 4, true}},
      {{300, 50, 700}, {50, 40, 4}},
      {{12, 40, 16}, {40, 900, 120}},
      {{3, 12, 30}, {12, 30'000, 3000}},
      {{40, 90, 60, true}, {90, 150, 30, true}},
      {{9, 1'000'000'000, 9}, {1'000'000'000, 9, 3}},
      {{9, 9, 5}, {9, 1'000'000'000, 150}}};
  for (int round = 0; round < (on_cpu() ? 220 : 55); ++round) {
    SCOPED_TRACE("round " + std::to_string(round));
    const auto [left, right] = shapes[round % shapes.size()];
    const DType dtype = one_of({DType::f32, DType::f64, DType::c64, DType::c128, DType::i64});
    const Matrix a(left, dtype, rng_);
    const Matrix b(right, dtype, rng_);
    const Matrix d({left.rows, right.columns, 5}, dtype, rng_);
    const Matrix mask({left.rows, right.columns, 20 * right.per_row}, dtype, rng_);
    SpgemmProblem problem{a.pattern, b.pattern};
    if (below(2) == 0) problem.d = d.pattern;
    if (below(5) == 0) problem.mask = mask.pattern;
    if (below(5) == 0 && !is_complex(dtype)) problem.top_n = one_of({0, 1, 7});
    problem.drop_zeros = below(6) == 0;
    const Number alpha = one_of<Number>({1, {-2, is_complex(dtype) ? 1.0 : 0.0}});
    const Values beta(dtype, {3});
    const SpgemmValues values{a.view(), b.view(), d.view(), alpha, View(beta.view())};

    Cells cells;
    for_each_product(a, b, [&](std::size_t i, std::size_t j, Position at) {
      cells[at] += alpha * a.numbers[i] * b.numbers[j];
    });
    for (std::size_t i = 0; problem.d && i < d.positions.size(); ++i)
      cells[d.positions[i]] += 3.0 * d.numbers[i];
    const std::set<Position> allowed(mask.positions.begin(), mask.positions.end());
    std::erase_if(cells, [&](const auto& cell) {
      return (problem.mask && !allowed.contains(cell.first)) ||
             (problem.drop_zeros && cell.second == 0.0);
    });
    if (problem.top_n) keep_top(cells, *problem.top_n);
    const std::vector<std::pair<Position, Number>> expected(cells.begin(), cells.end());

    const Context where = context(static_cast<int>(1 + below(3)));
    SpgemmPlan plan(problem, where);
    const std::shared_ptr<void> workspace = where.allocate(plan.workspace_bytes());
    ASSERT_EQ(plan.count(workspace.get(), values, where), std::ssize(cells));
    const int base = static_cast<int>(below(2));
    const Tensor offsets = blank(one_of({DType::i32, DType::i64}), {left.rows + 1});
    plan.write_offsets(offsets, base, where);
    for (const bool in_steps : {false, true}) {
      const Tensor indices = blank(one_of({DType::i32, DType::i64}), {std::ssize(cells)});
      const Values c(dtype, std::vector<Number>(cells.size(), 101));
      if (in_steps) {
        plan.symbolic(workspace.get(), values, where);
        plan.write_indices(indices, base, where);
        plan.numeric(workspace.get(), values, c.view(), where);
      } else {
        plan.compute(workspace.get(), values, indices, c.view(), base, where);
      }
      ASSERT_EQ(read_csr(offsets, indices, c.read(), base), expected);
    }

    Cells weights;
    std::vector<Number> listed;
    for (const auto& cell : cells)
      listed.push_back(weights[cell.first] = static_cast<double>(below(3) - 1));
    std::array<std::vector<Number>, 3> gradients = {std::vector<Number>(a.numbers.size()),
                                                    std::vector<Number>(b.numbers.size())};
    for_each_product(a, b, [&](std::size_t i, std::size_t j, Position at) {
      gradients[0][i] += alpha * weights[at] * b.numbers[j];
      gradients[1][j] += alpha * weights[at] * a.numbers[i];
    });
    for (const Position& at : d.positions) gradients[2].push_back(3.0 * weights[at]);
    for (int by = 0; by < (problem.d ? 3 : 2); ++by) {
      const Values out(dtype, std::vector<Number>(gradients.at(by).size(), 101));
      plan.gradient(values, Values(dtype, listed).view(), static_cast<SpgemmPlan::Operand>(by),
                    out.view(), where);
      ASSERT_EQ(out.read(), gradients.at(by)) << "by operand " << by;
    }
  }
}

TEST_P(EveryBackend, SpgemmInOneCallGivesHandComputedValues) {
  const Tensor offsets = list({0, 2, 3});
  const Tensor indices = list({1, 0, 0});
  const Tensor values = tensor(DType::f64, {3}, {2, 1, -0.5});
  const SparsePattern matrix{2, 2, offsets, indices};

  const CsrMatrix square = spgemm({matrix, matrix}, {values, values}, context());
  const CsrMatrix doubled = spgemm({.d = matrix}, {.d = values, .beta = 2.0}, context());

  EXPECT_TRUE(same(values_of(square.pattern.indices), {0, 1, 0, 1}));
  EXPECT_TRUE(same(values_of(square.values), {0, 2, -0.5, -1}));
  EXPECT_TRUE(same(values_of(doubled.values), {2, 4, -1}));
}

TEST_P(EveryBackend, SpgemmNamesBadInput) {
  const Tensor offsets = list({0, 1, 1});
  const Tensor five = list({5});
  const SparsePattern wide{2, 6, offsets, five};
  const auto planning = [&](const SparsePattern& a) {
    return [=] { SpgemmPlan({a, wide}, context()); };
  };

  EXPECT_THAT(planning({2, 2, offsets, five}),
              throws<std::out_of_range>("a's list of indices holds 5"));
  EXPECT_THAT(planning({2, 6, offsets, five, 1}), throws<std::out_of_range>("must start at 1"));
  EXPECT_THAT(planning({3, 6, offsets, five}),
              throws<std::invalid_argument>("has shape [3], not [4]"));
  EXPECT_THAT(planning(wide), throws<std::invalid_argument>("cannot multiply [2, 6] by [2, 6]"));
}

TEST(Spgemm, CountsPast32BitsAndRefusesNarrowOffsets) {
  constexpr int64_t kSide = 46'341;
  std::vector<int64_t> ascending(kSide + 1);
  std::iota(ascending.begin(), ascending.end(), 0);
  const std::vector<int64_t> zeros(kSide);
  const SparsePattern column{kSide, 1, ascending, zeros};
  SparsePattern row = column;
  row.op = Transpose::transpose;
  SpgemmPlan plan({column, row});
  const std::shared_ptr<void> workspace = on_heap(plan.workspace_bytes());
  std::vector<std::int32_t> narrow(kSide + 1);
  std::vector<int64_t> count(1);

  EXPECT_EQ(plan.count(workspace.get()), 2'147'488'281);
  plan.write_count(count);
  EXPECT_EQ(count[0], 2'147'488'281);
  EXPECT_THAT([&] { plan.write_offsets(narrow); },
              throws<std::overflow_error>("offsets must be int64"));
  EXPECT_THAT([&] { plan.require_memory(int64_t{1} << 20); },
              throws<std::bad_alloc>("but this machine has"));
}

}  // namespace
}  // namespace edgewise::test
