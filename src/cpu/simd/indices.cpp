// Scans of indices. Most are plain loops, which the compiler vectorises for each target.

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/indices.cpp"
#include <hwy/foreach_target.h>

#include <span>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {
namespace {

/// Calls fn(stride) with a constant in the contiguous case.
template <class Fn>
HWY_INLINE auto with_stride(int64_t stride, Fn&& fn) {
  return stride == 1 ? fn(std::integral_constant<int64_t, 1>()) : fn(stride);
}

template <class T>
HWY_FLATTEN void summarize(const void* index, int64_t stride, int64_t count,
                           Index* HWY_RESTRICT out, IndexSummary& summary) {
  const T* values = static_cast<const T*>(index);
  const auto scan = [&](auto step, auto keep) {
    T lowest = values[0];
    T highest = values[0];
    T falls = 0;
    keep(0, values[0]);
    for (int64_t i = 1; i < count; ++i) {
      const T value = values[i * step];
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
      falls |= value < values[(i - 1) * step] ? 1 : 0;
      keep(i, value);
    }
    summary = {std::min<int64_t>(summary.lowest, lowest),
               std::max<int64_t>(summary.highest, highest), summary.ascending && falls == 0};
  };
  with_stride(stride, [&](auto step) {
    if (out == nullptr) return scan(step, [](int64_t, T) {});
    scan(step, [out](int64_t i, T value) { out[i] = static_cast<Index>(value); });
  });
}

template <class T>
HWY_FLATTEN void number_groups(const void* index, int64_t stride, int64_t count, Lists lists,
                               Index* HWY_RESTRICT out) {
  // The results fit in an Index, so the steps towards them may wrap.
  using Wrapping = std::uint32_t;
  const T* values = static_cast<const T*>(index);
  const auto group_of = [&](T value, int64_t list) {
    return static_cast<Index>(static_cast<Wrapping>(lists.first_group + list) +
                              (static_cast<Wrapping>(value) * static_cast<Wrapping>(lists.count)));
  };
  with_stride(stride, [&](auto step) {
    if (lists.count == 1) {
      for (int64_t i = 0; i < count; ++i) out[i] = group_of(values[i * step], 0);
      return;
    }
    // Few lists repeat within a table long enough for vectors.
    constexpr int64_t kTable = 256;
    const bool has_table = lists.count < kTable / 2;
    const int64_t period = has_table ? kTable / lists.count * lists.count : lists.count;
    Index table[kTable];
    for (Index i = 0, list = 0; has_table && i < std::min(period, lists.first + count); ++i) {
      table[i] = list;
      list = list + 1 == lists.count ? 0 : list + 1;
    }
    for (int64_t done = 0, phase = lists.first; done < count; done += period - phase, phase = 0) {
      for (int64_t i = 0, n = std::min(period - phase, count - done); i < n; ++i) {
        out[done + i] =
            group_of(values[(done + i) * step], has_table ? table[phase + i] : phase + i);
      }
    }
  });
}

template <class T>
HWY_FLATTEN bool equal(const void* index, int64_t stride, int64_t count, const Index* known) {
  return with_stride(stride, [&](auto step) {
    T difference = 0;
    for (int64_t i = 0; i < count; ++i)
      difference |= static_cast<const T*>(index)[i * step] ^ known[i];
    return difference == 0;
  });
}

/// Lists the positions in [begin, end) that is_chosen(tag, position) picks; returns their number.
template <class IsChosen>
HWY_INLINE int64_t list_where(int64_t begin, int64_t end, Index* positions,
                              const IsChosen& is_chosen) {
  int64_t count = 0;
  for_each_element<Index>(end - begin, [&](auto d, int64_t i) {
    const auto chosen = is_chosen(d, begin + i);
    StoreU(Compress(Iota(d, 0) + Set(d, static_cast<Index>(begin + i)), chosen), d,
           positions + count);
    count += static_cast<int64_t>(CountTrue(d, chosen));
  });
  return count;
}

HWY_FLATTEN int64_t select(std::span<const Index> keys, int64_t first_key, int64_t end_key,
                           Index* positions) {
  return list_where(0, std::ssize(keys), positions, [&](auto d, int64_t i) {
    const auto key = LoadU(d, keys.data() + i);
    return AndNot(key < Set(d, static_cast<Index>(first_key)),
                  key < Set(d, static_cast<Index>(end_key)));
  });
}

HWY_FLATTEN void mark_offsets(const Index* keys, int64_t begin, int64_t end, Index* offsets) {
  constexpr int64_t kStep = 1024;
  Index starts[kStep];
  for (; begin < end; begin += kStep) {
    const int64_t count =
        list_where(begin, std::min(end, begin + kStep), starts,
                   [&](auto d, int64_t i) { return LoadU(d, keys + i - 1) < LoadU(d, keys + i); });
    int64_t group = keys[begin - 1];
    for (const Index start : std::span(starts, count)) {
      const int64_t key = keys[start];
      offsets[key] = start;
      if (key > group + 1) std::fill(offsets + group + 1, offsets + key, start);
      group = key;
    }
  }
}

MarkOffsets* choose_mark_offsets() { return &mark_offsets; }
Select* choose_select() { return &select; }

Summarize* choose_summarize(DType dtype) {
  return with_index_type(dtype, []<class T>(T) { return &summarize<T>; });
}

NumberGroups* choose_number_groups(DType dtype) {
  return with_index_type(dtype, []<class T>(T) { return &number_groups<T>; });
}

Equal* choose_equal(DType dtype) {
  return with_index_type(dtype, []<class T>(T) { return &equal<T>; });
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace edgewise::cpu::simd {

HWY_EXPORT(choose_summarize);
HWY_EXPORT(choose_number_groups);
HWY_EXPORT(choose_equal);
HWY_EXPORT(choose_select);
HWY_EXPORT(choose_mark_offsets);
HWY_EXPORT(target_name);

Summarize* find_summarize(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_summarize)(dtype); }
NumberGroups* find_number_groups(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_number_groups)(dtype);
}
Equal* find_equal(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_equal)(dtype); }
MarkOffsets* find_mark_offsets() { return HWY_DYNAMIC_DISPATCH(choose_mark_offsets)(); }
Select* find_select() { return HWY_DYNAMIC_DISPATCH(choose_select)(); }
const char* find_target_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace edgewise::cpu::simd
#endif
