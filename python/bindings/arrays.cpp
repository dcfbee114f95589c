#include "arrays.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <memory>
#include <string>

#include "edgewise/error.h"

namespace edgewise::python {
namespace {

constexpr std::array kDTypes = {DType::f32, DType::i64, DType::i32, DType::f64, DType::bf16,
                                DType::f16, DType::u8,  DType::i8,  DType::i16};

template <class Exception>
[[noreturn]] void refuse(std::string_view function, std::string_view name, std::string_view why,
                         nb::handle culprit) {
  throw Exception(std::string(function) + ": " + std::string(name) + std::string(why) +
                  nb::str(culprit).c_str());
}

/// Reading attributes costs a tenth of a DLPack exchange, and works with every PyTorch.
/// The objects live as long as the process.
struct TensorNames {
  static PyObject* intern(const char* name) { return PyUnicode_InternFromString(name); }

  PyObject* data_ptr = intern("data_ptr");
  PyObject* dtype = intern("dtype");
  PyObject* is_cpu = intern("is_cpu");
  PyObject* shape = intern("shape");
  PyObject* stride = intern("stride");
  std::array<PyObject*, kDTypes.size()> dtypes{};
  Device::Kind gpu;

  TensorNames() {
    const nb::module_ torch = nb::module_::import_("torch");
    for (std::size_t i = 0; i < kDTypes.size(); ++i) {
      dtypes[i] = nb::getattr(torch, std::string(name_of(kDTypes[i])).c_str()).release().ptr();
    }
    gpu = torch.attr("version").attr("hip").is_none() ? Device::Kind::cuda : Device::Kind::hip;
  }
};

Dims dims_of(nb::handle tuple) {
  Dims dims;
  for (const nb::handle size : nb::borrow<nb::tuple>(tuple)) dims.push_back(nb::cast<int64_t>(size));
  return dims;
}

MutableView view_of_tensor(nb::handle tensor, std::string_view function, std::string_view name) {
  // Not a static with a guard: importing may release the GIL, and two threads could then deadlock.
  static const TensorNames* names = nullptr;
  if (names == nullptr) names = new TensorNames;

  MutableView view;
  const nb::object dtype = tensor.attr(names->dtype);
  const auto* known = std::ranges::find(names->dtypes, dtype.ptr());
  if (known == names->dtypes.end()) refuse<TypeError>(function, name, " has unsupported dtype ", dtype);
  view.dtype = kDTypes[known - names->dtypes.begin()];
  if (!nb::object(tensor.attr(names->is_cpu)).is(Py_True)) {
    if (!nb::cast<bool>(tensor.attr("is_cuda"))) {
      refuse<std::invalid_argument>(function, name, " is on unsupported device ", tensor.attr("device"));
    }
    view.device = {names->gpu, nb::cast<int>(tensor.attr("get_device")())};
  }
  view.shape = dims_of(nb::object(tensor.attr(names->shape)));
  view.strides = dims_of(tensor.attr(names->stride)());
  view.data = PyLong_AsVoidPtr(tensor.attr(names->data_ptr)().ptr());
  return view;
}

MutableView view_of_numpy(nb::handle array, std::string_view function, std::string_view name) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);

  // NumPy puts a prefix on the format of a byte-swapped or misaligned array.
  constexpr std::string_view kFormats = "fqid?eBbh";
  const std::string_view format = buffer.format;
  const char code = format != "l" ? format[0] : kFormats[buffer.itemsize == 8 ? 1 : 2];
  const std::size_t known = kFormats.find(code);
  if (format.size() != 1 || known == std::string_view::npos || code == '?') {
    refuse<TypeError>(function, name, " has unsupported dtype ", array.attr("dtype"));
  }
  MutableView view(buffer.buf, kDTypes[known], {}, {});
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    view.shape.push_back(buffer.shape[axis]);
    view.strides.push_back(buffer.strides[axis] / buffer.itemsize);
  }
  return view;
}

}  // namespace

MutableView view_of(nb::handle array, std::string_view function, std::string_view name) {
  return PyObject_CheckBuffer(array.ptr()) != 0 ? view_of_numpy(array, function, name)
                                                : view_of_tensor(array, function, name);
}

Context context_of(nb::handle description) {
  if (!nb::isinstance<nb::tuple>(description)) return {.threads = nb::cast<int>(description)};
  const auto allocate = [make = nb::handle(nb::object(description[1]))](std::size_t bytes) {
    const nb::gil_scoped_acquire gil;
    nb::object tensor = make(bytes);
    void* data = PyLong_AsVoidPtr(tensor.attr("data_ptr")().ptr());
    return std::shared_ptr<void>(data, [owner = tensor.release()](void*) {
      const nb::gil_scoped_acquire gil;
      owner.dec_ref();
    });
  };
  return {.stream = PyLong_AsVoidPtr(nb::object(description[0]).ptr()), .allocate = allocate};
}

std::string_view text_of(nb::handle string) { return nb::cast<std::string_view>(string); }

}  // namespace edgewise::python
