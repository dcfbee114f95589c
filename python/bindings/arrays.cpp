#include "arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <memory>
#include <string>

#include "edgewise/error.h"

namespace edgewise::python {
namespace {

constexpr std::array kDTypes = {DType::f32,  DType::i64, DType::i32, DType::f64,
                                DType::bf16, DType::f16, DType::u8,  DType::i8,
                                DType::i16,  DType::c64, DType::c128};

template <class Exception>
[[noreturn]] void refuse(std::string_view function, std::string_view name, std::string_view why,
                         nb::handle culprit) {
  throw Exception(std::string(function) + ": " + std::string(name) + std::string(why) +
                  nb::str(culprit).c_str());
}

/// The start of DLPack 1's table of C functions, which PyTorch offers from 2.10 on.
struct ExchangeApi {
  std::uint32_t major_version, minor_version;
  void* unused[4];
  int (*borrow)(void* tensor, nb::dlpack::dltensor* out);
};

/// What is needed of PyTorch. The objects live as long as the process.
struct Torch {
  static PyObject* intern(const char* name) { return PyUnicode_InternFromString(name); }

  PyObject* data_ptr = intern("data_ptr");
  PyObject* dtype = intern("dtype");
  PyObject* is_cpu = intern("is_cpu");
  PyObject* is_neg = intern("is_neg");
  PyObject* shape = intern("shape");
  PyObject* stride = intern("stride");
  PyObject* tensor_type;
  std::array<PyObject*, kDTypes.size()> dtypes{};
  Device::Kind gpu;
  const ExchangeApi* exchange = nullptr;

