#include "c_api/guard.h"
#include "edgewise/spgemm.h"

// The later phases repeat rocSPARSE's arguments, most of which `info` knows already.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(readability-identifier-naming, misc-unused-parameters, bugprone-macro-parentheses)

using namespace edgewise;
using namespace edgewise::c_api;

struct ew_mat_descr_s {
  int base = 0;
  DType offsets = DType::i32;
  DType columns = DType::i32;
};

struct ew_mat_info_s {
  std::optional<SpgemmPlan> plan;
  bool multiplies = false;
  bool adds = false;
  std::int64_t entries = -1;  // Until they are counted.
};

namespace {

using std::int64_t;

struct Csr {
  ew_mat_descr descr;
  int64_t entries;
  const void *offsets, *columns;
};

struct Sizes {
  int trans_a, trans_b;
  int64_t m, n, k;
};

struct Numbers {
  DType dtype;
  const void *alpha, *a, *b, *beta, *d;
  int64_t in_a, in_b, in_d;
};

MutableView list(const void* data, DType dtype, int64_t count, Device device,
                 std::string_view name) {
  return checked_view(data, dtype, {count}, {}, device, name);
}

/// For op(M) of `rows` x `columns`.
SparsePattern pattern_of(const Csr& matrix, int64_t rows, int64_t columns, Transpose op,
                         Device device) {
  const ew_mat_descr_s& descr = given(matrix.descr, "a descriptor");
  if (op != Transpose::none) std::swap(rows, columns);
  return {rows,
          columns,
          list(matrix.offsets, descr.offsets, rows + 1, device, "row_ptr"),
          list(matrix.columns, descr.columns, matrix.entries, device, "col_ind"),
          descr.base,
          op};
}

ew_status plan(ew_handle handle, Sizes sizes, bool has_alpha, Csr a, Csr b, bool has_beta, Csr d,
               ew_mat_info info, size_t* buffer_size) {
  return with_handle(handle, [&](const ew_handle_s& h) {
    const auto [trans_a, trans_b, m, n, k] = sizes;
    ew_mat_info_s& state = given(info, "info");
    size_t& bytes = given(buffer_size, "buffer_size");
    const auto op_of = [](int trans) {
      return option(std::max(trans, 0) - ew_operation_none, Transpose::conjugate,
                    "an operation less 111");
    };
    const std::pair ops(op_of(trans_a), op_of(trans_b));
    require<std::length_error>(std::min({m, n, k, has_alpha ? std::min(a.entries, b.entries) : 0,
                                         has_beta ? d.entries : 0}) >= 0 &&
                                   std::max({m, n, k}) <= kMaxCount,
                               kName, "a size is negative or past ", kMaxCount);
    require<NullPointer>(has_alpha || has_beta, kName, "alpha and beta are both NULL");
    const bool multiplies = has_alpha && std::min({m, n, k, a.entries, b.entries}) > 0;
    const bool adds = has_beta && std::min({m, n, d.entries}) > 0;
    SpgemmProblem problem;
    if (multiplies)
      problem = {pattern_of(a, m, k, ops.first, h.device),
                 pattern_of(b, k, n, ops.second, h.device)};
    if (adds) problem.d = pattern_of(d, m, n, Transpose::none, h.device);
    if (const View none = list(nullptr, DType::i32, 0, h.device, ""); !multiplies && !adds) {
      problem.d = {.rows = m, .columns = n, .offsets = none, .indices = none, .is_coo = true};
    }
    SpgemmPlan made(problem, h.context);
    bytes = made.workspace_bytes();
    state = {std::move(made), multiplies, adds};
  });
}

/// Runs body(handle, info, plan, C's descriptor) for a later phase.
template <class Body>
ew_status resume(ew_handle handle, Sizes sizes, ew_mat_info info, ew_mat_descr descr,
                 const Body& body) {
  return with_handle(handle, [&](const ew_handle_s& h) {
    ew_mat_info_s& state = given(info, "info");
    if (!state.plan) fail<NullPointer>(kName, "the buffer_size phase must come first");
    require<std::length_error>(state.plan->rows() == sizes.m && state.plan->columns() == sizes.n,
                               kName, "m or n has changed since the buffer_size phase");
    body(h, state, *state.plan, given(descr, "descr_C"));
  });
}

/// Runs body(plan, C's descriptor, a function from a pointer and a dtype to an array for C's
/// entries).
template <class Body>
ew_status fill(ew_handle handle, Sizes sizes, ew_mat_info info, ew_mat_descr descr,
               std::optional<int64_t> entries, const Body& body) {
  return resume(handle, sizes, info, descr,
                [&](const ew_handle_s& h, const ew_mat_info_s& state, SpgemmPlan& plan,
                    const ew_mat_descr_s& c) {
                  require(state.entries >= 0, kName, "the nnz phase must come first");
                  require<std::length_error>(entries.value_or(state.entries) == state.entries,
                                             kName, "nnz_C is not ", state.entries);
                  if (state.entries > 0)
                    body(plan, c, [&](void* data, DType dtype) {
                      return list(data, dtype, state.entries, h.device, "an array of C");
                    });
                });
}

SpgemmValues values_of(const ew_handle_s& h, const ew_mat_info_s& state, const Numbers& numbers) {
  const Device scalars = h.scalars_on_device ? h.device : Device();
  const DType dtype = numbers.dtype;
  SpgemmValues values;
  if (state.multiplies) {
    values.alpha = View(list(numbers.alpha, dtype, 1, scalars, "alpha"));
    values.a = list(numbers.a, dtype, numbers.in_a, h.device, "val_A");
    values.b = list(numbers.b, dtype, numbers.in_b, h.device, "val_B");
  }
  if (state.adds) {
    values.beta = View(list(numbers.beta, dtype, 1, scalars, "beta"));
    values.d = list(numbers.d, dtype, numbers.in_d, h.device, "val_D");
  }
  return values;
}

constexpr DType kDTypeOf_s = DType::f32, kDTypeOf_d = DType::f64, kDTypeOf_c = DType::c64,
                kDTypeOf_z = DType::c128;

}  // namespace

