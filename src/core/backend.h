#pragma once

#include <memory>
#include <string_view>

#include "core/product.h"
#include "core/sparse.h"
#include "core/work.h"
#include "edgewise/context.h"

namespace edgewise {

/// A caller's index as [outer, length, inner]; see the Groups constructor.
struct RawIndex {
  const void* data;
  DType dtype;
  int64_t outer, length, inner;
  int64_t outer_stride, stride, inner_stride;
  int64_t base = 0;  ///< What `convert` subtracts from each value.

  [[nodiscard]] EW_HOST_DEVICE int64_t count() const { return outer * length * inner; }
  [[nodiscard]] EW_HOST_DEVICE bool is_list() const { return outer == 1 && inner == 1; }
};

struct IndexSummary {
  int64_t lowest = kHighest<int64_t>;
  int64_t highest = kLowest<int64_t>;
  bool ascending = true;  ///< Of a list only.
};

/// What the values of an index must satisfy, where they are checked without waiting.
struct IndexRule {
  int64_t size;     ///< An index lies in [0, size).
  bool is_offsets;  ///< Offsets ascend from 0 to size - 1.
};

/// A device and the caller's context on it.
struct Site {
  Device device;
  const Context& context;
};

/// The kernels of one kind of device. Their arguments are checked already, except where noted.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Uninitialised memory, aligned for any element type.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(Site site, int64_t bytes) const = 0;
  virtual void wait(Site site) const = 0;
  /// Copies between the host's memory and the device's, and waits for that.
  virtual void copy(Site site, const void* from, int64_t bytes, void* to) const = 0;
  /// Copies a short table from the host in stream order, without waiting.
  virtual void upload(Site site, const int64_t* from, int64_t count, int64_t* to) const = 0;

  /// Reads an unchecked index and waits for the answer. A list is also copied to `out`, if given.
  virtual IndexSummary summarize(Site site, const RawIndex& index, Index* out) const = 0;
  /// Writes the group of each item. A GPU asserts `rule`, so it may be given an unchecked index.
  virtual void convert(Site site, const RawIndex& index, IndexRule rule, Index* out) const = 0;

  /// A stable sort by key: size + 1 offsets and the order. A null `order` says that keys ascend.
  virtual void group(Site site, const Index* keys, int64_t items, int64_t size, Index* offsets,
                     Index* order) const = 0;
  /// The inverse: each item's group.
  virtual void ungroup(Site site, const Index* offsets, int64_t size, int64_t items,
                       Index* keys) const = 0;

  /// Whether these rows, stored in item order, are best reduced without sorting them.
  [[nodiscard]] virtual bool prefers_unsorted(const Work& work) const = 0;
  virtual void aggregate(Site site, const Aggregation& work) const = 0;
  virtual void edge_map(Site site, const EdgeMap& work) const = 0;
  virtual void multiply(Site site, const Product& work) const = 0;

  [[nodiscard]] virtual std::unique_ptr<SparseProduct> prepare(Site site,
                                                               const Patterns& patterns) const = 0;
  virtual void sample(Site site, const Sample& work) const = 0;
  virtual void write_indices(Site site, IndexList from, IndexOutput out) const = 0;
};

/// Loads a GPU backend on first use; throws if the build lacks it.
const Backend& backend_for(Device device, std::string_view function);

/// Serves a kind of device from `backend`, which must outlive every call. Tests use it.
void set_backend(Device::Kind kind, const Backend* backend);

}  // namespace edgewise
