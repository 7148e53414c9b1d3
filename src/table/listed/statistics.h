/* Row counts and bounds of listed files, read on demand for some columns, and cached. */
#ifndef LKS_TABLE_LISTED_STATISTICS_H
#define LKS_TABLE_LISTED_STATISTICS_H

#include "table/listed/file_set.h"
#include "text/json.h"

/* A value without its kind, which the column gives. */
typedef union compact_value {
    int128 integer;
    double real;
    lks_bytes bytes;
} compact_value;

/* One column of one file. A zeroed one says nothing. */
typedef struct file_bounds {
    compact_value min, max;
    int64_t null_count; /* of deleted rows too, perhaps */
    bool has_min, has_max, has_null_count, has_no_nans;
    bool is_widened[2]; /* of the minimum and the maximum: it lies beyond the recorded one */
} file_bounds;

/* The same as `bounds`, for a file of that many rows. */
bounds file_bounds_expand(const file_bounds *cell, const field *type, int64_t row_count,
                          const deletions *deleted);

typedef struct file_statistics {
    shared head;
    bool has_every_file; /* entries are by index in the set, not by place among those asked for */
    size_t column_count;
    buffer row_counts, cells;
    arena texts;
    memory_pool *pool;
    size_t charged;
} file_statistics;

typedef struct statistics_request {
    const column_ref *columns; /* each passes column_has_statistics */
    size_t column_count;
    const uint32_t *files; /* ascending indexes in the set; NULL is all */
    size_t file_count;
    monitor *watch;
} statistics_request;

bool column_has_statistics(const column_ref *column);

/* Release the result with shared_release. */
lks_status file_set_statistics(file_set *files, const statistics_request *request,
                               file_statistics **result, lks_error *error);

static inline size_t statistics_file_index(const statistics_request *request, size_t place)
{
    return request->files ? request->files[place] : place;
}

/* The entry of the file at `index` in its set, and at `place` in the request. */
static inline size_t statistics_entry(const file_statistics *known, size_t index, size_t place)
{
    return known->has_every_file ? index : place;
}

static inline int64_t *statistics_row_count(const file_statistics *known, size_t entry)
{
    return (int64_t *)known->row_counts.data + entry;
}

static inline file_bounds *statistics_cell(const file_statistics *known, size_t entry,
                                           size_t column)
{
    return (file_bounds *)known->cells.data + entry * known->column_count + column;
}

bounds statistics_cell_bounds(const file_statistics *known, size_t entry, size_t column,
                              const field *type, const listed_file *file);

/* What follows is for those who fill statistics in. */

typedef struct statistics_worker {
    arena texts;
    json_reader json;
    char apart[64]; /* keeps two workers off one cache line */
} statistics_worker;

/* Entries start unknown. The file at each place of the request has the entry of that number. */
struct statistics_work {
    statistics_request request;
    file_statistics *result;
    lks_context *context;
    statistics_worker *workers;
};

typedef lks_status (*entry_reader)(const void *argument, statistics_work *work, size_t index,
                                   statistics_worker *worker, lks_error *error);

/* Calls `read` for each index below `count`, on all threads. */
lks_status statistics_read_each(statistics_work *work, size_t count, entry_reader read,
                                const void *argument, lks_error *error);

/* Keeps a bound, unless it is null or NaN. Bytes are copied. */
lks_status file_bounds_set(file_bounds *cell, bool is_max, value bound, arena *texts,
                           lks_error *error);

#endif
