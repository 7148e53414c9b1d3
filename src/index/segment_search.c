#include "index/segment_search.h"

typedef struct search {
    const segment *part;
    found_rows *by_number;
    uint64_t total, most;
    arena *memory;
} search;

static lks_status note_batch(search *state, const batch *found, lks_error *error)
{
    const uint32_t *numbers = (const uint32_t *)found->columns[0].values.data;
    const vector *rows = state->most ? &found->columns[1] : NULL;
    if (found->columns[0].null_count > 0 || (rows && rows->null_count > 0))
        return FAIL(error, LKS_ERROR_CORRUPT, "%s: it is damaged", state->part->values.path);
    state->total += found->row_count;
    for (size_t i = 0; i < found->row_count; i++) {
        if (numbers[i] >= state->part->file_count)
            return FAIL(error, LKS_ERROR_CORRUPT, "%s: it is damaged", state->part->values.path);
        found_rows *file = &state->by_number[numbers[i]];
        if (rows)
            TRY_PUSH(state->memory, file->rows, file->count,
                     ((const uint64_t *)rows->values.data)[i], error);
        else
            file->count++;
    }
    return LKS_OK;
}

static lks_status run_scan(search *state, const scan_request *request, lks_error *error)
{
    scan *running;
    TRY(scan_open(&running, request, error));
    lks_status status = LKS_OK;
    for (bool has_more = true; has_more;) {
        batch found = {0};
        status = scan_next(running, &found, error);
        if (status == LKS_OK && found.row_count > 0)
            status = note_batch(state, &found, error);
        has_more = status == LKS_OK && found.row_count > 0;
        batch_free(&found);
    }
    scan_close(running);
    return status;
}

lks_status segment_search(const index_scope *scope, lks_store *store, const segment *part,
                          const column_test *test, uint64_t most, found_rows **by_number,
                          lks_error *error)
{
    field fields[SEGMENT_COLUMNS];
    segment_fields(test->columns[0], fields);
    const field *paths[] = {&fields[0], &fields[1], &fields[2]};
    column_ref columns[] = {{&paths[0], 1}, {&paths[1], 1}, {&paths[2], 1}};
    column_test moved = *test;
    moved.slots = &(size_t){SEGMENT_VALUE};
    const predicate *filter;
    TRY(predicate_of_test(&moved, scope->memory, &filter, error));
    search state = {part, ARENA_NEW(scope->memory, found_rows, part->file_count), 0, most,
                    scope->memory};
    TRY_ALLOC(state.by_number, error);

    monitor side;
    side_watch_start(&side, scope->watch);
    const file_source *table = &scope->table->source;
    scan_request request = {.source = {table->context, store, table->cache_owner, MATCH_BY_NAME},
                            .files = &part->values,
                            .file_count = 1,
                            .columns = &(column_set){columns, most ? SEGMENT_COLUMNS : SEGMENT_ROW},
                            .filter = filter,
                            .outputs = (scan_output[]){{SEGMENT_FILE, false}, {SEGMENT_ROW, false}},
                            .output_count = most ? 2 : 1,
                            .limit = most ? most + 1 : NO_LIMIT,
                            .watch = &side};
    lks_status status = run_scan(&state, &request, error);
    side_watch_finish(&side, scope->watch);
    *by_number = most && state.total > most ? NULL : state.by_number;
    return status;
}
