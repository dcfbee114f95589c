#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "arrays.h"
#include "edgewise/graph.h"

namespace edgewise::python {

void bind_graphs(nb::module_& module);
void bind_messages(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_matmul(nb::module_& module);
void bind_spgemm(nb::module_& module);

/// Defines a function with the parameters of Kernel in _core.pyi.
template <class Function>
void def_kernel(nb::module_& module, const char* name, Function* function) {
  module.def(name, function, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg());
}

template <class Fn>
auto without_gil(const Fn& fn) {
  const nb::gil_scoped_release unlocked;
  return fn();
}

template <std::size_t kCount>
using Words = std::array<std::string_view, kCount>;

inline constexpr Words<4> kTargets = {"src", "dst", "type", "edge"};

/// The Python layer has checked what users wrote, so this is for direct callers of the operators.
[[noreturn]] inline void refuse_option(std::string_view word) {
  throw std::invalid_argument("unknown option: " + std::string(word));
}

/// The enumerator at the position of `word`.
template <class Enum, std::size_t kCount>
Enum parse(std::string_view word, const Words<kCount>& words) {
  const auto* found = std::ranges::find(words, word);
  if (found == words.end()) refuse_option(word);
  return static_cast<Enum>(found - words.begin());
}

/// Removes and returns the text before the first `separator`.
inline std::string_view take(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

struct Slot {
  std::string_view role;
  Target target;
  std::string_view name;
};

/// Removes and returns the first "role:target:name" of a Spec's slots.
inline Slot take_slot(std::string_view& slots) {
  std::string_view text = take(slots, ' ');
  const std::string_view role = take(text, ':');
  const auto target = parse<Target>(take(text, ':'), kTargets);
  return {role, target, text};
}

}  // namespace edgewise::python
