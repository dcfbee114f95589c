// Typed products: a block takes one slice of one type and one tile of the result.

#define EW_WITH_TENSOR_CORES

#include <algorithm>

#include "gpu/elementwise.h"
#include "gpu/kernels.h"
#include "gpu/tiles.h"

namespace edgewise::gpu {
namespace {

using Factor = Product::Factor;

template <class T>
EW_DEVICE T& element(const Table& table, int64_t row, int64_t head, int64_t column) {
  return reinterpret_cast<T*>(table.data)[(row * table.row_stride) + table.offset(head, column)];
}

template <class Operand, class T>
EW_DEVICE Operand as_operand(T value) {
  if constexpr (std::is_same_v<Operand, T>) {
    return value;
  } else {
    return widen(value);
  }
}

template <class T>
EW_DEVICE void write(T& place, Accumulator<T> value, bool accumulate) {
  place = narrow<T>(accumulate ? widen(place) + value : value);
}

template <class T, class Tile>
struct RowsKernel {
  using Acc = Accumulator<T>;
  using Operand = typename Tile::Operand;
  using Shared = typename Tile::Memory;

  Product work;
  Slices slices;
  /// If set, the products of the positions from `begin` to `end` go here, unrounded.
  Acc* staged;
  int64_t begin, end;

  [[nodiscard]] EW_HOST_DEVICE int64_t blocks_per_slice() const {
    return work.result == Factor::weight ? 1 : ceil_div(work.outer, kTileSide);
  }

  EW_DEVICE void operator()(Shared& shared) const {
    Slices::Slice slice = slices.at((begin / kTileSide) + (block_index() / blocks_per_slice()));
    slice.begin = slice.begin > begin ? slice.begin : begin;
    slice.end = slice.end < end ? slice.end : end;
    if (slice.begin >= slice.end) return;
    if (work.result == Factor::weight) return write_dots(shared, slice);

    const int64_t first = block_index() % blocks_per_slice() * kTileSide;
    multiply(shared, slice, first);
    const int64_t column = first + (thread_index() % kTileSide);
    if (column >= work.outer) return;
    for (int row = thread_index() / kTileSide; row < slice.end - slice.begin;
         row += kBlockThreads / kTileSide) {
      const int64_t position = slice.begin + row;
      Acc value = shared.sums[row][column - first];
      if (work.weight) value *= widen(element<T>(work.weight, work.weight.row_at(position), 0, 0));
      if (work.bias) value += widen(element<T>(work.bias, slice.type, 0, column));
      if (staged != nullptr) {
        staged[((position - begin) * work.outer) + column] = value;
      } else {
        write(element<T>(work.c, work.c.row_at(position), 0, column), value, work.accumulate);
      }
    }
  }

  EW_DEVICE void multiply(Shared& shared, const Slices::Slice& slice, int64_t first) const {
    const auto from_a = [&](int64_t k, int row) {
      if (k >= work.inner || slice.begin + row >= slice.end) return Operand{};
      return as_operand<Operand>(element<T>(work.a, work.a.row_at(slice.begin + row), 0, k));
    };
    const auto from_b = [&](int64_t k, int column) {
      if (k >= work.inner || first + column >= work.outer) return Operand{};
      return as_operand<Operand>(element<T>(work.b, slice.type, k, first + column));
    };
    multiply_tile<Tile>(shared, work.inner, Side<decltype(from_a)>{from_a, true},
                        Side<decltype(from_b)>{from_b, work.b.head_stride == 1});
  }

