#include "edgewise/scatter.h"

#include "core/require.h"
#include "ops/layout.h"

namespace edgewise {
namespace {

void statistic_of(const View& x, const Groups& groups, const StatisticOptions& options,
                  const MutableView& out, const Context& context) {
  statistic(Graph({}, groups), {x, Target::edge, "x"}, options, out, context);
}

}  // namespace

void scatter(const View& x, const Groups& groups, const MutableView& out,
             const Reduction& reduction, const Context& context) {
  require_same_rows("scatter", x, "x", out, "out");
  aggregate(Graph({}, groups), {{{x, Target::edge, "x"}}, {}, "scatter"}, Target::dst, reduction,
            out, context);
}

void gather(const View& x, const Groups& groups, const MutableView& out, const Context& context) {
  require_same_rows("gather", x, "x", out, "out");
  edge_map(Graph({}, groups), {{{x, Target::dst, "x"}}, {}, "gather"}, out, context);
}

void softmax(const View& x, const Groups& groups, const MutableView& out, const Context& context) {
  statistic_of(x, groups, {.statistic = Statistic::softmax, .function = "softmax"}, out, context);
}

void log_softmax(const View& x, const Groups& groups, const MutableView& out,
                 const Context& context) {
  statistic_of(x, groups, {.statistic = Statistic::log_softmax, .function = "log_softmax"}, out,
               context);
}

void logsumexp(const View& x, const Groups& groups, const MutableView& out,
               const Context& context) {
  statistic_of(x, groups, {.statistic = Statistic::logsumexp, .function = "logsumexp"}, out,
               context);
}

void standard_deviation(const View& x, const Groups& groups, const MutableView& out,
                        Index correction, const Context& context) {
  statistic_of(x, groups, {Statistic::std, Target::dst, correction, "standard_deviation"}, out,
               context);
}

}  // namespace edgewise
