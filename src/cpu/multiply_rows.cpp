// Products of rows with their type's matrix, which are written, scattered or dotted with c. No
// result depends on how the items are cut into tasks.

#include <algorithm>

#include "cpu/groups.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/product.h"

namespace edgewise::cpu {
namespace {

using Factor = Product::Factor;

/// Multiplies runs of items by some columns of one matrix, which it packs once if that pays.
class Multiplier {
 public:
  Multiplier(const Product& work, int threads)
      : work_(work),
        ops_(simd::find_gemm_ops(work.a.dtype)),
        paired_(paired_ops_for(work, threads)),
        store_(simd::find_store_rows(work.c.dtype, accumulator_of(work.c.dtype))),
        element_(size_of(accumulator_of(work.a.dtype))),
        // A packed panel of this depth stays in the nearest caches.
        depth_(1024 / packed_bytes()),
        in_place_(work.result == Factor::c && holds_accumulators(work.c) &&
                  (!work.scatters || work.inner <= depth_)) {}

  /// The most columns to pass to run().
  [[nodiscard]] int64_t max_columns() const {
    constexpr int64_t kPackedBytes = 512 << 10;
    return std::clamp(kPackedBytes / packed_bytes() / std::max<int64_t>(work_.inner, 1) / 64 * 64,
                      int64_t{64}, kMostColumns);
  }

  /// With Factor::weight, the dots of the items are added to `dots`.
  void run(int64_t type, const Items& run, Span columns, std::byte* dots = nullptr) const {
    const Table& b = work_.b;
    constexpr int64_t kRowsToPayForPacking = 24;
    const bool is_spread = b.head_stride > 64 || b.head_stride <= 0;
    const bool packs = !holds_accumulators(b) || b.head_stride == 0 ||
                       (is_spread && run.span.count >= kRowsToPayForPacking);
    std::byte* packed = RowBlock::of_this_thread(4).reserve(
        packs ? work_.inner * columns.count * packed_bytes() : 0);
    for (int64_t k = 0; packs && k < work_.inner; k += depth_) {
      (paired_ != nullptr ? paired_->pack : ops_.pack)(
          b.address(type, k, columns.begin), b.head_stride, b.column_stride,
          std::min(depth_, work_.inner - k), columns.count,
          packed + (k * columns.count * packed_bytes()));
    }
    const std::byte* bias =
        work_.bias ? RowBlock::of_this_thread(5).read(work_.bias, {{type, 1}}, columns)[0]
                   : nullptr;

    for (int64_t done = 0; done < run.span.count; done += kMostItems) {
      const Items items{{run.span.begin + done, std::min(kMostItems, run.span.count - done)},
                        run.listed};
      RowBlock& results = RowBlock::of_this_thread(2);
      std::byte* const* out = in_place_ ? results.locate(work_.c, items, columns)
                                        : results.dense(items.span.count, columns.count * element_);
      for (int64_t k = 0; k == 0 || k < work_.inner; k += depth_) {
        const int64_t depth = std::min(depth_, work_.inner - k);
        const simd::MatrixBlock block{packs ? packed + (k * columns.count * packed_bytes())
                                            : b.address(type, k, columns.begin),
                                      packs ? 0 : b.head_stride,
                                      paired_ != nullptr ? depth / 2 : depth, columns.count};
        const simd::RowPointers a =
            paired_ != nullptr ? RowBlock::of_this_thread(0).locate(work_.a, items, {k, depth})
                               : weighted_rows(work_, ops_, items, {k, depth}, false);
        (paired_ != nullptr ? paired_->multiply_rows : ops_.multiply_rows)(
            {a, block, k == 0 ? bias : nullptr, out, items.span.count,
             k > 0 || (in_place_ && work_.accumulate), !streams(items)});
      }
      if (!in_place_)
        deliver(items, columns, out, dots != nullptr ? dots + (done * element_) : nullptr);
    }
  }

