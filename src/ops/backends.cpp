#include <dlfcn.h>

#include <array>
#include <atomic>
#include <filesystem>

#include "core/backend.h"
#include "core/require.h"
#include "cpu/kernels.h"

namespace edgewise {
namespace {

std::array<std::atomic<const Backend*>, 3> backends{};

/// A GPU backend is a library of its own, beside the binary that holds this code, so that the rest
/// loads on a machine without its runtime.
std::filesystem::path library_for(Device::Kind kind) {
  Dl_info self{};
  dladdr(&backends, &self);
  return std::filesystem::absolute(self.dli_fname)
      .replace_filename("libedgewise_" + std::string(name_of(kind)) + ".so");
}

const Backend* load(Device device, std::string_view function) {
  const std::filesystem::path path = library_for(device.kind);
  require(std::filesystem::exists(path), function, "an array is on ", device,
          ", but this build of edgewise has no ", name_of(device.kind),
          " backend; rebuild it with that toolkit installed, or move the arrays to the CPU");
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "edgewise_gpu_backend") : nullptr;
  if (entry == nullptr) fail<std::runtime_error>(function, dlerror());
  return reinterpret_cast<const Backend* (*)()>(entry)();
}

}  // namespace

const Backend& backend_for(Device device, std::string_view function) {
  if (device.is_cpu()) return cpu::backend();
  auto& backend = backends.at(static_cast<int>(device.kind));
  if (backend == nullptr) backend = load(device, function);
  return *backend;
}

void set_backend(Device::Kind kind, const Backend* backend) {
  backends.at(static_cast<int>(kind)) = backend;
}

std::vector<std::string> gpu_backends() {
  std::vector<std::string> names;
  for (const Device::Kind kind : {Device::Kind::cuda, Device::Kind::hip}) {
    if (std::filesystem::exists(library_for(kind))) names.emplace_back(name_of(kind));
  }
  return names;
}

}  // namespace edgewise
