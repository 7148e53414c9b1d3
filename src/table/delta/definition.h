/* What the `protocol` and `metaData` actions say: whether the table can be read, and its schema. */
#ifndef LKS_TABLE_DELTA_DEFINITION_H
#define LKS_TABLE_DELTA_DEFINITION_H

#include "scan/scan.h"
#include "text/json.h"

typedef struct table_definition {
    const field *schema;
    const field **partition_columns; /* by `partition_index` */
    size_t partition_count;
    column_matching matching;
    bool maps_columns;
} table_definition;

typedef enum {
    DEFINED_FOR_READING,   /* every field is nullable */
    DEFINED_FOR_REWRITING, /* and has its id, in either mode of column mapping */
    DEFINED_FOR_ADDING     /* but is nullable only if the table says so */
} definition_use;

/* Either action may be NULL, which is an error. The result borrows from neither. */
lks_status definition_read(const json *protocol, const json *metadata, definition_use use,
                           arena *memory, table_definition *result, lks_error *error);

/* Whether a list of features, which may be NULL, has that one. */
bool features_have(const json *features, const char *name);

/* Whether a column of type `to` holds every value of `from`. Both are types that Delta has. */
bool delta_type_widens(const field *from, const field *to);

/* Makes the stored timestamps nanoseconds, for a table converted from INT96 files that have them.
 */
void definition_use_nanoseconds(table_definition *definition);

#endif
