#include "ops/sparse_operands.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/require.h"
#include "ops/host.h"

namespace edgewise {
namespace {

Graph graph_of(const SparsePattern& matrix, std::string_view name, std::string_view function,
               const Context& context) {
  const std::string offsets =
      std::string(name) + (matrix.is_coo ? "'s list of rows" : "'s list of offsets");
  const std::string indices = std::string(name) + "'s list of indices";
  require(matrix.base == 0 || matrix.base == 1, function, name, " has index base ", matrix.base,
          ", not 0 or 1");
  require(matrix.indices.rank() == 1 && matrix.offsets.device == matrix.indices.device, function,
          indices, " must be one-dimensional and on ", matrix.offsets.device, ", but has shape ",
          matrix.indices.shape, " on ", matrix.indices.device);
  const int64_t entries = matrix.indices.rows();
  const Dims expected{matrix.is_coo ? entries : matrix.rows + 1};
  require(matrix.offsets.shape == expected, function, offsets, " has shape ", matrix.offsets.shape,
          ", not ", expected);
  const IndexCheck check{function, offsets, true, matrix.base};
  const Groups rows = matrix.is_coo ? Groups(matrix.offsets, matrix.rows, context, check)
                                    : Groups::from_offsets(matrix.offsets, entries, context, check);
  const Groups columns(matrix.indices, matrix.columns, context,
                       {function, indices, true, matrix.base});
  return matrix.op == Transpose::none ? Graph(columns, rows) : Graph(rows, columns);
}

}  // namespace

Entries::Entries(const SparsePattern& matrix, std::string_view name, std::string_view function,
                 const Context& context)
    : graph_(graph_of(matrix, name, function, context)),
      name_(name),
      conjugates_(matrix.op == Transpose::conjugate) {}

Pattern Entries::pattern(const Context& context, bool transposed) const {
  const Target order = transposed ? Target::src : Target::dst;
  return {graph_.count(order), count(), graph_.groups(order).offsets(context),
          graph_.rows(transposed ? Target::dst : Target::src, order, context),
          graph_.rows(Target::edge, order, context)};
}

SparseValues Entries::values(const View& view, DType dtype, std::string_view function) const {
  require(view.shape == Dims{count()} && view.device == device(), function, "the values of ", name_,
          " have shape ", view.shape, " on ", view.device, ", but it has ", count(), " entries on ",
          device());
  require<TypeError>(view.dtype == dtype, function, "the values of ", name_, " are ", view.dtype,
                     ", but others are ", dtype);
  return {view.data, view.strides[0], conjugates_};
}

std::optional<Groups> Entries::compact(const std::vector<std::pair<Entries*, Target>>& sides,
                                       Site site) {
  constexpr int64_t kAlwaysAffordable = 1 << 16;
  int64_t entries = 0;
  for (const auto& side : sides) entries += side.first->count();
  const int64_t size = sides[0].first->graph_.count(sides[0].second);
  if (size <= kAlwaysAffordable + (8 * entries)) return {};

  std::vector<std::vector<Index>> lists;
  std::vector<Index> used;
  for (const auto& [matrix, target] : sides) {
    lists.push_back(
        to_host(site, matrix->graph_.groups(target).index(site.context), matrix->count()));
    used.insert(used.end(), lists.back().begin(), lists.back().end());
  }
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (std::size_t i = 0; i < sides.size(); ++i) {
    for (Index& index : lists[i])
      index = static_cast<Index>(std::ranges::lower_bound(used, index) - used.begin());
    const Groups renumbered = groups_from_host(site, lists[i], std::ssize(used));
    Graph& graph = sides[i].first->graph_;
    graph = sides[i].second == Target::src ? Graph(renumbered, graph.groups(Target::dst))
                                           : Graph(graph.groups(Target::src), renumbered);
  }
  return groups_from_host(site, used, size);
}

Coefficient coefficient_of(const Scalar& scalar, DType dtype, std::string_view name,
                           std::string_view function, const Context& context) {
  Coefficient factor;
  with_sparse_type(dtype, [&]<class T>(T value) {
    T one{1};
    if (const View* view = std::get_if<View>(&scalar)) {
      require<TypeError>(view->dtype == dtype && view->shape.product() == 1, function, name,
                         " must be one ", dtype, " value");
      backend_for(view->device, function)
          .copy({view->device, context}, view->data, sizeof value, &value);
    } else if constexpr (const auto number = std::get<0>(scalar); kIsComplex<T>) {
      value = {static_cast<decltype(value.re)>(number.real()),
               static_cast<decltype(value.re)>(number.imag())};
    } else {
      const bool is_whole =
          std::trunc(number.real()) == number.real() && std::abs(number.real()) <= 0x1p53;
      require<TypeError>(number.imag() == 0 && (is_whole || !std::is_integral_v<T>), function, name,
                         " is ", number, ", which ", dtype, " cannot hold");
      value = static_cast<T>(
          static_cast<std::conditional_t<std::is_integral_v<T>, int64_t, T>>(number.real()));
    }
    std::memcpy(factor.bits, &value, sizeof value);
    factor.is_one = value == one;
  });
  return factor;
}

}  // namespace edgewise
