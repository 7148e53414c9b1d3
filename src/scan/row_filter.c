#include "scan/row_filter.h"

#include <stdlib.h>

/* A window's values are gone over several times, so they should stay in a core's own cache. */
#define WINDOW_SIZE (384.0 * KIB)

enum { WINDOW_ROOM = WINDOW_ROWS + BUFFER_SLACK, FEW_MATCHES = 64 };

/* A column as decoded for the present window. */
typedef struct window_column {
    vector values;
    bool is_read, is_loaded;
    bool is_narrowed; /* only the values at `survivors` are of rows that still match */
    buffer survivors;
} window_column;

typedef struct conjunct {
    const predicate *test;
    size_t place; /* as written */
    double cost;  /* per row */
    uint64_t seen, passed;
    bool tried_dictionary;
} conjunct;

struct row_filter {
    scan_setup *setup;
    group_columns *columns;
    evaluator *evaluator;
    arena memory;
    window_column *by_slot;
    const vector **vectors;
    size_t *slots; /* that it reads */
    size_t slot_count;
    const predicate *undecided; /* what the conjuncts are of */
    bool has_run;               /* in this row group */
    conjunct *conjuncts;
    size_t conjunct_count, conjunct_room;

    uint8_t matches[WINDOW_ROWS / 8 + BUFFER_SLACK];
    uint32_t passed[WINDOW_ROOM], picks[WINDOW_ROOM];
};

lks_status row_filter_new(row_filter **result, scan_setup *setup, lks_error *error)
{
    row_filter *filter = *result = malloc(sizeof *filter);
    TRY_ALLOC(filter, error);
    memset(filter, 0, offsetof(row_filter, matches));
    filter->setup = setup;
    TRY_ALLOC(filter->by_slot = ARENA_NEW(&filter->memory, window_column, setup->slot_count),
              error);
    TRY_ALLOC(filter->vectors = ARENA_NEW(&filter->memory, const vector *, setup->slot_count),
              error);
    TRY_ALLOC(filter->slots = ARENA_NEW(&filter->memory, size_t, setup->slot_count), error);
    return evaluator_new(&filter->evaluator, setup->request.source.context, error);
}

void row_filter_free(row_filter *filter)
{
    if (!filter)
        return;
    if (filter->evaluator)
        evaluator_free(filter->evaluator);
    for (size_t slot = 0; filter->by_slot && slot < filter->setup->slot_count; slot++) {
        vector_free(&filter->by_slot[slot].values);
        buffer_free(&filter->by_slot[slot].survivors);
    }
    arena_free(&filter->memory);
    free(filter);
}

static lks_status add_slot(row_filter *filter, size_t slot, lks_error *error)
{
    window_column *column = &filter->by_slot[slot];
    if (column->is_read)
        return LKS_OK;
    column->is_read = true;
    filter->slots[filter->slot_count++] = slot;
    filter->vectors[slot] = &column->values;
    if (column->values.field)
        return LKS_OK;
    return vector_init(&column->values, slot_field(filter->setup, slot),
                       filter->setup->request.source.context, error);
}

/* Decompression is most of a conjunct's cost, and the rest is about a byte's worth per row. */
static double cost_of(const group_plan *plan, const predicate *test)
{
    const size_t *first_part = plan->file->layout->first_part;
    double cost = test->is_pure && !test->is_computed ? 1 : 16;
    for (size_t i = 0; i < test->slot_count; i++) {
        for (size_t part = first_part[test->slots[i]]; part < first_part[test->slots[i] + 1];
             part++)
            cost +=
                (double)plan->chunks[part].uncompressed_size / (double)plan->chunks[part].row_count;
    }
    return cost;
}

/* What it costs to rule out one row. */
static double rank_of(const conjunct *test)
{
    return test->cost * (double)(test->seen + 2) / (double)(test->seen - test->passed + 1);
}

/* One that may fail stays behind those that were written before it. */
static bool should_pass(const conjunct *later, const conjunct *earlier)
{
    return rank_of(earlier) > rank_of(later) &&
           !(later->test->may_fail && earlier->place < later->place);
}

