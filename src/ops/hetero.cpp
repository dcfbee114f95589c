#include "edgewise/hetero.h"

#include <algorithm>

#include "core/require.h"
#include "ops/checks.h"
#include "ops/layout.h"
#include "ops/spmm.h"

namespace edgewise {
namespace {

/// Whether one view and a shift can describe both arrays.
bool are_alike(const View& a, const View& b) {
  if (a.dtype != b.dtype || a.device != b.device || features_of(a.shape) != features_of(b.shape))
    return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.strides[axis] != b.strides[axis] && a.shape[axis] > 1 && b.shape[axis] > 1) return false;
  }
  return true;
}

/// A caller's list of arrays on one target.
class ArrayList {
 public:
  template <class Element>
  ArrayList(const HeteroGraph& graph, std::span<const Element> arrays, Target target,
            std::string_view function, std::string_view name)
      : graph_(graph),
        arrays_(arrays.begin(), arrays.end()),
        target_(target),
        function_(function),
        name_(name) {
    const int expected = target == Target::edge ? graph.num_edge_types() : graph.num_node_types();
    require(std::ssize(arrays) == expected, function, name, " lists ", arrays.size(),
            " arrays, but the graph has ", expected,
            target == Target::edge ? " edge types" : " node types");
  }

  [[nodiscard]] const View& of(int type) const {
    const int position = graph_.array_for(type, target_);
    const View& array = arrays_[position];
    require(array.rank() >= 1 && array.rows() == graph_.count(type, target_), function_, name_, '[',
            position, "] has shape ", array.shape, ", but edge type ", type, " has ",
            graph_.count(type, target_), ' ', target_);
    return array;
  }

  [[nodiscard]] Stack stack(const std::vector<int>& types) const {
    std::vector<View> parts;
    std::vector<int64_t> first_rows;
    int64_t edges = 0;
    for (const int type : types) {
      parts.push_back(of(type));
      first_rows.push_back(
          target_ == Target::edge ? edges : graph_.first_node(graph_.array_for(type, target_)));
      edges += graph_.count(type, Target::edge);
    }
    return {parts, first_rows,
            target_ == Target::edge ? edges : graph_.first_node(graph_.num_node_types()), function_,
            name_};
  }

 private:
  const HeteroGraph& graph_;
  std::vector<View> arrays_;
  Target target_;
  std::string_view function_;
  std::string_view name_;
};

/// The edge types that have edges; the first if none has, so that a call still has a shape.
std::vector<int> busy_types(const HeteroGraph& graph) {
  std::vector<int> types;
  for (int type = 0; type < graph.num_edge_types(); ++type) {
    if (graph.count(type, Target::edge) > 0) types.push_back(type);
  }
  return types.empty() ? std::vector{0} : types;
}

void require_apart(std::span<const MutableView> outputs,
                   std::initializer_list<std::span<const View>> inputs, std::string_view function) {
  std::vector<Extent> written;
  for (const MutableView& output : outputs) written.push_back(extent_of(output));
  std::ranges::sort(written, {}, &Extent::end);
  const auto overlap = [](Extent a, Extent b) { return a.overlaps(b); };
  require(std::ranges::adjacent_find(written, overlap) == written.end(), function,
          "the arrays of out overlap");
  for (const std::span<const View> list : inputs) {
    for (const View& input : list) {
      const Extent read = extent_of(input);
      const auto next = std::ranges::upper_bound(written, read.begin, {}, &Extent::end);
      require(next == written.end() || !next->overlaps(read), function,
              "out overlaps the memory of an operand");
    }
  }
}

}  // namespace

