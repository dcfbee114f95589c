// Runs the tests on the first GPU, in memory that the host can also reach.

#ifdef EW_TEST_HIP
#include <hip/hip_runtime_api.h>
#define EW_RUNTIME(name) hip##name
#else
#include <cuda_runtime_api.h>
#define EW_RUNTIME(name) cuda##name
#endif

#include "support/backends.h"

namespace edgewise::test {

std::vector<Platform> gpu_platforms() {
  const auto managed = [](std::size_t bytes) {
    void* data = nullptr;
    const auto status = EW_RUNTIME(MallocManaged)(&data, std::max<std::size_t>(bytes, 1),
                                                  EW_RUNTIME(MemAttachGlobal));
    if (status != EW_RUNTIME(Success)) throw std::runtime_error(EW_RUNTIME(GetErrorString)(status));
    return std::shared_ptr<void>(data, [](void* block) {
      static_cast<void>(EW_RUNTIME(DeviceSynchronize)());
      static_cast<void>(EW_RUNTIME(Free)(block));
    });
  };
  return {{"Gpu", {Device::Kind::EW_TEST_KIND}, managed, [] {}}};
}

}  // namespace edgewise::test