static void reorder(row_filter *filter)
{
    for (size_t i = 1; i < filter->conjunct_count; i++) {
        conjunct moved = filter->conjuncts[i];
        size_t place = i;
        for (; place > 0 && should_pass(&moved, &filter->conjuncts[place - 1]); place--)
            filter->conjuncts[place] = filter->conjuncts[place - 1];
        filter->conjuncts[place] = moved;
    }
}

/* The tests that must all pass: the children of an AND, or else the filter itself. */
static size_t split_conjuncts(const predicate *const *filter, const predicate *const **tests)
{
    bool is_and = (*filter)->kind == PREDICATE_AND;
    *tests = is_and ? (*filter)->children : filter;
    return is_and ? (*filter)->child_count : 1;
}

static bool is_conjunct_of(const predicate *whole, const predicate *test)
{
    const predicate *const *tests;
    size_t count = split_conjuncts(&whole, &tests);
    while (count > 0 && tests[count - 1] != test)
        count--;
    return count > 0;
}

static lks_status take_conjuncts(row_filter *filter, const predicate *undecided, lks_error *error)
{
    const predicate *const *tests;
    size_t count = split_conjuncts(&undecided, &tests);
    if (count > filter->conjunct_room)
        TRY_ALLOC(filter->conjuncts = ARENA_NEW(&filter->memory, conjunct, count), error);
    filter->conjunct_room = MAX(filter->conjunct_room, count);
    filter->conjunct_count = count;
    filter->undecided = undecided;
    for (size_t i = 0; i < count; i++)
        filter->conjuncts[i] = (conjunct){.test = tests[i],
                                          .place = i,
                                          .cost = cost_of(filter->columns->plan, tests[i]),
                                          .tried_dictionary = filter->has_run};
    return LKS_OK;
}

lks_status row_filter_start(row_filter *filter, group_columns *columns, lks_error *error)
{
    const scan_request *request = &filter->setup->request;
    const predicate *whole = columns->plan->filter;
    filter->columns = columns;
    filter->has_run = false;
    while (filter->slot_count > 0)
        filter->by_slot[filter->slots[--filter->slot_count]].is_read = false;
    for (size_t i = 0; i < whole->slot_count; i++)
        TRY(add_slot(filter, whole->slots[i], error));
    for (size_t i = 0;
         !stage_is_on(filter->setup, LKS_STAGE_LATE_MATERIALIZE) && i < request->output_count; i++)
        TRY(add_slot(filter, request->outputs[i].slot, error));

    return take_conjuncts(filter, whole, error);
}

size_t row_filter_window_rows(const row_filter *filter)
{
    double row_size = 0;
    for (size_t i = 0; i < filter->conjunct_count; i++)
        row_size += filter->conjuncts[i].cost;
    return (size_t)MIN(1 + WINDOW_SIZE / row_size, (double)WINDOW_ROWS);
}

bool row_filter_reads(const row_filter *filter, size_t slot)
{
    return filter->by_slot[slot].is_read;
}

static lks_status drop_non_survivors(row_filter *filter, window_column *column, size_t count,
                                     lks_error *error)
{
    vector kept;
    lks_status status =
        vector_init(&kept, column->values.field, filter->setup->request.source.context, error);
    if (status == LKS_OK)
        status = vector_append_keeping_codes(
            &kept, &column->values, (const uint32_t *)column->survivors.data, count, error);
    vector_free(&column->values);
    column->values = kept;
    column->is_narrowed = false;
    return status;
}

/* Makes a slot's vector hold exactly the rows that still match. */
static lks_status load(row_filter *filter, size_t slot, const row_request *rows, workspace *scratch,
                       lks_error *error)
{
    window_column *column = &filter->by_slot[slot];
    if (column->is_loaded)
        return column->is_narrowed ? drop_non_survivors(filter, column, rows->rows.count, error)
                                   : LKS_OK;
    column->is_loaded = true;
    vector_clear(&column->values);
    return group_columns_read(filter->columns, slot, rows,
                              stage_is_on(filter->setup, LKS_STAGE_DICTIONARIES), scratch,
                              &column->values, error);
}

