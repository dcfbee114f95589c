#include "edgewise/messages.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/require.h"
#include "ops/checks.h"
#include "ops/layout.h"
#include "ops/spmm.h"

namespace edgewise {
namespace {

/// Checks a message and its outputs against a graph, and describes them in a Work.
class Call {
 public:
  Call(const Graph& graph, const Message& message, Work& work)
      : graph_(graph),
        function_(message.function),
        layout_(function_),
        work_(work),
        first_(message.formula.lhs),
        widens_(message.widens) {
    work.items = graph.num_edges();
    add_formula(message.formula, work.terms);
    if (!message.winners) return;
    const auto& [record, original] = *message.winners;
    require(!widens_ && work.terms.is_arithmetic(), function_, "only arithmetic has winners");
    require<TypeError>(is_float(dtype()), function_, "only floating-point messages have winners");
    if (original) {
      add_formula(*original, work.original);
      require(work.original.is_arithmetic(), function_, "only arithmetic has winners");
      require_value_type(record.values, record.name);
    } else {
      require_index_type(record.values, record.name);
    }
    add_input(record, work.winners);
  }

  [[nodiscard]] DType dtype() const { return first_.values.dtype; }
  [[nodiscard]] std::string_view function() const { return function_; }
  Layout& layout() { return layout_; }

  void add_output(const View& view, Target target, std::string_view name, Table& table,
                  Shifts shifts = {}) {
    require_rows(graph_, view, target, function_, name);
    add_shifts(shifts, name, table);
    layout_.require_writable(view, name, /*is_shifted=*/!shifts.empty());
    layout_.add(view, name, table);
  }

  void require_value_type(const View& view, std::string_view name) const {
    const bool is_widened = widens_ && view.dtype == accumulator_of(dtype());
    require<TypeError>(view.dtype == dtype() || is_widened, function_, name, " is ", view.dtype,
                       ", but ", first_.name, " is ", dtype());
  }

  void require_index_type(const View& view, std::string_view name) const {
    require<TypeError>(is_index(view.dtype), function_, name, " must be int32 or int64, but is ",
                       view.dtype);
  }

  /// Whether a whole-row operand is stored edge by edge.
  [[nodiscard]] bool streams_edges() const {
    return std::any_of(inputs_.begin(), inputs_.begin() + count_, [&](const Input& input) {
      return input.target == Target::edge && input.table->column_stride != 0 &&
             input.table != &work_.terms.weight;
    });
  }

  /// Makes the inputs follow the edges sorted by `order`.
  void walk_by(Target order, const Context& context) {
    work_.ids = graph_.rows(Target::edge, order, context);
    for (int i = 0; i < count_; ++i) {
      inputs_[i].table->index = graph_.rows(inputs_[i].target, order, context);
    }
    if (shifted_.empty()) return;
    work_.types = graph_.rows(Target::type, order, context);
    const Backend& backend = backend_for(graph_.device(), function_);
    for (Shifted& shifted : shifted_) {
      shifted.on_device = uploaded(backend, {graph_.device(), context}, shifted.shifts);
      shifted.table->shifts = shifted.on_device.get();
    }
  }

 private:
  struct Shifted {
    Table* table;
    Shifts shifts;
    Buffer<int64_t> on_device;
  };

  void add_shifts(Shifts shifts, std::string_view name, Table& table) {
    if (shifts.empty()) return;
    require(std::ssize(shifts) == graph_.count(Target::type), function_, name, " has ",
            shifts.size(), " parts, but the graph has ", graph_.count(Target::type), " edge types");
    table.shifts = shifts.data();
    for (const int64_t shift : shifts) table.shift_bits |= shift;
    shifted_.push_back({&table, shifts});
  }

  struct Input {
    Table* table;
    Target target;
  };

  void add_input(const Operand& operand, Table& table) {
    require_rows(graph_, operand.values, operand.target, function_, operand.name,
                 operand.target == Target::type);
    add_shifts(operand.shifts, operand.name, table);
    layout_.add(operand.values, operand.name, table);
    inputs_.at(count_++) = {&table, operand.target};
  }

  void add_value(const Operand& operand, Table& table) {
    require_value_type(operand.values, operand.name);
    add_input(operand, table);
  }

  void add_formula(const Formula& formula, Terms& terms) {
    require(formula.rhs.has_value() == (formula.combine != Combine::copy), function_,
            "a copy takes one operand, and every other combine two");
    require<TypeError>(!is_complex(dtype()), function_, first_.name, " has unsupported dtype ",
                       dtype());
    require<TypeError>(is_float(dtype()) || (!formula.rhs && !formula.weight), function_,
                       first_.name, " must be floating-point, but is ", dtype());
    terms.combine = formula.combine;
    terms.weighting = formula.weighting;
    add_value(formula.lhs, terms.lhs);
    if (formula.rhs) add_value(*formula.rhs, terms.rhs);
    if (formula.weight) add_value(*formula.weight, terms.weight);
  }

