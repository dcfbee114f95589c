#pragma once

// Turns C arguments into C++ ones, and exceptions into statuses.

#include <functional>
#include <optional>

#include "core/require.h"
#include "edgewise/c_api.h"

struct ew_handle_s {  // NOLINT(readability-identifier-naming)
  edgewise::Device device;
  edgewise::Context context;
  bool scalars_on_device = false;
};

namespace edgewise::c_api {

inline constexpr std::string_view kName = "edgewise";

struct NullPointer : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Records the exception in flight as the last error.
ew_status status_of_exception() noexcept;

template <class Body>
ew_status guarded(const Body& body) noexcept {
  try {
    body();
    return ew_status_success;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T& given(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail<NullPointer>(kName, name, " is NULL");
  return *pointer;
}

/// Runs body(handle).
template <class Body>
ew_status with_handle(ew_handle handle, const Body& body) noexcept {
  const ew_status status = guarded([&] { body(given(handle, "the handle")); });
  return handle == nullptr ? ew_status_invalid_handle : status;
}

/// The enumerator of that number, which must not be past `last`.
template <class Enum>
Enum option(int value, Enum last, std::string_view name) {
  require(value >= 0 && value <= static_cast<int>(last), kName, name, " is ", value,
          ", which is not one of its options");
  return static_cast<Enum>(value);
}

/// Checks what can be known of raw memory: its sizes, its address and their alignment.
MutableView checked_view(const void* data, DType dtype, const Dims& shape,
                         const std::optional<Dims>& strides, Device device, std::string_view name);

template <class T>
ew_status destroy(T* object) noexcept {
  delete object;
  return ew_status_success;
}

}  // namespace edgewise::c_api