  EW_DEVICE void write_dots(Shared& shared, const Slices::Slice& slice) const {
    constexpr int kTeam = kBlockThreads / kTileSide;
    const int row = thread_index() / kTeam;
    const int lane = thread_index() % kTeam;
    const int64_t position = slice.begin + row;
    Acc dot = 0;
    for (int64_t first = 0; first < work.outer; first += kTileSide) {
      multiply(shared, slice, first);
      for (int i = lane; position < slice.end && i < kTileSide && first + i < work.outer;
           i += kTeam) {
        dot +=
            shared.sums[row][i] * widen(element<T>(work.c, work.c.row_at(position), 0, first + i));
      }
    }
    for (int step = kTeam / 2; step > 0; step /= 2) dot += shuffle(dot, lane ^ step, kTeam);
    if (lane == 0 && position < slice.end)
      write(element<T>(work.weight, work.weight.row_at(position), 0, 0), dot, work.accumulate);
  }
};

template <class T, class Tile>
struct OuterKernel {
  using Acc = Accumulator<T>;
  using Operand = typename Tile::Operand;
  using Shared = typename Tile::Memory;

  Product work;
  Slices slices;
  Acc* partials;

  EW_DEVICE void operator()(Shared& shared) const {
    const int64_t across = ceil_div(work.outer, kTileSide);
    const int64_t tiles = ceil_div(work.inner, kTileSide) * across;
    const Slices::Slice slice = slices.at(block_index() / tiles);
    if (slice.part >= slice.parts) return;
    const int64_t top = block_index() % tiles / across * kTileSide;
    const int64_t left = block_index() % across * kTileSide;
    const auto from_a = [&](int64_t k, int row) {
      if (slice.begin + k >= slice.end || top + row >= work.inner) return Operand{};
      auto value =
          as_operand<Operand>(element<T>(work.a, work.a.row_at(slice.begin + k), 0, top + row));
      if constexpr (std::is_same_v<Operand, Acc>) {
        if (work.weight)
          value *= widen(element<T>(work.weight, work.weight.row_at(slice.begin + k), 0, 0));
      }
      return value;
    };
    const auto from_c = [&](int64_t k, int column) {
      if (slice.begin + k >= slice.end || left + column >= work.outer) return Operand{};
      return as_operand<Operand>(
          element<T>(work.c, work.c.row_at(slice.begin + k), 0, left + column));
    };
    multiply_tile<Tile>(shared, slice.end - slice.begin, Side<decltype(from_a)>{from_a, false},
                        Side<decltype(from_c)>{from_c, false});

    const int64_t column = left + (thread_index() % kTileSide);
    if (column >= work.outer) return;
    for (int row = thread_index() / kTileSide; row < kTileSide && top + row < work.inner;
         row += kBlockThreads / kTileSide) {
      const Acc sum = shared.sums[row][column - left];
      if (slice.parts == 1) {
        write(element<T>(work.b, slice.type, top + row, column), sum, work.accumulate);
      } else {
        partials[((((slice.first_partial + slice.part) * work.inner) + top + row) * work.outer) +
                 column] = sum;
      }
    }
  }
};

/// The blocks of a split type's slices share out the elements of its matrix.
template <class T>
struct JoinKernel {
  Product work;
  Slices slices;
  const Accumulator<T>* partials;

  EW_DEVICE void operator()() const {
    const Slices::Slice slice = slices.at(block_index());
    if (slice.part >= slice.parts || slice.parts == 1) return;
    const int64_t size = work.inner * work.outer;
    for (int64_t i = (slice.part * kBlockThreads) + thread_index(); i < size;
         i += slice.parts * kBlockThreads) {
      Accumulator<T> sum = 0;
      for (int64_t part = 0; part < slice.parts; ++part)
        sum += partials[((slice.first_partial + part) * size) + i];
      write(element<T>(work.b, slice.type, i / work.outer, i % work.outer), sum, work.accumulate);
    }
  }
};

template <class T, class Tile>
void sum_outer_products(Site site, const Product& work) {
  constexpr int64_t kEnoughBlocks = 2048;
  constexpr int64_t kShortestSlice = 256;
  const int64_t tiles = ceil_div(work.inner, kTileSide) * ceil_div(work.outer, kTileSide);
  const Slices slices{work.offsets, work.types, work.items,
                      std::clamp(work.items * tiles / kEnoughBlocks, kShortestSlice, kMaxCount)};
  const auto partials =
      scratch<Accumulator<T>>(site, slices.partial_count() * work.inner * work.outer);
  launch(site, slices.count() * tiles, OuterKernel<T, Tile>{work, slices, partials.get()});
  if (slices.partial_count() > 0)
    launch(site, slices.count(), JoinKernel<T>{work, slices, partials.get()});
}

template <class T, class Tile>
void multiply_range(Site site, const Product& work, Accumulator<T>* staged, int64_t begin,
                    int64_t end) {
  const RowsKernel<T, Tile> kernel{
      work, {work.offsets, work.types, work.items, kTileSide}, staged, begin, end};
  launch(site, ((end / kTileSide) - (begin / kTileSide) + work.types) * kernel.blocks_per_slice(),
         kernel);
}

/// Adds one chunk's sums to the running totals and, after the last chunk, rounds those into c.
template <class T>
struct AddChunk {
  Product work;
  const Accumulator<T>* chunk;
  Accumulator<T>* totals;
  bool is_first, is_last;

