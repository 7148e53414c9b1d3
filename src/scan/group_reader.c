#include "scan/group_reader.h"

/* The rows looked at for one batch: few enough to keep a query responsive. */
#define STRETCH_ROWS ((uint64_t)1 << 20)

/* Up to this, a second round trip would cost more than the bytes that it might save. */
#define REMOTE_EAGER_SIZE (2 * MIB)

/* Past this, a guess that all will be needed is not worth its memory. */
enum { EAGER_SHARE_OF_BUDGET = 16 };

lks_status group_reader_open(group_reader *reader, const group_plan *plan, row_range rows,
                             prefetch *fetched, lks_error *error)
{
    scan_setup *setup = plan->file->setup;
    reader->plan = plan;
    reader->left = rows;
    reader->has_fetched = false;
    reader->is_filtering = plan->filter->kind != PREDICATE_TRUE;
    TRY(group_columns_init(&reader->columns, plan, rows, fetched, &reader->memory, error));
    if (reader->is_filtering && !reader->filter)
        TRY(row_filter_new(&reader->filter, setup, error));
    if (reader->is_filtering)
        TRY(row_filter_start(reader->filter, &reader->columns, error));
    TRY_ALLOC(reader->late_slots = ARENA_NEW(&reader->memory, size_t, setup->request.output_count),
              error);
    reader->late_count = 0;
    for (size_t slot = 0; slot < setup->slot_count; slot++) {
        if (setup->output_of[slot] != NOT_OUTPUT &&
            !(reader->is_filtering && row_filter_reads(reader->filter, slot)))
            reader->late_slots[reader->late_count++] = slot;
    }
    return LKS_OK;
}

void group_reader_close(group_reader *reader)
{
    group_columns_free(&reader->columns);
    arena_reset(&reader->memory);
    reader->plan = NULL;
}

void group_reader_free(group_reader *reader)
{
    group_reader_close(reader);
    row_filter_free(reader->filter);
    buffer_free(&reader->window_picks);
    buffer_free(&reader->batch_picks);
    arena_free(&reader->memory);
    *reader = (group_reader){0};
}

/* Moves `left` to the next candidate row, and returns its span. NULL when there is none. */
static const candidate_rows *next_span(group_reader *reader)
{
    size_t index = group_plan_find(reader->plan, reader->left.begin);
    const candidate_rows *span = &reader->plan->spans[index];
    bool is_over = index == reader->plan->span_count ||
                   MAX(span->begin, reader->left.begin) >= reader->left.end;
    reader->left.begin = is_over ? reader->left.end : MAX(span->begin, reader->left.begin);
    return is_over ? NULL : span;
}

static lks_status want_slot(group_reader *reader, size_t slot, lks_error *error)
{
    const group_plan *plan = reader->plan;
    row_range left = reader->left;
    for (size_t i = group_plan_find(plan, left.begin);
         i < plan->span_count && plan->spans[i].begin < left.end;) {
        uint64_t begin = MAX(plan->spans[i].begin, left.begin);
        uint64_t end = plan->spans[i].end;
        /* Gaps as short as deleted rows leave are not worth finding the pages of. */
        for (i++; i < plan->span_count && plan->spans[i].begin < end + 16; i++)
            end = plan->spans[i].end;
        TRY(group_columns_want(&reader->columns, slot,
                               &(row_request){begin, select_all(MIN(end, left.end) - begin), 0},
                               error));
    }
    return LKS_OK;
}

/* Fetches what is sure or likely to be read of the rest of the range. */
static lks_status fetch_ahead(group_reader *reader, lks_error *error)
{
    const scan_setup *setup = reader->plan->file->setup;
    prefetch *fetched = reader->columns.fetched;
    reader->has_fetched = true;
    if (!setup->costs.has_latency ||
        (!reader->is_filtering && setup->request.limit < reader->left.end - reader->left.begin))
        return LKS_OK;
    for (size_t slot = 0; slot < setup->slot_count; slot++) {
        if (setup->output_of[slot] != NOT_OUTPUT ||
            (reader->is_filtering && row_filter_reads(reader->filter, slot)))
            TRY(want_slot(reader, slot, error));
    }
    bool wants_all = !reader->is_filtering || fetched->wanted_size <= REMOTE_EAGER_SIZE;
    if (!wants_all && setup->request.limit >= reader->left.end - reader->left.begin &&
        fetched->wanted_size <= memory_budget(fetched->pool) / EAGER_SHARE_OF_BUDGET)
        TRY(group_plan_expects_many(reader->plan, &reader->memory, &wants_all, error));
    if (!wants_all) {
        prefetch_cancel(fetched);
        for (size_t slot = 0; slot < setup->slot_count; slot++) {
            if (row_filter_reads(reader->filter, slot))
                TRY(want_slot(reader, slot, error));
        }
    }
    return group_columns_fetch(&reader->columns, error);
}

