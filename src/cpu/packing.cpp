#include "cpu/packing.h"

#include "cpu/kernels.h"

namespace edgewise::cpu {
namespace {

// Packing a row costs about as much as reading it a few times.
constexpr int64_t kReadsToPay = 6;

bool is_strided(const Table& table, int64_t columns) {
  return columns > 1 && table.column_stride != 1;
}

}  // namespace

Packer::Packer(const Work& work, bool may_narrow) : items_(work.items), columns_(work.columns) {
  const int64_t element = size_of(accumulator_of(work.out.dtype));
  int64_t shared_rows = 0;
  Work::for_each_input(work, [&](const Table& table) {
    if (is_shared(table) && table.column_stride != 0) {
      shared_rows = std::max(shared_rows, table.rows);
    }
  });
  const int64_t tile = simd::kTileBytes / element;
  for_cache_ = may_narrow && work.width() >= 2 * tile && shared_rows * kReadsToPay <= items_ &&
               shared_rows * work.width() * size_of(work.out.dtype) > kCacheBytes &&
               shared_rows * tile * size_of(work.out.dtype) <= kCacheBytes;
  panel_width_ = for_cache_ ? tile : kMaxPanelBytes / element;
  bool transposes = lies_in_columns(work.out, work);
  Work::for_each_input(
      work, [&](const Table& table) { transposes = transposes || lies_in_columns(table, work); });
  if (transposes) panel_width_ = narrow_panel_width(work);
  widest_ = std::min(panel_width_, work.width());
}

bool Packer::is_shared(const Table& table) const {
  return table.index != nullptr && table.rows < items_ && table.shifts == nullptr;
}

bool Packer::is_packed(const Table& table) const {
  return is_shared(table) && (for_cache_ || is_strided(table, columns_));
}

void Packer::pack(Work& panel, int threads) {
  std::size_t used = 0;
  Work::for_each_input(panel, [&](Table& table) {
    const bool is_weight = &table == &panel.terms.weight || &table == &panel.original.weight;
    if (!is_packed(table) || (is_weight && table.column_stride == 0)) return;

    EdgeMap copy;
    copy.items = table.row_stride == 0 ? 1 : table.rows;
    copy.heads = panel.heads;
    copy.columns = panel.columns;
    copy.terms.lhs = table;
    copy.terms.lhs.index = nullptr;
    if (used == buffers_.size()) {
      buffers_.push_back(scratch<std::byte>(copy.items * widest_ * size_of(table.dtype)));
    }
    table.data = buffers_[used++].get();
    table.row_stride = table.row_stride == 0 ? 0 : panel.width();
    table.head_stride = panel.columns;
    table.column_stride = 1;
    copy.out = table;
    copy.out.index = nullptr;
    copy.out.rows = copy.items;
    edge_map(copy, threads);
  });
}

}  // namespace edgewise::cpu
