#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "arrays.h"

namespace edgewise::python {

void bind_graphs(nb::module_& module);
void bind_messages(nb::module_& module);

/// The enumerator at the position of `word`. The Python layer has checked what users wrote.
template <class Enum, std::size_t kCount>
Enum parse(std::string_view word, const std::array<std::string_view, kCount>& words) {
  const auto* found = std::ranges::find(words, word);
  if (found == words.end()) throw std::invalid_argument("unknown option: " + std::string(word));
  return static_cast<Enum>(found - words.begin());
}

/// Removes and returns the text before the first `separator`.
inline std::string_view take(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

}  // namespace edgewise::python
