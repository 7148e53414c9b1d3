/* The index, in memory, of one column of one file: its row numbers in the order of their values. */
#ifndef LKS_INDEX_FILE_INDEX_H
#define LKS_INDEX_FILE_INDEX_H

#include "expr/predicate/column_test.h"
#include "scan/scan.h"

enum { MAX_KEY_LEVELS = 7 };

/* Zero it before building. It does not move afterwards. */
typedef struct file_index {
    uint32_t row_count, value_count; /* the null rows come after the others */

    /* Level 0 has a 64-bit key for each value, in order, and each further level the last key of
     * each block of the one below. There are none under a collation. */
    uint32_t level_count, level_sizes[MAX_KEY_LEVELS];
    const uint64_t *levels[MAX_KEY_LEVELS];

    bool keys_are_exact; /* otherwise `values` breaks their ties */
    const uint32_t *rows;
    vector values;
    field type;
    buffer memory;
} file_index;

typedef struct file_index_source {
    const file_source *source;
    const scan_file *file;
    const field *schema;
    column_ref column;
    const lks_collation *collation;
    size_t largest;       /* LKS_ERROR_LIMIT as soon as the index is known to need more bytes */
    monitor *watch;       /* of the scan */
    monitor *query_watch; /* which can stop the build */
} file_index_source;

/* Covers deleted rows too. Free the index even when this fails. */
lks_status file_index_build(file_index *index, const file_index_source *from, lks_error *error);
void file_index_free(file_index *index);
size_t file_index_size(const file_index *index);

/* Whether an index can serve a leaf, and if so, the collation that it must have. */
bool file_index_serves(const column_test *test, const lks_collation **collation);

/* Whether searching beats testing every row, as it does unless the leaf is a very long list. */
bool file_index_is_quicker(const file_index *index, const column_test *test);

/* Counts the rows that pass, and lists up to `room` of them, in no order. */
size_t file_index_find(const file_index *index, const column_test *test, uint64_t *rows,
                       size_t room);

#endif
