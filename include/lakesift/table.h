/* A table is a Parquet file, a folder, a glob, a list of files, or a Delta or Iceberg table. */
#ifndef LAKESIFT_TABLE_H
#define LAKESIFT_TABLE_H

#include "lakesift/arrow.h"
#include "lakesift/context.h"
#include "lakesift/stats.h"
#include "lakesift/store.h"
#include "lakesift/value.h"

/* A table may be used from many threads at once. */
typedef struct lks_table lks_table;

/* An Iceberg REST catalog. docs/iceberg.md lists the properties. */
typedef struct lks_rest_catalog {
    const char *uri;                 /* such as "https://catalog.example.com/api" */
    const lks_key_value *properties; /* such as `token`, `credential` and `warehouse` */
    size_t property_count;
    void *reserved[4];
} lks_rest_catalog;

typedef struct lks_table_options {
    lks_context *context; /* NULL gives the table a context of its own */
    lks_store *store;     /* NULL chooses one from the URI; otherwise the URI is a path in it */
    const lks_key_value *storage_options; /* credentials, endpoints and the like */
    size_t storage_option_count;

    const char *partition_types;      /* such as "year:int32, region:string" */
    const struct ArrowSchema *schema; /* the files' columns; saves reading footers ahead */
    bool ignore_case;                 /* partition values match in any case */

    bool has_version;    /* open `version` rather than the latest */
    int64_t version;     /* of a Delta table, or an Iceberg snapshot's id */
    const char *as_of;   /* open the version in force at this timestamp */
    uint64_t max_age_ms; /* a query first refreshes a snapshot older than this; 0 is never */

    const char *const *index_columns; /* columns that get a value index on first use */
    size_t index_column_count;
    const char *index_folder; /* where stored indexes are; NULL is `_lakesift/` under the table */

    /* Called as a query's is, in opening, lks_table_refresh, lks_table_schema and
     * lks_table_history. It gets `requests` and `bytes_read`. Returning false cancels that call. */
    lks_progress_callback on_progress;
    void *progress_argument; /* must outlive those calls */

    /* INT96 timestamps are nanoseconds, which reach from 1677 to 2262, rather than microseconds.
     * A unit that `schema` or a file's `ARROW:schema` gives comes first. */
    bool int96_nanoseconds;

    /* A name in tzdata, such as "Europe/Paris": the zone of literals without an offset, of calendar
     * functions, and of Delta partition timestamps that name none. NULL is UTC. */
    const char *time_zone;

    const char *ref; /* Iceberg: open this branch or tag */
    /* For lks_table_open, whose `uri` is then the name of a table there, such as "sales.orders". */
    const lks_rest_catalog *catalog;
    void *reserved[5];
} lks_table_options;

LKS_API lks_status lks_table_open(lks_table **table, const char *uri,
                                  const lks_table_options *options, lks_error *error);

/* A table of the given files, all in one store. */
LKS_API lks_status lks_table_open_files(lks_table **table, const char *const *uris, size_t count,
                                        const lks_table_options *options, lks_error *error);

/* A Parquet file in memory. The bytes must outlive the table and its queries and streams. */
LKS_API lks_status lks_table_open_memory(lks_table **table, const void *data, size_t size,
                                         const lks_table_options *options, lks_error *error);

/* Gives up the caller's reference. Queries and streams keep the table for as long as they live. */
LKS_API void lks_table_close(lks_table *table);

/* Moves to the table's current files. Queries in flight keep the snapshot that they began with. */
LKS_API lks_status lks_table_refresh(lks_table *table, lks_error *error);

/* The union of every file's columns, followed by the partition columns. */
LKS_API lks_status lks_table_schema(lks_table *table, struct ArrowSchema *schema, lks_error *error);

#endif
