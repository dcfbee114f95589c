#include "cpu/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace edgewise::cpu {

std::shared_ptr<void> allocate(int64_t bytes) {
  constexpr std::align_val_t kAlignment{kCacheLine};
  void* data = ::operator new(bytes, kAlignment);
  expect_writes(data, bytes);
  return {data, [](void* block) { ::operator delete(block, kAlignment); }};
}

void expect_writes([[maybe_unused]] void* data, [[maybe_unused]] int64_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr int64_t kHugePage = int64_t{2} << 20;
  if (bytes < 2 * kHugePage) return;
  const auto skip = static_cast<int64_t>(-reinterpret_cast<std::uintptr_t>(data) % kHugePage);
  madvise(static_cast<std::byte*>(data) + skip, (bytes - skip) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
#endif
}

void expect_writes(const Table& table, int64_t width) {
  const bool ascends = table.row_stride >= 0 && table.head_stride >= 0 && table.column_stride >= 0;
  if (table && ascends && table.shifts == nullptr)
    expect_writes(table.data, table.rows * width * size_of(table.dtype));
}

}  // namespace edgewise::cpu
