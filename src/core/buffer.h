#pragma once

#include <memory>
#include <span>

#include "core/backend.h"

namespace edgewise {

template <class T>
using Buffer = std::shared_ptr<T>;

template <class T>
Buffer<T> make_buffer(const Backend& backend, Site site, int64_t count) {
  return std::static_pointer_cast<T>(backend.allocate(site, count * int64_t{sizeof(T)}));
}

inline Buffer<int64_t> uploaded(const Backend& backend, Site site,
                                std::span<const int64_t> values) {
  Buffer<int64_t> copy = make_buffer<int64_t>(backend, site, std::ssize(values));
  backend.upload(site, values.data(), std::ssize(values), copy.get());
  return copy;
}

}  // namespace edgewise
