#pragma once

// Index lists on the host, for the little planning that is not worth a kernel.

#include <vector>

#include "core/buffer.h"

namespace edgewise {

inline std::vector<Index> to_host(Site site, const Index* values, int64_t count) {
  std::vector<Index> copy(count);
  backend_for(site.device, "edgewise")
      .copy(site, values, count * int64_t{sizeof(Index)}, copy.data());
  return copy;
}

/// The groups that a list on the host describes, on the site's device.
inline Groups groups_from_host(Site site, const std::vector<Index>& index, int64_t size) {
  const Backend& backend = backend_for(site.device, "edgewise");
  const Buffer<Index> copy = make_buffer<Index>(backend, site, std::ssize(index));
  backend.copy(site, index.data(), std::ssize(index) * int64_t{sizeof(Index)}, copy.get());
  return Groups(View(copy.get(), {std::ssize(index)}, site.device), size, site.context);
}

}  // namespace edgewise
