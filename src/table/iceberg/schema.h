/* One of a table's schemas, with what it takes to read files as that schema. */
#ifndef LKS_TABLE_ICEBERG_SCHEMA_H
#define LKS_TABLE_ICEBERG_SCHEMA_H

#include "column/field_rules.h"
#include "column/names.h"
#include "text/json.h"

typedef struct iceberg_schema {
    field root; /* every field may be null, as files older than a column lack it */
    field_rules rules;
    int32_t *spatial_ids; /* binary fields whose bounds are corners, and not values */
    size_t spatial_count;
} iceberg_schema;

/* `name_mapping` is optional. The result borrows nothing. */
lks_status iceberg_schema_parse(const json *definition, const json *name_mapping, arena *memory,
                                iceberg_schema *result, lks_error *error);

/* Whether the schema has a field of that id outside lists and maps. It need not be readable. */
bool iceberg_schema_defines(const json *definition, int32_t id);

/* The way to that field, with a depth of 0 if there is none. */
lks_status iceberg_schema_find(const iceberg_schema *schema, int32_t id, arena *memory,
                               column_ref *column, lks_error *error);

/* Whether manifests' bounds of the column are values of it. */
bool iceberg_schema_has_bounds(const iceberg_schema *schema, const column_ref *column);

/* Reads a member that is an id. */
bool json_get_id(const json *object, const char *key, int32_t *id);

#endif
