#pragma once

// Computes a thread's columns of several messages at once. All the loads of a formula are issued
// before any is used, to keep enough of them in flight, and every branch on the formula is uniform.

#include "gpu/lanes.h"

namespace edgewise::gpu {

template <class T, int kPack, bool kSelects>
struct Batch {
  using Stored = T;
  using Acc = Accumulator<T>;
  static constexpr int kCount = kPack;
  static constexpr bool kHasWinners = kSelects;
  /// Selecting needs twice the registers for each item.
  static constexpr int kItems = kSelects ? 2 : 4;
  using Values = Acc[kItems][kPack];

  /// The caller sets these. Every position must exist, even one whose result is not used.
  Index positions[kItems];
  int64_t heads[kItems];
  int64_t column;

  EW_DEVICE void evaluate(const Work& work, Values& out) const {
    evaluate(work.terms, out);
    if constexpr (kSelects) {
      if (work.original.lhs) {
        keep_ties(work, out);
      } else {
        keep_winners(work, out);
      }
    }
  }

 private:
  using Packs = Pack<T, kPack>[kItems];

  template <class Fn>
  static EW_DEVICE void each(Fn&& fn) {
    EW_UNROLL
    for (int item = 0; item < kItems; ++item) {
      EW_UNROLL
      for (int i = 0; i < kPack; ++i) fn(item, i);
    }
  }

  [[nodiscard]] EW_DEVICE int64_t offset_in(const Table& table, int item) const {
    const int64_t row = table.index != nullptr ? table.index[positions[item]] : positions[item];
    return (row * table.row_stride) + table.offset(heads[item], column);
  }

  EW_DEVICE void load(const Table& table, Packs& packs) const {
    const T* from[kItems];
    EW_UNROLL
    for (int item = 0; item < kItems; ++item) {
      from[item] = reinterpret_cast<const T*>(table.data) + offset_in(table, item);
    }
    if (kPack > 1 && table.column_stride == 0) {
      each([&](int item, int i) { packs[item].values[i] = *from[item]; });
      return;
    }
    EW_UNROLL
    for (int item = 0; item < kItems; ++item) {
      packs[item] = *reinterpret_cast<const Pack<T, kPack>*>(from[item]);
    }
  }

  EW_DEVICE void evaluate(const Terms& terms, Values& out) const {
    Packs lhs;
    load(terms.lhs, lhs);
    if constexpr (std::is_integral_v<T>) {
      each([&](int item, int i) { out[item][i] = widen(lhs[item].values[i]); });
    } else {
      Packs rhs = {};
      Packs weight = {};
      if (terms.rhs) load(terms.rhs, rhs);
      if (terms.weight) load(terms.weight, weight);
      with_combine(terms.combine, [&](auto op) {
        each([&](int item, int i) {
          out[item][i] = op.apply(widen(lhs[item].values[i]), widen(rhs[item].values[i]));
        });
      });
      if (terms.weight)
        each([&](int item, int i) { out[item][i] *= widen(weight[item].values[i]); });
    }
  }

  EW_DEVICE void keep_ties(const Work& work, Values& out) const {
    Packs results;
    load(work.winners, results);
    Values rivals;
    evaluate(work.original, rivals);
    each([&](int item, int i) {
      const Acc rival = widen(narrow<T>(rivals[item][i]));
      if (!ties_with(rival, widen(results[item].values[i]))) out[item][i] = 0;
    });
  }

  EW_DEVICE void keep_winners(const Work& work, Values& out) const {
    const Table& args = work.winners;
    each([&](int item, int i) {
      const int64_t at = offset_in(args, item) + (i * args.column_stride);
      const int64_t arg = args.dtype == DType::i64 ? reinterpret_cast<const int64_t*>(args.data)[at]
                                                   : reinterpret_cast<const Index*>(args.data)[at];
      if (arg != (work.ids != nullptr ? work.ids[positions[item]] : positions[item]))
        out[item][i] = 0;
    });
  }
};

/// Calls fn(batch) with the Batch type that suits the work.
template <class Fn>
void with_batch(const Work& work, bool writes_packs, Fn&& fn) {
  with_packs(work, writes_packs, [&](auto type, auto count) {
    using T = decltype(type);
    if constexpr (!std::is_integral_v<T>) {
      if (work.winners) return fn(Batch<T, decltype(count)::value, true>{});
    }
    fn(Batch<T, decltype(count)::value, false>{});
  });
}

}  // namespace edgewise::gpu
