/* One row group of a scan, and those of its rows that metadata does not rule out. */
#ifndef LKS_SCAN_GROUP_PLAN_H
#define LKS_SCAN_GROUP_PLAN_H

#include "parquet/page_index.h"
#include "parquet/read/prefetch.h"
#include "parquet/read/shared_page_cache.h"
#include "scan/file_plan.h"

/* Rows of a row group that are to be looked at. */
typedef struct candidate_rows {
    uint64_t begin, end;
    const predicate *filter; /* what their pages' bounds leave of the group's filter */
} candidate_rows;

static inline bool all_match(const candidate_rows *span)
{
    return span->filter->kind == PREDICATE_TRUE;
}

/* Does not change once made and cut, and may be used from many threads. */
typedef struct group_plan {
    shared head;
    file_plan *file;
    const kept_group *group;
    arena memory;
    const predicate *filter;
    candidate_rows *spans; /* ascending */
    size_t span_count;

    /* By part. NULL when nothing is to be read; a chunk with no leaf is not needed. */
    column_chunk *chunks;
    page_table *tables;

    shared_page_cache *shared_pages; /* once it is cut */
} group_plan;

/* `fetched` gets its file when something must be read. Failures do not name the file. */
lks_status group_plan_new(file_plan *file, const kept_group *group, prefetch *fetched,
                          lks_stats *stats, group_plan **result, lks_error *error);

/* Makes `fetched` ready to read the plan's file. */
lks_status group_plan_open(file_plan *file, prefetch *fetched, lks_error *error);

/* The index of the first span that ends after `row`, or the count. */
size_t group_plan_find(const group_plan *plan, uint64_t row);
uint64_t group_plan_count(const group_plan *plan, uint64_t begin, uint64_t end);

/* Adds to `amount` that many of the group's rows, and their share of its bytes. */
void group_plan_add_rows(const group_plan *plan, uint64_t rows, lks_amount *amount);

/* About the bytes that a chunk's values take once decoded. */
uint64_t chunk_decoded_size(const column_chunk *chunk);

/* Loads the offset indexes that are there and worth it, and with `with_bounds` fetches the column
 * indexes of the filter too. */
lks_status group_plan_load_tables(group_plan *plan, prefetch *fetched, uint64_t smallest_chunk,
                                  bool with_bounds, lks_error *error);

/* The stages, each in a file of its own. `by_slot` holds the row group's bounds. */
lks_status prune_by_bloom_filters(group_plan *plan, prefetch *fetched, bounds *by_slot,
                                  lks_error *error);
lks_status prune_by_page_index(group_plan *plan, prefetch *fetched, bounds *by_slot,
                               lks_stats *stats, lks_error *error);

/* Whether so many rows are likely to match that every page of the other columns will be read. */
lks_status group_plan_expects_many(const group_plan *plan, arena *scratch, bool *result,
                                   lks_error *error);

/* Asks for all that the scan could read of a row group, without planning it. */
lks_status group_want_whole(const file_plan *file, const kept_group *group, prefetch *fetched,
                            lks_error *error);

/* About the bytes that reading all the candidates would decode. */
uint64_t group_plan_effort(const group_plan *plan);

/* The rows at which to cut the group into morsels of about `morsel_size` bytes that threads can
 * read apart, in `plan->memory`. There are none when that would not pay. */
lks_status group_plan_cut(group_plan *plan, prefetch *fetched, uint64_t morsel_size,
                          uint64_t **cuts, size_t *cut_count, lks_error *error);

#endif
