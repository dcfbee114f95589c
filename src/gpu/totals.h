#pragma once

#include "gpu/lanes.h"

namespace edgewise::gpu {

/// A thread's columns of a running reduction. Its args are positions in the sorted order.
template <class Acc, int kCount, class Reducer>
struct Total {
  Acc values[kCount];
  Index args[Reducer::kHasArg ? kCount : 1];

  static EW_DEVICE Total of(const Acc (&message)[kCount], Index position) {
    Total total = {};
    EW_UNROLL
    for (int i = 0; i < kCount; ++i) {
      total.values[i] = message[i];
      if constexpr (Reducer::kHasArg) total.args[i] = position;
    }
    return total;
  }

  /// Takes in the total of the items just before this one's.
  EW_DEVICE void prepend(const Total& earlier) {
    EW_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if constexpr (!Reducer::kHasArg) {
        values[i] = Reducer::apply(earlier.values[i], values[i]);
      } else if (!Reducer::replaces(earlier.values[i], values[i])) {
        values[i] = earlier.values[i];
        args[i] = earlier.args[i];
      }
    }
  }

  [[nodiscard]] EW_DEVICE Total from_lane(int source, int team) const {
    Total other = {};
    EW_UNROLL
    for (int i = 0; i < kCount; ++i) {
      other.values[i] = shuffle(values[i], source, team);
      if constexpr (Reducer::kHasArg) other.args[i] = shuffle(args[i], source, team);
    }
    return other;
  }

  /// Writes the results of a group of `count` items. An empty group ignores this total.
  template <class T>
  EW_DEVICE void write(const Aggregation& work, int64_t group, Index count, int64_t head,
                       int64_t column) const {
    Acc results[kCount];
    EW_UNROLL
    for (int i = 0; i < kCount; ++i) {
      results[i] = count == 0 ? from_double<Acc>(work.fill) : values[i];
      if constexpr (std::is_same_v<Reducer, SumReducer>) {
        if (count > 0 && work.averages()) results[i] = work.average(values[i], count);
      }
      if constexpr (Reducer::kHasArg) write_arg(work, group, head, column + i, count, args[i]);
    }
    store<T>(work.out, (group * work.out.row_stride) + work.out.offset(head, column), results);
    if (work.counts != nullptr && head == 0 && column == 0) work.counts[group] = count;
  }

 private:
  static EW_DEVICE void write_arg(const Aggregation& work, int64_t group, int64_t head,
                                  int64_t column, Index count, Index position) {
    if (!work.arg) return;
    auto id = static_cast<Index>(work.items);
    if (count > 0) id = work.ids != nullptr ? work.ids[position] : position;
    const int64_t at = (group * work.arg.row_stride) + work.arg.offset(head, column);
    if (work.arg.dtype == DType::i64) {
      reinterpret_cast<int64_t*>(work.arg.data)[at] = id;
    } else {
      reinterpret_cast<Index*>(work.arg.data)[at] = id;
    }
  }
};

}  // namespace edgewise::gpu