/* Keeps the `count` rows set in `matches`. */
static lks_status narrow(row_filter *filter, row_request *rows, size_t count, const kernels *tier,
                         lks_error *error)
{
    uint32_t *passed = rows->rows.picks ? filter->passed : filter->picks;
    tier->positions(passed, filter->matches, rows->rows.count, 0);
    if (rows->rows.picks)
        tier->gather(filter->picks, rows->rows.picks, sizeof *passed, passed, count);
    rows->rows = select_picks(rows->rows.span, filter->picks, count);
    if (count < FEW_MATCHES) /* whole pages of the next column may have none */
        rows->followed_to = 0;
    for (size_t i = 0; i < filter->slot_count; i++) {
        window_column *column = &filter->by_slot[filter->slots[i]];
        if (!column->is_loaded)
            continue;
        if (column->is_narrowed) {
            tier->gather(column->survivors.data, column->survivors.data, sizeof *passed, passed,
                         count);
        } else {
            TRY(buffer_reserve(&column->survivors, column->values.memory, count * sizeof *passed, 0,
                               error));
            memcpy(column->survivors.data, passed, count * sizeof *passed);
        }
        column->is_narrowed = true;
    }
    return LKS_OK;
}

static lks_status any_entry_matches(row_filter *filter, const predicate *test,
                                    const vector *entries, bool *matches, lks_error *error)
{
    size_t slot = test->slots[0];
    buffer bits = {0};
    TRY(buffer_reserve(&bits, entries->memory, bitmap_size(entries->length), 0, error));
    filter->vectors[slot] = entries;
    lks_status status = predicate_test_rows(test, filter->vectors, entries->length,
                                            filter->evaluator, bits.data, error);
    filter->vectors[slot] = &filter->by_slot[slot].values;
    *matches = status != LKS_OK || entries->kernels->count_bits(bits.data, 0, entries->length) > 0;
    buffer_free(&bits);
    return status;
}

static lks_status matches_null(const predicate *test, bool *matches, lks_error *error)
{
    bounds *by_slot = calloc(test->slots[0] + 1, sizeof *by_slot);
    TRY_ALLOC(by_slot, error);
    by_slot[test->slots[0]] = bounds_of_constant(&(value){.kind = VALUE_NULL});
    *matches = predicate_test_bounds(test, by_slot) != MATCHES_NONE;
    free(by_slot);
    return LKS_OK;
}

/* When every value of a chunk is in its dictionary, that may show that none matches. */
static lks_status try_dictionary(row_filter *filter, conjunct *test, workspace *scratch,
                                 bool *is_hopeless, lks_error *error)
{
    enum { ROWS_PER_ENTRY = 4 }; /* with fewer, testing the rows themselves costs little more */
    const group_plan *plan = filter->columns->plan;
    const predicate *check = test->test;
    test->tried_dictionary = true;
    const leaf_projection *leaf =
        check->slot_count == 1 ? file_plan_flat_leaf(plan->file, check->slots[0]) : NULL;
    if (!leaf || leaf->needs_cast || !check->is_pure || !is_conjunct_of(plan->filter, check) ||
        !stage_is_on(filter->setup, LKS_STAGE_DICTIONARIES))
        return LKS_OK;
    size_t part = plan->file->layout->first_part[check->slots[0]];
    const column_chunk *chunk = &plan->chunks[part];
    page_cursor *pages = &filter->columns->leaves[part].pages;
    if (!chunk->only_dictionary) {
        monitor_remark(filter->setup->request.watch, LKS_STAGE_DICTIONARIES,
                       "\"%s\" is not wholly dictionary-encoded", leaf->target->name);
        return LKS_OK;
    }
    TRY(error_prefix(error, page_cursor_load_dictionary(pages, SIZE_MAX, scratch, error),
                     "column \"%s\"", chunk->leaf->path));
    if (!pages->dictionary || pages->dictionary->entries.length == 0 ||
        (!check->tests_equality &&
         pages->dictionary->entries.length * ROWS_PER_ENTRY > chunk->row_count))
        return LKS_OK;
    bool matches;
    TRY(any_entry_matches(filter, check, &pages->dictionary->entries, &matches, error));
    if (!matches)
        TRY(matches_null(check, &matches, error));
    *is_hopeless = !matches;
    return LKS_OK;
}

