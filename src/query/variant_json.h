/* A result whose variants, at any depth, are JSON text. */
#ifndef LKS_QUERY_VARIANT_JSON_H
#define LKS_QUERY_VARIANT_JSON_H

#include "column/vector.h"

/* The schema of such a result, or NULL if `schema` has no variants. */
lks_status variant_json_schema(const field *schema, arena *memory, const field **result,
                               lks_error *error);

/* Gives a batch that schema. After a failure it can only be freed. */
lks_status variant_json_batch(batch *rows, const field *schema, lks_context *context,
                              lks_error *error);

#endif
