// The steps of a sparse product: sorting its operands' rows, counting, filling and selecting.

#define EW_WITH_ALGORITHMS

#include <algorithm>
#include <vector>

#include "gpu/sparse_rows.h"

namespace edgewise::gpu {
namespace {

struct WriteIndices {
  IndexList from;
  IndexOutput out;

  EW_DEVICE void operator()(int64_t i) const { out.write(i, from.at(i)); }
};

struct FindFall {
  Pattern matrix;
  const Index* rows;
  Index* falls;

  EW_DEVICE void operator()(int64_t entry) const {
    if (entry > 0 && rows[entry - 1] == rows[entry] &&
        matrix.columns[entry - 1] > matrix.columns[entry])
      lower_to(falls, -1);
  }
};

/// Sorts each row by column, stably, unless all are sorted already. `memory` keeps the new lists.
Pattern with_sorted_rows(Site site, Pattern matrix, Buffer<Index>& memory) {
  const int64_t n = matrix.entries;
  if (n == 0) return matrix;
  const auto lists = scratch<Index>(site, (4 * n) + 1);
  Index* rows = lists.get();
  Index* falls = rows + (4 * n);
  const int64_t zero = 0;
  Index found = 0;
  copy(site, &zero, sizeof found, falls);
  ungroup(site, matrix.offsets, matrix.rows, n, rows);
  for_each(site, n, FindFall{matrix, rows, falls});
  copy(site, falls, sizeof found, &found);
  if (found == 0) return matrix;

  const auto pick = [&](const Index* names, const Index* positions, Index* out) {
    for_each(site, n, WriteIndices{{positions, false, n}, {out, false, 0, names}});
  };
  Index* positions = rows + n;
  Index* by_column = rows + (2 * n);
  Index* keys = rows + (3 * n);
  for_each(site, n, Iota{positions});
  sort_pairs(site, matrix.columns, positions, n, 31, keys, by_column);
  pick(rows, by_column, keys);
  sort_pairs(site, keys, by_column, n, 31, rows, positions);
  memory = scratch<Index>(site, 2 * n);
  pick(matrix.columns, positions, memory.get());
  pick(matrix.order, positions, memory.get() + n);
  return {matrix.rows, n, matrix.offsets, memory.get(), memory.get() + n};
}

struct Limit {
  int64_t* lengths;
  int64_t most;

  EW_DEVICE void operator()(int64_t row) const {
    lengths[row] = lengths[row] < most ? lengths[row] : most;
  }
};

/// A warp reads a whole row, and counts or writes the entries that are kept.
template <class T>
struct SelectKernel {
  using Lanes = Team<32>;

  Selection selection;
  RowWindow rows;
  const Index* columns;
  const T* values;
  int64_t* lengths;
  SparseOutput out;

  EW_DEVICE void operator()() const {
    const int64_t row = rows.first + Lanes::number();
    if (row >= rows.last) return;
    const Range all{rows.offsets[row] - rows.origin, rows.offsets[row + 1] - rows.origin};
    const int64_t eligible = count_from(all, 0);
    const int64_t kept = eligible < selection.top_n ? eligible : selection.top_n;
    if (lengths != nullptr) {
      if (Lanes::lane() == 0) lengths[row] = kept;
      return;
    }
    EW_DEVICE_ASSERT(kept == out.offsets[row + 1] - out.offsets[row],
                     "edgewise: the values have changed since count");
    // The rank of the last entry kept, a bit at a time.
    std::uint64_t bar = 0;
    for (int bit = 63; bit >= 0 && kept < eligible; --bit) {
      const std::uint64_t higher = bar | (std::uint64_t{1} << bit);
      if (count_from(all, higher) >= kept) bar = higher;
    }
    int64_t ties_left = kept - (bar + 1 == 0 ? 0 : count_from(all, bar + 1));
    int64_t next = out.offsets[row];
    for (int64_t entry = all.begin + Lanes::lane(); entry - Lanes::lane() < all.end; entry += 32) {
      const bool is_candidate = entry < all.end && reaches(entry, bar);
      const int ties = is_candidate && rank_of(values[entry]) == bar ? 1 : 0;
      const int ties_so_far = Lanes::running_sum(ties);
      const int keeps = is_candidate && (ties == 0 || ties_so_far <= ties_left) ? 1 : 0;
      const int64_t place = next + Lanes::running_sum(keeps) - 1;
      if (keeps != 0) {
        out.indices.write(place, columns[entry]);
        if (out.values != nullptr) static_cast<T*>(out.values)[place] = values[entry];
      }
      next += Lanes::sum(keeps);
      ties_left -= Lanes::sum(ties);
    }
  }

