/* Reading the three kinds of delete file. Each `add_rows` appends ranges that are in no order. */
#ifndef LKS_TABLE_ICEBERG_DELETE_FILES_H
#define LKS_TABLE_ICEBERG_DELETE_FILES_H

#include "table/iceberg/manifest.h"

typedef struct delete_reader {
    const iceberg_snapshot *table;
    unsigned disabled_stages;
} delete_reader;

/* What some delete files hold: positions by data file, or rows' keys. */
typedef struct delete_set {
    shared head;
    arena memory;
    memory_pool *pool;
    size_t charged;
    text_index keys;
    size_t count;

    row_ranges *positions; /* by key */

    int64_t *sequences; /* by key: of its newest delete */
    int32_t *ids;       /* of the columns that make a key */
    size_t id_count;
    value lowest, highest; /* of the first of them */
    bool has_null;         /* likewise */
} delete_set;

/* A reference. The entries are one file of positions, or equality deletes on the same columns. */
lks_status delete_set_read(const delete_reader *reader, const manifest_entry *const *entries,
                           size_t count, monitor *watch, delete_set **result, lks_error *error);

lks_status positions_add_rows(const delete_set *set, lks_str recorded_path, arena *memory,
                              row_ranges *rows, lks_error *error);

/* Reads the key columns of `data`, whose sequence number is `sequence`. */
lks_status equality_add_rows(const delete_reader *reader, const delete_set *set,
                             const scan_file *data, int64_t sequence, arena *memory, monitor *watch,
                             row_ranges *rows, lks_error *error);

lks_status puffin_add_rows(const delete_reader *reader, const manifest_entry *entry, arena *memory,
                           monitor *watch, row_ranges *rows, lks_error *error);

#endif
