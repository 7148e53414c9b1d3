#include "operator/sort/top.h"

#include "operator/narrowing.h"
#include "operator/sort/top_rows.h"

#include <stdlib.h>

/* Each round reads this many times the rows of the one before, under a tighter threshold. */
enum { FIRST_ROUND_ROWS = 1024, GROWTH = 16, SAMPLE_FILES = 16, MAX_TOP_ROWS = 1 << 16 };

/* The rows of a row group that have not been read. */
typedef struct candidate {
    file_range part;
    uint64_t bytes;
    bool is_whole;
    bounds first_key;
    enum { PROMISE_UNBOUNDED, PROMISE_BOUNDED, PROMISE_NULLS } promise;
    bool descending, from_end;
} candidate;

typedef struct search {
    const top_spec *spec;
    const operator_setting *setting;
    size_t key_count;
    sort_key *keys;                 /* in the direction of the search, and then the position */
    const bound_expression **terms; /* likewise, of the outputs of `request` */
    scan_request request;
    column_set columns;
    sorter *best;

    size_t *unread, unread_count; /* files, in order */
    candidate *candidates;
    size_t candidate_count, next;
    bool reads_tails; /* a row group's best rows are likely its last */
    uint64_t round_rows;

    /* Once there are enough rows: what the first key must be to tie with the last or to beat it. */
    const predicate *ties, *beats;
    uint64_t last_position;
    bounds *by_slot;
    lks_stats figures; /* to add to the scans' own */
} search;

static size_t output_for(scan_output *outputs, size_t *count, size_t slot)
{
    for (size_t i = 0; i < *count; i++) {
        if (outputs[i].slot == slot)
            return i;
    }
    outputs[*count] = (scan_output){.slot = slot};
    return (*count)++;
}

static uint64_t first_round_rows(const search *state)
{
    uint64_t rows = MAX(state->spec->count, FIRST_ROUND_ROWS);
    return state->request.source.store->costs.has_latency ? rows * GROWTH * GROWTH : rows;
}

/* Has `*key` read the search's own outputs, and adds those that it needs. */
static lks_status move_key(const scan_request *request, scan_output *outputs, size_t *output_count,
                           arena *memory, const bound_expression **key, lks_error *error)
{
    bool *is_read = ARENA_NEW(memory, bool, request->output_count);
    size_t *places = ARENA_NEW(memory, size_t, request->output_count);
    if (!is_read || !places)
        return FAIL_MEMORY(error);
    bound_mark_inputs(*key, is_read);
    for (size_t i = 0; i < request->output_count; i++) {
        if (is_read[i])
            places[i] = output_for(outputs, output_count, request->outputs[i].slot);
    }
    return bound_move_inputs(*key, places, memory, key, error);
}

static lks_status start_search(search *state, const scan_request *request, lks_error *error)
{
    static const field row_number = {
        .name = "position", .type = TYPE_UINT64, .origin = ORIGIN_ROW_NUMBER};
    const top_spec *spec = state->spec;
    arena *memory = state->setting->memory;
    size_t count = state->key_count = spec->order.key_count, output_count = 0, slot;
    state->keys = ARENA_NEW(memory, sort_key, count + 1);
    state->terms = ARENA_NEW(memory, const bound_expression *, count + 1);
    state->by_slot = ARENA_NEW(memory, bounds, request->columns->count + 1);
    scan_output *outputs = ARENA_NEW(memory, scan_output, request->output_count + 1);
    if (!state->keys || !state->terms || !state->by_slot || !outputs)
        return FAIL_MEMORY(error);
    for (size_t k = 0; k < count; k++) {
        const sort_key *key = &spec->order.keys[k];
        state->keys[k] =
            (sort_key){k, key->descending != spec->from_end, key->nulls_first != spec->from_end};
        state->terms[k] = spec->terms[key->column];
        TRY(move_key(request, outputs, &output_count, memory, &state->terms[k], error));
    }
    TRY_ALLOC(state->unread = ARENA_NEW(memory, size_t, request->file_count), error);
    for (; state->unread_count < request->file_count; state->unread_count++)
        state->unread[state->unread_count] = state->unread_count;
    state->columns = *request->columns;
    TRY(column_set_add(&state->columns, (column_ref){(const field *[]){&row_number}, 1}, memory,
                       &slot, error));
    state->keys[count] = (sort_key){count, spec->from_end, false};
    state->terms[count] =
        bound_input(output_for(outputs, &output_count, slot), &row_number, memory);
    TRY_ALLOC(state->terms[count], error);
    state->request = *request;
    state->request.columns = &state->columns;
    state->request.outputs = outputs;
    state->request.output_count = output_count;
    state->round_rows = first_round_rows(state);
    return sorter_new(&state->best, (row_order){state->keys, count + 1}, spec->count,
                      state->setting, error);
}

