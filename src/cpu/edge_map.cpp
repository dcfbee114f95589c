#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/packing.h"
#include "cpu/parallel.h"

namespace edgewise::cpu {
namespace {

/// The output of an item. Rows are evenly spaced within a block.
std::byte* output_of(const Work& panel, int64_t item) {
  const Table& out = panel.out;
  const int64_t shift = out.shifts != nullptr ? out.shifts[panel.types[item]] : 0;
  return out.address(item) + (shift * size_of(out.dtype));
}

/// Calls fn(begin, items, workspace) on blocks that cover the panel's items.
template <class Fn>
void for_each_block(const Work& panel, int64_t most, int threads, const Fn& fn) {
  parallel_ranges(threads_for(threads, cycles_for(panel.items, panel.width())), panel.items, most,
                  [&](int64_t begin, int64_t end) {
                    for (int64_t stop = end; begin < end; begin = stop) {
                      if (panel.out.shifts != nullptr) {
                        stop =
                            std::find_if(panel.types + begin, panel.types + end,
                                         [&](Index type) { return type != panel.types[begin]; }) -
                            panel.types;
                      }
                      fn(begin, stop - begin, Workspace::of_this_thread());
                    }
                  });
}

bool is_plain_copy(const EdgeMap& work) {
  const Table& lhs = work.terms.lhs;
  return work.terms.combine == Combine::copy && !work.terms.weight && !work.winners &&
         !work.sum_columns && lhs.dtype == work.out.dtype && window_on(lhs, work).is_contiguous() &&
         window_on(work.out, work).is_contiguous();
}

/// Takes rows of any width, not panels.
void copy_rows(const EdgeMap& work, int threads) {
  const Table& lhs = work.terms.lhs;
  const int64_t element = size_of(lhs.dtype);
  const int64_t bytes = work.width() * element;
  auto* gather = simd::find_gather_rows(bytes);
  if (gather != nullptr && lhs.index != nullptr && lhs.shifts == nullptr &&
      work.out.row_stride == work.width()) {
    return for_each_block(work, kStageBytes / bytes, threads,
                          [&](int64_t begin, int64_t items, Workspace&) {
                            gather(lhs.data, lhs.row_stride * element, lhs.index + begin, items,
                                   bytes, output_of(work, begin));
                          });
  }
  const Messages messages(work);
  auto* copy = simd::find_copy_rows();
  const int64_t most = std::clamp<int64_t>(4 * kStageBytes / bytes, 1, kMaxBlockItems);
  for_each_block(work, most, threads, [&](int64_t begin, int64_t items, Workspace& space) {
    copy(messages.locate(lhs, begin, items, space.rows[0]), bytes, items, output_of(work, begin),
         work.out.row_stride * element, messages.is_scattered(begin, items));
  });
}

void write_messages(const EdgeMap& panel, int threads) {
  if (is_plain_copy(panel)) return copy_rows(panel, threads);
  Messages messages(panel);
  const Table& out = panel.out;
  const bool is_direct =
      window_on(out, panel).is_contiguous() && out.dtype == panel.terms.lhs.dtype;
  const auto form = is_direct ? messages.direct_form() : std::nullopt;
  if (auto* map = form ? simd::find_map_rows(*form, out.dtype, panel.width()) : nullptr) {
    return for_each_block(panel, messages.max_items(), threads,
                          [&](int64_t begin, int64_t items, Workspace& space) {
                            map(messages.block(begin, items, false, space), panel.width(), items,
                                output_of(panel, begin), out.row_stride);
                          });
  }

  messages.use_stage();
  auto* store = simd::find_store_rows(out.dtype, accumulator_of(out.dtype));
  for_each_block(panel, messages.max_items(), threads,
                 [&](int64_t begin, int64_t items, Workspace& space) {
                   store(messages.evaluate(begin, items, space), window_on(out, panel), items,
                         output_of(panel, begin), out.row_stride);
                 });
}

/// Where a head's columns take several panels, each but the last leaves its sums for the next.
struct Carry {
  std::byte* sums;
  bool is_first, is_last;
};

void write_sums(const EdgeMap& panel, Carry carry, int threads) {
  Messages messages(panel);
  const Table& out = panel.out;
  const DType accumulator = accumulator_of(out.dtype);
  const int64_t element = size_of(accumulator);
  const auto form = messages.direct_form();
  const bool is_narrow = panel.columns < simd::kFewColumns;
  auto* sum = form && !is_narrow ? simd::find_sum_rows(*form, panel.terms.lhs.dtype, panel.columns)
                                 : nullptr;
  if (sum == nullptr) {
    messages.use_stage();
    sum = simd::find_sum_rows(simd::Form::copy, accumulator, panel.columns);
  }
  const simd::DenseOps dense = simd::find_dense_ops(accumulator);
  auto* store = simd::find_store_rows(out.dtype, accumulator);

  const int64_t most =
      std::min(messages.max_items(), (kSumsBytes / simd::kVectorBytes - 2) / panel.heads);
  for_each_block(panel, most, threads, [&](int64_t begin, int64_t items, Workspace& space) {
    std::byte* sums = space.sums;
    if (is_narrow) {
      dense.sum_columns(messages.evaluate(begin, items, space), panel.columns, items * panel.heads,
                        sums);
    } else {
      sum(messages.block(begin, items, false, space), panel.heads, panel.columns, items, sums);
    }
    if (!carry.is_first)
      dense.combine(Combine::add, sums, carry.sums + (begin * element), items, sums);
    if (carry.is_last) {
      store(sums, {panel.heads, 1, out.head_stride, 0}, items, output_of(panel, begin),
            out.row_stride);
    } else {
      std::copy_n(sums, items * element, carry.sums + (begin * element));
    }
  });
}

/// The sum of no columns is zero.
EdgeMap as_zero_fill(const EdgeMap& work) {
  static double zero = 0;
  EdgeMap fill;
  fill.items = work.items;
  fill.heads = work.heads;
  fill.terms.lhs = {
      .data = reinterpret_cast<std::byte*>(&zero), .dtype = work.out.dtype, .present = true};
  fill.out = work.out;
  fill.types = work.types;
  return fill;
}

}  // namespace

void edge_map(const EdgeMap& work, int threads) {
  if (work.columns == 0) return edge_map(as_zero_fill(work), threads);
  if (is_plain_copy(work)) return copy_rows(work, threads);
  // A result with whole rows is bound by writing them, which narrow panels would only slow.
  Packer packer(work, /*may_narrow=*/work.sum_columns);
  const auto carried =
      work.sum_columns && work.columns > packer.panel_width()
          ? scratch<std::byte>(work.items * size_of(accumulator_of(work.out.dtype)))
          : nullptr;
  for_each_panel(work, packer.panel_width(), [&](EdgeMap& panel, int64_t column) {
    packer.pack(panel, threads);
    if (work.sum_columns) {
      write_sums(panel, {carried.get(), column == 0, column + panel.columns == work.columns},
                 threads);
    } else {
      write_messages(panel, threads);
    }
  });
}

}  // namespace edgewise::cpu
