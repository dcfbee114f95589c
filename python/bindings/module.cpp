#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "edgewise/error.h"

NB_MODULE(_core, module) {
  using namespace edgewise;
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const TypeError& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    } catch (const std::bad_alloc& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
    }
  });
  const nanobind::exception<python::NotPlain> not_plain(module, "NotPlainError", PyExc_TypeError);
  // PyTorch keeps registered operators, and so cached graphs, alive past the interpreter's end.
  nanobind::set_leak_warnings(false);

  module.def("simd_target", &simd_target);
  module.def("default_threads", &default_threads);
  module.def("gpu_backends", &gpu_backends);
  python::bind_graphs(module);
  python::bind_messages(module);
  python::bind_layers(module);
  python::bind_matmul(module);
  python::bind_spgemm(module);
}
