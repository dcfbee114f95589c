// A source reads the messages of a Block: source.at(item) is a function from a vector tag and a
// column to that part of the item's message.

#if defined(EW_SOURCES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EW_SOURCES_INL_H
#undef EW_SOURCES_INL_H
#else
#define EW_SOURCES_INL_H
#endif

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {

template <class T>
class RowsOf {
 public:
  RowsOf(RowPointers rows, int64_t column) : rows_(rows), column_(column) {}

  HWY_INLINE auto at(int64_t item) const {
    return [row = start(item)](auto d, int64_t column) { return load(d, row + column); };
  }

  HWY_INLINE void prefetch(int64_t item, int64_t column) const {
    prefetch_far(start(item + kLookahead) + column);
  }

 private:
  HWY_INLINE const T* start(int64_t item) const { return as<T>(rows_[item]) + column_; }

  RowPointers rows_;
  int64_t column_;
};

/// weight * (lhs Op rhs).
template <class T, class Op>
struct Weighted {
  using Stored = T;
  using Acc = Accumulator<T>;
  static constexpr bool kIsCopy = std::is_same_v<Op, CopyOp>;

  RowsOf<T> lhs, rhs;
  Scalars weight;

  Weighted(RowPointers lhs, RowPointers rhs, Scalars weight, int64_t column)
      : lhs(lhs, column), rhs(kIsCopy ? lhs : rhs, column), weight(weight) {}
  Weighted(const Block& block, int64_t column)
      : Weighted(block.lhs, block.rhs, block.weight, column) {}

  HWY_INLINE auto at(int64_t item) const {
    if constexpr (std::is_integral_v<T>) {
      return lhs.at(item);
    } else {
      return
          [a = lhs.at(item), b = rhs.at(item), w = as<Acc>(weight.data)[item * weight.stride]](
              auto d, int64_t column) { return Set(d, w) * Op::apply(a(d, column), b(d, column)); };
    }
  }

  /// In an aggregation, rhs is a small table or a stream.
  HWY_INLINE void prefetch(int64_t item, int64_t column) const { lhs.prefetch(item, column); }

  HWY_INLINE void prefetch_all(int64_t item, int64_t column) const {
    lhs.prefetch(item, column);
    if constexpr (!kIsCopy) rhs.prefetch(item, column);
  }
};

/// (lhs Op rhs) Weighting third.
template <class T, class Op, class Weighting = MulOp>
struct TimesRow {
  using Stored = T;

  RowsOf<T> lhs, rhs, third;

  TimesRow(const Block& block, int64_t column)
      : lhs(block.lhs, column), rhs(block.rhs, column), third(block.third, column) {}

  HWY_INLINE auto at(int64_t item) const {
    return [a = lhs.at(item), b = rhs.at(item), c = third.at(item)](auto d, int64_t column) {
      return Weighting::apply(Op::apply(a(d, column), b(d, column)), c(d, column));
    };
  }

  HWY_INLINE void prefetch(int64_t item, int64_t column) const {
    lhs.prefetch(item, column);
    rhs.prefetch(item, column);
    third.prefetch(item, column);
  }
};

template <class T, class Op>
struct Winning {
  using Stored = T;
  using Arg = SameSizeInt<Accumulator<T>>;

  Weighted<T, Op> message;
  RowsOf<Arg> args;
  const Index* ids;

  Winning(const Block& block, int64_t column)
      : message(block, column), args(block.winners, column), ids(block.ids) {}

  HWY_INLINE auto at(int64_t item) const {
    return [value = message.at(item), arg = args.at(item), id = Arg{ids[item]}](auto d,
                                                                                int64_t column) {
      const hn::RebindToSigned<decltype(d)> di;
      return IfThenElseZero(RebindMask(d, arg(di, column) == Set(di, id)), value(d, column));
    };
  }

  HWY_INLINE void prefetch(int64_t item, int64_t column) const {
    message.prefetch(item, column);
    args.prefetch(item, column);
  }
};

template <class T, class Op, class OriginalOp>
struct Tied {
  using Stored = T;

  Weighted<T, Op> message;
  Weighted<T, OriginalOp> original;
  RowsOf<T> results;

  Tied(const Block& block, int64_t column)
      : message(block, column),
        original(block.original_lhs, block.original_rhs, block.original_weight, column),
        results(block.winners, column) {}

  HWY_INLINE auto at(int64_t item) const {
    return [value = message.at(item), rival = original.at(item), result = results.at(item)](
               auto d, int64_t column) {
      return IfThenElseZero(ties_with(rival(d, column), result(d, column)), value(d, column));
    };
  }

  HWY_INLINE void prefetch(int64_t item, int64_t column) const {
    message.prefetch(item, column);
    results.prefetch(item, column);
  }
};

template <class Source>
inline constexpr bool kIsPlain = false;
template <class T, class Op>
inline constexpr bool kIsPlain<Weighted<T, Op>> = true;

template <class Source>
inline constexpr bool kHasThird = requires(Source source) { source.third; };

/// A copy of accumulators: the one source that every loop takes at every width.
template <class Source>
inline constexpr bool kIsStaged =
    std::is_same_v<Source, Weighted<Accumulator<typename Source::Stored>, CopyOp>>;

template <class Source>
inline constexpr int64_t kPerLine = 64 / sizeof(typename Source::Stored);

/// Returns fn(std::type_identity<Source>()), or null if the form has no source. The rarer
/// forms have one for float alone, and the fallback target has only kIsStaged ones.
template <class Result, class Fn>
Result* with_source(Form form, DType dtype, Fn&& fn) {
  if (form == Form::copy && dtype == DType::i64) {
    return fn(std::type_identity<Weighted<int64_t, CopyOp>>());
  }
  if (!is_float(dtype)) return nullptr;
  return with_float(dtype, [&]<class T>(T) -> Result* {
    if constexpr (!kIsFallback || sizeof(T) > 2) {
      if (form == Form::copy) return fn(std::type_identity<Weighted<T, CopyOp>>());
    }
    if constexpr (!kIsFallback) {
      if (form == Form::add) return fn(std::type_identity<Weighted<T, AddOp>>());
      if (form == Form::mul) return fn(std::type_identity<Weighted<T, MulOp>>());
      if (form == Form::add_times_row) return fn(std::type_identity<TimesRow<T, AddOp>>());
      if (form == Form::mul_times_row) return fn(std::type_identity<TimesRow<T, MulOp>>());
    }
    if constexpr (!kIsFallback && std::is_same_v<T, float>) {
      if (form == Form::exp_shift) return fn(std::type_identity<Weighted<T, ExpShiftOp>>());
      if (form == Form::exp_shift_over_row)
        return fn(std::type_identity<TimesRow<T, ExpShiftOp, DivOp>>());
      if (form == Form::winning_copy) return fn(std::type_identity<Winning<T, CopyOp>>());
      if (form == Form::winning_mul) return fn(std::type_identity<Winning<T, MulOp>>());
      if (form == Form::tied_copy) return fn(std::type_identity<Tied<T, CopyOp, AddOp>>());
      if (form == Form::tied_mul) return fn(std::type_identity<Tied<T, MulOp, MulOp>>());
    }
    return nullptr;
  });
}

}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