  [[nodiscard]] int64_t element_bytes() const { return element_; }

 private:
  [[nodiscard]] int64_t packed_bytes() const {
    return paired_ != nullptr ? element_ / 2 : element_;
  }

  /// Whether both a and c are walked from end to end, which the hardware foresees.
  [[nodiscard]] bool streams(const Items& items) const {
    constexpr int64_t kNarrow = 32;
    return items.are_consecutive_in(work_.a) && items.are_consecutive_in(work_.c) &&
           std::max(work_.inner, work_.outer) <= kNarrow;
  }

  void deliver(const Items& items, Span columns, std::byte* const* products,
               std::byte* dots) const {
    const simd::Window window{1, columns.count, 0, work_.c.column_stride};
    const bool overwrites = dots == nullptr && !work_.accumulate;
    if (overwrites && items.are_consecutive_in(work_.c)) {
      return store_(products[0], window, items.span.count,
                    work_.c.address(items.span.begin, 0, columns.begin), work_.c.row_stride);
    }
    RowBlock& block = RowBlock::of_this_thread(3);
    std::byte* const* c = dots != nullptr ? block.read(work_.c, items, columns)
                                          : block.locate(work_.c, items, columns);
    for (int64_t i = 0; i < items.span.count; ++i) {
      if (dots != nullptr) {
        ops_.add_dot(products[i], c[i], columns.count, dots + (i * element_));
      } else if (overwrites) {
        store_(products[i], window, 1, c[i], 0);
      } else {
        write_row(work_.c, c[i], products[i], columns.count, true);
      }
    }
  }

