/* The C interface. Every function returns a status and throws nothing; after a failure,
 * ew_last_error names the cause and no output has been written. The C++ headers of the same names
 * say what each function computes. Optional arrays may be NULL. */

#ifndef EDGEWISE_C_API_H
#define EDGEWISE_C_API_H

/* NOLINTBEGIN(modernize-use-using, performance-enum-size, readability-identifier-naming,
 * bugprone-macro-parentheses) */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are rocSPARSE's. */
typedef enum {
  ew_status_success = 0,
  ew_status_invalid_handle = 1,
  ew_status_invalid_pointer = 3,
  ew_status_invalid_size = 4,
  ew_status_memory_error = 5,
  ew_status_internal_error = 6,
  ew_status_invalid_value = 7,
  ew_status_type_mismatch = 11
} ew_status;

/* The calling thread's last failure, valid until its next one. */
const char* ew_last_error(void);

/* Options are ints, so that a wrong one is an error and not undefined behaviour. */
enum { ew_f16, ew_bf16, ew_f32, ew_f64, ew_u8, ew_i8, ew_i16, ew_i32, ew_i64 };
enum { ew_device_cpu, ew_device_cuda, ew_device_hip };
enum { ew_copy, ew_add, ew_sub, ew_mul, ew_div };
enum { ew_reduce_sum, ew_reduce_mean, ew_reduce_mul, ew_reduce_min, ew_reduce_max };
enum { ew_softmax, ew_log_softmax, ew_logsumexp, ew_std };
enum { ew_src = 0, ew_dst = 1, ew_edge = 3 };
enum { ew_operation_none = 111, ew_operation_transpose, ew_operation_conjugate_transpose };
enum { ew_pointer_mode_host, ew_pointer_mode_device };
enum { ew_index_base_zero, ew_index_base_one };

/* An array on the handle's device. Strides count elements; NULL stands for row-major. */
typedef struct {
  void* data;
  int dtype;
  int rank;
  const int64_t* shape;
  const int64_t* strides;
} ew_array;

/* Where calls run: by default on the CPU, with OpenMP's thread count. */
typedef struct ew_handle_s* ew_handle;
ew_status ew_create_handle(ew_handle* handle);
ew_status ew_destroy_handle(ew_handle handle);
ew_status ew_set_threads(ew_handle handle, int threads);
ew_status ew_set_stream(ew_handle handle, void* stream);
ew_status ew_set_pointer_mode(ew_handle handle, int mode);
/* A GPU needs an allocator that reuses memory in stream order, as cudaMallocAsync does. `allocate`
 * returns NULL on failure. Both must stay usable while any object made with the handle lives. */
ew_status ew_set_device(ew_handle handle, int kind, int index,
                        void* (*allocate)(size_t bytes, void* user),
                        void (*release)(void* block, void* user), void* user);

/* A negative size is taken from the indices. */
typedef struct ew_groups_s* ew_groups;
ew_status ew_create_groups(ew_handle handle, const ew_array* index, int64_t size,
                           ew_groups* groups);
ew_status ew_create_groups_from_offsets(ew_handle handle, const ew_array* offsets,
                                        ew_groups* groups);
ew_status ew_destroy_groups(ew_groups groups);

typedef struct ew_graph_s* ew_graph;
ew_status ew_create_graph(ew_handle handle, const ew_array* src, const ew_array* dst,
                          int64_t num_src, int64_t num_dst, const ew_array* edge_type,
                          ew_graph* graph);
ew_status ew_destroy_graph(ew_graph graph);

typedef struct {
  int src_type, dst_type;
  const ew_array *offsets, *columns, *edge_ids;
} ew_relation;
typedef struct ew_hetero_graph_s* ew_hetero_graph;
ew_status ew_create_hetero_graph(ew_handle handle, const ew_relation* relations, int num_edge_types,
                                 const int64_t* num_nodes, int num_node_types,
                                 ew_hetero_graph* graph);
ew_status ew_destroy_hetero_graph(ew_hetero_graph graph);

ew_status ew_rspmm(ew_handle handle, ew_graph graph, const ew_array* relation, const ew_array* x,
                   const ew_array* edge_weight, int combine, int reduce, const ew_array* out);

ew_status ew_scatter(ew_handle handle, const ew_array* x, ew_groups groups, int reduce,
                     const ew_array* out, const ew_array* arg);
ew_status ew_gather(ew_handle handle, const ew_array* x, ew_groups groups, const ew_array* out);
ew_status ew_statistic(ew_handle handle, const ew_array* x, ew_groups groups, int statistic,
                       const ew_array* out);

ew_status ew_spmm(ew_handle handle, ew_graph graph, const ew_array* x, const ew_array* edge_data,
                  int combine, int reduce, const ew_array* out);
ew_status ew_sddmm(ew_handle handle, ew_graph graph, const ew_array* lhs, int lhs_target,
                   const ew_array* rhs, int rhs_target, int combine, int dot, const ew_array* out);
ew_status ew_edge_softmax(ew_handle handle, ew_graph graph, const ew_array* logits, int by,
                          const ew_array* out);
/* `lhs` and `rhs` list an array for each node type, or for ew_edge each edge type; `out` the
 * latter. */
