#include "edgewise/messages.h"

#include <nanobind/stl/optional.h>

#include "bindings.h"

namespace edgewise::python {
namespace {

using Words4 = std::array<std::string_view, 4>;
using Words5 = std::array<std::string_view, 5>;
constexpr Words4 kTargets = {"src", "dst", "type", "edge"};
constexpr Words5 kCombines = {"copy", "add", "sub", "mul", "div"};
constexpr Words5 kReduces = {"sum", "mean", "mul", "min", "max"};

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
  const auto rows_first = [&](nb::handle array, std::string_view name) {
    const MutableView view = view_of(array, message.function, name);
    return dim == 0 ? view : view.with_rows_on(dim);
  };

  message.formula.combine = parse<Combine>(field(kCombine), kCombines);
  std::string_view slots = field(kSlots);
  for (const nb::handle array : operands) {
    std::string_view slot = take(slots, ' ');
    const std::string_view role = take(slot, ':');
    const auto target = parse<Target>(take(slot, ':'), kTargets);
    const Operand operand{rows_first(array, slot), target, slot};
    if (role == "winners") {
      message.winners = {operand};
    } else if (!message.winners) {
      assign(message.formula, role, operand);
    } else {
      auto& original = message.winners->original;
      if (!original) original = Formula{.combine = parse<Combine>(field(kOriginal), kCombines)};
      assign(*original, role, operand);
    }
  }

  const auto to = parse<Target>(field(kTo), kTargets);
  const MutableView out = rows_first(outputs[0], "out");
  Reduction reduction{parse<Reduce>(field(kReduce), kReduces), fill};
  if (outputs.size() > 1 && field(kRecord) == "counts") {
    reduction.counts = view_of(outputs[1], message.function, "counts");
  } else if (outputs.size() > 1) {
    reduction.arg = rows_first(outputs[1], "arg");
  }
  const Context context = context_of(where);
  const nb::gil_scoped_release unlocked;
  if (to == Target::edge) {
    edge_map(graph, message, out, context);
  } else {
    aggregate(graph, message, to, reduction, out, context);
  }
}

}  // namespace

void bind_messages(nb::module_& module) {
  module.def("propagate", &propagate, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg());
}

}  // namespace edgewise::python
