#include "edgewise/spgemm.h"

#include <unistd.h>

#include "ops/spgemm_state.h"

namespace edgewise {
namespace {

class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;
};

}  // namespace

SpgemmPlan::SpgemmPlan(const SpgemmProblem& problem, const Context& context,
                       std::string_view function)
    : state_(std::make_shared<State>()) {
  State& state = *state_;
  state.function = function;
  const auto read = [&](const std::optional<SparsePattern>& matrix, std::string_view name) {
    return matrix ? std::optional(Entries(*matrix, name, function, context)) : std::nullopt;
  };
  std::optional<Entries>& a = state.a = read(problem.a, "a");
  std::optional<Entries>& b = state.b = read(problem.b, "b");
  std::optional<Entries>& d = state.d = read(problem.d, "d");
  std::optional<Entries>& mask = state.mask = read(problem.mask, "mask");
  require(a.has_value() == b.has_value() && (a || d), function, "give a and b, or d, or all three");
  require(problem.top_n.value_or(0) >= 0, function, "top_n is ", problem.top_n.value_or(0),
          ", but must not be negative");
  // NOLINTBEGIN(bugprone-unchecked-optional-access)
  state.device = (a ? a : d)->device();
  state.backend = &backend_for(state.device, function);
  state.patterns.rows = (a ? a : d)->rows();
  state.columns = (b ? b : d)->columns();
  state.patterns.selection = {problem.top_n.value_or(kHighest<int64_t>), problem.drop_zeros};
  state.require_shapes();

  const Site site{state.device, context};
  if (a) Entries::compact({{&*a, Target::src}, {&*b, Target::dst}}, site);
  std::vector<std::pair<Entries*, Target>> sides;
  for (std::optional<Entries>* matrix : {&b, &d, &mask}) {
    if (*matrix) sides.emplace_back(&**matrix, Target::src);
  }
  state.column_names = Entries::compact(sides, site);
  state.patterns.columns = sides[0].first->columns();
  const bool multiplies = a && a->count() > 0 && b->count() > 0;
  if (multiplies)
    std::tie(state.patterns.a, state.patterns.b) =
        std::pair(a->pattern(context), b->pattern(context));
  // NOLINTEND(bugprone-unchecked-optional-access)
  if (d && d->count() > 0) state.patterns.d = d->pattern(context);
  if (mask) state.patterns.mask = mask->pattern(context);
  if (multiplies || state.patterns.d) state.product = state.backend->prepare(site, state.patterns);
}

int64_t SpgemmPlan::rows() const { return state_->patterns.rows; }
int64_t SpgemmPlan::columns() const { return state_->columns; }
Device SpgemmPlan::device() const { return state_->device; }
int64_t SpgemmPlan::workspace_bytes() const {
  return state_->product ? state_->product->workspace_bytes() : 0;
}

int64_t SpgemmPlan::count(void* workspace, const SpgemmValues& values, const Context& context) {
  State& state = *state_;
  const Numbers numbers = state.numbers_if(state.patterns.selection.drops_zeros, values, context);
  require(state.indices == nullptr, state.function,
          "count cannot follow symbolic; make a new plan");
  state.require_workspace(workspace);
  const Site site{state.device, context};
  Buffer<int64_t> offsets = make_buffer<int64_t>(*state.backend, site, rows() + 1);
  if (state.product) {
    state.product->count(site, workspace, numbers, offsets.get());
  } else {
    const std::vector<int64_t> zeros(rows() + 1);
    state.backend->copy(site, zeros.data(), std::ssize(zeros) * int64_t{sizeof(int64_t)},
                        offsets.get());
  }
  state.backend->copy(site, offsets.get() + rows(), sizeof(int64_t), &state.entries);
  state.offsets = std::move(offsets);
  return state.entries;
}

void SpgemmPlan::write_count(const MutableView& count, const Context& context) const {
  const State& state = *state_;
  require(count.shape.product() == 1, state.function, "count must be one integer, but has shape ",
          count.shape);
  const IndexOutput out = state.index_output({count.data, count.dtype, {1}, {1}, state.device}, 1,
                                             state.entries, 0, "count");
  if (count.device.is_cpu()) return out.write(0, state.entries);
  require(count.device == state.device, state.function, "count is on ", count.device,
          ", but the matrices are on ", state.device);
  state.backend->write_indices({state.device, context}, {state.offsets.get() + rows(), true, 1},
                               out);
}

void SpgemmPlan::write_offsets(const MutableView& offsets, int base, const Context& context) const {
  const State& state = *state_;
  const IndexOutput out = state.index_output(offsets, rows() + 1, state.entries, base, "offsets");
  state.backend->write_indices({state.device, context}, {state.offsets.get(), true, rows() + 1},
                               out);
}

void SpgemmPlan::require_memory(int64_t entry_bytes) const {
  const int64_t memory = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  if (!device().is_cpu() || state_->entries <= memory / entry_bytes) return;
  fail<OutOfMemory>(state_->function, "the result has ", state_->entries, " entries, which need ",
                    (state_->entries >> 20) * entry_bytes, " MiB, but this machine has ",
                    memory >> 20);
}