  Torch() {
    const nb::module_ torch = nb::module_::import_("torch");
    tensor_type = nb::getattr(torch, "Tensor").release().ptr();
    for (std::size_t i = 0; i < kDTypes.size(); ++i) {
      dtypes[i] = nb::getattr(torch, nb::cast(name_of(kDTypes[i]))).release().ptr();
    }
    gpu = torch.attr("version").attr("hip").is_none() ? Device::Kind::cuda : Device::Kind::hip;
    const nb::object capsule = nb::getattr(tensor_type, "__dlpack_c_exchange_api__", nb::none());
    if (nb::isinstance<nb::capsule>(capsule)) {
      const auto* api = static_cast<const ExchangeApi*>(nb::borrow<nb::capsule>(capsule).data());
      if (api->major_version == 1 && api->borrow != nullptr) exchange = api;
    }
  }
};

Dims dims_of(nb::handle tuple) {
  Dims dims;
  for (Py_ssize_t axis = 0, rank = PyTuple_Size(tuple.ptr()); axis < rank; ++axis) {
    dims.push_back(PyLong_AsLongLong(PyTuple_GetItem(tuple.ptr(), axis)));
  }
  return dims;
}

/// The quick way, for the usual tensors.
bool read_exchanged(const Torch& torch, nb::handle tensor, MutableView& view) {
  nb::dlpack::dltensor borrowed;
  if (torch.exchange == nullptr) return false;
  if (torch.exchange->borrow(tensor.ptr(), &borrowed) != 0) {
    PyErr_Clear();
    return false;
  }
  const auto* known = std::ranges::find_if(kDTypes, [&](DType dtype) {
    using Code = nb::dlpack::dtype_code;
    const Code whole = dtype == DType::u8  ? Code::UInt
                       : is_complex(dtype) ? Code::Complex
                                           : Code::Int;
    const Code real = dtype == DType::bf16 ? Code::Bfloat : Code::Float;
    return borrowed.dtype.code == static_cast<int>(is_float(dtype) ? real : whole) &&
           borrowed.dtype.bits == 8 * size_of(dtype) && borrowed.dtype.lanes == 1;
  });
  const int device = borrowed.device.device_type;
  const bool is_gpu = device == nb::device::cuda::value || device == nb::device::rocm::value;
  if (known == kDTypes.end() || (!is_gpu && device != nb::device::cpu::value)) return false;
  view.data = static_cast<std::byte*>(borrowed.data) + borrowed.byte_offset;
  view.dtype = *known;
  if (is_gpu) view.device = {torch.gpu, borrowed.device.device_id};
  for (int axis = 0; axis < borrowed.ndim; ++axis) {
    view.shape.push_back(borrowed.shape[axis]);
    view.strides.push_back(borrowed.strides[axis]);
  }
  return true;
}

/// The way that works with every PyTorch, and can say what is wrong.
void read_attributes(const Torch& torch, nb::handle tensor, std::string_view function,
                     std::string_view name, MutableView& view) {
  const nb::object dtype = tensor.attr(torch.dtype);
  const auto* known = std::ranges::find(torch.dtypes, dtype.ptr());
  if (known == torch.dtypes.end())
    refuse<TypeError>(function, name, " has unsupported dtype ", dtype);
  view.dtype = kDTypes[known - torch.dtypes.begin()];
  if (!nb::object(tensor.attr(torch.is_cpu)).is(Py_True)) {
    if (!nb::cast<bool>(tensor.attr("is_cuda"))) {
      refuse<NotPlain>(function, name, " is on unsupported device ", tensor.attr("device"));
    }
    view.device = {torch.gpu, nb::cast<int>(tensor.attr("get_device")())};
  }
  try {
    view.data = PyLong_AsVoidPtr(tensor.attr(torch.data_ptr)().ptr());
    view.strides = dims_of(tensor.attr(torch.stride)());
    view.shape = dims_of(nb::object(tensor.attr(torch.shape)));
  } catch (const nb::python_error&) {
    refuse<NotPlain>(function, name, " must be a dense tensor, but has layout ",
                     tensor.attr("layout"));
  }
}

MutableView view_of_tensor(nb::handle tensor, std::string_view function, std::string_view name) {
  // Not a static with a guard: importing may release the GIL, and two threads could then deadlock.
  static const Torch* torch = nullptr;
  if (torch == nullptr) torch = new Torch;
  if (!nb::isinstance(tensor, torch->tensor_type)) {
    refuse<TypeError>(function, name, " must be an array, but is a ", tensor.type());
  }
  MutableView view;
  if (!read_exchanged(*torch, tensor, view)) read_attributes(*torch, tensor, function, name, view);
  if ((view.data == nullptr && view.shape.product() > 0) ||
      tensor.attr(torch->is_neg)().is(Py_True)) {
    refuse<NotPlain>(function, name, " has no values in memory: ", tensor.type());
  }
  return view;
}

MutableView view_of_numpy(nb::handle array, std::string_view function, std::string_view name) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);

  // NumPy puts a prefix on the format of a byte-swapped or misaligned array.
  constexpr std::string_view kFormats = "fqid?eBbhFD";
  std::string_view format = buffer.format;
  if (format == "Zf" || format == "Zd") format = format == "Zf" ? "F" : "D";
  const char code = format != "l" ? format[0] : kFormats[buffer.itemsize == 8 ? 1 : 2];
  const std::size_t known = kFormats.find(code);
  if (format.size() != 1 || known == std::string_view::npos || code == '?') {
    refuse<TypeError>(function, name, " has unsupported dtype ", array.attr("dtype"));
  }
  MutableView view(buffer.buf, kDTypes[known], {}, {});
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    view.shape.push_back(buffer.shape[axis]);
    if (buffer.strides[axis] % buffer.itemsize != 0 && buffer.shape[axis] > 1) {
      refuse<TypeError>(function, name,
                        " has strides that split its elements: ", array.attr("strides"));
    }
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
  return {.stream = PyLong_AsVoidPtr(nb::object(description[0]).ptr()),
          .allocate = allocate,
          .allow_tf32 = nb::cast<bool>(description[2])};
}

std::string_view text_of(nb::handle string) { return nb::cast<std::string_view>(string); }

}  // namespace edgewise::python