  [[nodiscard]] EW_DEVICE bool reaches(int64_t entry, std::uint64_t rank) const {
    return rank_of(values[entry]) >= rank && !(selection.drops_zeros && values[entry] == T{});
  }

  [[nodiscard]] EW_DEVICE int count_from(Range all, std::uint64_t rank) const {
    int count = 0;
    for (int64_t entry = all.begin + Lanes::lane(); entry < all.end; entry += 32)
      count += reaches(entry, rank) ? 1 : 0;
    return Lanes::sum(count);
  }
};

class GpuProduct final : public SparseProduct {
 public:
  GpuProduct(Site site, const Patterns& patterns) : p_(patterns) {
    p_.b = with_sorted_rows(site, p_.b, memory_[0]);
    p_.d = with_sorted_rows(site, p_.d, memory_[1]);
    p_.mask = with_sorted_rows(site, p_.mask, memory_[2]);
  }

  [[nodiscard]] int64_t workspace_bytes() const override { return bins_bytes(p_.rows); }

  void count(const Site& site, void* workspace, const Numbers& numbers,
             int64_t* offsets) const override {
    const DeviceGuard guard(site);
    if (p_.selection.drops_zeros) {
      select(site, static_cast<Index*>(workspace), numbers, offsets + 1, {});
    } else {
      count_columns(site, p_, static_cast<Index*>(workspace), offsets + 1);
      if (p_.selection.needs_values())
        for_each(site, p_.rows, Limit{offsets + 1, p_.selection.top_n});
    }
    to_offsets(site, offsets);
  }

  void fill(const Site& site, void* workspace, const Numbers& numbers,
            const SparseOutput& out) const override {
    const DeviceGuard guard(site);
    auto* bins = static_cast<Index*>(workspace);
    const RowWindow all{0, p_.rows, out.offsets, 0, out.entries};
    if (out.known != nullptr) return compute_values(site, p_, numbers, all, out.known, out.values);
    if (p_.selection.needs_values()) return select(site, bins, numbers, nullptr, out);

    const IndexOutput& indices = out.indices;
    const Buffer<Index> narrow = indices.is_wide ? scratch<Index>(site, out.entries) : nullptr;
    Index* columns = indices.is_wide ? narrow.get() : static_cast<Index*>(indices.data);
    find_columns(site, p_, bins, all, columns);
    if (out.values != nullptr) compute_values(site, p_, numbers, all, columns, out.values);
    if (indices.is_wide || indices.base != 0 || indices.names != nullptr) {
      write_indices(site, {columns, false, out.entries}, indices);
    }
  }

 private:
  void to_offsets(Site site, int64_t* offsets) const {
    const int64_t zero = 0;
    backend().upload(site, &zero, 1, offsets);
    add_up(site, offsets, p_.rows + 1);
  }

  /// Forms the full rows a few at a time, in memory no larger than an operand or a few megabytes.
  void select(Site site, Index* bins, const Numbers& numbers, int64_t* lengths,
              const SparseOutput& out) const {
    const auto offsets = scratch<int64_t>(site, p_.rows + 1);
    count_columns(site, p_, bins, offsets.get() + 1);
    to_offsets(site, offsets.get());
    std::vector<int64_t> on_host(p_.rows + 1);
    copy(site, offsets.get(), std::ssize(on_host) * int64_t{sizeof(int64_t)}, on_host.data());
    const int64_t room =
        std::min(on_host.back(), std::max(p_.b.entries + p_.d.entries, kStagingBytes / 4));
    with_sparse_type(numbers.dtype, [&](auto type) {
      using T = decltype(type);
      const auto columns = scratch<Index>(site, room);
      const auto values = scratch<T>(site, room);
      for (int64_t first = 0, last = 0; first < p_.rows; first = last) {
        last = std::upper_bound(on_host.begin(), on_host.end(), on_host[first] + room) -
               on_host.begin() - 1;
        const RowWindow rows{first, last, offsets.get(), on_host[first],
                             on_host[last] - on_host[first]};
        find_columns(site, p_, bins, rows, columns.get());
        compute_values(site, p_, numbers, rows, columns.get(), values.get());
        launch(site, ceil_div(rows.rows(), Team<32>::kPerBlock),
               SelectKernel<T>{p_.selection, rows, columns.get(), values.get(), lengths, out});
      }
    });
  }

  Patterns p_;
  Buffer<Index> memory_[3];
};

}  // namespace

std::unique_ptr<SparseProduct> prepare(Site site, const Patterns& patterns) {
  return std::make_unique<GpuProduct>(site, patterns);
}

void write_indices(Site site, IndexList from, IndexOutput out) {
  for_each(site, from.count, WriteIndices{from, out});
}

}  // namespace edgewise::gpu
