#pragma once

#include <vector>

#include "cpu/messages.h"

namespace edgewise::cpu {

/// Copies a panel of the inputs that many items share into compact scratch, one panel after
/// another. A narrow panel of a wide table then fits in cache, and a strided one can be read in
/// place.
class Packer {
 public:
  Packer(const Work& work, bool may_narrow);

  /// The width of the panels to pack or, if nothing is worth packing, the widest allowed.
  [[nodiscard]] int64_t panel_width() const { return panel_width_; }

  /// Points the panel's shared inputs at packed copies, which last until the next call.
  void pack(Work& panel, int threads);

 private:
  [[nodiscard]] bool is_shared(const Table& table) const;
  [[nodiscard]] bool is_packed(const Table& table) const;

  int64_t items_;
  int64_t columns_;
  bool for_cache_ = false;
  int64_t panel_width_;
  int64_t widest_;
  std::vector<std::shared_ptr<std::byte[]>> buffers_;
};

}  // namespace edgewise::cpu
