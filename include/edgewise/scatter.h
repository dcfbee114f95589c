#pragma once

// Operations on groups of rows. For another axis, pass views made with with_rows_on(); for an
// element-wise index, see the Groups constructor and pass the arrays flat.

#include "edgewise/statistics.h"

namespace edgewise {

/// out[g] = the reduction of the rows of `x` in group g.
void scatter(const View& x, const Groups& groups, const MutableView& out,
             const Reduction& reduction = {}, const Context& context = {});

/// out[i] = x[the group of item i].
void gather(const View& x, const Groups& groups, const MutableView& out,
            const Context& context = {});

// See Statistic for the results of these.
void softmax(const View& x, const Groups& groups, const MutableView& out,
             const Context& context = {});
void log_softmax(const View& x, const Groups& groups, const MutableView& out,
                 const Context& context = {});
void logsumexp(const View& x, const Groups& groups, const MutableView& out,
               const Context& context = {});
void standard_deviation(const View& x, const Groups& groups, const MutableView& out,
                        Index correction = 1, const Context& context = {});

}  // namespace edgewise