Stack::Stack(std::span<const View> parts, std::span<const int64_t> first_rows, int64_t rows,
             std::string_view function, std::string_view name)
    : name_(name), shifts_(parts.size()) {
  require(!parts.empty() && std::ranges::all_of(parts, &View::rank), function, name,
          " must list arrays with rows");
  // The stride between rows means nothing in a part with only one.
  whole_ = *std::ranges::max_element(parts, {}, &View::rows);
  const auto element_of = [&](const View& view) {
    return reinterpret_cast<std::intptr_t>(view.data) / size_of(view.dtype);
  };
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const View& own = parts[part];
    if (own.rows() == 0) continue;
    require<TypeError>(own.dtype == whole_.dtype, function, name, " mixes ", own.dtype, " and ",
                       whole_.dtype);
    require(are_alike(own, whole_), function, "the arrays of ", name,
            " must have alike rows, but have shapes ", own.shape, " and ", whole_.shape,
            " with strides ", own.strides, " and ", whole_.strides, " on ", own.device, " and ",
            whole_.device);
    shifts_[part] = element_of(own) - element_of(whole_) - (first_rows[part] * whole_.strides[0]);
  }
  const auto is_whole = [&](const View& part) {
    return part.data == whole_.data && part.rows() == rows;
  };
  if (std::ranges::all_of(parts, is_whole)) shifts_.clear();
  whole_.shape[0] = rows;
}

MutableView Stack::output() const {
  return {const_cast<void*>(whole_.data), whole_.dtype, whole_.shape, whole_.strides,
          whole_.device};
}

void sddmm(const HeteroGraph& graph, std::span<const View> lhs, std::span<const View> rhs,
           std::span<const MutableView> out, const SddmmOptions& options, const Context& context) {
  const bool copies = options.combine == Combine::copy;
  const ArrayList lists[] = {
      {graph, lhs, options.lhs_target, "sddmm", "lhs"},
      {graph, copies ? lhs : rhs, copies ? options.lhs_target : options.rhs_target, "sddmm", "rhs"},
      {graph, out, Target::edge, "sddmm", "out"}};
  require_apart(out, {lhs, rhs}, "sddmm");

  std::vector<std::vector<int>> alike;
  for (const int type : busy_types(graph)) {
    const auto suits = [&](const std::vector<int>& types) {
      return std::ranges::all_of(lists, [&](const ArrayList& list) {
        return are_alike(list.of(type), list.of(types[0]));
      });
    };
    const auto found = std::ranges::find_if(alike, suits);
    (found == alike.end() ? alike.emplace_back() : *found).push_back(type);
  }
  // The first round only checks, so that bad input leaves every output as it was.
  for (const bool runs : {false, true}) {
    for (const std::vector<int>& types : alike) {
      const Graph flat = graph.flattened(types, context);
      const Stack left = lists[0].stack(types);
      const Stack right = lists[1].stack(types);
      const Stack result = lists[2].stack(types);
      const Message message =
          sddmm_message(left.operand(options.lhs_target), right.operand(options.rhs_target),
                        options, result.output());
      if (runs) {
        edge_map(flat, message, result.output(), context, result.shifts());
      } else if (alike.size() > 1) {
        check_edge_map(flat, message, result.output(), result.shifts());
      }
    }
  }
}

void spmm(const HeteroGraph& graph, std::span<const View> x, std::span<const View> edge_data,
          const MutableView& out, Combine combine, const Reduction& reduction,
          const Context& context) {
  const std::vector<int> types = busy_types(graph);
  std::optional<Stack> stacks[2];
  const auto operand = [&](std::optional<Stack>& stack, std::span<const View> arrays, Target target,
                           std::string_view name) {
    if (arrays.empty()) return std::optional<Operand>();
    return std::optional(
        stack.emplace(ArrayList(graph, arrays, target, "spmm", name).stack(types)).operand(target));
  };
  require_apart({&out, 1}, {x, edge_data}, "spmm");
  aggregate(graph.flattened(types, context),
            spmm_message(operand(stacks[0], x, Target::src, "x"),
                         operand(stacks[1], edge_data, Target::edge, "edge_data"), combine),
            Target::dst, reduction, out, context);
}

void edge_softmax(const HeteroGraph& graph, std::span<const View> logits,
                  std::span<const MutableView> out, Target by, const Context& context) {
  constexpr std::string_view kName = "edge_softmax";
  const std::vector<int> types = busy_types(graph);
  const Stack input = ArrayList(graph, logits, Target::edge, kName, "logits").stack(types);
  const Stack result = ArrayList(graph, out, Target::edge, kName, "out").stack(types);
  require_apart(out, {logits}, kName);
  statistic(graph.flattened(types, context), input.operand(Target::edge),
            {.by = by, .function = kName, .out_shifts = result.shifts()}, result.output(), context);
}

}  // namespace edgewise
