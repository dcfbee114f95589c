#include <cstring>

#include "emulator/emulator.h"
#include "gpu/kernels.h"
#include "support/backends.h"

namespace edgewise::test {

std::vector<Platform> gpu_platforms() {
  const auto poisoned = [](std::size_t bytes) {
    std::shared_ptr<void> block = on_heap(bytes);
    std::memset(block.get(), 0x7E, bytes);
    return block;
  };
  std::vector<Platform> all;
  for (const int width : {32, 64}) {
    const Device device{width == 32 ? Device::Kind::cuda : Device::Kind::hip};
    all.push_back({"EmulatedWarp" + std::to_string(width), device, poisoned, [=] {
                     emulator::configure(width, /*seed=*/width);
                     set_backend(device.kind, &gpu::backend());
                   }});
  }
  return all;
}

}  // namespace edgewise::test

// Clang's OpenMP runtime keeps a few blocks for its threads until the process ends.
extern "C" const char* __lsan_default_suppressions() {  // NOLINT(bugprone-reserved-identifier)
  return "leak:libomp.so";
}
