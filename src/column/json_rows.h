/* One row of a vector as a JSON tree, and back. */
#ifndef LKS_COLUMN_JSON_ROWS_H
#define LKS_COLUMN_JSON_ROWS_H

#include "column/vector.h"
#include "text/json.h"

/* A row as the JSON that a Delta commit would hold. Values other than integers and booleans are
 * strings, as a map's keys must be. The result borrows from `values`. */
lks_status json_from_row(const vector *values, size_t row, arena *memory, const json **result,
                         lks_error *error);

/* The reverse. `node` may be NULL, and whatever does not fit its field exactly becomes null. */
lks_status vector_append_json(vector *values, const json *node, lks_error *error);

#endif
