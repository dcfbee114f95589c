#include "support/tensor.h"

#include <cmath>

#include "core/backend.h"

namespace edgewise::test {
namespace {

int64_t offset_of(const View& view, int64_t position) {
  int64_t offset = 0;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    offset += position % view.shape[axis] * view.strides[axis];
    position /= view.shape[axis];
  }
  return offset;
}

}  // namespace

Tensor::Tensor(DType dtype, const Dims& shape, Order order, Device device,
               const Allocator& allocate)
    : view_(nullptr, dtype, shape, shape.dense_strides(), device) {
  if (order == Order::padded_rows) view_.strides[0] += 3;
  if (order == Order::transposed) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      view_.strides[axis] = axis == 0 ? 1 : view_.strides[axis - 1] * shape[axis - 1];
    }
  }
  const int64_t span = size() == 0 ? 0 : offset_of(view_, size() - 1) + 1;
  memory_ = allocate(span * size_of(dtype));
  view_.data = memory_.get();
  if (order == Order::reversed && span > 0) {
    view_.data = static_cast<std::byte*>(view_.data) + ((span - 1) * size_of(dtype));
    for (int axis = 0; axis < shape.size(); ++axis) view_.strides[axis] *= -1;
  }
}

void Tensor::set(int64_t position, double value) {
  with_dtype(view_.dtype, [&]<class T>(T) {
    static_cast<T*>(view_.data)[offset_of(view_, position)] =
        narrow<T>(from_double<Accumulator<T>>(value));
  });
}

std::vector<double> Tensor::values() const { return values_of(view_); }

std::vector<double> values_of(const View& view) {
  backend_for(view.device, "test").wait({view.device, {}});
  std::vector<double> values(view.shape.product());
  with_dtype(view.dtype, [&]<class T>(T) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = static_cast<double>(widen(static_cast<const T*>(view.data)[offset_of(view, i)]));
    }
  });
  return values;
}

double stored_as(DType dtype, double value) {
  return with_dtype(dtype, [&]<class T>(T) {
    return static_cast<double>(widen(narrow<T>(from_double<Accumulator<T>>(value))));
  });
}

testing::AssertionResult same(const std::vector<double>& got, const std::vector<double>& expected,
                              double tolerance) {
  if (got.size() != expected.size()) {
    return testing::AssertionFailure() << got.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double error = std::abs(got[i] - expected[i]);
    if (got[i] == expected[i] || (std::isnan(got[i]) && std::isnan(expected[i])) ||
        (std::isfinite(error) && error <= tolerance * std::max(1.0, std::abs(expected[i])))) {
      continue;
    }
    return testing::AssertionFailure()
           << "element " << i << " is " << got[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace edgewise::test