  const Product& work_;
  simd::GemmOps ops_;
  const simd::PairedOps* paired_;
  simd::StoreRows* store_;
  int64_t element_;
  int64_t depth_;
  bool in_place_;
};

/// Calls fn(type, items) on the runs of one type among the ascending positions of `items`.
template <class Fn>
void for_each_run(const Product& work, const Items& items, const Fn& fn) {
  const Index* type_end = work.offsets + 1;
  const int64_t end = items.span.begin + items.span.count;
  for (int64_t begin = items.span.begin, stop = 0; begin < end; begin = stop) {
    const Index* listed = items.listed;
    const int64_t position = listed != nullptr ? listed[begin] : begin;
    if (*type_end <= position)
      type_end = std::upper_bound(type_end, work.offsets + work.types + 1, position);
    stop = listed != nullptr ? std::lower_bound(listed + begin, listed + end, *type_end) - listed
                             : std::min<int64_t>(*type_end, end);
    fn(type_end - work.offsets - 1, Items{{begin, stop - begin}, listed});
  }
}

Span columns_of(const Product& work, int64_t panel, int64_t width) {
  return {panel * width, std::min(width, work.outer - (panel * width))};
}

/// Enough tasks to balance the threads, each long enough to pay for packing its matrices.
int64_t items_per_task(const Product& work, int threads, int64_t column_tasks) {
  const int64_t wanted = ceil_div(threads == 1 ? 1 : int64_t{16} * threads, column_tasks);
  return std::max(ceil_div(work.items, wanted),
                  std::min(kMostItems, ceil_div(work.items, threads)));
}

void write_products(const Product& work, int threads) {
  const Multiplier multiplier(work, threads);
  const int64_t width = multiplier.max_columns();
  const int64_t across = ceil_div(work.outer, width);
  const int64_t length = items_per_task(work, threads, across);
  parallel_for(threads, ceil_div(work.items, length) * across, [&](int64_t task) {
    const int64_t begin = task / across * length;
    const Span columns = columns_of(work, task % across, width);
    for_each_run(work, {{begin, std::min(length, work.items - begin)}},
                 [&](int64_t type, const Items& run) { multiplier.run(type, run, columns); });
  });
}

void write_dots(const Product& work, int threads) {
  const Multiplier multiplier(work, threads);
  const int64_t width = multiplier.max_columns();
  const int64_t element = multiplier.element_bytes();
  parallel_ranges(threads, work.items, items_per_task(work, threads, 1),
                  [&](int64_t begin, int64_t end) {
                    std::vector<std::byte> dots((end - begin) * element);
                    const Items items{{begin, end - begin}};
                    for_each_run(work, items, [&](int64_t type, const Items& run) {
                      for (int64_t first = 0; first < work.outer; first += width) {
                        multiplier.run(type, run, {first, std::min(width, work.outer - first)},
                                       &dots[(run.span.begin - begin) * element]);
                      }
                    });
                    for (int64_t i = 0; i < end - begin; ++i) {
                      write_row(work.weight, work.weight.address(items.row_in(work.weight, i)),
                                &dots[i * element], 1, work.accumulate);
                    }
                  });
}

/// Copies every row of `from`, with a change of dtype.
void convert_rows(Table from, Table to, int64_t columns, int threads) {
  EdgeMap copy;
  from.index = to.index = nullptr;
  copy.items = to.rows;
  copy.columns = columns;
  copy.terms.lhs = from;
  copy.out = to;
  edge_map(copy, threads);
}

/// Each task owns a block of the rows and columns of c, and adds its items to them in the order of
/// their types.
void scatter_products(const Product& given, int threads) {
  Product work = given;
  work.accumulate = true;
  std::shared_ptr<std::byte[]> totals;
  if (!holds_accumulators(given.c)) {
    work.c.dtype = accumulator_of(given.c.dtype);
    totals = scratch<std::byte>(work.c.rows * work.outer * size_of(work.c.dtype));
    work.c.data = totals.get();
    work.c.row_stride = work.outer;
    work.c.column_stride = 1;
    if (given.accumulate) convert_rows(given.c, work.c, work.outer, threads);
  }

  const Multiplier multiplier(work, threads);
  const int64_t width = multiplier.max_columns();
  const int64_t across = ceil_div(work.outer, width);
  // More blocks balance better, but leave each fewer items to pay for reading a type's matrix.
  const int64_t wanted = threads == 1
                             ? 1
                             : std::clamp(work.items / (std::max<int64_t>(work.types, 1) * 64),
                                          ceil_div(int64_t{4} * threads, across),
                                          ceil_div(int64_t{8} * threads, across));
  int shift = 0;
  while ((work.c.rows >> shift) >= wanted) ++shift;
  const int64_t blocks = (work.c.rows >> shift) + 1;
  const auto lists = scratch<Index>((2 * work.items) + blocks + 1);
  Index* keys = lists.get();
  Index* order = keys + work.items;
  Index* starts = order + work.items;
  parallel_ranges(threads, work.items, int64_t{1} << 14, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      keys[i] = static_cast<Index>(int64_t{work.c.index[i]} >> shift);
  });
  group(keys, work.items, blocks, starts, order, threads);

  parallel_for(threads, blocks * across, [&](int64_t task) {
    const int64_t block = task / across;
    const Span columns = columns_of(work, task % across, width);
    for (int64_t row = block << shift;
         !given.accumulate && row < std::min(work.c.rows, (block + 1) << shift); ++row) {
      std::fill_n(work.c.address(row, 0, columns.begin), columns.count * multiplier.element_bytes(),
                  std::byte{0});
    }
    for_each_run(work, {{starts[block], starts[block + 1] - starts[block]}, order},
                 [&](int64_t type, const Items& run) { multiplier.run(type, run, columns); });
  });
  if (totals) convert_rows(work.c, given.c, work.outer, threads);
}

}  // namespace

void multiply_rows(const Product& work, int threads) {
  threads = threads_for(threads, cycles_of(work));
  if (work.result == Factor::weight) return write_dots(work, threads);
  expect_writes(work.c, work.outer);
  (work.scatters ? scatter_products : write_products)(work, threads);
}

}  // namespace edgewise::cpu
