#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "edgewise/view.h"

namespace edgewise::python {

namespace nb = nanobind;

/// Thrown, before anything is written, for a tensor whose memory does not hold exactly its values.
/// PyTorch's dispatcher knows how to deal with those.
class NotPlain : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A view of a NumPy array or a PyTorch tensor, valid while the caller holds the object.
/// `function` and `name` are for error messages.
MutableView view_of(nb::handle array, std::string_view function, std::string_view name);

/// From a thread count or, for a GPU, a stream, a function that makes a byte tensor, and
/// allow_tf32.
Context context_of(nb::handle description);

std::string_view text_of(nb::handle string);

}  // namespace edgewise::python
