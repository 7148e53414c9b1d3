/* What the `protocol` and `metaData` actions say: whether the table can be read, and its schema. */
#ifndef LKS_TABLE_DELTA_DEFINITION_H
#define LKS_TABLE_DELTA_DEFINITION_H

#include "scan/scan.h"
#include "table/delta/json.h"

typedef struct table_definition {
    const field *schema;
    const field **partition_columns; /* by `partition_index` */
    size_t partition_count;
    column_matching matching;
} table_definition;

/* Either action may be NULL, which is an error. The result borrows from neither. */
lks_status definition_read(const json *protocol, const json *metadata, arena *memory,
                           table_definition *result, lks_error *error);

#endif