static const value *best_bound(const candidate *group)
{
    return group->descending ? &group->first_key.max : &group->first_key.min;
}

static uint64_t position_of(const candidate *group)
{
    return row_position(group->part.file, group->part.rows.begin);
}

static int compare_promise(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    int order = (int)a->promise - (int)b->promise;
    if (order == 0 && a->promise == PROMISE_BOUNDED)
        order = a->descending ? value_compare(best_bound(b), best_bound(a))
                              : value_compare(best_bound(a), best_bound(b));
    if (order == 0)
        order = (position_of(a) < position_of(b)) != a->from_end ? -1 : 1;
    return order;
}

static candidate candidate_of(const search *state, const row_group_summary *group, size_t file)
{
    candidate result = {.part = {file, group->rows},
                        .bytes = group->bytes,
                        .is_whole = true,
                        .descending = state->keys[0].descending,
                        .from_end = state->spec->from_end};
    if (state->key_count == 0)
        return result;
    result.first_key = bound_bounds(state->terms[0], group->outputs, state->setting->memory);
    if (state->keys[0].nulls_first && !result.first_key.no_nulls)
        result.promise = PROMISE_UNBOUNDED;
    else if (result.first_key.all_nulls)
        result.promise = PROMISE_NULLS;
    else if (best_bound(&result)->kind != VALUE_NULL)
        result.promise = PROMISE_BOUNDED;
    return result;
}

/* Makes candidates, in the order of position, of the row groups in every `step`th unread file from
 * `first`. Those files then count as read. */
static lks_status list_candidates(search *state, size_t first, size_t step, lks_error *error)
{
    scan_request request = state->request;
    request.file_count = divide_up(state->unread_count - first, step);
    scan_file *files = ARENA_NEW(state->setting->memory, scan_file, request.file_count);
    size_t *indexes = ARENA_NEW(state->setting->memory, size_t, request.file_count);
    if (!files || !indexes)
        return FAIL_MEMORY(error);
    size_t taken = 0;
    for (size_t i = first; i < state->unread_count; i++) {
        if ((i - first) % step == 0) {
            indexes[taken] = state->unread[i];
            files[taken++] = request.files[state->unread[i]];
        } else {
            state->unread[i - taken] = state->unread[i];
        }
    }
    state->unread_count -= taken;
    request.files = files;
    row_group_summary *groups;
    TRY(scan_summarize_row_groups(&request, state->setting->memory, &groups,
                                  &state->candidate_count, error));
    state->candidates = ARENA_NEW(state->setting->memory, candidate, state->candidate_count);
    TRY_ALLOC(state->candidates, error);
    state->next = 0;
    for (size_t i = 0; i < state->candidate_count; i++) {
        if (groups[i].rows.end > row_position(1, 0))
            return FAIL(error, LKS_ERROR_LIMIT, "%s: a file may have at most 2^40 rows",
                        request.files[groups[i].file].path);
        state->candidates[i] = candidate_of(state, &groups[i], indexes[groups[i].file]);
    }
    return LKS_OK;
}

/* The thresholds of a computed key are only ever put to its bounds, so any slot will do. */
static size_t first_key_slot(const search *state)
{
    return state->request.outputs[state->terms[0]->input].slot;
}

static bool cannot_win(const search *state, const candidate *group)
{
    if (!state->ties)
        return false;
    bool loses_ties =
        state->spec->from_end
            ? row_position(group->part.file, group->part.rows.end) <= state->last_position
            : position_of(group) > state->last_position;
    if (state->key_count == 0)
        return loses_ties;
    state->by_slot[first_key_slot(state)] = group->first_key;
    const predicate *needed = loses_ties && state->key_count == 1 ? state->beats : state->ties;
    return predicate_test_bounds(needed, state->by_slot) == MATCHES_NONE;
}

/* Takes about `round_rows` from the most promising candidates that are left. */
static lks_status choose_ranges(search *state, file_range **ranges, size_t *count, lks_error *error)
{
    for (uint64_t left = state->round_rows; left && state->next < state->candidate_count;) {
        candidate *group = &state->candidates[state->next];
        row_range *rows = &group->part.rows;
        uint64_t size = rows->end - rows->begin;
        if (cannot_win(state, group)) {
            lks_amount *skipped = &state->figures.skipped[LKS_STAGE_STATISTICS];
            skipped->rows += size;
            skipped->row_groups += group->is_whole;
            skipped->bytes += group->is_whole ? group->bytes : 0;
            state->next++;
            continue;
        }
        file_range taken = group->part;
        if (size / 4 <= state->round_rows)
            state->next++;
        else if (state->reads_tails)
            taken.rows.begin = rows->end -= state->round_rows;
        else
            taken.rows.end = rows->begin += state->round_rows;
        group->is_whole = false;
        left -= MIN(left, size);
        TRY_PUSH(state->setting->memory, *ranges, *count, taken, error);
    }
    state->round_rows = MIN(state->round_rows, UINT64_MAX / GROWTH) * GROWTH;
    return LKS_OK;
}

