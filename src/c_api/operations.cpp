#include <vector>

#include "c_api/guard.h"
#include "edgewise/edgewise.h"

using namespace edgewise;
using namespace edgewise::c_api;

// NOLINTBEGIN(readability-identifier-naming)
struct ew_groups_s : Groups {};
struct ew_graph_s : Graph {};
struct ew_hetero_graph_s : HeteroGraph {};
// NOLINTEND(readability-identifier-naming)

namespace {

/// Reads arrays on a handle's device.
struct Reader {
  Device device;

  MutableView operator()(const ew_array* pointer, std::string_view name) const {
    const ew_array& array = given(pointer, name);
    require<std::length_error>(array.rank >= 1 && array.rank <= kMaxRank, kName, name, " has rank ",
                               array.rank);
    const auto dims = [&](const int64_t* values) {
      Dims result;
      for (int axis = 0; axis < array.rank; ++axis)
        result.push_back((&given(values, "a shape"))[axis]);
      return result;
    };
    return checked_view(
        array.data, option(array.dtype, DType::i64, "a dtype"), dims(array.shape),
        array.strides != nullptr ? std::optional(dims(array.strides)) : std::nullopt, device, name);
  }

  [[nodiscard]] std::optional<MutableView> optional(const ew_array* pointer,
                                                    std::string_view name) const {
    return pointer != nullptr ? std::optional((*this)(pointer, name)) : std::nullopt;
  }

  template <class Element>
  [[nodiscard]] std::vector<Element> list(const ew_array* arrays, int count,
                                          std::string_view name) const {
    std::vector<Element> views;
    views.reserve(count);
    for (int i = 0; i < count; ++i) views.push_back((*this)(&given(arrays, name) + i, name));
    return views;
  }

  [[nodiscard]] MatmulOptions options(const ew_matmul_options* own) const {
    if (own == nullptr) return {};
    return {optional(own->weight, "weight"), optional(own->bias, "bias"), own->transpose_b != 0,
            own->accumulate != 0};
  }

  [[nodiscard]] MatmulIndices indices(const ew_array* a, const ew_array* b,
                                      const ew_array* c) const {
    return {optional(a, "idx_a"), optional(b, "idx_b"), optional(c, "idx_c")};
  }
};

/// Runs body(read, context).
template <class Body>
ew_status run(ew_handle handle, const Body& body) noexcept {
  return with_handle(handle, [&](const ew_handle_s& h) { body(Reader{h.device}, h.context); });
}

/// Stores a new object, made by make(read, context), in `*result`.
template <class Object, class Make>
ew_status create(ew_handle handle, Object** result, const Make& make) noexcept {
  return run(handle, [&](Reader read, const Context& context) {
    Object*& place = given(result, "the result");
    place = std::make_unique<Object>(Object{make(read, context)}).release();
  });
}

Combine combine_of(int value) { return option(value, Combine::div, "combine"); }
Reduce reduce_of(int value) { return option(value, Reduce::max, "reduce"); }

SddmmOptions sddmm_options(int lhs_target, int rhs_target, int combine, int dot) {
  return {combine_of(combine), dot != 0, option(lhs_target, Target::edge, "lhs_target"),
          option(rhs_target, Target::edge, "rhs_target")};
}

}  // namespace

ew_status ew_create_groups(ew_handle handle, const ew_array* index, int64_t size,
                           ew_groups* groups) {
  return create(handle, groups, [&](Reader read, const Context& context) {
    return Groups(read(index, "index"), size < 0 ? std::nullopt : std::optional(size), context);
  });
}

ew_status ew_create_groups_from_offsets(ew_handle handle, const ew_array* offsets,
                                        ew_groups* groups) {
  return create(handle, groups, [&](Reader read, const Context& context) {
    return Groups::from_offsets(read(offsets, "offsets"), {}, context);
  });
}

ew_status ew_create_graph(ew_handle handle, const ew_array* src, const ew_array* dst,
                          int64_t num_src, int64_t num_dst, const ew_array* edge_type,
                          ew_graph* graph) {
  return create(handle, graph, [&](Reader read, const Context& context) {
    return Graph(read(src, "src"), read(dst, "dst"), num_src, num_dst,
                 read.optional(edge_type, "edge_type"), context);
  });
}

ew_status ew_create_hetero_graph(ew_handle handle, const ew_relation* relations, int num_edge_types,
                                 const int64_t* num_nodes, int num_node_types,
                                 ew_hetero_graph* graph) {
  return create(handle, graph, [&](Reader read, const Context& context) {
    require<std::length_error>(num_edge_types >= 0 && num_node_types >= 0, kName,
                               "a number of types is negative");
    std::vector<Relation> listed;
    for (const ew_relation& own : std::span(&given(relations, "relations"), num_edge_types)) {
      listed.push_back({own.src_type, own.dst_type, read(own.offsets, "offsets"),
                        read(own.columns, "columns"), read.optional(own.edge_ids, "edge_ids")});
    }
    return HeteroGraph(listed, std::span(&given(num_nodes, "num_nodes"), num_node_types), context);
  });
}

ew_status ew_destroy_groups(ew_groups groups) { return destroy(groups); }
ew_status ew_destroy_graph(ew_graph graph) { return destroy(graph); }
ew_status ew_destroy_hetero_graph(ew_hetero_graph graph) { return destroy(graph); }

