#pragma once

#include <atomic>
#include <mutex>

namespace edgewise {

/// A value made by the first thread that asks for it. If making it throws, the next call retries.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(Make&& make) {
    if (!ready_.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (!ready_.load(std::memory_order_relaxed)) set(make());
    }
    return value_;
  }

  void set(T value) {
    value_ = std::move(value);
    ready_.store(true, std::memory_order_release);
  }

 private:
  T value_;
  std::atomic<bool> ready_ = false;
  std::mutex mutex_;
};

}  // namespace edgewise
