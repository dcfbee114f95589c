#include "edgewise/spgemm.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"

namespace edgewise::python {
namespace {

constexpr std::string_view kName = "spgemm";

/// From an edgewise._formats.Stored, or None.
std::optional<SparsePattern> pattern_of(nb::handle stored, std::string_view name) {
  if (stored.is_none()) return {};
  const std::string_view layout = text_of(stored[0]);
  SparsePattern pattern{nb::cast<int64_t>(stored[1]), nb::cast<int64_t>(stored[2]),
                        view_of(stored[3], kName, name), view_of(stored[4], kName, name)};
  pattern.is_coo = layout == "coo";
  pattern.op = nb::cast<bool>(stored[5]) ? Transpose::transpose : Transpose::none;
  return pattern;
}

/// From the values of a, b and d, each perhaps None, then alpha and beta.
SpgemmValues values_of(const nb::tuple& values) {
  const auto view = [&](int position) {
    return values[position].is_none() ? View()
                                      : View(view_of(values[position], kName, "an operand"));
  };
  return {view(0), view(1), view(2), nb::cast<std::complex<double>>(values[3]),
          nb::cast<std::complex<double>>(values[4])};
}

/// Runs step(workspace, values, context) without the GIL.
template <class Step>
auto run(nb::handle workspace, const nb::tuple& values, nb::handle where, const Step& step) {
  void* memory = view_of(workspace, kName, "the workspace").data;
  const SpgemmValues numbers = values_of(values);
  const Context context = context_of(where);
  const nb::gil_scoped_release unlocked;
  return step(memory, numbers, context);
}

MutableView output(nb::handle array) { return view_of(array, kName, "the result"); }

}  // namespace

void bind_spgemm(nb::module_& module) {
  using nb::handle;
  nb::class_<SpgemmPlan>(module, "SpgemmPlan")
      .def(
          "__init__",
          [](SpgemmPlan* self, const nb::tuple& matrices, std::optional<int64_t> top_n,
             bool drop_zeros, handle where) {
            const SpgemmProblem problem{pattern_of(matrices[0], "a"),
                                        pattern_of(matrices[1], "b"),
                                        pattern_of(matrices[2], "d"),
                                        pattern_of(matrices[3], "mask"),
                                        top_n,
                                        drop_zeros};
            const Context context = context_of(where);
            const nb::gil_scoped_release unlocked;
            new (self) SpgemmPlan(problem, context);
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("shape",
           [](const SpgemmPlan& plan) { return nb::make_tuple(plan.rows(), plan.columns()); })
      .def("workspace_bytes", &SpgemmPlan::workspace_bytes)
      .def("require_memory", &SpgemmPlan::require_memory)
      .def("count",
           [](SpgemmPlan& plan, handle workspace, const nb::tuple& values, handle where) {
             return run(workspace, values, where,
                        [&](const auto&... all) { return plan.count(all...); });
           })
      .def("symbolic",
           [](SpgemmPlan& plan, handle workspace, const nb::tuple& values, handle where) {
             run(workspace, values, where, [&](const auto&... all) { plan.symbolic(all...); });
           })
      .def("write_offsets",
           [](const SpgemmPlan& plan, handle out, handle where) {
             plan.write_offsets(output(out), 0, context_of(where));
           })
      .def("write_indices",
           [](const SpgemmPlan& plan, handle out, handle where) {
             plan.write_indices(output(out), 0, context_of(where));
           })
      .def("compute",
           [](const SpgemmPlan& plan, handle workspace, const nb::tuple& values,
              const nb::tuple& out, handle where) {
             const MutableView indices = output(out[0]);
             const auto c = out.size() > 1 ? std::optional(output(out[1])) : std::nullopt;
             run(workspace, values, where,
                 [&](void* memory, const auto& numbers, const auto& context) {
                   plan.compute(memory, numbers, indices, c, 0, context);
                 });
           })
      .def("numeric",
           [](const SpgemmPlan& plan, handle workspace, const nb::tuple& values, handle out,
              handle where) {
             run(workspace, values, where,
                 [&, c = output(out)](void* memory, const auto& numbers, const auto& context) {
                   plan.numeric(memory, numbers, c, context);
                 });
           })
      .def("gradient", [](const SpgemmPlan& plan, const nb::tuple& values, handle weights, int by,
                          handle out, handle where) {
        run(out, values, where,
            [&, given = output(weights), result = output(out)](void*, const auto& numbers,
                                                               const auto& context) {
              plan.gradient(numbers, given, static_cast<SpgemmPlan::Operand>(by), result, context);
            });
      });
}

}  // namespace edgewise::python
