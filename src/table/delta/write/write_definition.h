/* The table as a write will leave it, and how the write's columns fit that. It is worked out when
 * the writer opens, and again whenever another writer changes the protocol or the metadata. */
#ifndef LKS_TABLE_DELTA_WRITE_WRITE_DEFINITION_H
#define LKS_TABLE_DELTA_WRITE_WRITE_DEFINITION_H

#include "table/delta/definition.h"
#include "table/delta/write/head.h"
#include "table/delta/write/settings.h"

enum { UUID_TEXT_SIZE = 37 };

/* What the writer has asked for. */
typedef struct write_intent {
    field columns; /* a struct */
    field keys;    /* a struct of the partition columns among those, outermost first */
    lks_schema_mode schema_mode;
    bool may_repartition;
    bool may_lack_columns; /* that are nullable */

    /* For a new table. The UUID also goes into the physical names of new columns. */
    const lks_key_value *properties;
    size_t property_count;
    char uuid[UUID_TEXT_SIZE];
    int64_t created_millis;
} write_intent;

typedef struct write_definition {
    const json *protocol, *metadata;
    bool changes_protocol, changes_metadata;
    bool outdates_files; /* no file of the old definition may stay */
    table_settings settings;
    table_definition table;
    const field *conformed; /* see written_columns */
    const row_rule *rules;
    size_t rule_count;
} write_definition;

/* In redefine.c: sets the first five members. */
lks_status redefine_table(const write_intent *intent, const log_head *head, arena *memory,
                          write_definition *result, lks_error *error);

/* Sets them all, or fails if the rows do not suit the table. */
lks_status write_definition_make(const write_intent *intent, const log_head *head, arena *memory,
                                 write_definition *result, lks_error *error);

/* Fails unless files that were written and checked under `then` are also right under `now`. */
lks_status write_definition_check_still_holds(const write_definition *then,
                                              const write_definition *now, lks_error *error);

/* Whether the keys are the table's partition columns, in their order. */
bool keys_are_the_tables(const field *keys, const json *metadata);

/* In schema_text.c: the schema as JSON. */

typedef struct schema_text {
    /* Zero it, then set these. */
    arena *memory;
    const char *uuid;       /* if columns are mapped, else NULL */
    int64_t last_column_id; /* it grows with each new column that is mapped */
    bool keeps_not_null;

    text_builder text;
    bool has_new_columns, has_not_null, has_local_time, has_variant;
} schema_text;

/* Writes the struct type `old`, which may be NULL, with those of `columns` that it lacks. */
lks_status schema_text_merge(schema_text *self, const json *old, const field *columns,
                             lks_error *error);

/* The type, among Delta's, that holds every value of a type that is not nested. */
lks_status delta_type_for(const field *given, field *result, lks_error *error);

#endif
