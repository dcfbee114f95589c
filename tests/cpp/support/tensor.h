#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "edgewise/edgewise.h"

namespace edgewise::test {

using std::int64_t;

enum class Order : std::uint8_t { dense, padded_rows, transposed, reversed };

/// An array that owns exactly its memory, so that sanitizers see any overrun. Its elements are
/// read and written as doubles, by their row-major position.
class Tensor {
 public:
  Tensor(DType dtype, const Dims& shape, Order order, Device device, const Allocator& allocate);

  [[nodiscard]] int64_t size() const { return view_.shape.product(); }
  [[nodiscard]] const MutableView& view() const { return view_; }
  operator View() const { return view_; }
  operator MutableView() const { return view_; }

  void set(int64_t position, double value);
  [[nodiscard]] std::vector<double> values() const;

 private:
  std::shared_ptr<void> memory_;
  MutableView view_;
};

/// Every element in row-major order, once the device is done.
std::vector<double> values_of(const View& view);

/// `value` as it reads after being stored as `dtype`.
double stored_as(DType dtype, double value);

/// Equal, or both NaN, everywhere; within `tolerance` of the larger magnitude if that is given.
testing::AssertionResult same(const std::vector<double>& got, const std::vector<double>& expected,
                              double tolerance = 0);

}  // namespace edgewise::test