#define SIZES {trans_A, trans_B, m, n, k}
#define CSR(M) {descr_##M, nnz_##M, row_ptr_##M, col_ind_##M}
#define VALUES(X) \
  values_of(*handle, *info, {kDTypeOf_##X, alpha, val_A, val_B, beta, val_D, nnz_A, nnz_B, nnz_D})
#define DEFINE(X, T)                                                                            \
  EW_CSRGEMM_BUFFER_SIZE(X, T) {                                                                \
    return plan(handle, SIZES, alpha != nullptr, CSR(A), CSR(B), beta != nullptr, CSR(D), info, \
                buffer_size);                                                                   \
  }                                                                                             \
  EW_CSRGEMM(X, T) {                                                                            \
    return fill(handle, SIZES, info, descr_C, {},                                               \
                [&](SpgemmPlan& own, const ew_mat_descr_s& c, const auto& array) {              \
                  own.compute(buffer, VALUES(X), array(col_ind_C, c.columns),                   \
                              array(val_C, kDTypeOf_##X), c.base, handle->context);             \
                });                                                                             \
  }                                                                                             \
  EW_CSRGEMM_NUMERIC(X, T) {                                                                    \
    return fill(handle, SIZES, info, descr_C, nnz_C,                                            \
                [&](SpgemmPlan& own, const ew_mat_descr_s&, const auto& array) {                \
                  own.numeric(buffer, VALUES(X), array(val_C, kDTypeOf_##X), handle->context);  \
                });                                                                             \
  }

EW_FOR_EACH_TYPE(DEFINE)

ew_status ew_csrgemm_nnz(EW_SIZES, EW_PATTERN(A), EW_PATTERN(B), EW_PATTERN(D),
                         ew_mat_descr descr_C, void* row_ptr_C, void* nnz_C, ew_mat_info info,
                         void* buffer) {
  return resume(
      handle, SIZES, info, descr_C,
      [&](const ew_handle_s& h, ew_mat_info_s& state, SpgemmPlan& own, const ew_mat_descr_s& c) {
        const MutableView count =
            list(nnz_C, c.offsets, 1, h.scalars_on_device ? h.device : Device(), "nnz_C");
        if (state.entries < 0) state.entries = own.count(buffer, {}, h.context);
        if (m > 0 || row_ptr_C != nullptr)
          own.write_offsets(list(row_ptr_C, c.offsets, m + 1, h.device, "row_ptr_C"), c.base,
                            h.context);
        own.write_count(count, h.context);
      });
}

ew_status ew_csrgemm_symbolic(EW_SIZES, EW_PATTERN(A), EW_PATTERN(B), EW_PATTERN(D),
                              ew_mat_descr descr_C, int64_t nnz_C, const void* row_ptr_C,
                              void* col_ind_C, ew_mat_info info, void* buffer) {
  return fill(handle, SIZES, info, descr_C, nnz_C,
              [&](SpgemmPlan& own, const ew_mat_descr_s& c, const auto& array) {
                own.symbolic(buffer, {}, handle->context);
                own.write_indices(array(col_ind_C, c.columns), c.base, handle->context);
              });
}

ew_status ew_create_mat_descr(ew_mat_descr* descr) {
  return guarded([&] {
    ew_mat_descr& result = given(descr, "descr");
    result = new ew_mat_descr_s;
  });
}
ew_status ew_create_mat_info(ew_mat_info* info) {
  return guarded([&] {
    ew_mat_info& result = given(info, "info");
    result = new ew_mat_info_s;
  });
}
ew_status ew_destroy_mat_descr(ew_mat_descr descr) { return destroy(descr); }
ew_status ew_destroy_mat_info(ew_mat_info info) { return destroy(info); }

ew_status ew_set_mat_index_base(ew_mat_descr descr, int base) {
  return guarded([&] { given(descr, "descr").base = option(base, 1, "base"); });
}

ew_status ew_set_mat_index_types(ew_mat_descr descr, int offset_dtype, int column_dtype) {
  return guarded([&] {
    require<TypeError>(std::min(offset_dtype, column_dtype) >= ew_i32 &&
                           std::max(offset_dtype, column_dtype) <= ew_i64,
                       kName, "index types must be ew_i32 or ew_i64");
    given(descr, "descr").offsets = static_cast<DType>(offset_dtype);
    descr->columns = static_cast<DType>(column_dtype);
  });
}

// NOLINTEND(readability-identifier-naming, misc-unused-parameters, bugprone-macro-parentheses)