  EW_DEVICE void operator()(int64_t i) const {
    const Accumulator<T> total = is_first ? chunk[i] : totals[i] + chunk[i];
    if (is_last) {
      write(element<T>(work.c, i / work.outer, 0, i % work.outer), total, work.accumulate);
    } else {
      totals[i] = total;
    }
  }
};

/// A block that owned rows of c would find too few items of each type to fill its tiles. So full
/// tiles are staged, a chunk no larger than c or a few megabytes at a time, and then aggregated.
template <class T, class Tile>
void scatter_products(Site site, const Product& work) {
  using Acc = Accumulator<T>;
  const int64_t rows = work.c.rows;
  const int64_t length = std::max(rows, kStagingBytes / (work.outer * int64_t{sizeof(Acc)}));
  const int64_t most = std::min(length, work.items);
  const auto staged = scratch<Acc>(site, most * work.outer);
  const auto sums = scratch<Acc>(site, (work.items > length ? 2 : 1) * rows * work.outer);
  const auto lists = scratch<Index>(site, rows + 1 + most);
  const auto table = [&](Acc* data, const Index* index) {
    return Table{.data = reinterpret_cast<std::byte*>(data),
                 .index = index,
                 .row_stride = work.outer,
                 .column_stride = 1,
                 .dtype = dtype_of<Acc>(),
                 .present = true};
  };
  for (int64_t begin = 0; begin == 0 || begin < work.items; begin += length) {
    const int64_t end = std::min(work.items, begin + length);
    if (end > begin) multiply_range<T, Tile>(site, work, staged.get(), begin, end);
    Index* order = lists.get() + rows + 1;
    group(site, work.c.index + begin, end - begin, rows, lists.get(), order);
    Aggregation by_row;
    by_row.items = end - begin;
    by_row.columns = work.outer;
    by_row.terms.lhs = table(staged.get(), order);
    by_row.out = table(sums.get(), nullptr);
    by_row.groups = rows;
    by_row.offsets = lists.get();
    aggregate(site, by_row);
    for_each(site, rows * work.outer,
             AddChunk<T>{work, sums.get(), sums.get() + (rows * work.outer), begin == 0,
                         end == work.items});
  }
}

template <class T, class Tile>
void run(Site site, const Product& work) {
  if (work.result == Factor::b) return sum_outer_products<T, Tile>(site, work);
  if (work.scatters) return scatter_products<T, Tile>(site, work);
  multiply_range<T, Tile>(site, work, nullptr, 0, work.items);
}

}  // namespace

void multiply(Site site, const Product& work) {
  with_float(work.a.dtype, [&](auto type) {
    using T = decltype(type);
    if constexpr (kHasTensorCores && sizeof(T) <= 4) {
      // A weighted row would have to be rounded to 16 bits before it entered the tensor cores.
      const bool may =
          sizeof(T) == 4 ? site.context.allow_tf32 : !(work.result == Factor::b && work.weight);
      if (may && has_tensor_cores(site, work.a.dtype)) return run<T, TensorTile<T>>(site, work);
    }
    run<T, PlainTile<Accumulator<T>>>(site, work);
  });
}

}  // namespace edgewise::gpu
