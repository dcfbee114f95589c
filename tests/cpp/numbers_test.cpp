#include "core/numbers.h"

#include <cmath>
#include <numeric>

#include "support/backends.h"

namespace edgewise::test {
namespace {

/// The value of 16 bits with this many in the mantissa, from the definition.
double decode(int bits, int mantissa_bits) {
  const int highest = (1 << (15 - mantissa_bits)) - 1;
  const int exponent = (bits >> mantissa_bits) & highest;
  const int mantissa = bits & ((1 << mantissa_bits) - 1);
  const double sign = (bits & 0x8000) != 0 ? -1 : 1;
  if (exponent == highest) return mantissa == 0 ? sign * HUGE_VAL : std::nan("");
  const int leading = exponent > 0 ? 1 << mantissa_bits : 0;
  return sign *
         std::ldexp(leading + mantissa, std::max(exponent, 1) - (highest / 2) - mantissa_bits);
}

template <class T>
void check_scalar_conversions(int mantissa_bits) {
  for (int bits = 0; bits < 0x10000; ++bits) {
    const double value = decode(bits, mantissa_bits);
    ASSERT_TRUE(same({widen(T{static_cast<std::uint16_t>(bits)})}, {value})) << bits;
    ASSERT_TRUE(same({widen(narrow<T>(static_cast<float>(value)))}, {value})) << bits;
    if (!std::isfinite(value)) continue;
    const double next = decode(bits + 1, mantissa_bits);
    const double step = std::isinf(next) ? value - decode(bits - 1, mantissa_bits) : next - value;
    const auto middle = static_cast<float>(value + (step / 2));
    ASSERT_EQ(narrow<T>(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(narrow<T>(middle).bits, bits + (bits % 2));
    ASSERT_EQ(narrow<T>(std::nextafter(middle, static_cast<float>(step * HUGE_VAL))).bits,
              bits + 1);
  }
}

TEST(Numbers, Float16ConvertsEveryValueAndRoundsToEven) { check_scalar_conversions<Float16>(10); }
TEST(Numbers, BFloat16ConvertsEveryValueAndRoundsToEven) { check_scalar_conversions<BFloat16>(7); }

TEST_P(EveryBackend, KernelsConvertEvery16BitValue) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (const int64_t width : {2, 64}) {
      const int64_t rows = 0x10000 / width;
      const Tensor all = blank(dtype, {rows, width});
      auto* bits = static_cast<std::uint16_t*>(all.view().data);
      std::iota(bits, bits + 0x10000, 0);
      const Graph graph({}, Groups(list(std::vector<int64_t>(rows)), 1, context()));
      // A factor of 1.5 puts half the products on a tie, and the largest past the range.
      const Tensor factor = tensor(dtype, {1}, {1.5});
      const Tensor out = blank(dtype, {rows, width});

      edge_map(graph, {{{all}, Combine::mul, {{factor, Target::dst}}}}, out, context());

      std::vector<double> expected = all.values();
      for (double& value : expected) value = stored_as(dtype, 1.5 * value);
      EXPECT_TRUE(same(out.values(), expected)) << name_of(dtype) << " width " << width;
    }
  }
}

}  // namespace
}  // namespace edgewise::test
