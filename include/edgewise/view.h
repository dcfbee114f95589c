#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <stdexcept>
#include <type_traits>

#include "edgewise/context.h"
#include "edgewise/dtype.h"

namespace edgewise {

inline constexpr int kMaxRank = 8;

/// A short list of sizes or strides.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }

  void push_back(std::int64_t value) {
    if (size_ == kMaxRank) throw std::length_error("an array may have at most 8 dimensions");
    values_[size_++] = value;
  }

  [[nodiscard]] int size() const { return size_; }
  std::int64_t operator[](int axis) const { return values_[axis]; }
  std::int64_t& operator[](int axis) { return values_[axis]; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return values_.data() + size_; }

  [[nodiscard]] std::int64_t product() const {
    std::int64_t result = 1;
    for (const std::int64_t value : *this) result *= value;
    return result;
  }

  /// The row-major strides of this shape.
  [[nodiscard]] Dims dense_strides() const {
    Dims strides = *this;
    std::int64_t stride = 1;
    for (int axis = size_ - 1; axis >= 0; --axis) {
      strides[axis] = stride;
      stride *= values_[axis];
    }
    return strides;
  }

  void move_to_front(int axis) {
    std::rotate(values_.begin(), values_.begin() + axis, values_.begin() + axis + 1);
  }

  friend bool operator==(const Dims&, const Dims&) = default;

 private:
  std::array<std::int64_t, kMaxRank> values_{};
  int size_ = 0;
};

/// A strided array in memory that the caller owns. Axis 0 counts rows; the rest are features.
/// Strides count elements, and may be negative or, in an input, zero.
template <class Void>
struct BasicView {
  Void* data = nullptr;
  DType dtype = DType::f32;
  Device device;
  Dims shape;
  Dims strides;

  BasicView() = default;

  BasicView(Void* data, DType dtype, const Dims& shape, const Dims& strides, Device device = {})
      : data(data), dtype(dtype), device(device), shape(shape), strides(strides) {}

  /// A row-major array of T.
  template <class T>
  BasicView(T* data, const Dims& shape, Device device = {})
      : BasicView(data, dtype_of<T>(), shape, shape.dense_strides(), device) {}

  /// A std::vector, std::array or std::span, as one dimension.
  template <class Container>
    requires requires(Container& c) {
      { std::data(c) } -> std::convertible_to<Void*>;
    }
  BasicView(Container&& values)  // NOLINT(bugprone-forwarding-reference-overload)
      : BasicView(std::data(values), {static_cast<std::int64_t>(std::size(values))}) {}

  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  BasicView(const BasicView<Other>& other)
      : BasicView(other.data, other.dtype, other.shape, other.strides, other.device) {}

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] std::int64_t rows() const { return shape[0]; }

  /// The same elements, with `axis` counting the rows.
  [[nodiscard]] BasicView with_rows_on(int axis) const {
    if (axis < 0 || axis >= rank()) throw std::out_of_range("the array has no such axis");
    BasicView moved = *this;
    moved.shape.move_to_front(axis);
    moved.strides.move_to_front(axis);
    return moved;
  }
};

using View = BasicView<const void>;
using MutableView = BasicView<void>;

}  // namespace edgewise
