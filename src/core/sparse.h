#pragma once

// A checked sparse product, as the kernels see it.

#include <memory>

#include "core/numbers.h"
#include "edgewise/groups.h"

namespace edgewise {

template <class Real>
struct Complex {
  Real re, im;

  friend EW_HOST_DEVICE Complex operator+(Complex a, Complex b) {
    return {a.re + b.re, a.im + b.im};
  }
  friend EW_HOST_DEVICE Complex operator*(Complex a, Complex b) {
    return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
  }
  friend EW_HOST_DEVICE bool operator==(Complex a, Complex b) {
    return a.re == b.re && a.im == b.im;
  }
};

template <class T>
inline constexpr bool kIsComplex = false;
template <class Real>
inline constexpr bool kIsComplex<Complex<Real>> = true;

/// Calls fn(T{}). Integers are unsigned here, so that they may wrap.
template <class Fn>
decltype(auto) with_sparse_type(DType dtype, Fn&& fn) {
  switch (dtype) {
    case DType::f32:
      return fn(float{});
    case DType::c64:
      return fn(Complex<float>{});
    case DType::c128:
      return fn(Complex<double>{});
    case DType::i64:
      return fn(std::uint64_t{});
    default:
      return fn(double{});
  }
}

/// Ascends with a real value. NaN is the largest, and both zeros are one.
template <class T>
EW_HOST_DEVICE std::uint64_t rank_of(T value) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  if constexpr (std::is_integral_v<T>) {
    return value ^ kSign;
  } else if constexpr (kIsComplex<T>) {
    return 0;
  } else {
    if (value != value) return ~std::uint64_t{0};
    const auto bits = bit_cast<std::uint64_t>(static_cast<double>(value) + 0.0);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }
}

/// Zero-based rows of entries. Without offsets, the matrix is absent.
struct Pattern {
  int64_t rows = 0;
  int64_t entries = 0;
  const Index* offsets = nullptr;
  const Index* columns = nullptr;
  const Index* order = nullptr;  ///< Where each entry's value is; null for its own position.

  EW_HOST_DEVICE explicit operator bool() const { return offsets != nullptr; }
  [[nodiscard]] EW_HOST_DEVICE int64_t value_at(int64_t entry) const {
    return order != nullptr ? order[entry] : entry;
  }
};

struct Selection {
  int64_t top_n = kHighest<int64_t>;
  bool drops_zeros = false;

  [[nodiscard]] EW_HOST_DEVICE bool needs_values() const {
    return drops_zeros || top_n != kHighest<int64_t>;
  }
};

struct Patterns {
  int64_t rows = 0;
  int64_t columns = 0;
  Pattern a, b, d, mask;
  Selection selection;
};

/// The stored values of one matrix.
struct SparseValues {
  const void* data = nullptr;
  int64_t stride = 1;
  bool conjugates = false;

  template <class T>
  [[nodiscard]] EW_HOST_DEVICE T at(int64_t position) const {
    T value = static_cast<const T*>(data)[position * stride];
    if constexpr (kIsComplex<T>) {
      if (conjugates) value.im = -value.im;
    }
    return value;
  }
};

/// A factor, as the bytes of the values' type. A product with 1 would turn a complex inf to NaN.
struct Coefficient {
  std::uint64_t bits[2] = {};
  bool is_one = true;

  template <class T>
  [[nodiscard]] EW_HOST_DEVICE T times(T value) const {
    T factor;
    __builtin_memcpy(&factor, bits, sizeof factor);
    return is_one ? value : factor * value;
  }
};

struct Numbers {
  DType dtype = DType::f64;
  SparseValues a, b, d;
  Coefficient alpha, beta;
};

struct IndexList {
  const void* data;
  bool is_wide;
  int64_t count;

  [[nodiscard]] EW_HOST_DEVICE int64_t at(int64_t i) const {
    return is_wide ? static_cast<const int64_t*>(data)[i] : static_cast<const Index*>(data)[i];
  }
};

/// A caller's contiguous array of indices.
struct IndexOutput {
  void* data = nullptr;
  bool is_wide = false;
  int base = 0;
  const Index* names = nullptr;  ///< Optional: what to write for each index.

  EW_HOST_DEVICE void write(int64_t position, int64_t index) const {
    const int64_t value = (names != nullptr ? names[index] : index) + base;
    if (is_wide) {
      static_cast<int64_t*>(data)[position] = value;
    } else {
      static_cast<Index*>(data)[position] = static_cast<Index>(value);
    }
  }
};

/// The rows of C. Its columns are either `known`, or found and written to `indices`.
struct SparseOutput {
  const int64_t* offsets = nullptr;
  int64_t entries = 0;
  const Index* known = nullptr;
  IndexOutput indices;
  void* values = nullptr;  ///< Optional, and contiguous.
};

/// For each entry (i, k) of `where`: factor * the sum over j of dense[i, j] * sparse[k, j], where
/// the rows of `dense` are sorted and unique. Without `sparse`, factor * dense[i, k].
struct Sample {
  DType dtype = DType::f64;
  int64_t columns = 0;
  Pattern where, dense, sparse;
  SparseValues dense_values, sparse_values;
  Coefficient factor;
  void* out = nullptr;
};

struct Site;

/// What a backend prepares from the patterns of a product, which must outlive it.
class SparseProduct {
 public:
  virtual ~SparseProduct() = default;

  [[nodiscard]] virtual int64_t workspace_bytes() const = 0;
  /// Writes the rows + 1 offsets of C.
  virtual void count(const Site& site, void* workspace, const Numbers& numbers,
                     int64_t* offsets) const = 0;
  virtual void fill(const Site& site, void* workspace, const Numbers& numbers,
                    const SparseOutput& out) const = 0;
};

}  // namespace edgewise
