#pragma once

// The checked messages of spmm and sddmm, for plain and heterogeneous graphs alike.

#include "edgewise/spmm.h"

namespace edgewise {

Message spmm_message(const std::optional<Operand>& x, const std::optional<Operand>& edge_data,
                     Combine combine);

/// Also checks the shape of the result's rows.
Message sddmm_message(const Operand& lhs, const Operand& rhs, const SddmmOptions& options,
                      const View& out);

/// Throws what edge_map would.
void check_edge_map(const Graph& graph, const Message& message, const MutableView& out,
                    Shifts out_shifts);

}  // namespace edgewise
