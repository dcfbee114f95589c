#include "support/backends.h"

#include "cpu/simd/targets.h"

#include <hwy/targets.h>

namespace edgewise::test {

std::shared_ptr<void> on_heap(std::size_t bytes) {
  return {::operator new(bytes), [](void* block) { ::operator delete(block); }};
}

std::vector<Platform> platforms() {
  std::vector<Platform> all = gpu_platforms();
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    all.push_back({hwy::TargetName(target), {}, on_heap, [target] {
                     hwy::SetSupportedTargetsForTest(target);
                     ASSERT_EQ(simd_target(), hwy::TargetName(target));
                   }});
  }
  return all;
}

void EveryBackend::TearDown() { hwy::SetSupportedTargetsForTest(0); }

Tensor EveryBackend::blank(DType dtype, const Dims& shape, Order order) {
  Tensor result(dtype, shape, order, GetParam().device, GetParam().allocate);
  for (int64_t i = 0; i < result.size(); ++i) result.set(i, 101);
  return result;
}

Tensor EveryBackend::tensor(DType dtype, const Dims& shape, const std::vector<double>& values) {
  Tensor result = blank(dtype, shape);
  for (int64_t i = 0; i < result.size(); ++i) result.set(i, values.at(i));
  return result;
}

Tensor EveryBackend::list(const std::vector<int64_t>& values, DType dtype) {
  return tensor(dtype, {std::ssize(values)}, {values.begin(), values.end()});
}

Tensor EveryBackend::random(DType dtype, const Dims& shape, Order order) {
  Tensor result = blank(dtype, shape, order);
  const int64_t lowest = dtype == DType::u8 ? 0 : -4;
  for (int64_t i = 0; i < result.size(); ++i) result.set(i, static_cast<double>(lowest + below(9)));
  return result;
}

INSTANTIATE_TEST_SUITE_P(, EveryBackend, testing::ValuesIn(platforms()),
                         testing::PrintToStringParamName());

}  // namespace edgewise::test
