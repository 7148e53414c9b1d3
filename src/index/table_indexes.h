/* What a table keeps for its indexes. The indexes themselves are in the context's cache. */
#ifndef LKS_INDEX_TABLE_INDEXES_H
#define LKS_INDEX_TABLE_INDEXES_H

#include "expr/syntax/tree.h"
#include "table/table.h"

typedef struct declared_column {
    const char *name;
    const struct declared_column *next;
} declared_column;

typedef struct table_indexes {
    shared head;
    _Atomic(const declared_column *) declared; /* only ever grows, at its head */
    atomic_size_t resident_bytes, builds_declined;
    _Atomic int64_t stored_changes; /* by this process */

    mutex lock; /* guards the rest */
    condition has_built;
    int64_t builder; /* the process in which a thread is building, or 0 */
    arena memory;
} table_indexes;

/* One call's view of a table. */
typedef struct index_scope {
    lks_table *table;
    const snapshot *state;
    table_indexes *indexes;
    int64_t epoch; /* changes when the table is refreshed */
    monitor *watch;
    arena *memory;
    const field *schema; /* of the chosen files, once it is known */
} index_scope;

lks_status index_scope_init(index_scope *scope, const table_files *chosen, monitor *watch,
                            arena *memory, lks_error *error);

lks_status index_declare(table_indexes *indexes, const char *name, lks_error *error);

/* The index layer's items in the cache, each named by a hash. */
typedef enum { ITEM_FILE_FACTS, ITEM_RESIDENT, ITEM_LISTING, ITEM_SEGMENT } item_kind;

typedef struct digest {
    uint64_t low, high;
} digest;

static inline bool digests_equal(digest a, digest b)
{
    return a.low == b.low && a.high == b.high;
}

/* Hashes more into a digest, which may start as zero. */
digest digest_add(digest so_far, const void *data, size_t size);
digest digest_add_text(digest so_far, const char *text); /* NULL is as "" */

/* All of a field that affects the union of schemas. */
digest digest_add_field(digest so_far, const field *column);

/* What picks a column out within files, whatever it is called today. */
digest digest_of_column(const index_scope *scope, column_ref column);

/* The same as lakesift 0.1 stored it. That differs for dates and timestamps, which it read without
 * converting Spark's legacy calendar, and without the nanoseconds of INT96. */
digest digest_of_column_in_0_1(const index_scope *scope, column_ref column);

shared *index_item_get(const index_scope *scope, item_kind kind, digest name);
void index_item_put(const index_scope *scope, item_kind kind, digest name, shared *item,
                    size_t size);

/* Whether a failure must end the query, rather than leave it to go on without an index. */
static inline bool ends_query(lks_status status)
{
    return status == LKS_ERROR_CANCELLED || status == LKS_ERROR_DEADLINE ||
           status == LKS_ERROR_MEMORY;
}

/* Such a failure, or else LKS_OK and a remark that the stored index is ignored. */
lks_status ignore_stored_index(const index_scope *scope, lks_status status, const lks_error *cause,
                               lks_error *error);

/* A monitor for an index's own scans. They stop when the query does, and their I/O counts as its
 * own, but their rows are no part of its funnel. */
void side_watch_start(monitor *side, const monitor *watch);
void side_watch_finish(monitor *side, monitor *watch);

#endif
