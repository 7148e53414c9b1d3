/* An Iceberg snapshot, as it is held between queries. */
#ifndef LKS_TABLE_ICEBERG_STATE_H
#define LKS_TABLE_ICEBERG_STATE_H

#include "table/iceberg/location.h"
#include "table/iceberg/schema.h"
#include "table/iceberg/transform.h"
#include "table/table.h"

/* A record of the manifest list. */
typedef struct manifest_ref {
    const char *path; /* as recorded */
    uint64_t size;    /* 0 is unknown */
    const partition_spec *spec;
    bool has_deletes;
    int64_t sequence;              /* which its new entries inherit */
    int64_t file_count, row_count; /* of its live entries, or COUNT_UNKNOWN */
    const bounds *summaries;       /* of each field of the spec; optional */
} manifest_ref;

typedef struct iceberg_snapshot {
    snapshot state;
    lks_table *table;             /* borrowed */
    struct rest_catalog *catalog; /* a reference, or NULL */
    const char *origin;           /* where the metadata came from, for messages */
    bool stays;                   /* refreshing does not move it */
    arena memory;
    size_t charged;

    json_reader reader, mapping_reader;
    lks_str text;
    const json *metadata, *name_mapping;
    const json *current; /* the snapshot's own entry; NULL if the table has none yet */

    table_location location;
    iceberg_schema schema;
    int32_t schema_id;
    uint64_t layout; /* a hash of all that decides how a manifest is read */
    partition_spec *specs;
    size_t spec_count;
    field keys; /* the partition fields of all specs */
    manifest_ref *manifests;
    size_t manifest_count;
} iceberg_snapshot;

static inline iceberg_snapshot *iceberg_snapshot_of(snapshot *state)
{
    return CONTAINER_OF(state, iceberg_snapshot, state);
}

/* Makes the snapshot that the table's options ask for. `text` is the metadata, and is copied.
 * `file` is its path in the store, unless `catalog` gave it. */
lks_status iceberg_snapshot_new(lks_table *table, lks_str text, const char *file,
                                struct rest_catalog *catalog, monitor *watch, snapshot **result,
                                lks_error *error);

/* Sets all that comes from `self->text`. `folder`, which is optional, is where that was found. */
lks_status iceberg_read_metadata(iceberg_snapshot *self, const char *folder, lks_error *error);

/* Sets the manifests. */
lks_status iceberg_read_manifest_list(iceberg_snapshot *self, monitor *watch, lks_error *error);

/* The snapshot's own schema if it has all these fields, and otherwise the newest that does, parsed
 * into `memory`; or NULL. */
lks_status iceberg_schema_with(const iceberg_snapshot *self, const int32_t *ids, size_t count,
                               arena *memory, const iceberg_schema **result, lks_error *error);

/* A figure of a snapshot's summary, or COUNT_UNKNOWN. */
int64_t iceberg_summary_count(const json *entry, const char *key);

/* The snapshot's operations. */
lks_status iceberg_choose_files(snapshot *state, const file_choice *choice, arena *memory,
                                file_list *files, lks_error *error);
lks_status iceberg_describe_files(snapshot *state, const file_choice *choice,
                                  const column_set *columns, arena *memory, described_files *result,
                                  lks_error *error);
lks_status iceberg_history(snapshot *state, uint64_t limit, monitor *watch, batch *rows,
                           lks_error *error);

#endif
