// Calls the C API with arguments that are mostly consistent, and wrong wherever the input says.
// Every array owns exactly its memory, so any read or write outside one stops the run.

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <vector>

#include "edgewise/c_api.h"
#include "edgewise/dtype.h"

namespace {

using Shape = std::vector<int64_t>;

bool succeeded(ew_status status) {
  if (status == ew_status_internal_error) std::abort();
  return status == ew_status_success;
}

class Trial {
 public:
  Trial(const uint8_t* data, size_t size) : input_(data, size) { ew_create_handle(&handle_); }
  ~Trial() { ew_destroy_handle(handle_); }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  void run() {
    const int family = static_cast<int>(below(4));
    family == 0   ? on_groups()
    : family == 1 ? on_graph()
    : family == 2 ? on_hetero_graph()
                  : sparse_product();
  }

 private:
  struct Owned {
    Shape shape, strides;
    std::unique_ptr<std::byte[]> memory;
    ew_array array;
  };

  int64_t below(int64_t bound) {
    return input_.ConsumeIntegralInRange<int64_t>(0, std::max<int64_t>(bound, 1) - 1);
  }
  bool rarely() { return below(32) == 31; }
  int64_t mostly(int64_t value) { return rarely() ? value + below(5) - 2 : value; }
  int option(int count) { return static_cast<int>(mostly(below(count))); }

  const ew_array* array(int dtype, Shape shape) {
    if (rarely()) dtype = static_cast<int>(below(ew_i64 + 1));
    if (rarely()) shape.resize(below(4), 1);
    int64_t elements = 1;
    Shape strides;
    for (int64_t& size : shape) {
      size = mostly(size);
      strides.push_back(elements);
      elements *= std::max<int64_t>(size, 0);
    }
    const int64_t bytes = elements * size_of(static_cast<edgewise::DType>(dtype));
    Owned& own = arrays_.emplace_back(Owned{shape, strides, std::make_unique<std::byte[]>(bytes)});
    own.array = {own.memory.get(), dtype, static_cast<int>(shape.size()), own.shape.data(),
                 below(2) == 0 ? nullptr : own.strides.data()};
    return &own.array;
  }

  const ew_array* list(const Shape& values, bool is_exact = false) {
    Owned& own = arrays_.emplace_back(
        Owned{{std::ssize(values)}, {}, std::make_unique<std::byte[]>(values.size() * 8)});
    for (size_t i = 0; i < values.size(); ++i) {
      // A huge value is an error wherever a size is given, and the tests always give one.
      const int64_t value = rarely()
                                ? input_.PickValueInArray({int64_t{-1}, values[i] + 1,
                                                           int64_t{1} << 32, INT64_MIN, INT64_MAX})
                                : values[i];
      std::memcpy(own.memory.get() + (i * 8), &value, 8);
    }
    own.array = {own.memory.get(), !is_exact && rarely() ? static_cast<int>(below(ew_i64)) : ew_i64,
                 1, own.shape.data(), nullptr};
    return &own.array;
  }

  const ew_array* index(int64_t count, int64_t size, int64_t base = 0, bool is_exact = false) {
    Shape values(is_exact ? count : std::max<int64_t>(0, mostly(count)));
    for (int64_t& value : values) value = base + below(size);
    return list(values, is_exact);
  }

  const ew_array* offsets(int64_t groups, int64_t items, int64_t base = 0, bool is_exact = false) {
    Shape values{base};
    for (int64_t group = 1; group <= groups; ++group) {
      values.push_back(group == groups ? base + items
                                       : values.back() + below(base + items - values.back() + 1));
    }
    return list(values, is_exact);
  }

  const ew_array* rows(int64_t count) { return array(dtype_, {count, width_}); }
  const ew_array* perhaps(const ew_array* given) { return below(2) == 0 ? given : nullptr; }

  void on_groups() {
    ew_groups groups = nullptr;
    succeeded(below(2) == 0
                  ? ew_create_groups(handle_, index(items_, size_), size_, &groups)
                  : ew_create_groups_from_offsets(handle_, offsets(size_, items_), &groups));
    const ew_matmul_options options{perhaps(array(dtype_, {items_})), perhaps(rows(size_)),
                                    option(2), option(2)};
    const ew_array* matrices =
        array(dtype_, below(2) == 0 ? Shape{size_, width_, width_} : Shape{size_ * width_, width_});
    succeeded(ew_scatter(handle_, rows(items_), groups, option(5), rows(size_),
                         perhaps(array(ew_i64, {size_, width_}))));
    succeeded(ew_gather(handle_, rows(size_), groups, rows(items_)));
    succeeded(ew_statistic(handle_, rows(items_), groups, option(4),
                           rows(below(2) == 0 ? items_ : size_)));
    succeeded(ew_segment_mm(handle_, rows(items_), matrices, groups, rows(items_), &options));
    succeeded(ew_segment_outer(handle_, rows(items_), rows(items_), groups, matrices, &options));
    const auto any = [&] { return perhaps(index(items_, size_)); };
    succeeded(
        ew_gather_mm(handle_, rows(size_), matrices, any(), any(), any(), rows(size_), &options));
    succeeded(ew_gather_outer(handle_, rows(size_), rows(size_), any(), any(), any(), matrices,
                              &options));
    ew_destroy_groups(groups);
  }

