// Moving rows of any type and stride to and from dense blocks.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/transfer.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

/// Treats contiguous heads as one.
Window joined(Window window) {
  if (window.columns == 1) return {1, window.heads, 0, window.head_stride};
  if (window.head_stride != window.columns * window.column_stride) return window;
  return {1, window.width(), 0, window.column_stride};
}

template <class T, class Dense>
HWY_FLATTEN void load_rows(RowPointers rows, Window window, int64_t items, std::byte* dense) {
  const auto [heads, columns, head_stride, stride] = joined(window);
  Dense* to = as<Dense>(dense);
  const auto convert = [](T value) { return static_cast<Dense>(widen(value)); };
  const int64_t reach = window.is_contiguous() ? window.width() * int64_t{sizeof(T)} : 1;
  const auto for_each_head = [&, heads = heads, columns = columns, step = head_stride](auto&& fn) {
    for (int64_t item = 0; item < items; ++item) {
      for (int64_t at = 0; at < reach; at += 64) prefetch_far(rows[item + kLookahead] + at);
      for (int64_t head = 0; head < heads; ++head, to += columns) {
        fn(as<T>(rows[item]) + (head * step));
      }
    }
  };
  const int64_t count = columns;
  if (window.width() == 1) {
    for (int64_t item = 0; item < items; ++item) to[item] = convert(*as<T>(rows[item]));
  } else if (stride == 0 || (stride == 1 && !std::is_integral_v<T>)) {
    with_lanes<Dense>(count, [&, broadcasts = stride == 0](auto d) {
      for_each_head([&](const T* from) {
        if (broadcasts) {
          const auto value = Set(d, convert(*from));
          for_each_vector(d, count, [&](int64_t i) { StoreU(value, d, to + i); });
        } else {
          for_each_vector(d, count, [&](int64_t i) { StoreU(load(d, from + i), d, to + i); });
        }
      });
    });
  } else {
    for_each_head([&, step = stride](const T* from) {
      for (int64_t i = 0; i < count; ++i) to[i] = convert(from[i * step]);
    });
  }
}

template <class T, class Dense>
HWY_FLATTEN void load_columns(const std::byte* first, int64_t column_stride, int64_t columns,
                              int64_t items, std::byte* dense) {
  transpose<Dense>(as<T>(first), column_stride, columns, items, as<Dense>(dense), columns);
}

template <class T, class Dense>
HWY_FLATTEN void store_rows(const std::byte* dense, Window window, int64_t items, std::byte* rows,
                            int64_t row_stride) {
  window = joined(window);
  if (row_stride == 1 && window.heads == 1 && window.columns > 1) {
    return transpose<Dense>(as<Dense>(dense), window.columns, items, window.columns, as<T>(rows),
                            window.column_stride);
  }
  if (window.heads == 1 &&
      (window.columns == 1 || row_stride == window.columns * window.column_stride)) {
    window = {1, items * window.columns, 0,
              window.columns == 1 ? row_stride : window.column_stride};
    items = 1;
  }
  const Dense* from = as<Dense>(dense);
  for (int64_t item = 0; item < items; ++item) {
    for (int64_t head = 0; head < window.heads; ++head, from += window.columns) {
      T* to = as<T>(rows) + (item * row_stride) + (head * window.head_stride);
      if (window.column_stride != 1 || std::is_integral_v<T>) {
        for (int64_t i = 0; i < window.columns; ++i)
          to[i * window.column_stride] = narrow<T>(from[i]);
      } else {
        with_lanes<Dense>(window.columns, [&](auto d) {
          for_each_vector(d, window.columns,
                          [&](int64_t i) { store(d, LoadU(d, from + i), to + i); });
        });
      }
    }
  }
}

HWY_FLATTEN void copy_rows(RowPointers rows, int64_t bytes, int64_t items, std::byte* out,
                           int64_t pitch_bytes, bool prefetches) {
  const int64_t prefetched = prefetches ? std::min<int64_t>(bytes, 256) : 0;
  const auto for_each_row = [&](const auto& copy) {
    for (int64_t item = 0; item < items; ++item) {
      for (int64_t i = 0; i < prefetched; i += 64) prefetch_far(rows[item + kLookahead] + i);
      copy(as<std::uint8_t>(rows[item]), as<std::uint8_t>(out) + (item * pitch_bytes));
    }
  };
  if (bytes > 128) {
    return for_each_row(
        [&](const std::uint8_t* from, std::uint8_t* to) { std::memcpy(to, from, bytes); });
  }
  with_lanes<std::uint8_t>(bytes, [&](auto d) {
    for_each_row([&](const std::uint8_t* from, std::uint8_t* to) {
      for_each_vector(d, bytes, [&](int64_t i) { StoreU(LoadU(d, from + i), d, to + i); });
    });
  });
}