/* Turns the last column's row numbers into positions. */
typedef struct positioner {
    row_source source;
    const size_t *origins;
} positioner;

static lks_status positioner_next(row_source *self, batch *rows, lks_error *error)
{
    TRY(self->input->next(self->input, rows, error));
    if (rows->row_count == 0)
        return LKS_OK;
    size_t file = CONTAINER_OF(self, positioner, source)->origins[rows->file];
    uint64_t *numbers = (uint64_t *)rows->columns[rows->column_count - 1].values.data;
    for (size_t row = 0, count = rows->row_count; row < count; row++)
        numbers[row] = row_position(file, numbers[row]);
    return LKS_OK;
}

static lks_status add_threshold(const search *state, scan_request *request, lks_error *error)
{
    if (!state->ties || state->key_count == 0 || state->terms[0]->kind != BOUND_INPUT)
        return LKS_OK;
    return request_add_filter(request, state->ties, state->setting->memory, error);
}

static lks_status read_ranges(search *state, file_range *ranges, size_t count, lks_error *error)
{
    scan_request request = state->request;
    scan_source scanned;
    positioner positioned = {{positioner_next, NULL, &scanned.source}, NULL};
    file_ranges_sort(ranges, count);
    TRY(request_keep_ranges(&request, ranges, count, state->setting->memory, &positioned.origins,
                            error));
    TRY(add_threshold(state, &request, error));
    TRY(scan_source_open(&scanned, &request, error));
    row_source *source = &positioned.source;
    lks_status status =
        source_project(&source, state->terms, state->key_count + 1, state->setting, error);
    if (status == LKS_OK)
        status = sorter_add(state->best, source, error);
    source_close(source);
    return status;
}

/* The rows whose first key comes before `last`, or with `or_equal` also those that equal it. */
static lks_status make_threshold(const search *state, const value *last, bool or_equal,
                                 const predicate **result, lks_error *error)
{
    const sort_key *key = &state->keys[0];
    const field *column = state->terms[0]->type;
    arena *memory = state->setting->memory;
    size_t slot = first_key_slot(state), count = 0;
    const predicate *parts[2] = {NULL, NULL};
    if (last->kind != VALUE_NULL) {
        static const lks_filter_kind kinds[2][2] = {{LKS_FILTER_LT, LKS_FILTER_LE},
                                                    {LKS_FILTER_GT, LKS_FILTER_GE}};
        TRY(predicate_compare(slot, column, kinds[key->descending][or_equal], last, memory,
                              &parts[count++], error));
    } else if (!key->nulls_first) {
        TRY(predicate_is_null(slot, column, false, memory, &parts[count++], error));
    }
    if (last->kind == VALUE_NULL ? or_equal : key->nulls_first)
        TRY(predicate_is_null(slot, column, true, memory, &parts[count++], error));
    return predicate_combine(PREDICATE_OR, parts, count, memory, result, error);
}

static lks_status raise_threshold(search *state, lks_error *error)
{
    static const predicate anything = {.kind = PREDICATE_TRUE, .is_pure = true};
    const batch *rows;
    size_t row;
    TRY(sorter_cutoff(state->best, &rows, &row, error));
    if (!rows)
        return LKS_OK;
    state->last_position = (uint64_t)vector_get(&rows->columns[state->key_count], row).integer;
    state->ties = state->beats = &anything;
    if (state->key_count == 0 || state->terms[0]->type->collation)
        return LKS_OK;
    value last = vector_get(&rows->columns[0], row);
    TRY(make_threshold(state, &last, true, &state->ties, error));
    return make_threshold(state, &last, false, &state->beats, error);
}

static lks_status read_candidates(search *state, lks_error *error)
{
    size_t count = state->candidate_count;
    if (count == 0)
        return LKS_OK;
    qsort(state->candidates, count, sizeof(candidate), compare_promise);
    state->reads_tails = count == 1 ? state->keys[0].descending
                                    : position_of(&state->candidates[0]) >
                                          position_of(&state->candidates[count - 1]);
    while (state->next < count) {
        file_range *ranges = NULL;
        size_t range_count = 0;
        TRY(choose_ranges(state, &ranges, &range_count, error));
        if (range_count == 0)
            break;
        TRY(read_ranges(state, ranges, range_count, error));
        TRY(raise_threshold(state, error));
    }
    return LKS_OK;
}

