#include "operator/sort/top_rows.h"

#include "operator/batches.h"
#include "operator/narrowing.h"

#include <stdlib.h>

/* Keys larger than this, or than this share of the budget, are read again rather than held. */
enum { MAX_HELD_BYTES = 64 << 20, BUDGET_SHARE = 8 };

typedef struct top_rows {
    row_source source;
    const operator_setting *setting;
    sort_entry *entries; /* a position, and its row of `keys` */
    size_t count, given;
    batch keys;
    bool holds_keys;
    uint32_t *picks; /* the rows of `keys`, in the order of position */
    size_t output_count;
    size_t *key_of;       /* each output, or NO_COLUMN */
    const size_t *places; /* of the other outputs, in the scan's batches */
} top_rows;

static lks_status hold_keys(top_rows *state, const batch *rows, lks_error *error)
{
    lks_context *context = state->setting->context;
    size_t room = MIN(MAX_HELD_BYTES, memory_budget(context->memory) / BUDGET_SHARE);
    if (batch_memory(&state->keys) + batch_memory(rows) > room) {
        state->holds_keys = false;
        batch_free(&state->keys);
        return LKS_OK;
    }
    if (!state->keys.columns)
        TRY(batch_init_like(&state->keys, rows, context, error));
    return batch_append_range(&state->keys, rows, 0, rows->row_count, error);
}

static lks_status add_top_rows(top_rows *state, const batch *rows, lks_error *error)
{
    const uint64_t *positions = (const uint64_t *)rows->columns[rows->column_count - 1].values.data;
    for (size_t i = 0; i < rows->row_count; i++) {
        sort_entry entry = {.word = positions[i], .row = (uint32_t)state->count};
        TRY_PUSH(state->setting->memory, state->entries, state->count, entry, error);
    }
    return state->holds_keys ? hold_keys(state, rows, error) : LKS_OK;
}

static int compare_positions(const void *left, const void *right)
{
    const sort_entry *a = left, *b = right;
    return (a->word > b->word) - (a->word < b->word);
}

static lks_status collect(top_rows *state, const top_rows_spec *spec, lks_error *error)
{
    for (bool has_rows = true; has_rows && state->count < spec->count;) {
        batch rows = {0};
        lks_status status = sorter_next(spec->best, &rows, error);
        has_rows = rows.row_count > 0;
        if (status == LKS_OK && has_rows)
            status = add_top_rows(state, &rows, error);
        batch_free(&rows);
        TRY(status);
    }
    if (state->count)
        qsort(state->entries, state->count, sizeof *state->entries, compare_positions);
    return LKS_OK;
}

static lks_status join_keys(top_rows *state, batch *scanned, batch *rows, lks_error *error)
{
    if (scanned->row_count > state->count - state->given)
        return FAIL(error, LKS_ERROR_CHANGED, "a file changed while its top rows were being read");
    *rows = (batch){
        .row_count = scanned->row_count, .file = scanned->file, .first_row = scanned->first_row};
    TRY(batch_allocate(rows, state->output_count, error));
    for (size_t i = 0; i < state->output_count; i++) {
        if (state->key_of[i] == NO_COLUMN) {
            rows->columns[i] = vector_take(&scanned->columns[state->places[i]]);
            continue;
        }
        const vector *key = &state->keys.columns[state->key_of[i]];
        TRY(vector_init(&rows->columns[i], key->field, state->setting->context, error));
        TRY(vector_append_picks(&rows->columns[i], key, state->picks + state->given,
                                rows->row_count, error));
    }
    state->given += rows->row_count;
    return LKS_OK;
}

static lks_status top_rows_next(row_source *self, batch *rows, lks_error *error)
{
    batch scanned = {0};
    lks_status status = self->input->next(self->input, &scanned, error);
    if (status == LKS_OK && scanned.row_count > 0)
        status = join_keys(CONTAINER_OF(self, top_rows, source), &scanned, rows, error);
    batch_free(&scanned);
    return status;
}

static void top_rows_close(row_source *self)
{
    batch_free(&CONTAINER_OF(self, top_rows, source)->keys);
}

static lks_status drop_key_outputs(top_rows *state, const top_rows_spec *spec,
                                   scan_request *request, lks_error *error)
{
    arena *memory = state->setting->memory;
    state->output_count = request->output_count;
    state->picks = ARENA_NEW(memory, uint32_t, state->count + BUFFER_SLACK);
    state->key_of = ARENA_NEW(memory, size_t, state->output_count);
    bool *is_read = ARENA_NEW(memory, bool, state->output_count);
    if (!state->picks || !state->key_of || !is_read)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < state->count; i++)
        state->picks[i] = state->entries[i].row;
    for (size_t i = 0; i < state->output_count; i++) {
        size_t key = 0;
        while (key < spec->key_count && spec->outputs[key] != i)
            key++;
        is_read[i] = !state->holds_keys || key == spec->key_count;
        state->key_of[i] = is_read[i] ? NO_COLUMN : key;
    }
    return request_keep_outputs(request, is_read, memory, &state->places, error);
}

lks_status request_keep_top_rows(scan_request *request, const top_rows_spec *spec,
                                 const operator_setting *setting, row_source **joiner,
                                 size_t *count, lks_error *error)
{
    top_rows *state = ARENA_NEW(setting->memory, top_rows, 1);
    TRY_ALLOC(state, error);
    *state =
        (top_rows){{top_rows_next, top_rows_close, NULL}, setting, .holds_keys = joiner != NULL};
    if (joiner)
        *joiner = &state->source;
    TRY(collect(state, spec, error));
    file_range *ranges = ARENA_NEW(setting->memory, file_range, state->count);
    TRY_ALLOC(ranges, error);
    for (size_t i = 0; i < state->count; i++) {
        uint64_t position = state->entries[i].word, row = position % row_position(1, 0);
        ranges[i] = (file_range){position / row_position(1, 0), {row, row + 1}};
    }
    *count = state->count;
    request->filter = NULL;
    TRY(request_keep_ranges(request, ranges, state->count, setting->memory, NULL, error));
    return joiner ? drop_key_outputs(state, spec, request, error) : LKS_OK;
}
