#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>

#include "edgewise/context.h"
#include "edgewise/view.h"

namespace edgewise {

/// Items and groups are numbered in 32 bits internally. Element addresses are 64-bit.
using Index = std::int32_t;
inline constexpr std::int64_t kMaxCount = std::numeric_limits<Index>::max() - 1;

/// How indices are checked, and what their errors call them.
struct IndexCheck {
  std::string_view function = "Groups";
  std::string_view argument = "index";
  /// On a GPU, false replaces the wait and the exception with a device-side assert. The sizes must
  /// then be given, and the result be used on the context's stream only.
  bool wait = true;
  int base = 0;  ///< The number that the first group, or item, goes by.
};

/// An assignment of items to groups: checked once, immutable, cheap to copy and thread-safe.
/// It owns a copy of its indices and sorts them, stably, when a kernel first needs that.
class Groups {
 public:
  /// Item i belongs to group index[i]. The size defaults to the largest index plus one.
  ///
  /// An index of shape [B, E, K] stands for B * K separate lists of E items. Item (b, e, k) then
  /// belongs to group (b, index[b, e, k], k) of [B, size, K], both numbered in row-major order.
  explicit Groups(const View& index, std::optional<std::int64_t> size = {},
                  const Context& context = {}, const IndexCheck& check = {});

  /// Group g holds the items offsets[g] <= i < offsets[g + 1]. The offsets start at 0 and never
  /// fall; the last is the number of items, and must equal `num_items` if that is given.
  static Groups from_offsets(const View& offsets, std::optional<std::int64_t> num_items = {},
                             const Context& context = {},
                             const IndexCheck& check = {.argument = "offsets"});

  /// Group g holds the next lengths[g] items. On a GPU, this waits.
  static Groups from_lengths(const View& lengths, std::optional<std::int64_t> num_items = {},
                             const Context& context = {});

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t num_items() const;
  [[nodiscard]] Device device() const;

  /// Whether the items are known to be in group order already.
  [[nodiscard]] bool is_sorted() const;

  /// Whether `other` holds the same values as the 1-D index these groups came from. CPU only.
  [[nodiscard]] bool has_index(const View& other, const Context& context = {}) const;

  // Arrays on device(), alive as long as any copy of this object.

  /// The group of each item.
  [[nodiscard]] const Index* index(const Context& context = {}) const;
  /// size() + 1 positions in order().
  [[nodiscard]] const Index* offsets(const Context& context = {}) const;
  /// The items by group, ascending within each; null if is_sorted().
  [[nodiscard]] const Index* order(const Context& context = {}) const;

 private:
  struct State;
  Groups(const View& source, const IndexCheck& check);

  std::shared_ptr<State> state_;
};

}  // namespace edgewise