void SpgemmPlan::compute(void* workspace, const SpgemmValues& values, const MutableView& indices,
                         const std::optional<MutableView>& c, int base,
                         const Context& context) const {
  const State& state = *state_;
  SparseOutput out{.indices = state.columns_output(indices, base, context)};
  if (!c)
    return state.fill(workspace,
                      state.numbers_if(state.patterns.selection.needs_values(), values, context),
                      out, context);
  state.require_output(*c, state.entries, {values.a, values.b, values.d});
  out.values = c->data;
  state.fill(workspace, state.numbers(values, c->dtype, context), out, context);
}

void SpgemmPlan::symbolic(void* workspace, const SpgemmValues& values, const Context& context) {
  State& state = *state_;
  require(state.offsets != nullptr, state.function, "count must be called first");
  if (state.indices != nullptr) return;
  require_memory(sizeof(Index));
  const Numbers numbers =
      state.numbers_if(state.patterns.selection.needs_values(), values, context);
  Buffer<Index> indices =
      make_buffer<Index>(*state.backend, {state.device, context}, state.entries);
  state.fill(workspace, numbers, {.indices = {indices.get()}}, context);
  state.backend->wait({state.device, context});
  state.indices = std::move(indices);
}

void SpgemmPlan::write_indices(const MutableView& indices, int base, const Context& context) const {
  const State& state = *state_;
  require(state.indices != nullptr, state.function, "symbolic must be called first");
  state.backend->write_indices({state.device, context}, {state.indices.get(), false, state.entries},
                               state.columns_output(indices, base, context));
}

void SpgemmPlan::numeric(void* workspace, const SpgemmValues& values, const MutableView& c,
                         const Context& context) const {
  const State& state = *state_;
  require(state.indices != nullptr, state.function, "symbolic must be called first");
  state.require_output(c, state.entries, {values.a, values.b, values.d});
  state.fill(workspace, state.numbers(values, c.dtype, context),
             {.known = state.indices.get(), .values = c.data}, context);
}

void SpgemmPlan::gradient(const SpgemmValues& values, const View& weights, Operand by,
                          const MutableView& out, const Context& context) const {
  State& state = *state_;
  require(state.indices != nullptr, state.function, "symbolic must be called first");
  const std::optional<Entries>& own = by == Operand::a   ? state.a
                                      : by == Operand::b ? state.b
                                                         : state.d;
  if (!own) fail(state.function, "the problem has no such operand");
  state.require_output(out, own->count(), {values.a, values.b, weights});
  const Numbers numbers = state.numbers(values, out.dtype, context, &own);
  const auto make_c = [&] {
    const IndexCheck check{state.function, "c"};
    return std::optional(Entries(
        Groups::from_offsets({state.offsets.get(), {rows() + 1}, state.device}, {}, context, check),
        Groups({state.indices.get(), {state.entries}, state.device}, state.patterns.columns,
               context, check)));
  };
  // NOLINTBEGIN(bugprone-unchecked-optional-access)
  const Entries& c = *state.c.get(make_c);
  // The derivative by b is the one by a, of the transposed product.
  const bool transposes = by == Operand::b;
  Sample work{.dtype = out.dtype,
              .columns = transposes ? rows() : state.patterns.columns,
              .where = own->pattern(context, transposes),
              .dense = c.pattern(context, transposes),
              .dense_values = c.values(weights, out.dtype, state.function),
              .factor = by == Operand::d ? numbers.beta : numbers.alpha,
              .out = out.data};
  if (by != Operand::d) {
    work.sparse = (transposes ? state.a : state.b)->pattern(context, transposes);
    work.sparse_values = transposes ? numbers.a : numbers.b;
  }
  // NOLINTEND(bugprone-unchecked-optional-access)
  if (own->count() > 0) state.backend->sample({state.device, context}, work);
}

CsrMatrix spgemm(const SpgemmProblem& problem, const SpgemmValues& values, const Context& context) {
  SpgemmPlan plan(problem, context);
  const Device device = plan.device();
  const auto allocate = [&](int64_t bytes) {
    return backend_for(device, "spgemm").allocate({device, context}, bytes);
  };
  const std::shared_ptr<void> workspace = allocate(plan.workspace_bytes());
  const int64_t entries = plan.count(workspace.get(), values, context);
  const DType dtype = (problem.a ? values.a : values.d).dtype;
  plan.require_memory(size_of(dtype) + int64_t{sizeof(Index)});

  // The widest elements come first, so that each array is aligned.
  const int64_t value_bytes = ceil_div(entries * size_of(dtype), 8) * 8;
  std::shared_ptr<void> memory = allocate(value_bytes + (8 * (plan.rows() + 1)) + (4 * entries));
  const MutableView c(memory.get(), dtype, {entries}, {1}, device);
  auto* offsets = reinterpret_cast<int64_t*>(static_cast<std::byte*>(memory.get()) + value_bytes);
  const MutableView c_offsets(offsets, {plan.rows() + 1}, device);
  const MutableView c_indices(reinterpret_cast<Index*>(offsets + plan.rows() + 1), {entries},
                              device);
  plan.write_offsets(c_offsets, 0, context);
  plan.compute(workspace.get(), values, c_indices, c, 0, context);
  return {{plan.rows(), plan.columns(), c_offsets, c_indices}, c, std::move(memory)};
}

}  // namespace edgewise
