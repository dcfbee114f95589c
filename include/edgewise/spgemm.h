#pragma once

// C = alpha op(A) op(B) + beta D on sparse matrices. Input entries may be unsorted or repeated. C
// is CSR with ascending, unique columns, and has the same bits on every run.

#include <complex>
#include <memory>
#include <optional>
#include <variant>

#include "edgewise/groups.h"

namespace edgewise {

enum class Transpose : std::uint8_t { none, transpose, conjugate };

/// Where a matrix has entries. Indices are int32 or int64.
struct SparsePattern {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  View offsets;  ///< rows + 1 of them; or, with `is_coo`, each entry's row.
  View indices;  ///< Each entry's column.
  int base = 0;  ///< 0 or 1, for offsets and indices alike.
  Transpose op = Transpose::none;
  bool is_coo = false;
};

struct SpgemmProblem {
  std::optional<SparsePattern> a, b;  ///< Both, or neither to leave the product out.
  std::optional<SparsePattern> d;
  std::optional<SparsePattern> mask;  ///< C has entries only where this does.
  /// Keeps each row's largest values: NaN first, and on a tie the lower column.
  std::optional<std::int64_t> top_n;
  bool drop_zeros = false;  ///< By default an entry stays when its terms cancel.
};

/// A number, or an array of one element on the host or the device, which is then waited for.
using Scalar = std::variant<std::complex<double>, View>;

/// One value for each entry of the problem's matrices: all float, double, complex or int64.
struct SpgemmValues {
  View a, b, d;
  Scalar alpha = 1.0;
  Scalar beta = 1.0;
};

/// The phases of a product, in memory that the caller owns:
///
///   workspace_bytes, count, and then compute; or symbolic once and numeric for each set of values.
///
/// A plan checks and copies the patterns. The workspace is device memory aligned to 16 bytes, and
/// holds nothing between calls. After `symbolic`, threads with their own workspaces may share a
/// plan.
class SpgemmPlan {
 public:
  explicit SpgemmPlan(const SpgemmProblem& problem, const Context& context = {},
                      std::string_view function = "spgemm");

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::int64_t columns() const;
  [[nodiscard]] Device device() const;
  /// 0 if there is nothing to compute; the workspace may then be null.
  [[nodiscard]] std::int64_t workspace_bytes() const;

  /// Returns the number of entries of C. Only `drop_zeros` needs the values.
  std::int64_t count(void* workspace, const SpgemmValues& values = {}, const Context& context = {});
  /// Writes that number to one integer on the host or the device.
  void write_count(const MutableView& count, const Context& context = {}) const;
  /// Throws std::overflow_error if int32 offsets cannot hold it.
  void write_offsets(const MutableView& offsets, int base = 0, const Context& context = {}) const;
  /// Throws std::bad_alloc, with a message, if entries of this size exceed the machine's memory.
  void require_memory(std::int64_t entry_bytes) const;

  /// Writes the columns and, unless `c` is absent, the values.
  void compute(void* workspace, const SpgemmValues& values, const MutableView& indices,
               const std::optional<MutableView>& c, int base = 0,
               const Context& context = {}) const;

  /// Finds the columns and keeps them. Only `top_n` and `drop_zeros` need the values.
  void symbolic(void* workspace, const SpgemmValues& values = {}, const Context& context = {});
  void write_indices(const MutableView& indices, int base = 0, const Context& context = {}) const;
  /// Writes the values at the columns that `symbolic` found.
  void numeric(void* workspace, const SpgemmValues& values, const MutableView& c,
               const Context& context = {}) const;

  enum class Operand : std::uint8_t { a, b, d };
  /// After `symbolic`: the derivative of the sum of `weights` times C's values by each stored value
  /// of one operand. Nothing is conjugated; that operand's own values are not read.
  void gradient(const SpgemmValues& values, const View& weights, Operand by, const MutableView& out,
                const Context& context = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A zero-based CSR matrix that owns its arrays. Offsets are int64 and indices int32.
struct CsrMatrix {
  SparsePattern pattern;
  View values;
  std::shared_ptr<void> memory;
};

/// All the phases in one call.
CsrMatrix spgemm(const SpgemmProblem& problem, const SpgemmValues& values,
                 const Context& context = {});

}  // namespace edgewise