/* Takes the candidates among the next `size` rows that share the filter of the first span. */
static lks_status take_window(group_reader *reader, const candidate_rows *span, size_t size,
                              row_request *window, lks_error *error)
{
    const candidate_rows *end_of_spans = reader->plan->spans + reader->plan->span_count;
    uint64_t first = reader->left.begin;
    uint64_t limit = MIN(first + size, reader->left.end);
    const predicate *filter = span->filter;
    *window = (row_request){first, select_all(MIN(span->end, limit) - first),
                            MIN(span->end, reader->left.end)};
    if (span + 1 < end_of_spans && span[1].begin < limit && span[1].filter == filter) {
        memory_pool *memory = reader->plan->file->setup->request.source.context->memory;
        TRY(buffer_reserve(&reader->window_picks, memory, size * sizeof(uint32_t), 0, error));
        uint32_t *picks = (uint32_t *)reader->window_picks.data;
        size_t count = 0;
        for (; span < end_of_spans && span->begin < limit && span->filter == filter; span++) {
            uint32_t end = (uint32_t)(MIN(span->end, limit) - first);
            for (uint32_t row = (uint32_t)(MAX(span->begin, first) - first); row < end; row++)
                picks[count++] = row;
        }
        window->rows = select_picks(picks[count - 1] + 1, picks, count);
    }
    reader->left.begin += window->rows.span;
    return LKS_OK;
}

/* Adds `part` to the rows that the late columns are to be read for. */
static lks_status add_matches(group_reader *reader, const row_request *part, row_request *matches,
                              lks_error *error)
{
    selection *rows = &matches->rows;
    size_t count = part->rows.count;
    if (rows->count == 0)
        matches->first_row = part->first_row;
    uint32_t shift = (uint32_t)(part->first_row - matches->first_row);
    if (reader->late_count > 0 && (rows->picks || part->rows.picks || shift != rows->count)) {
        memory_pool *memory = reader->plan->file->setup->request.source.context->memory;
        size_t kept = rows->picks ? rows->count : 0;
        TRY(buffer_reserve(&reader->batch_picks, memory, (rows->count + count) * sizeof shift,
                           kept * sizeof shift, error));
        uint32_t *picks = (uint32_t *)reader->batch_picks.data;
        for (uint32_t i = (uint32_t)kept; i < rows->count; i++)
            picks[i] = i;
        for (size_t i = 0; i < count; i++)
            picks[rows->count + i] = shift + (uint32_t)selected(&part->rows, i);
        rows->picks = picks;
    }
    rows->count += count;
    rows->span = shift + part->rows.span;
    return LKS_OK;
}

static void give_up_range(group_reader *reader, const row_request *window, size_t candidate_count,
                          lks_stats *stats)
{
    const group_plan *plan = reader->plan;
    lks_amount *skipped = &stats->skipped[LKS_STAGE_DICTIONARIES];
    group_plan_add_rows(
        plan, candidate_count + group_plan_count(plan, reader->left.begin, reader->left.end),
        skipped);
    skipped->row_groups += window->first_row == plan->spans->begin;
    reader->left.begin = reader->left.end;
}

