/* From a call of an aggregate, whose arguments are bound, to what the operators work out. */
#ifndef LKS_QUERY_RESOLVE_AGGREGATE_H
#define LKS_QUERY_RESOLVE_AGGREGATE_H

#include "expr/bind/binder.h"
#include "operator/aggregate/accumulator.h"

/* `arguments` has two places, which are NULL past the call's own. It converts them in place. */
lks_status resolve_aggregate(binder *self, const function *row, const expression *call,
                             const bound_expression **arguments, aggregate *result);

#endif
