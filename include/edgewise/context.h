#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace edgewise {

struct Device {
  enum class Kind : std::uint8_t { cpu, cuda, hip };

  Kind kind = Kind::cpu;
  int index = 0;

  [[nodiscard]] bool is_cpu() const { return kind == Kind::cpu; }
  friend bool operator==(const Device&, const Device&) = default;
};

/// Returns device memory aligned to 16 bytes or more. The block may be released while work on the
/// context's stream still uses it, so it must be reused in stream order only, as cudaFreeAsync and
/// PyTorch's allocator do.
using Allocator = std::function<std::shared_ptr<void>(std::size_t bytes)>;

/// Where a call runs. The arrays name the device; the default suits the CPU.
struct Context {
  int threads = 0;         ///< CPU threads; 0 is OpenMP's default. Results do not depend on it.
  void* stream = nullptr;  ///< A cudaStream_t or hipStream_t.
  Allocator allocate;      ///< Required on a GPU, unused on the CPU.
  bool allow_tf32 =
      false;  ///< Lets NVIDIA tensor cores multiply float32 matrices with 10-bit mantissas.
};

/// The instruction set that the CPU kernels use on this machine, such as "AVX2".
std::string simd_target();

/// The thread count of a default Context.
int default_threads();

/// The GPU backends of this build: "cuda", "hip", both or neither.
std::vector<std::string> gpu_backends();

}  // namespace edgewise
