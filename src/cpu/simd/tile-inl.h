// The running totals of a few columns, held in registers.

#if defined(EW_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EW_TILE_INL_H
#undef EW_TILE_INL_H
#else
#define EW_TILE_INL_H
#endif

#include "cpu/simd/sources-inl.h"

HWY_BEFORE_NAMESPACE();
namespace edgewise::cpu::simd::HWY_NAMESPACE {

/// Two halves of kHalf columns, one at each end of the range. They overlap unless there are
/// 2 * kHalf columns, so a few sizes cover every width in one walk and without masks.
template <class Acc, int kHalf, class Reducer>
class Tile {
  using D = hn::CappedTag<Acc, kHalf>;
  using Arg = SameSizeInt<Acc>;
  using DArg = hn::RebindToSigned<D>;
  static constexpr int kPerHalf = kHalf / kLanes<D>;
  static constexpr int kVectors = 2 * kPerHalf;

 public:
  explicit Tile(int64_t columns) : shift_(columns - kHalf) {}

  /// Starts a group. `first` stays the arg if no item beats the identity.
  HWY_INLINE void reset([[maybe_unused]] Index first) {
    each([&](int v, int64_t) {
      values_[v] = Set(D(), Reducer::template kIdentity<Acc>);
      if constexpr (Reducer::kHasArg) args_[v] = Set(DArg(), first);
    });
  }

  HWY_INLINE void load_row(const Totals& totals, int64_t row) {
    each([&](int v, int64_t column) {
      values_[v] = LoadU(D(), values_of(totals, row) + column);
      if constexpr (Reducer::kHasArg) args_[v] = LoadU(DArg(), args_of(totals, row) + column);
    });
  }

  HWY_INLINE void store_row(const Totals& totals, int64_t row) const {
    Acc* values = values_of(totals, row);
    each([&](int v, int64_t column) {
      StoreU(values_[v], D(), values + column);
      if constexpr (Reducer::kHasArg) StoreU(args_[v], DArg(), args_of(totals, row) + column);
    });
  }

  /// With kMayBeUnset, a negative arg marks a total that has seen no item.
  template <bool kMayBeUnset = false, class Source>
  HWY_INLINE void add(const Source& source, [[maybe_unused]] const Index* ids, int64_t item) {
    const auto message = source.at(item);
    each([&](int v, int64_t column) {
      const auto next = message(D(), column);
      if constexpr (Reducer::kHasArg) {
        auto wins = Reducer::replaces(values_[v], next);
        if constexpr (kMayBeUnset) wins = Or(wins, RebindMask(D(), args_[v] < Zero(DArg())));
        values_[v] = IfThenElse(wins, next, values_[v]);
        args_[v] = IfThenElse(RebindMask(DArg(), wins), Set(DArg(), ids[item]), args_[v]);
      } else {
        values_[v] = Reducer::apply(values_[v], next);
      }
    });
  }

  template <class Source>
  HWY_INLINE void prefetch(const Source& source, int64_t item) const {
    HWY_UNROLL(8)
    for (int64_t column = 0; column < kHalf; column += kPerLine<Source>) {
      source.prefetch(item, column);
      if (4 * kHalf > kPerLine<Source>) source.prefetch(item, shift_ + kHalf - 1 - column);
    }
  }

  static HWY_INLINE Acc* values_of(const Totals& totals, int64_t row) {
    return as<Acc>(totals.values) + (row * totals.pitch);
  }
  static HWY_INLINE Arg* args_of(const Totals& totals, int64_t row) {
    return as<Arg>(totals.args) + (row * totals.arg_pitch);
  }

 private:
  template <class Fn>
  HWY_INLINE void each(Fn&& fn) const {
    HWY_UNROLL(16)
    for (int v = 0; v < kVectors; ++v) {
      fn(v, v < kPerHalf ? v * kLanes<D> : shift_ + ((v - kPerHalf) * kLanes<D>));
    }
  }

  hn::Vec<D> values_[kVectors];
  hn::Vec<DArg> args_[Reducer::kHasArg ? kVectors : 1];
  int64_t shift_;
};

/// Returns fn(std::integral_constant<int, kHalf>()) for the smallest tile, with halves between kMin
/// and kMax, that covers `columns`; null if there is none.
template <class Result, int kMin, int kMax, class Fn>
Result* with_tile(int64_t columns, Fn&& fn) {
  if constexpr (kMin > kMax) {
    return nullptr;
  } else {
    if (columns < kMin) return nullptr;
    if (columns > int64_t{2} * kMin) return with_tile<Result, 2 * kMin, kMax>(columns, fn);
    return fn(std::integral_constant<int, kMin>());
  }
}

}  // namespace edgewise::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