ew_status ew_hetero_sddmm(ew_handle handle, ew_hetero_graph graph, const ew_array* lhs,
                          int lhs_target, const ew_array* rhs, int rhs_target, int combine, int dot,
                          const ew_array* out);

typedef struct {
  const ew_array *weight, *bias;
  int transpose_b, accumulate;
} ew_matmul_options;
/* `options` may be NULL. The outer forms write b, and the others c. */
ew_status ew_segment_mm(ew_handle handle, const ew_array* a, const ew_array* b, ew_groups groups,
                        const ew_array* c, const ew_matmul_options* options);
ew_status ew_segment_outer(ew_handle handle, const ew_array* a, const ew_array* c, ew_groups groups,
                           const ew_array* b, const ew_matmul_options* options);
ew_status ew_gather_mm(ew_handle handle, const ew_array* a, const ew_array* b,
                       const ew_array* idx_a, const ew_array* idx_b, const ew_array* idx_c,
                       const ew_array* c, const ew_matmul_options* options);
ew_status ew_gather_outer(ew_handle handle, const ew_array* a, const ew_array* c,
                          const ew_array* idx_a, const ew_array* idx_b, const ew_array* idx_c,
                          const ew_array* b, const ew_matmul_options* options);

/* C = alpha op(A) op(B) + beta D on CSR, in rocSPARSE's phases and argument order. A NULL alpha or
 * beta in the first phase leaves that part out. That phase checks the patterns and copies them into
 * `info`; the later ones do not read them again. */

typedef struct {
  float x, y;
} ew_float_complex;
typedef struct {
  double x, y;
} ew_double_complex;

/* By default zero-based, with ew_i32 offsets and columns. nnz_C has the type of C's offsets. */
typedef struct ew_mat_descr_s* ew_mat_descr;
ew_status ew_create_mat_descr(ew_mat_descr* descr);
ew_status ew_destroy_mat_descr(ew_mat_descr descr);
ew_status ew_set_mat_index_base(ew_mat_descr descr, int base);
ew_status ew_set_mat_index_types(ew_mat_descr descr, int offset_dtype, int column_dtype);

typedef struct ew_mat_info_s* ew_mat_info;
ew_status ew_create_mat_info(ew_mat_info* info);
ew_status ew_destroy_mat_info(ew_mat_info info);

#define EW_SIZES ew_handle handle, int trans_A, int trans_B, int64_t m, int64_t n, int64_t k
#define EW_PATTERN(M) \
  ew_mat_descr descr_##M, int64_t nnz_##M, const void *row_ptr_##M, const void *col_ind_##M
#define EW_MATRIX(T, M)                                                               \
  ew_mat_descr descr_##M, int64_t nnz_##M, const T *val_##M, const void *row_ptr_##M, \
      const void *col_ind_##M

#define EW_CSRGEMM_BUFFER_SIZE(X, T)                                                            \
  ew_status ew_##X##csrgemm_buffer_size(EW_SIZES, const T* alpha, EW_PATTERN(A), EW_PATTERN(B), \
                                        const T* beta, EW_PATTERN(D), ew_mat_info info,         \
                                        size_t* buffer_size)
#define EW_CSRGEMM(X, T)                                                                    \
  ew_status ew_##X##csrgemm(EW_SIZES, const T* alpha, EW_MATRIX(T, A), EW_MATRIX(T, B),     \
                            const T* beta, EW_MATRIX(T, D), ew_mat_descr descr_C, T* val_C, \
                            const void* row_ptr_C, void* col_ind_C, ew_mat_info info,       \
                            void* buffer)
#define EW_CSRGEMM_NUMERIC(X, T)                                                                \
  ew_status ew_##X##csrgemm_numeric(EW_SIZES, const T* alpha, EW_MATRIX(T, A), EW_MATRIX(T, B), \
                                    const T* beta, EW_MATRIX(T, D), ew_mat_descr descr_C,       \
                                    int64_t nnz_C, T* val_C, const void* row_ptr_C,             \
                                    const void* col_ind_C, ew_mat_info info, void* buffer)
#define EW_FOR_EACH_TYPE(EACH) \
  EACH(s, float) EACH(d, double) EACH(c, ew_float_complex) EACH(z, ew_double_complex)
#define EW_DECLARE(X, T)        \
  EW_CSRGEMM_BUFFER_SIZE(X, T); \
  EW_CSRGEMM(X, T);             \
  EW_CSRGEMM_NUMERIC(X, T);

/* ew_scsrgemm_buffer_size, ew_dcsrgemm, ew_zcsrgemm_numeric and so on. */
EW_FOR_EACH_TYPE(EW_DECLARE)

ew_status ew_csrgemm_nnz(EW_SIZES, EW_PATTERN(A), EW_PATTERN(B), EW_PATTERN(D),
                         ew_mat_descr descr_C, void* row_ptr_C, void* nnz_C, ew_mat_info info,
                         void* buffer);
ew_status ew_csrgemm_symbolic(EW_SIZES, EW_PATTERN(A), EW_PATTERN(B), EW_PATTERN(D),
                              ew_mat_descr descr_C, int64_t nnz_C, const void* row_ptr_C,
                              void* col_ind_C, ew_mat_info info, void* buffer);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-use-using, performance-enum-size, readability-identifier-naming,
 * bugprone-macro-parentheses) */

#endif
