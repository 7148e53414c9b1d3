/* What the `protocol` and `metaData` actions say: whether the table can be read, and its schema. */
#ifndef LKS_TABLE_DELTA_DEFINITION_H
#define LKS_TABLE_DELTA_DEFINITION_H

#include "column/json.h"
#include "scan/scan.h"

typedef struct table_definition {
    const field *schema;
    const field **partition_columns; /* by `partition_index` */
    size_t partition_count;
    column_matching matching;
} table_definition;

/* Either action may be NULL, which is an error. The result borrows from neither. */
lks_status definition_read(const json *protocol, const json *metadata, arena *memory,
                           table_definition *result, lks_error *error);

/* Makes the stored timestamps nanoseconds, for a table converted from INT96 files that have them.
 */
void definition_use_nanoseconds(table_definition *definition);

#endif
