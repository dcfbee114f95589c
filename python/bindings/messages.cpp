#include "edgewise/messages.h"

#include <nanobind/stl/optional.h>

#include <list>

#include "bindings.h"
#include "core/operators.h"
#include "edgewise/hetero.h"
#include "edgewise/statistics.h"

namespace edgewise::python {
namespace {

constexpr Words<4> kStatistics = {"softmax", "log_softmax", "logsumexp", "std"};

template <class Enum, class Listing>
Enum named(std::string_view name) {
  if (const auto value = Listing::template named<Enum>(name)) return *value;
  refuse_option(name);
}

/// Reads the arrays of one call, whose rows are on axis `dim`.
struct Reader {
  std::string_view function;
  int dim;
  std::list<Stack> stacks;

  [[nodiscard]] MutableView view(nb::handle array, std::string_view name) const {
    const MutableView whole = view_of(array, function, name);
    return dim == 0 ? whole : whole.with_rows_on(dim);
  }

  /// A tuple holds the rows of each edge type in turn.
  Operand operand(nb::handle array, Target target, std::string_view name) {
    if (!nb::isinstance<nb::tuple>(array)) return {view(array, name), target, name};
    std::vector<View> parts;
    std::vector<int64_t> first_rows{0};
    for (const nb::handle part : nb::borrow<nb::tuple>(array)) {
      first_rows.push_back(first_rows.back() + parts.emplace_back(view(part, name)).rows());
    }
    return stacks.emplace_back(parts, first_rows, first_rows.back(), function, name)
        .operand(target);
  }
};

void assign(Formula& formula, std::string_view role, const Operand& operand) {
  if (role == "lhs") {
    formula.lhs = operand;
  } else {
    (role == "rhs" ? formula.rhs : formula.weight) = operand;
  }
}

/// `spec` is an edgewise._messages.Propagate, which describes the fields.
void propagate(const Graph& graph, const nb::tuple& spec, const nb::tuple& operands,
               const nb::tuple& outputs, int dim, std::optional<double> fill, nb::handle where) {
  enum Field : std::uint8_t { kFunction, kSlots, kCombine, kTo, kReduce, kRecord, kOriginal };
  const auto field = [&](int position) { return text_of(spec[position]); };
  Message message;
  message.function = field(kFunction);
  Reader read{message.function, dim};

  message.formula.combine = named<Combine, listed::Combines>(field(kCombine));
  std::string_view slots = field(kSlots);
  for (const nb::handle array : operands) {
    const auto [role, target, name] = take_slot(slots);
    const Operand operand = read.operand(array, target, name);
    if (role == "winners") {
      message.winners = {operand};
    } else if (!message.winners) {
      assign(message.formula, role, operand);
    } else {
      auto& original = message.winners->original;
      if (!original)
        original = Formula{.combine = named<Combine, listed::Combines>(field(kOriginal))};
      assign(*original, role, operand);
    }
  }

  const auto to = parse<Target>(field(kTo), kTargets);
  const MutableView out = read.view(outputs[0], "out");
  Reduction reduction{named<Reduce, listed::Reducers>(field(kReduce)), fill};
  if (outputs.size() > 1 && field(kRecord) == "counts") {
    reduction.counts = view_of(outputs[1], message.function, "counts");
  } else if (outputs.size() > 1) {
    reduction.arg = read.view(outputs[1], "arg");
  }
  const Context context = context_of(where);
  const nb::gil_scoped_release unlocked;
  if (to == Target::edge) {
    edge_map(graph, message, out, context);
  } else {
    aggregate(graph, message, to, reduction, out, context);
  }
}

/// `spec` is an edgewise._messages.Summarize.
void summarize(const Graph& graph, const nb::tuple& spec, const nb::tuple& operands,
               const nb::tuple& outputs, int dim, std::optional<double> fill, nb::handle where) {
  enum Field : std::uint8_t { kFunction, kName, kStatistic, kBy, kCorrection };
  const auto field = [&](int position) { return text_of(spec[position]); };
  const StatisticOptions options{
      parse<Statistic>(field(kStatistic), kStatistics), parse<Target>(field(kBy), kTargets),
      std::stoi(std::string(field(kCorrection))), field(kFunction), fill};
  Reader read{options.function, dim};
  const Operand x = read.operand(operands[0], Target::edge, field(kName));
  const MutableView out = read.view(outputs[0], "out");
  const Context context = context_of(where);
  const nb::gil_scoped_release unlocked;
  statistic(graph, x, options, out, context);
}

}  // namespace

void bind_messages(nb::module_& module) {
  def_kernel(module, "propagate", &propagate);
  def_kernel(module, "summarize", &summarize);
}

}  // namespace edgewise::python