/// Moves kBytes from the start of each row and, if it is longer, from its end.
template <int kBytes, bool kIsLonger>
void gather_rows(const std::byte* base, int64_t pitch_bytes, const Index* index, int64_t items,
                 int64_t bytes, std::byte* dense) {
  const int64_t rest = kIsLonger ? bytes - kBytes : 0;
  const auto gather = [&](auto pitch) {
    HWY_UNROLL(8)
    for (int64_t i = 0; i < items; ++i) {
      const std::byte* row = base + (index[i] * pitch);
      std::byte* to = dense + (i * (kBytes + rest));
      std::memcpy(to, row, kBytes);
      if constexpr (kIsLonger) std::memcpy(to + rest, row + rest, kBytes);
    }
  };
  // A constant pitch saves a multiplication, which is a third of the work on one value.
  if (!kIsLonger && pitch_bytes == kBytes) return gather(std::integral_constant<int64_t, kBytes>());
  gather(pitch_bytes);
}

template <int kBytes = 64>
GatherRows* choose_gather(int64_t bytes) {
  if (bytes == kBytes) return &gather_rows<kBytes, false>;
  if (bytes > kBytes) return bytes <= int64_t{2} * kBytes ? &gather_rows<kBytes, true> : nullptr;
  if constexpr (kBytes > 1) return choose_gather<kBytes / 2>(bytes);
  return nullptr;
}

void locate(const std::byte* base, int64_t pitch_bytes, const Index* index, int64_t items,
            const std::byte** rows) {
  if (index == nullptr) {
    for (int64_t i = 0; i < items; ++i) rows[i] = base + (i * pitch_bytes);
  } else if (const auto pitch = static_cast<std::int32_t>(pitch_bytes); pitch == pitch_bytes) {
    // A widening multiplication is one instruction; one of 64-bit lanes is several.
    for (int64_t i = 0; i < items; ++i) rows[i] = base + (int64_t{index[i]} * pitch);
  } else {
    for (int64_t i = 0; i < items; ++i) rows[i] = base + (index[i] * pitch_bytes);
  }
}

template <class Fn>
auto with_transfer_types(DType stored, DType dense, Fn&& fn) {
  if (dense == DType::i32) {
    return with_index_type(stored, [&](auto type) { return fn(type, std::int32_t{}); });
  }
  return with_dtype(stored, [&]<class T>(T type) { return fn(type, Accumulator<T>{}); });
}

LoadRows* choose_load_rows(DType stored, DType dense) {
  return with_transfer_types(stored, dense,
                             []<class T, class D>(T, D) { return &load_rows<T, D>; });
}

LoadColumns* choose_load_columns(DType stored, DType dense) {
  return with_transfer_types(stored, dense,
                             []<class T, class D>(T, D) { return &load_columns<T, D>; });
}

StoreRows* choose_store_rows(DType stored, DType dense) {
  return with_transfer_types(stored, dense,
                             []<class T, class D>(T, D) { return &store_rows<T, D>; });
}

CopyRows* choose_copy_rows() { return &copy_rows; }
GatherRows* choose_gather_rows(int64_t bytes) { return choose_gather(bytes); }
Locate* choose_locate() { return &locate; }

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_load_rows);
HWY_EXPORT(choose_load_columns);
HWY_EXPORT(choose_store_rows);
HWY_EXPORT(choose_copy_rows);
HWY_EXPORT(choose_gather_rows);
HWY_EXPORT(choose_locate);

LoadRows* find_load_rows(DType stored, DType dense) {
  return HWY_DYNAMIC_DISPATCH(choose_load_rows)(stored, dense);
}

LoadColumns* find_load_columns(DType stored, DType dense) {
  return HWY_DYNAMIC_DISPATCH(choose_load_columns)(stored, dense);
}

StoreRows* find_store_rows(DType stored, DType dense) {
  return HWY_DYNAMIC_DISPATCH(choose_store_rows)(stored, dense);
}

CopyRows* find_copy_rows() { return HWY_DYNAMIC_DISPATCH(choose_copy_rows)(); }
GatherRows* find_gather_rows(int64_t bytes) {
  return HWY_DYNAMIC_DISPATCH(choose_gather_rows)(bytes);
}
Locate* find_locate() { return HWY_DYNAMIC_DISPATCH(choose_locate)(); }

}  // namespace edgewise::cpu::simd
#endif
