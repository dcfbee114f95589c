#include "edgewise/matmul.h"

#include <nanobind/stl/optional.h>

#include "bindings.h"

namespace edgewise::python {
namespace {

/// `spec` is an edgewise._matmul.Multiply.
void multiply(const Graph& graph, const nb::tuple& spec, const nb::tuple& operands,
              const nb::tuple& outputs, int /*dim*/, std::optional<double> /*fill*/,
              nb::handle where) {
  enum Field : std::uint8_t { kFunction, kSlots, kResult, kTo };
  Trilinear form;
  form.function = text_of(spec[int{kFunction}]);
  const auto assign = [&](std::string_view role, const Operand& operand) {
    if (role == "weight" || role == "bias") {
      (role == "weight" ? form.weight : form.bias) = operand;
    } else {
      (role == "a" ? form.a : role == "b" ? form.b : form.c) = operand;
    }
  };
  std::string_view slots = text_of(spec[int{kSlots}]);
  for (const nb::handle array : operands) {
    const Slot slot = take_slot(slots);
    assign(slot.role, {view_of(array, form.function, slot.name), slot.target, slot.name});
  }
  const std::string_view result = text_of(spec[int{kResult}]);
  assign(result, {{}, parse<Target>(text_of(spec[int{kTo}]), kTargets), "the result"});
  const MutableView out = view_of(outputs[0], form.function, "out");
  const Context context = context_of(where);
  const nb::gil_scoped_release unlocked;
  typed_matmul(graph, form, parse<Trilinear::Factor>(result, Words<3>{"b", "c", "weight"}), out,
               context);
}

}  // namespace

void bind_matmul(nb::module_& module) { def_kernel(module, "multiply", &multiply); }

}  // namespace edgewise::python
