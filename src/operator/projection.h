/* Making a batch's columns from expressions of another's. */
#ifndef LKS_OPERATOR_PROJECTION_H
#define LKS_OPERATOR_PROJECTION_H

#include "expr/function/bound.h"

typedef struct projection_plan projection_plan;

lks_status projection_plan_new(projection_plan **result, const bound_expression *const *columns,
                               size_t count, lks_context *context, arena *memory, lks_error *error);

/* Replaces the columns of `rows`. Threads may call it together; `plan` is a projection_plan. */
lks_status project_batch(void *plan, batch *rows, lks_error *error);

#endif