static lks_status run_conjunct(row_filter *filter, conjunct *test, row_request *rows,
                               bool needs_picks, workspace *scratch, lks_error *error)
{
    size_t count = rows->rows.count;
    for (size_t i = 0; i < test->test->slot_count; i++)
        TRY(load(filter, test->test->slots[i], rows, scratch, error));
    TRY(predicate_test_rows(test->test, filter->vectors, count, filter->evaluator, filter->matches,
                            error));
    size_t passed = scratch->kernels->count_bits(filter->matches, 0, count);
    test->seen += count;
    test->passed += passed;
    if (passed > 0 && passed < count && needs_picks)
        return narrow(filter, rows, passed, scratch->kernels, error);
    rows->rows.count = passed;
    return LKS_OK;
}

lks_status row_filter_run(row_filter *filter, row_request *rows, const predicate *undecided,
                          bool needs_picks, workspace *scratch, bool *is_hopeless, lks_error *error)
{
    for (size_t i = 0; i < filter->slot_count; i++)
        filter->by_slot[filter->slots[i]].is_loaded =
            filter->by_slot[filter->slots[i]].is_narrowed = false;
    if (undecided->kind == PREDICATE_TRUE)
        return LKS_OK;
    if (undecided != filter->undecided)
        TRY(take_conjuncts(filter, undecided, error));
    filter->has_run = true;
    for (size_t i = 0;
         !stage_is_on(filter->setup, LKS_STAGE_LATE_MATERIALIZE) && i < filter->slot_count; i++)
        TRY(load(filter, filter->slots[i], rows, scratch, error));
    reorder(filter);
    for (size_t i = 0; i < filter->conjunct_count && rows->rows.count > 0; i++) {
        conjunct *test = &filter->conjuncts[i];
        if (!test->tried_dictionary)
            TRY(try_dictionary(filter, test, scratch, is_hopeless, error));
        if (*is_hopeless)
            rows->rows.count = 0;
        else
            TRY(run_conjunct(filter, test, rows, needs_picks || i + 1 < filter->conjunct_count,
                             scratch, error));
    }
    return LKS_OK;
}

static lks_status output_loaded(const window_column *column, size_t first, size_t count,
                                bool allow_codes, uint32_t *room, vector *out, lks_error *error)
{
    const uint32_t *picks =
        column->is_narrowed ? (const uint32_t *)column->survivors.data + first : room;
    if (!column->is_narrowed && !allow_codes)
        return vector_append_range(out, &column->values, first, count, error);
    for (size_t i = 0; !column->is_narrowed && i < count; i++)
        room[i] = (uint32_t)(first + i);
    if (allow_codes)
        return vector_append_keeping_codes(out, &column->values, picks, count, error);
    return vector_append_picks(out, &column->values, picks, count, error);
}

lks_status row_filter_output(row_filter *filter, const row_request *rows, size_t first,
                             size_t count, workspace *scratch, batch *result, lks_error *error)
{
    row_request part = row_request_part(rows, first, count);
    for (size_t i = 0; i < filter->slot_count; i++) {
        size_t slot = filter->slots[i];
        size_t output = filter->setup->output_of[slot];
        if (output == NOT_OUTPUT)
            continue;
        bool allow_codes = filter->setup->request.outputs[output].allow_codes;
        vector *out = &result->columns[output];
        out->size_limit = filter->columns->size_limit;
        if (filter->by_slot[slot].is_loaded)
            TRY(output_loaded(&filter->by_slot[slot], first, count, allow_codes, filter->passed,
                              out, error));
        else
            TRY(group_columns_read(filter->columns, slot, &part, allow_codes, scratch, out, error));
        out->size_limit = 0;
    }
    return LKS_OK;
}
