/* Groups, with their aggregates and the positions of their first rows. */
#ifndef LKS_OPERATOR_AGGREGATE_GROUP_TABLE_H
#define LKS_OPERATOR_AGGREGATE_GROUP_TABLE_H

#include "operator/aggregate/accumulator.h"
#include "operator/aggregate/grouper.h"

/* A zeroed table can be freed. With no keys, all rows are one group. */
typedef struct group_table {
    lks_context *context;
    size_t key_count, aggregate_count, group_count;
    grouper *groups; /* made when the first rows come */
    accumulator *accumulators;
    bool is_unordered; /* may be set at first: it keeps no positions */
    grouper_hint hint; /* may be set at first */
    buffer positions;
    uint64_t next_position; /* after those of all rows so far */
} group_table;

lks_status group_table_init(group_table *table, size_t key_count, const aggregate *aggregates,
                            size_t aggregate_count, lks_context *context, lks_error *error);
lks_status group_table_init_like(group_table *table, const group_table *model, lks_error *error);
void group_table_free(group_table *table);
size_t group_table_memory(const group_table *table);

/* Rows whose positions count up from `position`. */
typedef struct grouped_rows {
    const vector *const *keys;
    const vector *const *inputs; /* for each aggregate, as accumulator_add takes it */
    size_t count;
    uint64_t position;
    const vector *const *seconds; /* optional: likewise */
    const uint64_t *positions;    /* optional: each row's own */
    const uint64_t *hashes;       /* optional, for a partition */
    size_t first; /* optional, with keys: rows before this multiple of BLOCK_ROWS are left out */
} grouped_rows;

lks_status group_table_add(group_table *table, const grouped_rows *rows, lks_error *error);

/* Adds one row that stands for many: each aggregate that is a count takes `counts[i]`. */
lks_status group_table_add_summary(group_table *table, const grouped_rows *row,
                                   const uint64_t *counts, lks_error *error);

/* Gives one aggregate alone the values in `rows->keys[key_count]`, which follow the keys. */
lks_status group_table_add_to_one(group_table *table, size_t aggregate_index,
                                  const grouped_rows *rows, lks_error *error);

/* Merges some groups of a table, or without `groups` its first ones, into another of its shape. */
lks_status group_table_absorb(group_table *into, const group_table *from, const uint32_t *groups,
                              size_t count, monitor *watch, lks_error *error);

/* Whether it is quicker to merge them by partition than with the next. */
bool group_tables_suit_partitions(group_table *const *tables, size_t count);

/* Merges tables of one shape, on several threads if they are large. Afterwards no two have a group
 * in common, and some may be zeroed. Without keys, the first has the one group. */
lks_status group_tables_merge(group_table *const *tables, size_t count, monitor *watch,
                              lks_error *error);

/* Moves out the keys, then the aggregates, then any positions as uint64. A table with
 * keys must have a group. */
lks_status group_table_finish(group_table *table, batch *rows, lks_error *error);

#endif