  const Graph& graph_;
  std::string_view function_;
  Layout layout_;
  Work& work_;
  const Operand& first_;
  bool widens_;
  std::vector<Shifted> shifted_;
  std::array<Input, 7> inputs_;
  int count_ = 0;
};

void add_edge_output(Call& call, const View& out, Shifts shifts, EdgeMap& work) {
  call.require_value_type(out, "out");
  call.add_output(out, Target::edge, "out", work.out, shifts);
  work.sum_columns = call.layout().flatten(work);
  require<TypeError>(is_float(out.dtype) || !work.sum_columns, call.function(),
                     "only floating-point messages can be summed over an axis");
}

/// The kernels are fastest with whole rows on the left and right and one value a head as the
/// weight, so put the factors of a product in that order.
Terms with_scalar_as_weight(Terms terms, int64_t columns) {
  const auto is_scalar = [&](const Table& table) {
    return table.column_stride == 0 || columns == 1;
  };
  if (!terms.is_arithmetic()) return terms;
  if (terms.combine == Combine::copy && terms.weight && !is_scalar(terms.weight)) {
    terms.combine = Combine::mul;
    std::swap(terms.rhs, terms.weight);
  }
  if (terms.combine != Combine::mul) return terms;
  if (is_scalar(terms.lhs) && !is_scalar(terms.rhs)) std::swap(terms.lhs, terms.rhs);
  if (!is_scalar(terms.rhs) || (terms.weight && is_scalar(terms.weight))) return terms;
  std::swap(terms.rhs, terms.weight);
  if (!terms.rhs) terms.combine = Combine::copy;
  return terms;
}

template <class Kind>
Kind tuned(Kind work) {
  work.terms = with_scalar_as_weight(work.terms, work.columns);
  work.original = with_scalar_as_weight(work.original, work.columns);
  return work;
}

}  // namespace

void aggregate(const Graph& graph, const Message& message, Target by, const Reduction& reduction,
               const MutableView& out, const Context& context) {
  const std::string_view function = message.function;
  require(by != Target::edge, function, "edges are reduced by source, destination or type");
  require(!message.winners || reduction.reduce == Reduce::sum, function,
          "winners can only be summed");
  Aggregation work;
  Call call(graph, message, work);
  work.reduce = reduction.reduce;
  work.correction = reduction.correction;
  require(work.reduce == Reduce::sum || work.averages() ||
              (!message.widens && work.terms.is_arithmetic()),
          function, "these messages can only be summed or averaged");
  require<TypeError>(is_float(call.dtype()) || work.reduce != Reduce::root_mean, function,
                     "a root mean needs floating-point messages");
  require(work.correction >= 0, function, "correction is ", work.correction,
          ", but must not be negative");
  const View result = out;
  const View arg = reduction.arg.value_or(MutableView());
  call.require_value_type(result, "out");
  call.add_output(result, by, "out", work.out);
  require(call.layout().features() == features_of(out.shape), function, "out has shape ", out.shape,
          ", but the messages have shape ", call.layout().features());
  if (reduction.arg) {
    require(reduction.reduce == Reduce::min || reduction.reduce == Reduce::max, function,
            "only min and max have an arg");
    require(arg.shape == out.shape, function, "arg has shape ", arg.shape, ", but out has ",
            out.shape);
    call.require_index_type(arg, "arg");
    call.add_output(arg, by, "arg", work.arg);
  }
  if (const auto& counts = reduction.counts) {
    require(counts->dtype == DType::i32 && counts->shape == Dims{out.rows()} &&
                (out.rows() <= 1 || counts->strides[0] == 1) && counts->device == out.device,
            function, "counts must be ", out.rows(), " contiguous int32 values on ", out.device);
    call.layout().require_writable(*counts, "counts");
    work.counts = static_cast<Index*>(counts->data);
  }
  if (out.shape.product() == 0) return;

  const Backend& backend = backend_for(graph.device(), function);
  const Groups& groups = graph.groups(by);
  call.layout().flatten(work);
  work.groups = groups.size();
  work.fill = reduction.fill.value_or(reduction.reduce == Reduce::mul ? 1 : 0);
  if (!groups.is_sorted() && call.streams_edges() && backend.prefers_unsorted(work)) {
    work.keys = groups.index(context);
    call.walk_by(Target::edge, context);
  } else {
    work.offsets = groups.offsets(context);
    call.walk_by(by, context);
  }
  call.layout().for_each_slice([&] { backend.aggregate({graph.device(), context}, tuned(work)); });
}

void check_edge_map(const Graph& graph, const Message& message, const MutableView& out,
                    Shifts out_shifts) {
  EdgeMap work;
  Call call(graph, message, work);
  const View result = out;
  add_edge_output(call, result, out_shifts, work);
}

void edge_map(const Graph& graph, const Message& message, const MutableView& out,
              const Context& context, Shifts out_shifts) {
  EdgeMap work;
  Call call(graph, message, work);
  const View result = out;
  add_edge_output(call, result, out_shifts, work);
  if (out.shape.product() == 0) return;

  const Backend& backend = backend_for(graph.device(), message.function);
  call.walk_by(Target::edge, context);
  call.layout().for_each_slice([&] { backend.edge_map({graph.device(), context}, tuned(work)); });
}

}  // namespace edgewise
