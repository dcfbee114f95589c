#pragma once

// The row loops of the sparse product. Each takes a range of rows and one thread's scratch.

#include <functional>

#include "core/sparse.h"

namespace edgewise::cpu::simd {

/// The rows of B as sets: a word of bits for each span of 64 columns that has entries.
struct BitRows {
  const Index* offsets = nullptr;
  const Index* words = nullptr;
  const std::uint64_t* bits = nullptr;
};

inline constexpr int kRunColumns = 4;

/// The rows of B as aligned runs of kRunColumns values, padded with zeros.
struct RunRows {
  const Index* offsets = nullptr;
  const Index* columns = nullptr;  ///< The first of each run.
  const void* values = nullptr;
};

/// Lists and sums have this many elements to spare, for writing and reading whole vectors.
inline constexpr int64_t kSparseSlack = 128;

/// Each array but `bits` and `touched` has an element for each column.
struct SparseScratch {
  Index* stamps;   ///< The last row that met the column; never negative once it has.
  Index* allowed;  ///< The last row whose mask had the column.
  Index* list;
  Index* sorted;
  std::uint64_t* bits;    ///< A bit for each column; zero between rows.
  std::uint8_t* touched;  ///< A flag for each word of bits; zero between rows.
  void* sums;             ///< Zero between rows, unless the row is restricted.
};

struct SparseRows {
  Patterns patterns;
  BitRows bit_rows;  ///< Optional.
  RunRows run_rows;  ///< Optional; only if every value of A is finite.
  /// Contiguous, in the order of the patterns, and with alpha and beta applied to A and D.
  const void *a, *b, *d;
  int64_t first_row_of_d = 0;  ///< The row of C that the offsets of D start with.
  /// Whether A reads the rows of B in an order that caches do not foresee.
  bool is_scattered = false;
  /// Whether the rows of A and B are short, and there is no D; see TermList.
  bool lists_terms = false;
};

/// Clears the scratch on first use, since short rows need none.
using LazyScratch = std::function<SparseScratch()>;

struct SparseOps {
  /// Writes the length of row i to lengths[i].
  void (*count)(const SparseRows&, const LazyScratch&, int64_t begin, int64_t end,
                int64_t* lengths);
  void (*fill)(const SparseRows&, const LazyScratch&, int64_t begin, int64_t end,
               const SparseOutput&);
};
SparseOps find_sparse_ops(DType dtype);

}  // namespace edgewise::cpu::simd