  const ew_array* on_target(int target) { return rows(target == ew_edge ? items_ : size_); }

  void on_graph() {
    ew_graph graph = nullptr;
    succeeded(ew_create_graph(handle_, index(items_, size_), index(items_, size_), mostly(size_),
                              mostly(size_), perhaps(index(items_, size_)), &graph));
    const int lhs = option(4);
    const int rhs = option(4);
    succeeded(ew_rspmm(handle_, graph, rows(size_), rows(size_), perhaps(array(dtype_, {items_})),
                       option(5), option(5), rows(size_)));
    succeeded(ew_spmm(handle_, graph, perhaps(rows(size_)), perhaps(rows(items_)), option(5),
                      option(5), rows(size_)));
    succeeded(ew_sddmm(handle_, graph, on_target(lhs), lhs, on_target(rhs), rhs, option(5),
                       option(2), array(dtype_, {items_, below(2) == 0 ? 1 : width_})));
    succeeded(ew_edge_softmax(handle_, graph, rows(items_), option(2), rows(items_)));
    ew_destroy_graph(graph);
  }

  void on_hetero_graph() {
    const auto relation = [&] {
      return ew_relation{option(2), option(2), offsets(size_, items_), index(items_, size_),
                         rarely() ? index(items_, items_) : nullptr};
    };
    const ew_relation relations[] = {relation(), relation()};
    const int64_t nodes[] = {mostly(size_), mostly(size_)};
    ew_hetero_graph graph = nullptr;
    succeeded(ew_create_hetero_graph(handle_, relations, 2, nodes, 2, &graph));
    const int targets[] = {option(4), option(4)};
    const ew_array lhs[] = {*on_target(targets[0]), *on_target(targets[0])};
    const ew_array rhs[] = {*on_target(targets[1]), *on_target(targets[1])};
    const ew_array out[] = {*rows(items_), *rows(items_)};
    succeeded(ew_hetero_sddmm(handle_, graph, lhs, targets[0], rhs, targets[1], option(5),
                              option(2), out));
    ew_destroy_hetero_graph(graph);
  }

  void sparse_product() {
    ew_mat_descr descr = nullptr;
    ew_mat_info info = nullptr;
    ew_create_mat_descr(&descr);
    ew_create_mat_info(&info);
    const int base = static_cast<int>(below(2));
    ew_set_mat_index_base(descr, base);
    ew_set_mat_index_types(descr, ew_i64, ew_i64);
    const void* starts = offsets(size_, items_, base, true)->data;
    const void* columns = index(items_, size_, base, true)->data;
    const std::vector<double> values(items_, 1);
    const double one = 1;
    const double* alpha = rarely() ? nullptr : &one;
    const double* beta = below(2) == 0 ? nullptr : &one;
    const int ops[] = {ew_operation_none + option(3), ew_operation_none + option(3)};
    std::vector<int64_t> c_offsets(size_ + 1);
    size_t bytes = 0;
    int64_t count = 0;
#define SIZES handle_, ops[0], ops[1], size_, size_, size_
#define PATTERN descr, items_, starts, columns
#define MATRIX descr, items_, values.data(), starts, columns
    if (succeeded(
            ew_dcsrgemm_buffer_size(SIZES, alpha, PATTERN, PATTERN, beta, PATTERN, info, &bytes))) {
      std::vector<std::byte> buffer(bytes);
      succeeded(ew_csrgemm_nnz(SIZES, PATTERN, PATTERN, PATTERN, descr, c_offsets.data(), &count,
                               info, buffer.data()));
      std::vector<int64_t> c_columns(count);
      std::vector<double> c(count);
      succeeded(ew_dcsrgemm(SIZES, alpha, MATRIX, MATRIX, beta, MATRIX, descr, c.data(),
                            c_offsets.data(), c_columns.data(), info, buffer.data()));
    }
    ew_destroy_mat_info(info);
    ew_destroy_mat_descr(descr);
  }

  FuzzedDataProvider input_;
  ew_handle handle_ = nullptr;
  std::deque<Owned> arrays_;
  int64_t items_ = below(40);
  int64_t size_ = below(9);
  int64_t width_ = below(35);
  int dtype_ = static_cast<int>(below(ew_i64 + 1));
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Trial(data, size).run();
  return 0;
}
