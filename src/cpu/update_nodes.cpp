// Each block of rows goes through every step while it is in the nearest cache.

#include "cpu/parallel.h"
#include "cpu/product.h"

namespace edgewise::cpu {

void update_nodes(const NodeUpdate& update, const MutableView& out, int threads) {
  constexpr int64_t kBlockRows = 48;
  const int64_t width = out.shape[1];
  const int64_t row_bytes = width * int64_t{sizeof(float)};
  const simd::GemmOps ops = simd::find_gemm_ops(DType::f32);
  const simd::DenseOps dense = simd::find_dense_ops(DType::f32);
  const auto row_of = [](const View& view, int64_t row) {
    return static_cast<const std::byte*>(view.data) +
           (row * view.strides[0] * int64_t{sizeof(float)});
  };
  const auto packed = scratch<std::byte>(2 * width * row_bytes);
  ops.pack(row_of(update.weight, 0), 1, update.weight.strides[0], 2 * width, width, packed.get());

  parallel_ranges(
      threads_for(threads, out.rows() * width * width / 8), out.rows(), kBlockRows,
      [&](int64_t begin, int64_t end) {
        std::byte* const* inputs = RowBlock::of_this_thread(0).dense(end - begin, 2 * row_bytes);
        std::byte* const* results = RowBlock::of_this_thread(1).dense(end - begin, row_bytes);
        for (int64_t row = begin; row < end; ++row) {
          std::byte* second_half =
              std::copy_n(row_of(update.x, row), row_bytes, inputs[row - begin]);
          dense.combine(Combine::add, row_of(update.a, row), row_of(update.boundary, row), width,
                        second_half);
        }
        ops.multiply_rows({inputs,
                           {packed.get(), 0, 2 * width, width},
                           row_of(update.bias, 0),
                           results,
                           end - begin,
                           false});
        for (int64_t row = begin; row < end; ++row) {
          ops.normalize({results[row - begin], inputs[row - begin], row_of(update.norm_weight, 0),
                         row_of(update.norm_bias, 0), width, update.epsilon,
                         const_cast<std::byte*>(row_of(out, row))});
        }
      });
}

}  // namespace edgewise::cpu
