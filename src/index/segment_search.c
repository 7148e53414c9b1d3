#include "index/segment_search.h"

#include "column/cast.h"
#include "text/calendar.h"

typedef struct segment_lookup {
    const segment *part;
    found_rows *by_number;
    uint64_t total, most;
    arena *memory;
} segment_lookup;

static lks_status note_batch(void *argument, batch *found, lks_error *error)
{
    segment_lookup *state = argument;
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

file_source source_of_segments(const index_scope *scope, lks_store *store)
{
    const file_source *table = &scope->table->source;
    return (file_source){table->context, store, table->cache_owner, .matching = MATCH_BY_NAME};
}

static bool has_only_modern_times(const index_scope *scope, const file_source *source,
                                  const segment *part, const field *times)
{
    scan_request request = {.source = *source,
                            .files = &part->values,
                            .file_count = 1,
                            .columns = &(column_set){&(column_ref){&times, 1}, .count = 1},
                            .outputs = &(scan_output){0},
                            .output_count = 1,
                            .limit = NO_LIMIT};
    int128 earliest = (int128)days_from_civil((civil_date){1900, 1, 1}) * NANOS_PER_DAY /
                      cast_nanos_per_unit(times);
    row_group_summary *groups;
    size_t count;
    bool is_modern =
        scan_summarize_row_groups(&request, scope->memory, &groups, &count, NULL) == LKS_OK;
    for (size_t i = 0; is_modern && i < count; i++) {
        const bounds *known = groups[i].outputs;
        is_modern =
            known->all_nulls || (known->min.kind != VALUE_NULL && known->min.integer >= earliest);
    }
    return is_modern;
}

bool segment_is_of_column(const index_scope *scope, lks_store *store, const segment *part,
                          column_ref column)
{
    if (digests_equal(part->column, digest_of_column(scope, column)))
        return true;
    file_source source = source_of_segments(scope, store);
    file_schema own;
    if (!digests_equal(part->column, digest_of_column_in_0_1(scope, column)) ||
        scan_file_schema(&source, &part->values, NULL, &own, NULL) != LKS_OK)
        return false;
    const field *wanted = column_ref_field(&column), *times = own.root->children;
    bool is_same = own.root->child_count > 0 && times->type == wanted->type &&
                   cast_nanos_per_unit(times) == cast_nanos_per_unit(wanted) &&
                   has_only_modern_times(scope, &source, part, times);
    shared_release(own.holder);
    return is_same;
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
    segment_lookup state = {part, ARENA_NEW(scope->memory, found_rows, part->file_count), 0, most,
                            scope->memory};
    TRY_ALLOC(state.by_number, error);

    monitor side;
    side_watch_start(&side, scope->watch);
    scan_request request = {
        .source = source_of_segments(scope, store),
        .files = &part->values,
        .file_count = 1,
        .columns = &(column_set){columns, .count = most ? SEGMENT_COLUMNS : SEGMENT_ROW},
        .filter = filter,
        .outputs = (scan_output[]){{SEGMENT_FILE, false}, {SEGMENT_ROW, false}},
        .output_count = most ? 2 : 1,
        .limit = most ? most + 1 : NO_LIMIT,
        .watch = &side};
    lks_status status = scan_in_order(&request, note_batch, &state, error);
    side_watch_finish(&side, scope->watch);
    *by_number = most && state.total > most ? NULL : state.by_number;
    return status;
}
