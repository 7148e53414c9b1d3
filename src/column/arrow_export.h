/* Handing schemas and batches to the caller as Arrow. */
#ifndef LKS_COLUMN_ARROW_EXPORT_H
#define LKS_COLUMN_ARROW_EXPORT_H

#include "column/vector.h"
#include "lakesift/arrow.h"

/* The result borrows nothing from `schema`. */
lks_status arrow_export_schema(const field *schema, struct ArrowSchema *result, lks_error *error);

/* Moves the buffers of `rows` into a struct array, without copying, and out of the memory budget.
 * The array may outlive the fields and the context. `rows` is freed either way. */
lks_status arrow_export_batch(batch *rows, struct ArrowArray *result, lks_error *error);

#endif
