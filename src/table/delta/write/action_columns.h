/* The schema of a checkpoint, which has a column for each kind of action. */
#ifndef LKS_TABLE_DELTA_WRITE_ACTION_COLUMNS_H
#define LKS_TABLE_DELTA_WRITE_ACTION_COLUMNS_H

#include "table/delta/definition.h"

typedef enum {
    ACTION_ADD,
    ACTION_REMOVE,
    ACTION_METADATA,
    ACTION_PROTOCOL,
    ACTION_TRANSACTION,
    ACTION_DOMAIN,
    ACTION_CHECKPOINT, /* of the V2 specification, as is the next */
    ACTION_SIDECAR,
    ACTION_KIND_COUNT
} action_kind;

/* By kind, with every member that the protocol gives it but the typed ones of an `add`. */
extern const field ACTION_COLUMNS[ACTION_KIND_COUNT];

/* An `add` with only what its `remove` repeats. */
extern const field ADD_WITHOUT_STATISTICS;

/* The kind of that name, or ACTION_KIND_COUNT. */
action_kind action_kind_of(lks_str name);

/* The column `add` with `stats_parsed` too. Without a definition that has only `numRecords`, and
 * with one there is also `partitionValues_parsed`. */
lks_status action_column_of_typed_add(const table_definition *definition, bool has_json,
                                      arena *memory, field *add, lks_error *error);

/* Whether writers give a column of that type a minimum and a maximum. */
bool type_has_logged_bounds(type_id type);

#endif
