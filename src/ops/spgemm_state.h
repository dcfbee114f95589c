#pragma once

// What a SpgemmPlan holds, and the checks of each phase's arguments against that.

#include "core/require.h"
#include "ops/layout.h"
#include "ops/lazy.h"
#include "ops/sparse_operands.h"

namespace edgewise {

struct SpgemmPlan::State {
  std::string function;
  const Backend* backend = nullptr;
  Device device;
  int64_t columns = 0;
  std::optional<Entries> a, b, d, mask;
  std::optional<Groups> column_names;
  Patterns patterns;
  std::unique_ptr<SparseProduct> product;  // Null if C can have no entries.

  Buffer<int64_t> offsets;  // After count.
  int64_t entries = 0;
  Buffer<Index> indices;  // After symbolic.
  Lazy<std::optional<Entries>> c;

  void require_shapes() const {
    const auto shape_of = [](const Entries& matrix) {
      return Dims{matrix.rows(), matrix.columns()};
    };
    if (a && b) {
      require(a->columns() == b->rows(), function, "cannot multiply ", shape_of(*a), " by ",
              shape_of(*b));
    }
    for (const auto& [matrix, name] :
         {std::pair(&b, "b"), std::pair(&d, "d"), std::pair(&mask, "mask")}) {
      if (!*matrix) continue;
      require((*matrix)->device() == device, function, name, " is on ", (*matrix)->device(),
              ", but others are on ", device);
      require(matrix == &b || shape_of(**matrix) == Dims{patterns.rows, columns}, function, name,
              " has shape ", shape_of(**matrix), ", but the result has ",
              Dims{patterns.rows, columns});
    }
  }

  /// `unread` is an operand whose values are not needed.
  [[nodiscard]] Numbers numbers(const SpgemmValues& values, DType dtype, const Context& context,
                                const std::optional<Entries>* unread = nullptr) const {
    require<TypeError>(
        dtype == DType::f32 || dtype == DType::f64 || dtype == DType::i64 || is_complex(dtype),
        function, "values must be float32, float64, complex or int64, but are ", dtype);
    require<TypeError>(!is_complex(dtype) || patterns.selection.top_n == kHighest<int64_t>,
                       function, "complex values have no top n");
    const auto read = [&](const std::optional<Entries>& matrix, const View& view) {
      return matrix && &matrix != unread ? matrix->values(view, dtype, function) : SparseValues();
    };
    return {dtype,
            read(a, values.a),
            read(b, values.b),
            read(d, values.d),
            a ? coefficient_of(values.alpha, dtype, "alpha", function, context) : Coefficient(),
            d ? coefficient_of(values.beta, dtype, "beta", function, context) : Coefficient()};
  }

  [[nodiscard]] Numbers numbers_if(bool needed, const SpgemmValues& values,
                                   const Context& context) const {
    return needed ? numbers(values, (a ? values.a : values.d).dtype, context) : Numbers();
  }

  void require_list(const View& view, int64_t length, std::string_view name) const {
    require(view.shape == Dims{length} && (length <= 1 || view.strides[0] == 1) &&
                (view.device == device || length == 0),
            function, name, " must be ", length, " contiguous values on ", device,
            ", but has shape ", view.shape, " on ", view.device);
  }

  /// For `length` numbers up to `largest`, counted from 0.
  [[nodiscard]] IndexOutput index_output(const MutableView& view, int64_t length, int64_t largest,
                                         int base, std::string_view name) const {
    require(offsets != nullptr, function, "count must be called first");
    require(base == 0 || base == 1, function, "c has index base ", base, ", not 0 or 1");
    require<TypeError>(is_index(view.dtype), function, name, " must be int32 or int64, but is ",
                       view.dtype);
    require<std::overflow_error>(view.dtype == DType::i64 || largest + base <= kMaxCount + 1,
                                 function, "c has ", entries, " entries, so ", name,
                                 " must be int64");
    require_list(view, length, name);
    return {view.data, view.dtype == DType::i64, base};
  }

  [[nodiscard]] IndexOutput columns_output(const MutableView& view, int base,
                                           const Context& context) const {
    IndexOutput out = index_output(view, entries, 0, base, "indices");
    if (column_names) out.names = column_names->index(context);
    return out;
  }

  void require_output(const MutableView& out, int64_t length,
                      std::initializer_list<View> inputs) const {
    require_list(out, length, "the output");
    for (const View& input : inputs) {
      require(input.data == nullptr || !extent_of(out).overlaps(extent_of(input)), function,
              "the output overlaps the values of an operand");
    }
  }

  void require_workspace(const void* workspace) const {
    require(product == nullptr ||
                (workspace != nullptr && reinterpret_cast<std::uintptr_t>(workspace) % 16 == 0),
            function, "the workspace is null or not aligned to 16 bytes");
  }

  void fill(void* workspace, const Numbers& numbers, SparseOutput out,
            const Context& context) const {
    require_workspace(workspace);
    out.offsets = offsets.get();
    out.entries = entries;
    if (entries > 0) product->fill({device, context}, workspace, numbers, out);
  }
};

}  // namespace edgewise