/* With no keys, only the footers at the table's end are needed. */
static lks_status search_from_end(search *state, lks_error *error)
{
    for (size_t count = 1; state->unread_count > 0 && !state->ties; count *= GROWTH) {
        TRY(list_candidates(state, state->unread_count - MIN(count, state->unread_count), 1,
                            error));
        TRY(read_candidates(state, error));
    }
    return LKS_OK;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const scan_file *)left)->path, ((const scan_file *)right)->path);
}

static lks_status drop_losing_files(search *state, lks_error *error)
{
    const scan_file *chosen;
    size_t count, kept = 0;
    TRY(state->spec->choose_files(state->spec->argument, state->ties, &chosen, &count, error));
    scan_file *sorted = arena_copy(state->setting->memory, chosen, count * sizeof *chosen);
    TRY_ALLOC(sorted, error);
    qsort(sorted, count, sizeof *sorted, compare_paths);
    for (size_t i = 0; i < state->unread_count; i++) {
        if (bsearch(&state->request.files[state->unread[i]], sorted, count, sizeof *sorted,
                    compare_paths))
            state->unread[kept++] = state->unread[i];
    }
    state->figures.skipped[LKS_STAGE_FILE_STATISTICS].files += state->unread_count - kept;
    state->unread_count = kept;
    return LKS_OK;
}

/* The best of a few files spread over the table beats most of the others, whose footers are then
 * never read. Samples grow when that stops being so. */
static lks_status search_by_samples(search *state, lks_error *error)
{
    for (size_t size = SAMPLE_FILES; state->unread_count > 0;) {
        size_t before = state->unread_count, step = MAX(1, before / size);
        TRY(list_candidates(state, (before - 1) % step, step, error));
        state->round_rows = first_round_rows(state);
        TRY(read_candidates(state, error));
        if (state->ties && state->unread_count > 0)
            TRY(drop_losing_files(state, error));
        size *= state->unread_count > before / 2 ? GROWTH : 1;
    }
    return LKS_OK;
}

static lks_status keep_top_rows(search *state, scan_request *request, lks_error *error)
{
    const top_spec *spec = state->spec;
    size_t *outputs = ARENA_NEW(state->setting->memory, size_t, state->key_count), count;
    TRY_ALLOC(outputs, error);
    for (size_t k = 0; k < state->key_count; k++) {
        const bound_expression *key = spec->terms[spec->order.keys[k].column];
        outputs[k] = key->kind == BOUND_INPUT ? key->input : NO_COLUMN;
    }
    const top_rows_spec chosen = {state->best, spec->count, outputs, state->key_count};
    TRY(request_keep_top_rows(request, &chosen, state->setting, spec->joiner, &count, error));
    state->figures.rows_matched -= count; /* the scan that fetches them counts them again */
    return LKS_OK;
}

static lks_status keep_candidates(const search *state, scan_request *request, lks_error *error)
{
    file_range *ranges = ARENA_NEW(state->setting->memory, file_range, state->candidate_count);
    TRY_ALLOC(ranges, error);
    for (size_t i = 0; i < state->candidate_count; i++)
        ranges[i] = state->candidates[i].part;
    return request_keep_ranges(request, ranges, state->candidate_count, state->setting->memory,
                               NULL, error);
}

static lks_status run_search(search *state, scan_request *request, lks_error *error)
{
    TRY(start_search(state, request, error));
    if (state->key_count == 0) {
        TRY(search_from_end(state, error));
        return keep_top_rows(state, request, error);
    }
    if (state->spec->choose_files && state->terms[0]->kind == BOUND_INPUT &&
        request->file_count / 4 > SAMPLE_FILES) {
        TRY(search_by_samples(state, error));
        return keep_top_rows(state, request, error);
    }
    TRY(list_candidates(state, 0, 1, error));
    uint64_t rows = 0;
    for (size_t i = 0; i < state->candidate_count; i++)
        rows += state->candidates[i].part.rows.end - state->candidates[i].part.rows.begin;
    /* When the top rows are much of the table, one reading is better than two. */
    if (rows / 4 <= MAX(state->spec->count, FIRST_ROUND_ROWS / 4))
        return keep_candidates(state, request, error);
    TRY(read_candidates(state, error));
    return keep_top_rows(state, request, error);
}

lks_status narrow_to_top(scan_request *request, const top_spec *spec,
                         const operator_setting *setting, lks_error *error)
{
    if (spec->count > MAX_TOP_ROWS || request->file_count > UINT64_MAX / row_position(1, 0) ||
        request->disabled_stages & STAGE_BIT(LKS_STAGE_STATISTICS))
        return LKS_OK;
    search state = {.spec = spec, .setting = setting};
    lks_status status = run_search(&state, request, error);
    monitor_add(setting->watch, &state.figures);
    sorter_free(state.best);
    return status;
}
