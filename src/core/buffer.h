#pragma once

#include <memory>

#include "core/backend.h"

namespace edgewise {

template <class T>
using Buffer = std::shared_ptr<T>;

template <class T>
Buffer<T> make_buffer(const Backend& backend, Site site, int64_t count) {
  return std::static_pointer_cast<T>(backend.allocate(site, count * int64_t{sizeof(T)}));
}

}  // namespace edgewise
