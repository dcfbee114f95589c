#include <array>
#include <cstdio>

#include "c_api/guard.h"

namespace edgewise::c_api {
namespace {

// Not a string, which could itself fail to allocate.
thread_local std::array<char, 1024> last_error{};

ew_status record(ew_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace

ew_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const NullPointer& error) {
    return record(ew_status_invalid_pointer, error.what());
  } catch (const TypeError& error) {
    return record(ew_status_type_mismatch, error.what());
  } catch (const std::length_error& error) {
    return record(ew_status_invalid_size, error.what());
  } catch (const std::overflow_error& error) {
    return record(ew_status_invalid_size, error.what());
  } catch (const std::logic_error& error) {
    return record(ew_status_invalid_value, error.what());
  } catch (const std::bad_alloc& error) {
    return record(ew_status_memory_error, error.what());
  } catch (const std::exception& error) {
    return record(ew_status_internal_error, error.what());
  } catch (...) {
    return record(ew_status_internal_error, "an unknown exception");
  }
}

MutableView checked_view(const void* data, DType dtype, const Dims& shape,
                         const std::optional<Dims>& strides, Device device, std::string_view name) {
  // No address space is larger, and below this no product of sizes and strides overflows.
  constexpr double kMostElements = 0x1p48;
  double elements = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const double size = std::max(1.0, static_cast<double>(shape[axis]));
    elements *= size;
    const double reach = strides ? size * std::abs(static_cast<double>((*strides)[axis])) : 0;
    require<std::length_error>(shape[axis] >= 0 && std::max(elements, reach) <= kMostElements,
                               kName, name, " has shape ", shape,
                               ", or strides, that no array can have");
  }
  require<NullPointer>(data != nullptr || shape.product() == 0, kName, "the data of ", name,
                       " is NULL");
  require(
      reinterpret_cast<std::uintptr_t>(data) % (size_of(dtype) / (is_complex(dtype) ? 2 : 1)) == 0,
      kName, name, " is misaligned");
  return {const_cast<void*>(data), dtype, shape, strides.value_or(shape.dense_strides()), device};
}

}  // namespace edgewise::c_api

using namespace edgewise;
using namespace edgewise::c_api;

const char* ew_last_error() { return last_error.data(); }

ew_status ew_create_handle(ew_handle* handle) {
  return guarded([&] {
    ew_handle& result = given(handle, "handle");
    result = new ew_handle_s;
  });
}

ew_status ew_destroy_handle(ew_handle handle) { return destroy(handle); }

ew_status ew_set_threads(ew_handle handle, int threads) {
  return with_handle(handle, [&](ew_handle_s& h) {
    require(threads >= 0, kName, "threads is ", threads, ", but must not be negative");
    h.context.threads = threads;
  });
}

ew_status ew_set_stream(ew_handle handle, void* stream) {
  return with_handle(handle, [&](ew_handle_s& h) { h.context.stream = stream; });
}

ew_status ew_set_pointer_mode(ew_handle handle, int mode) {
  return with_handle(handle,
                     [&](ew_handle_s& h) { h.scalars_on_device = option(mode, true, "mode"); });
}

ew_status ew_set_device(ew_handle handle, int kind, int index, void* (*allocate)(size_t, void*),
                        void (*release)(void*, void*), void* user) {
  return with_handle(handle, [&](ew_handle_s& h) {
    const Device device{option(kind, Device::Kind::hip, "kind"), kind == ew_device_cpu ? 0 : index};
    require<NullPointer>(device.is_cpu() || (allocate != nullptr && release != nullptr), kName,
                         "a GPU needs an allocator");
    h.context.allocate = [=](std::size_t bytes) {
      void* block = allocate(bytes, user);
      if (block == nullptr) throw std::bad_alloc();
      return std::shared_ptr<void>(block, [=](void* done) { release(done, user); });
    };
    h.device = device;
  });
}
