#pragma once

// Turns a range of a Work's items into a simd::Block.

#include <optional>

#include "cpu/memory.h"
#include "cpu/panels.h"

namespace edgewise::cpu {

inline constexpr int64_t kMaxBlockItems = 512;
inline constexpr int64_t kStageBytes = 16 << 10;

/// Room for a vector for each head of the widest panel, and a little more.
inline constexpr int64_t kSumsBytes = ((kMaxPanelBytes / sizeof(float)) + 2) * simd::kVectorBytes;

/// One thread's buffers. They are too large for the stack of every platform's threads.
struct Workspace {
  using RowList = const std::byte * [kMaxBlockItems + simd::kLookahead];

  RowList rows[6];
  Index ids[kMaxBlockItems + simd::kLookahead];
  alignas(kCacheLine) std::byte stage[3][kStageBytes];
  alignas(kCacheLine) std::byte totals[2][kStageBytes];
  alignas(kCacheLine) std::byte sums[kSumsBytes];

  static Workspace& of_this_thread();
};

/// The messages of one panel. They are read in place by a loop of their own form if there is one,
/// and otherwise staged: computed into a dense buffer, which is then read as a plain copy.
class Messages {
 public:
  explicit Messages(const Work& work);

  /// The form that reads the inputs in place, if their layout allows one.
  [[nodiscard]] std::optional<simd::Form> direct_form() const;
  /// Chooses to stage.
  void use_stage() { staged_ = true; }
  [[nodiscard]] bool is_staged() const { return staged_; }

  [[nodiscard]] DType dtype() const { return staged_ ? accumulator_ : work_.terms.lhs.dtype; }
  [[nodiscard]] int64_t max_items() const;

  /// The block is valid until the workspace is next used.
  simd::Block block(int64_t begin, int64_t items, bool with_ids, Workspace& space) const;

  /// Returns the messages as a dense block of accumulators.
  const std::byte* evaluate(int64_t begin, int64_t items, Workspace& space) const;

  /// The items' ids, with one more readable after them.
  const Index* ids(int64_t begin, int64_t items, Workspace& space) const;

  /// Whether a few of the items read rows that lie far apart.
  [[nodiscard]] bool is_scattered(int64_t begin, int64_t items) const;

  simd::RowPointers locate(const Table& table, int64_t begin, int64_t items,
                           Workspace::RowList& rows) const;

 private:
  const std::byte* load(const Table& table, simd::Window window, DType dense, int64_t begin,
                        int64_t items, Workspace& space, std::byte* buffer) const;
  const std::byte* evaluate(const Terms& terms, int64_t begin, int64_t items, Workspace& space,
                            std::byte* buffer) const;
  simd::Scalars weights(const Table& table, int64_t begin, int64_t items, Workspace& space,
                        std::byte* buffer) const;
  [[nodiscard]] simd::Scalars ones() const;
  [[nodiscard]] bool is_scalar(const Table& table) const;
  simd::RowPointers rows_of(const std::byte* dense, int64_t items, Workspace::RowList& rows) const;

  const Work& work_;
  DType accumulator_;
  bool staged_ = false;
  /// Whether a weight for each head is staged as whole rows, to multiply lhs where it lies.
  bool widens_weight_;
  simd::Locate* locate_ = simd::find_locate();
  simd::DenseOps dense_;
};

/// The integer type with the same size as an accumulator.
constexpr DType arg_type_of(DType accumulator) {
  return size_of(accumulator) == 8 ? DType::i64 : DType::i32;
}

}  // namespace edgewise::cpu
