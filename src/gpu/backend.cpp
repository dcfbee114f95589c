#include <algorithm>

#include "gpu/elementwise.h"
#include "gpu/kernels.h"

namespace edgewise::gpu {
namespace {

template <class Fn, class... Arguments>
decltype(auto) on_device(Fn* fn, Site site, const Arguments&... arguments) {
  const DeviceGuard guard(site);
  return fn(site, arguments...);
}

/// Carries values in a kernel's arguments, which unlike a copy from the host's memory neither waits
/// nor leaves a captured graph with a dangling pointer.
struct Upload {
  static constexpr int64_t kMost = 496;

  int64_t values[kMost];
  int64_t* to;

  EW_DEVICE void operator()(int64_t i) const { to[i] = values[i]; }
};

class GpuBackend final : public Backend {
 public:
  [[nodiscard]] std::shared_ptr<void> allocate(Site site, int64_t bytes) const override {
    if (!site.context.allocate) {
      throw std::invalid_argument("edgewise: a call on a GPU needs a Context with an allocator");
    }
    const DeviceGuard guard(site);
    // A null pointer means "absent" to the kernels, so an empty array gets memory too.
    std::shared_ptr<void> block = site.context.allocate(std::max<int64_t>(bytes, 1));
    if (block == nullptr) throw std::bad_alloc();
    return block;
  }

  void wait(Site site) const override { on_device(wait_for, site); }

  void copy(Site site, const void* from, int64_t bytes, void* to) const override {
    on_device(gpu::copy, site, from, bytes, to);
  }

  void upload(Site site, const int64_t* from, int64_t count, int64_t* to) const override {
    const DeviceGuard guard(site);
    for (int64_t done = 0; done < count; done += Upload::kMost) {
      const int64_t part = std::min(Upload::kMost, count - done);
      Upload step{{}, to + done};
      std::copy_n(from + done, part, step.values);
      for_each(site, part, step);
    }
  }

  IndexSummary summarize(Site site, const RawIndex& index, Index* out) const override {
    return on_device(gpu::summarize, site, index, out);
  }

  void convert(Site site, const RawIndex& index, IndexRule rule, Index* out) const override {
    on_device(gpu::convert, site, index, rule, out);
  }

  void group(Site site, const Index* keys, int64_t items, int64_t size, Index* offsets,
             Index* order) const override {
    on_device(gpu::group, site, keys, items, size, offsets, order);
  }

  void ungroup(Site site, const Index* offsets, int64_t size, int64_t items,
               Index* keys) const override {
    on_device(gpu::ungroup, site, offsets, size, items, keys);
  }

  // Without floating-point atomics, sorting is the only way.
  [[nodiscard]] bool prefers_unsorted(const Work& /*work*/) const override { return false; }

  void aggregate(Site site, const Aggregation& work) const override {
    on_device(gpu::aggregate, site, work);
  }

  void edge_map(Site site, const EdgeMap& work) const override {
    on_device(gpu::edge_map, site, work);
  }

  void multiply(Site site, const Product& work) const override {
    on_device(gpu::multiply, site, work);
  }

  [[nodiscard]] std::unique_ptr<SparseProduct> prepare(Site site,
                                                       const Patterns& patterns) const override {
    return on_device(gpu::prepare, site, patterns);
  }

  void sample(Site site, const Sample& work) const override { on_device(gpu::sample, site, work); }

  void write_indices(Site site, IndexList from, IndexOutput out) const override {
    on_device(gpu::write_indices, site, from, out);
  }
};

}  // namespace

const Backend& backend() {
  static const GpuBackend kBackend;
  return kBackend;
}

}  // namespace edgewise::gpu

extern "C" __attribute__((visibility("default"))) const edgewise::Backend* edgewise_gpu_backend() {
  return &edgewise::gpu::backend();
}
