#pragma once

// A list, at compile time, of the values of an enum with their names and functors.

#include <cstddef>
#include <optional>
#include <string_view>

namespace edgewise {

template <std::size_t kSize>
struct Name {
  char text[kSize]{};

  constexpr Name(const char (&literal)[kSize]) {
    for (std::size_t i = 0; i < kSize; ++i) text[i] = literal[i];
  }
};

template <auto kCode, Name kName, class Function>
struct Listed {
  static constexpr auto kValue = kCode;
  static constexpr std::string_view name() { return kName.text; }
  using Functor = Function;
};

template <class... Entries>
struct Listing {
  template <class... More>
  using With = Listing<Entries..., More...>;

  template <class Enum>
  static constexpr bool has(Enum value) {
    return ((value == Entries::kValue) || ...);
  }

  template <class Enum>
  static constexpr std::optional<Enum> named(std::string_view name) {
    std::optional<Enum> found;
    static_cast<void>(((name == Entries::name() && (found = Entries::kValue)) || ...));
    return found;
  }
};

}  // namespace edgewise
