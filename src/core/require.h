#pragma once

#include <ostream>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "edgewise/error.h"
#include "edgewise/view.h"

namespace edgewise {

inline std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

inline std::string_view name_of(Device::Kind kind) {
  constexpr std::string_view kNames[] = {"cpu", "cuda", "hip"};
  return kNames[static_cast<int>(kind)];
}

inline std::ostream& operator<<(std::ostream& out, Device device) {
  out << name_of(device.kind);
  return device.is_cpu() ? out : out << ':' << device.index;
}

inline std::ostream& operator<<(std::ostream& out, const Dims& dims) {
  out << '[';
  for (int axis = 0; axis < dims.size(); ++axis) out << (axis > 0 ? ", " : "") << dims[axis];
  return out << ']';
}

template <class Exception = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold]] void fail(std::string_view function, const Parts&... parts) {
  std::ostringstream message;
  ((message << function << ": ") << ... << parts);
  throw Exception(message.str());
}

/// Throws "function: parts..." unless `condition` holds.
template <class Exception = std::invalid_argument, class... Parts>
void require(bool condition, std::string_view function, const Parts&... parts) {
  if (!condition) fail<Exception>(function, parts...);
}

}  // namespace edgewise
