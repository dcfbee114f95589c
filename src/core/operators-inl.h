// The combine and reduce functors of every backend. To add one, write it here and give it an entry
// in Arithmetic, Combines or Reducers.
//
// There is no include guard: a SIMD function must be compiled once for each instruction set, so a
// backend includes this inside its own namespace. It first defines EW_LANES, the attributes of an
// inline function, and the few primitives used below, which follow Highway's names.

struct AddOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return a + b;
  }
};

struct SubOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return a - b;
  }
};

struct MulOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return a * b;
  }
};

struct DivOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return a / b;
  }
};

struct CopyOp {
  template <class V>
  EW_LANES static V apply(V a, V /*b*/) {
    return a;
  }
};

struct ShiftOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return a - IfThenElse(b == Splat(b, -kHighest<double>), Splat(b, 0), b);
  }
};

struct ExpShiftOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return Exponential(ShiftOp::apply(a, b));
  }
};

struct SquaredDiffOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return (a - b) * (a - b);
  }
};

struct AddLogOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return IfThenElse(Abs(a) == Splat(a, kHighest<double>), a, a + Logarithm(b));
  }
};

struct SubLogOp {
  template <class V>
  EW_LANES static V apply(V a, V b) {
    return IfThenElse(b == Splat(b, 0), a, a - Logarithm(b));
  }
};

/// The operators that go with every reduction, and so are part of every GPU kernel.
using Arithmetic = Listing<Listed<Combine::copy, "copy", CopyOp>,  //
                           Listed<Combine::add, "add", AddOp>,     //
                           Listed<Combine::sub, "sub", SubOp>,     //
                           Listed<Combine::mul, "mul", MulOp>,     //
                           Listed<Combine::div, "div", DivOp>>;

using Combines = Arithmetic::With<Listed<Combine::shift, "shift", ShiftOp>,  //
                                  Listed<Combine::exp_shift, "exp_shift", ExpShiftOp>,
                                  Listed<Combine::squared_diff, "squared_diff", SquaredDiffOp>,
                                  Listed<Combine::add_log, "add_log", AddLogOp>,
                                  Listed<Combine::sub_log, "sub_log", SubLogOp>>;

/// Calls fn(the functor of `combine`), which the listing must have.
template <class First, class... Rest, class Fn>
EW_LANES void with_combine(Listing<First, Rest...> /*listing*/, Combine combine, Fn&& fn) {
  if constexpr (sizeof...(Rest) > 0) {
    if (combine != First::kValue) return with_combine(Listing<Rest...>{}, combine, fn);
  }
  fn(typename First::Functor{});
}

struct SumReducer {
  using WithArg = SumReducer;
  static constexpr bool kHasArg = false;
  template <class T>
  static constexpr T kIdentity = 0;

  template <class V>
  EW_LANES static V apply(V total, V next) {
    return Add(total, next);
  }
};

struct ProductReducer {
  using WithArg = ProductReducer;
  static constexpr bool kHasArg = false;
  template <class T>
  static constexpr T kIdentity = 1;

  template <class V>
  EW_LANES static V apply(V total, V next) {
    return Mul(total, next);
  }
};

template <bool kIsMax, bool kWithArg>
struct ExtremeReducer {
  using WithArg = ExtremeReducer<kIsMax, true>;
  static constexpr bool kHasArg = kWithArg;
  template <class T>
  static constexpr T kIdentity = kIsMax ? kLowest<T> : kHighest<T>;

  /// The first NaN wins and stays; among equals, the earlier item does.
  template <class V>
  EW_LANES static auto replaces(V best, V next) {
    return AndNot(kIsMax ? AtMost(next, best) : AtMost(best, next), best == best);
  }

  template <class V>
  EW_LANES static V apply(V best, V next) {
    return kIsMax ? MaxOrNaN(best, next) : MinOrNaN(best, next);
  }
};

/// An average is a sum until it is stored.
using Reducers = Listing<Listed<Reduce::sum, "sum", SumReducer>,  //
                         Listed<Reduce::mean, "mean", SumReducer>,
                         Listed<Reduce::root_mean, "root_mean", SumReducer>,
                         Listed<Reduce::mul, "mul", ProductReducer>,
                         Listed<Reduce::min, "min", ExtremeReducer<false, false>>,
                         Listed<Reduce::max, "max", ExtremeReducer<true, false>>>;

template <class First, class... Rest, class Fn>
decltype(auto) with_reducer(Listing<First, Rest...> /*listing*/, Reduce reduce, bool with_arg,
                            Fn&& fn) {
  if constexpr (sizeof...(Rest) > 0) {
    if (reduce != First::kValue) return with_reducer(Listing<Rest...>{}, reduce, with_arg, fn);
  }
  using Reducer = typename First::Functor;
  return with_arg ? fn(typename Reducer::WithArg{}) : fn(Reducer{});
}

/// Returns fn(the functor of `reduce`).
template <class Fn>
decltype(auto) with_reducer(Reduce reduce, bool with_arg, Fn&& fn) {
  return with_reducer(Reducers{}, reduce, with_arg, fn);
}

/// Whether `message` tied for `result`, which is NaN if any message was.
template <class V>
EW_LANES auto ties_with(V message, V result) {
  return Or(message == result, Not(message == message));
}