static lks_status filter_window(group_reader *reader, row_request *window,
                                const candidate_rows *span, filling *target, lks_error *error)
{
    size_t candidate_count = window->rows.count;
    bool has_outputs = target->rows.column_count > 0;
    bool is_hopeless = false;
    if (reader->is_filtering)
        TRY(row_filter_run(reader->filter, window, span->filter, has_outputs, target->scratch,
                           &is_hopeless, error));
    if (is_hopeless) {
        give_up_range(reader, window, candidate_count, &target->stats);
        return LKS_OK;
    }
    *(all_match(span) ? &target->stats.rows_proved : &target->stats.rows_filtered) +=
        candidate_count;
    target->stats.rows_matched += window->rows.count;
    if (reader->late_count > 0)
        target->stats.skipped[LKS_STAGE_LATE_MATERIALIZE].rows +=
            candidate_count - window->rows.count;
    return LKS_OK;
}

/* Passes over matches that need no reading: those that an offset drops, or that are only counted.
 */
static bool pass_known_matches(group_reader *reader, const candidate_rows *span, filling *target)
{
    uint64_t count = MIN(span->end, reader->left.end) - reader->left.begin;
    if (!all_match(span) || (target->to_skip == 0 && target->rows.column_count > 0))
        return false;
    if (target->to_skip > 0) {
        count = MIN(count, target->to_skip);
        target->to_skip -= count;
    } else {
        target->rows.row_count += count;
    }
    reader->left.begin += count;
    target->stats.rows_proved += count;
    target->stats.rows_matched += count;
    return true;
}

static lks_status scan_window(group_reader *reader, const candidate_rows *span, filling *target,
                              row_request *matches, lks_error *error)
{
    uint64_t room = target->most_rows - target->rows.row_count - matches->rows.count;
    size_t size = MIN(reader->is_filtering ? row_filter_window_rows(reader->filter) : STRETCH_ROWS,
                      all_match(span) ? room : target->window_rows);
    row_request window;
    TRY(take_window(reader, span, size, &window, error));
    target->rows_seen += window.rows.span;
    TRY(filter_window(reader, &window, span, target, error));

    size_t first = MIN(target->to_skip, window.rows.count);
    size_t count = MIN(window.rows.count - first,
                       target->row_limit - target->rows.row_count - matches->rows.count);
    target->to_skip -= first;
    if (count == 0 || target->rows.column_count == 0) {
        target->rows.row_count += count;
        return LKS_OK;
    }
    if (reader->is_filtering)
        TRY(row_filter_output(reader->filter, &window, first, count, target->scratch, &target->rows,
                              error));
    row_request part = row_request_part(&window, first, count);
    return add_matches(reader, &part, matches, error);
}

static lks_status read_late_columns(group_reader *reader, const row_request *matches,
                                    filling *target, lks_error *error)
{
    for (size_t i = 0; i < reader->late_count; i++)
        TRY(group_columns_want(&reader->columns, reader->late_slots[i], matches, error));
    TRY(group_columns_fetch(&reader->columns, error));
    bool is_last = !next_span(reader);
    return group_columns_read_outputs(&reader->columns, reader->late_slots, reader->late_count,
                                      matches, is_last, target->scratch, &target->rows, error);
}

lks_status group_reader_fill(group_reader *reader, filling *target, lks_error *error)
{
    monitor *watch = reader->plan->file->setup->request.watch;
    row_request matches = {0};
    uint64_t first_row = UINT64_MAX;
    reader->columns.size_limit = target->size_limit;
    for (const candidate_rows *span = next_span(reader); span; span = next_span(reader)) {
        first_row = MIN(first_row, reader->left.begin);
        if (target->rows.row_count + matches.rows.count >= target->most_rows ||
            (reader->left.begin - first_row >= STRETCH_ROWS && target->rows_seen > 0))
            break;
        if (pass_known_matches(reader, span, target)) {
            first_row = UINT64_MAX;
            continue;
        }
        if (!reader->has_fetched)
            TRY(fetch_ahead(reader, error));
        TRY(monitor_check(watch, error));
        TRY(scan_window(reader, span, target, &matches, error));
    }
    if (target->rows.row_count + matches.rows.count >= target->row_limit)
        reader->left.begin = reader->left.end; /* the query wants no more */
    if (matches.rows.count > 0 && reader->late_count > 0)
        TRY(read_late_columns(reader, &matches, target, error));
    target->rows.row_count += matches.rows.count;
    return LKS_OK;
}
