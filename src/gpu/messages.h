#pragma once

// Computes a thread's columns of several messages at once. All the loads of a formula are issued
// before any is used, to keep enough of them in flight, and every branch on the formula is uniform.

#include "gpu/lanes.h"

namespace edgewise::gpu {

/// What a kernel can compute. Each is compiled apart, so that the plain one stays lean.
enum class Reach : std::uint8_t {
  arithmetic,
  winners,
  statistics,  ///< Any operator, on AnyFloat or double.
};

template <class T, int kPack, Reach kReach>
struct Batch {
  using Stored = T;
  using Acc = Accumulator<T>;
  static constexpr int kCount = kPack;
  static constexpr bool kOnlySums = kReach != Reach::arithmetic;
  /// The others, and packs of 16-bit values, need twice the registers for each item.
  static constexpr int kItems = kReach == Reach::arithmetic && kPack < 8 ? 4 : 2;
  using Values = Acc[kItems][kPack];

  /// The caller sets these. Every position must exist, even one whose result is not used.
  Index positions[kItems];
  int64_t heads[kItems];
  int64_t column;

  EW_DEVICE void evaluate(const Work& work, Values& out) const {
    evaluate(work, work.terms, out);
    if constexpr (kReach == Reach::winners) {
      if (work.original.lhs) {
        keep_ties(work, out);
      } else {
        keep_winners(work, out);
      }
    }
  }

 private:
  using Held = std::conditional_t<std::is_same_v<T, AnyFloat>, float, T>;
  using Packs = Pack<Held, kPack>[kItems];

  template <class Fn>
  static EW_DEVICE void each(Fn&& fn) {
    EW_UNROLL
    for (int item = 0; item < kItems; ++item) {
      EW_UNROLL
      for (int i = 0; i < kPack; ++i) fn(item, i);
    }
  }

  [[nodiscard]] EW_DEVICE int64_t offset_in(const Work& work, const Table& table, int item) const {
    return row_offset(work, table, positions[item]) + table.offset(heads[item], column);
  }

  EW_DEVICE void load(const Work& work, const Table& table, Packs& packs) const {
    int64_t offsets[kItems];
    EW_UNROLL
    for (int item = 0; item < kItems; ++item) offsets[item] = offset_in(work, table, item);
    with_element<T>(table, [&](auto element) {
      using Element = decltype(element);
      const auto* data = reinterpret_cast<const Element*>(table.data);
      Pack<Element, kPack> loaded[kItems];
      if (kPack > 1 && table.column_stride == 0) {
        each([&](int item, int i) { loaded[item].values[i] = data[offsets[item]]; });
      } else {
        EW_UNROLL
        for (int item = 0; item < kItems; ++item) {
          loaded[item] = *reinterpret_cast<const Pack<Element, kPack>*>(data + offsets[item]);
        }
      }
      if constexpr (std::is_same_v<Element, Held>) {
        EW_UNROLL
        for (int item = 0; item < kItems; ++item) packs[item] = loaded[item];
      } else {
        each([&](int item, int i) { packs[item].values[i] = widen(loaded[item].values[i]); });
      }
    });
  }

  EW_DEVICE void evaluate(const Work& work, const Terms& terms, Values& out) const {
    Packs lhs;
    Packs rhs = {};
    Packs weight = {};
    load(work, terms.lhs, lhs);
    if constexpr (!std::is_integral_v<T>) {
      if (terms.rhs) load(work, terms.rhs, rhs);
      if (terms.weight) load(work, terms.weight, weight);
    }
    each([&](int item, int i) { out[item][i] = widen(lhs[item].values[i]); });
    if constexpr (!std::is_integral_v<T>) {
      const auto applying = [&](const Packs& other) {
        return [&](auto op) {
          each([&](int item, int i) {
            out[item][i] = op.apply(out[item][i], widen(other[item].values[i]));
          });
        };
      };
      if constexpr (kReach == Reach::statistics) {
        with_combine(Combines{}, terms.combine, applying(rhs));
        if (terms.weight) with_combine(Combines{}, terms.weighting, applying(weight));
      } else {
        with_combine(Arithmetic{}, terms.combine, applying(rhs));
        if (terms.weight) applying(weight)(MulOp{});
      }
    }
  }

  EW_DEVICE void keep_ties(const Work& work, Values& out) const {
    Packs results;
    load(work, work.winners, results);
    Values rivals;
    evaluate(work, work.original, rivals);
    each([&](int item, int i) {
      const Acc rival = widen(narrow<T>(rivals[item][i]));
      if (!ties_with(rival, widen(results[item].values[i]))) out[item][i] = 0;
    });
  }

  EW_DEVICE void keep_winners(const Work& work, Values& out) const {
    const Table& args = work.winners;
    each([&](int item, int i) {
      const int64_t at = offset_in(work, args, item) + (i * args.column_stride);
      const int64_t arg = args.dtype == DType::i64 ? reinterpret_cast<const int64_t*>(args.data)[at]
                                                   : reinterpret_cast<const Index*>(args.data)[at];
      if (arg != (work.ids != nullptr ? work.ids[positions[item]] : positions[item]))
        out[item][i] = 0;
    });
  }
};

template <class T, Reach kReach, class Fn>
void with_batch_of(const Work& work, bool writes_packs, Fn&& fn) {
  with_packs<T>(work, writes_packs,
                [&](auto count) { fn(Batch<T, decltype(count)::value, kReach>{}); });
}

/// Calls fn(batch) with the Batch type that suits the work.
template <class Fn>
void with_batch(const Work& work, bool writes_packs, Fn&& fn) {
  const DType dtype = work.out.dtype;
  bool is_arithmetic = work.terms.is_arithmetic();
  for (const Table* table : {&work.terms.lhs, &work.terms.rhs, &work.terms.weight}) {
    is_arithmetic = is_arithmetic && (!*table || table->dtype == dtype);
  }
  if (!is_arithmetic) {
    return dtype == DType::f64 ? with_batch_of<double, Reach::statistics>(work, writes_packs, fn)
                               : with_batch_of<AnyFloat, Reach::statistics>(work, writes_packs, fn);
  }
  with_dtype(dtype, [&](auto type) {
    using T = decltype(type);
    if constexpr (!std::is_integral_v<T>) {
      if (work.winners) return with_batch_of<T, Reach::winners>(work, writes_packs, fn);
    }
    with_batch_of<T, Reach::arithmetic>(work, writes_packs, fn);
  });
}

}  // namespace edgewise::gpu
