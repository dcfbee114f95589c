#include <edgewise/c_api.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

#define EXPECT(condition) \
  (void)((condition) || (++failures, printf("line %d: %s\n", __LINE__, ew_last_error())))
#define RUN(call) EXPECT((call) == ew_status_success)

static void dense_families(ew_handle handle) {
  const int64_t shape[] = {2, 1, 1}, nodes[] = {2}, three[] = {3};
  int32_t ids[] = {0, 1}, ones[] = {1, 1}, bounds[] = {0, 1, 2};
  float values[] = {1, 10}, factors[] = {2, 3}, result[2];
  const ew_array src = {ids, ew_i32, 1, shape, NULL}, dst = {ones, ew_i32, 1, shape, NULL};
  const ew_array x = {values, ew_f32, 2, shape, NULL}, out = {result, ew_f32, 2, shape, NULL};
  const ew_array relation = {factors, ew_f32, 2, shape, NULL},
                 matrices = {factors, ew_f32, 3, shape, NULL};
  const ew_array offsets = {bounds, ew_i32, 1, three, NULL};
  const ew_relation only = {0, 0, &offsets, &dst, NULL};
  ew_graph graph = NULL;
  ew_groups groups = NULL;
  ew_hetero_graph hetero = NULL;

  RUN(ew_create_graph(handle, &src, &dst, 2, 2, &src, &graph));
  RUN(ew_create_groups(handle, &dst, -1, &groups));
  RUN(ew_create_hetero_graph(handle, &only, 1, nodes, 1, &hetero));
  RUN(ew_rspmm(handle, graph, &relation, &x, NULL, ew_mul, ew_reduce_sum, &out));
  EXPECT(result[0] == 0 && result[1] == 32);
  RUN(ew_scatter(handle, &x, groups, ew_reduce_mean, &out, NULL));
  EXPECT(result[1] == 5.5);
  RUN(ew_hetero_sddmm(handle, hetero, &x, ew_src, &x, ew_dst, ew_add, 0, &out));
  EXPECT(result[0] == 11 && result[1] == 20);
  RUN(ew_segment_mm(handle, &x, &matrices, groups, &out, NULL));
  EXPECT(result[0] == 3 && result[1] == 30);

  EXPECT(ew_create_groups(handle, &dst, 1, &groups) == ew_status_invalid_value);
  EXPECT(strstr(ew_last_error(), "index holds 1") != NULL);
  EXPECT(ew_gather(NULL, &x, groups, &out) == ew_status_invalid_handle);
  EXPECT(ew_gather(handle, NULL, groups, &out) == ew_status_invalid_pointer);
  ew_destroy_hetero_graph(hetero);
  ew_destroy_groups(groups);
  ew_destroy_graph(graph);
}

/* [[1, 2]] [[3], [4]] + [[5]], one-based, and again with new values. */
static void sparse_product(ew_handle handle) {
  const int a_rows[] = {1, 3}, a_columns[] = {1, 2}, b_rows[] = {1, 2, 3}, ones[] = {1, 1},
            d_rows[] = {1, 2};
  const double b[] = {3, 4}, d[] = {5}, one = 1;
  double a[] = {1, 2}, c = 0;
  static double buffer[1 << 14];
  int c_rows[2], c_column = 0, count = 0;
  size_t bytes = 0;
  ew_mat_descr descr = NULL;
  ew_mat_info info = NULL;
#define SIZES handle, ew_operation_none, ew_operation_none, 1, 1, 2
#define PATTERNS descr, 2, a_rows, a_columns, descr, 2, b_rows, ones
#define MATRICES \
  &one, descr, 2, a, a_rows, a_columns, descr, 2, b, b_rows, ones, &one, descr, 1, d, d_rows, ones

  RUN(ew_create_mat_descr(&descr));
  RUN(ew_set_mat_index_base(descr, ew_index_base_one));
  RUN(ew_create_mat_info(&info));
  RUN(ew_dcsrgemm_buffer_size(SIZES, &one, PATTERNS, &one, descr, 1, d_rows, ones, info, &bytes));
  EXPECT(bytes <= sizeof buffer);
  RUN(ew_csrgemm_nnz(SIZES, PATTERNS, descr, 1, d_rows, ones, descr, c_rows, &count, info, buffer));
  RUN(ew_dcsrgemm(SIZES, MATRICES, descr, &c, c_rows, &c_column, info, buffer));
  EXPECT(count == 1 && c_rows[1] == 2 && c_column == 1 && c == 16);
  a[0] = 2;
  RUN(ew_csrgemm_symbolic(SIZES, PATTERNS, descr, 1, d_rows, ones, descr, 1, c_rows, &c_column,
                          info, buffer));
  RUN(ew_dcsrgemm_numeric(SIZES, MATRICES, descr, 1, &c, c_rows, &c_column, info, buffer));
  EXPECT(c == 19);

  /* With both parts empty there is no buffer, and every offset is the base. */
  RUN(ew_dcsrgemm_buffer_size(SIZES, NULL, PATTERNS, &one, NULL, 0, NULL, NULL, info, &bytes));
  RUN(ew_csrgemm_nnz(SIZES, PATTERNS, NULL, 0, NULL, NULL, descr, c_rows, &count, info, NULL));
  EXPECT(bytes == 0 && count == 0 && c_rows[0] == 1 && c_rows[1] == 1);
  ew_destroy_mat_info(info);
  ew_destroy_mat_descr(descr);
}

int main(void) {
  ew_handle handle = NULL;
  RUN(ew_create_handle(&handle));
  dense_families(handle);
  sparse_product(handle);
  ew_destroy_handle(handle);
  return failures;
}