ew_status ew_rspmm(ew_handle handle, ew_graph graph, const ew_array* relation, const ew_array* x,
                   const ew_array* edge_weight, int combine, int reduce, const ew_array* out) {
  return run(handle, [&](Reader read, const Context& context) {
    rspmm(given(graph, "graph"), read(relation, "relation"), read(x, "x"), read(out, "out"),
          {read.optional(edge_weight, "edge_weight"), combine_of(combine), {reduce_of(reduce)}},
          context);
  });
}

ew_status ew_scatter(ew_handle handle, const ew_array* x, ew_groups groups, int reduce,
                     const ew_array* out, const ew_array* arg) {
  return run(handle, [&](Reader read, const Context& context) {
    scatter(read(x, "x"), given(groups, "groups"), read(out, "out"),
            {reduce_of(reduce), {}, read.optional(arg, "arg")}, context);
  });
}

ew_status ew_gather(ew_handle handle, const ew_array* x, ew_groups groups, const ew_array* out) {
  return run(handle, [&](Reader read, const Context& context) {
    gather(read(x, "x"), given(groups, "groups"), read(out, "out"), context);
  });
}

ew_status ew_statistic(ew_handle handle, const ew_array* x, ew_groups groups, int statistic,
                       const ew_array* out) {
  return run(handle, [&](Reader read, const Context& context) {
    edgewise::statistic(Graph({}, given(groups, "groups")), {read(x, "x"), Target::edge, "x"},
                        {option(statistic, Statistic::std, "statistic")}, read(out, "out"),
                        context);
  });
}

ew_status ew_spmm(ew_handle handle, ew_graph graph, const ew_array* x, const ew_array* edge_data,
                  int combine, int reduce, const ew_array* out) {
  return run(handle, [&](Reader read, const Context& context) {
    spmm(given(graph, "graph"), read.optional(x, "x"), read.optional(edge_data, "edge_data"),
         read(out, "out"), combine_of(combine), {reduce_of(reduce)}, context);
  });
}

ew_status ew_sddmm(ew_handle handle, ew_graph graph, const ew_array* lhs, int lhs_target,
                   const ew_array* rhs, int rhs_target, int combine, int dot, const ew_array* out) {
  return run(handle, [&](Reader read, const Context& context) {
    sddmm(given(graph, "graph"), read(lhs, "lhs"),
          combine == ew_copy ? MutableView() : read(rhs, "rhs"), read(out, "out"),
          sddmm_options(lhs_target, rhs_target, combine, dot), context);
  });
}

ew_status ew_edge_softmax(ew_handle handle, ew_graph graph, const ew_array* logits, int by,
                          const ew_array* out) {
  return run(handle, [&](Reader read, const Context& context) {
    edge_softmax(given(graph, "graph"), read(logits, "logits"), read(out, "out"),
                 option(by, Target::dst, "by"), context);
  });
}

ew_status ew_hetero_sddmm(ew_handle handle, ew_hetero_graph graph, const ew_array* lhs,
                          int lhs_target, const ew_array* rhs, int rhs_target, int combine, int dot,
                          const ew_array* out) {
  return run(handle, [&](Reader read, const Context& context) {
    const HeteroGraph& own = given(graph, "graph");
    const auto count = [&](int target) {
      return target == ew_edge ? own.num_edge_types() : own.num_node_types();
    };
    const SddmmOptions options = sddmm_options(lhs_target, rhs_target, combine, dot);
    sddmm(own, read.list<View>(lhs, count(lhs_target), "lhs"),
          read.list<View>(rhs, combine == ew_copy ? 0 : count(rhs_target), "rhs"),
          read.list<MutableView>(out, count(ew_edge), "out"), options, context);
  });
}

ew_status ew_segment_mm(ew_handle handle, const ew_array* a, const ew_array* b, ew_groups groups,
                        const ew_array* c, const ew_matmul_options* options) {
  return run(handle, [&](Reader read, const Context& context) {
    segment_mm(read(a, "a"), read(b, "b"), given(groups, "groups"), read(c, "c"),
               read.options(options), context);
  });
}

ew_status ew_segment_outer(ew_handle handle, const ew_array* a, const ew_array* c, ew_groups groups,
                           const ew_array* b, const ew_matmul_options* options) {
  return run(handle, [&](Reader read, const Context& context) {
    segment_outer(read(a, "a"), read(c, "c"), given(groups, "groups"), read(b, "b"),
                  read.options(options), context);
  });
}

ew_status ew_gather_mm(ew_handle handle, const ew_array* a, const ew_array* b,
                       const ew_array* idx_a, const ew_array* idx_b, const ew_array* idx_c,
                       const ew_array* c, const ew_matmul_options* options) {
  return run(handle, [&](Reader read, const Context& context) {
    gather_mm(read(a, "a"), read(b, "b"), read.indices(idx_a, idx_b, idx_c), read(c, "c"),
              read.options(options), context);
  });
}

ew_status ew_gather_outer(ew_handle handle, const ew_array* a, const ew_array* c,
                          const ew_array* idx_a, const ew_array* idx_b, const ew_array* idx_c,
                          const ew_array* b, const ew_matmul_options* options) {
  return run(handle, [&](Reader read, const Context& context) {
    gather_outer(read(a, "a"), read(c, "c"), read.indices(idx_a, idx_b, idx_c), read(b, "b"),
                 read.options(options), context);
  });
}
