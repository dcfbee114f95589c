// The combine and reduce functors of every backend. To add one, write it here and list it in
// with_combine or with_reducer.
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

/// The operators that are cheap enough to be part of every GPU kernel.
template <class Fn>
EW_LANES decltype(auto) with_arithmetic(Combine combine, Fn&& fn) {
  switch (combine) {
    case Combine::add:
      return fn(AddOp{});
    case Combine::sub:
      return fn(SubOp{});
    case Combine::mul:
      return fn(MulOp{});
    case Combine::div:
      return fn(DivOp{});
    default:
      return fn(CopyOp{});
  }
}

template <class Fn>
EW_LANES decltype(auto) with_combine(Combine combine, Fn&& fn) {
  switch (combine) {
    case Combine::shift:
      return fn(ShiftOp{});
    case Combine::exp_shift:
      return fn(ExpShiftOp{});
    case Combine::squared_diff:
      return fn(SquaredDiffOp{});
    case Combine::add_log:
      return fn(AddLogOp{});
    case Combine::sub_log:
      return fn(SubLogOp{});
    default:
      return with_arithmetic(combine, fn);
  }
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

template <class Fn>
decltype(auto) with_reducer(Reduce reduce, bool with_arg, Fn&& fn) {
  switch (reduce) {
    case Reduce::mul:
      return fn(ProductReducer{});
    case Reduce::min:
      return with_arg ? fn(ExtremeReducer<false, true>{}) : fn(ExtremeReducer<false, false>{});
    case Reduce::max:
      return with_arg ? fn(ExtremeReducer<true, true>{}) : fn(ExtremeReducer<true, false>{});
    default:  // An average is a sum until it is stored.
      return fn(SumReducer{});
  }
}

/// Whether `message` tied for `result`, which is NaN if any message was.
template <class V>
EW_LANES auto ties_with(V message, V result) {
  return Or(message == result, Not(message == message));
}
