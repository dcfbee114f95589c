#include <algorithm>

#include "cpu/groups.h"
#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/panels.h"
#include "cpu/product.h"
#include "cpu/simd/simd.h"

namespace edgewise {
namespace cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  [[nodiscard]] std::shared_ptr<void> allocate(Site /*site*/, int64_t bytes) const override {
    return cpu::allocate(bytes);
  }

  void wait(Site /*site*/) const override {}

  void copy(Site /*site*/, const void* from, int64_t bytes, void* to) const override {
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
  }

  void upload(Site /*site*/, const int64_t* from, int64_t count, int64_t* to) const override {
    std::copy_n(from, count, to);
  }

  IndexSummary summarize(Site site, const RawIndex& index, Index* out) const override {
    return cpu::summarize(index, out, site.context.threads);
  }

  void convert(Site site, const RawIndex& index, IndexRule rule, Index* out) const override {
    cpu::convert(index, rule.size, out, site.context.threads);
  }

  void group(Site site, const Index* keys, int64_t items, int64_t size, Index* offsets,
             Index* order) const override {
    cpu::group(keys, items, size, offsets, order, site.context.threads);
  }

  void ungroup(Site site, const Index* offsets, int64_t size, int64_t /*items*/,
               Index* keys) const override {
    cpu::ungroup(offsets, size, keys, site.context.threads);
  }

  [[nodiscard]] bool prefers_unsorted(const Work& work) const override {
    // A table that the items share is better packed, which only the sorted walk does.
    const Table& lhs = work.terms.lhs;
    return work.width() <= narrow_panel_width(work) ||
           (lhs.rows == work.items && lies_in_columns(lhs, work));
  }

  void aggregate(Site site, const Aggregation& work) const override {
    expect_writes(work.out, work.width());
    expect_writes(work.arg, work.width());
    (work.offsets != nullptr ? aggregate_sorted : aggregate_unsorted)(work, site.context.threads);
  }

  void edge_map(Site site, const EdgeMap& work) const override {
    expect_writes(work.out, work.sum_columns ? work.heads : work.width());
    cpu::edge_map(work, site.context.threads);
  }

  void multiply(Site site, const Product& work) const override {
    (work.result == Product::Factor::b ? multiply_outer : multiply_rows)(work,
                                                                         site.context.threads);
  }

  [[nodiscard]] std::unique_ptr<SparseProduct> prepare(Site site,
                                                       const Patterns& patterns) const override {
    return cpu::prepare(patterns, site.context.threads);
  }

  void sample(Site site, const Sample& work) const override {
    cpu::sample(work, site.context.threads);
  }

  void write_indices(Site site, IndexList from, IndexOutput out) const override {
    cpu::write_indices(from, out, site.context.threads);
  }
};

}  // namespace

const Backend& backend() {
  static const CpuBackend kBackend;
  return kBackend;
}

}  // namespace cpu

std::string simd_target() { return cpu::simd::find_target_name(); }

}  // namespace edgewise
