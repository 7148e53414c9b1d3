#include "query/query.h"

#include "expr/syntax/parser.h"
#include "query/run.h"

#include <stdlib.h>

static void destroy_query(shared *head)
{
    lks_query *query = CONTAINER_OF(head, lks_query, head);
    if (query->latest)
        shared_release(&query->latest->head);
    if (query->table)
        lks_table_close(query->table);
    mutex_destroy(&query->lock);
    arena_free(&query->memory);
    free(query);
}

lks_query *lks_query_new(lks_table *table)
{
    lks_query *query = calloc(1, sizeof *query);
    if (!query)
        return NULL;
    shared_init(&query->head, destroy_query);
    mutex_init(&query->lock);
    query->spec.limit = NO_LIMIT;
    if (table)
        query->table = table_retain(table);
    else
        error_format(&query->failure, LKS_ERROR_ARGUMENT, "a query needs a table");
    return query;
}

void lks_query_free(lks_query *query)
{
    if (query)
        shared_release(&query->head);
}

lks_table *query_table(const lks_query *query)
{
    return query->table;
}

static bool can_build(const lks_query *query)
{
    return query && query->failure.status == LKS_OK;
}

static lks_status add_filter(lks_query *query, const expression *filter)
{
    return filter_and(query->spec.filter, filter, &query->memory, &query->spec.filter,
                      &query->failure);
}

void lks_query_where(lks_query *query, const lks_filter *filter)
{
    const expression *copy;
    if (can_build(query) &&
        expression_of_filter(filter, &query->memory, &copy, &query->failure) == LKS_OK)
        (void)add_filter(query, copy);
}

static bool has_text(lks_query *query, const char *text, const char *what)
{
    if (can_build(query) && !text)
        error_format(&query->failure, LKS_ERROR_ARGUMENT, "%s was given NULL", what);
    return can_build(query);
}

void lks_query_where_params(lks_query *query, const char *text, const lks_value *params,
                            size_t param_count)
{
    const parse_options options = {.params = params, .param_count = param_count};
    const expression *filter;
    if (has_text(query, text, "where") &&
        filter_parse(text, &options, &query->memory, &filter, &query->failure) == LKS_OK)
        (void)add_filter(query, filter);
}

void lks_query_where_text(lks_query *query, const char *text)
{
    lks_query_where_params(query, text, NULL, 0);
}

static lks_status push_text(lks_query *query, text_list *list, const char *text)
{
    const char *copy = arena_string(&query->memory, text);
    TRY_ALLOC(copy, &query->failure);
    TRY_PUSH(&query->memory, list->items, list->count, copy, &query->failure);
    return LKS_OK;
}

void query_add_text(lks_query *query, text_list *list, const char *text, const char *what)
{
    if (has_text(query, text, what))
        (void)push_text(query, list, text);
}

void lks_query_select(lks_query *query, const char *text)
{
    if (query)
        query_add_text(query, &query->spec.select, text, "select");
}

void lks_query_group_by(lks_query *query, const char *text)
{
    if (query)
        query_add_text(query, &query->spec.group_by, text, "group by");
}

void lks_query_having(lks_query *query, const char *text)
{
    if (query)
        query_add_text(query, &query->spec.having, text, "having");
}

void lks_query_order_by(lks_query *query, const char *text)
{
    if (query)
        query_add_text(query, &query->spec.order_by, text, "order by");
}

void lks_query_distinct(lks_query *query)
{
    if (query)
        query->spec.distinct = true;
}

void lks_query_limit(lks_query *query, uint64_t rows)
{
    if (query)
        query->spec.limit = rows;
}

bool lks_query_has_limit(const lks_query *query)
{
    return query && query->spec.limit != NO_LIMIT;
}

void lks_query_offset(lks_query *query, uint64_t rows)
{
    if (query)
        query->spec.offset = rows;
}

void lks_query_head(lks_query *query, uint64_t rows)
{
    if (query)
        query->spec.limit = MIN(query->spec.limit, rows);
}

void lks_query_batch_rows(lks_query *query, uint64_t rows)
{
    if (query)
        query->spec.batch_rows = rows;
}

void lks_query_use_table_schema(lks_query *query)
{
    if (query)
        query->spec.uses_table_schema = true;
}

static bool is_choice(lks_query *query, unsigned choice, unsigned count, const char *what)
{
    if (can_build(query) && choice >= count)
        error_format(&query->failure, LKS_ERROR_ARGUMENT, "there is no %s %u", what, choice);
    return can_build(query);
}

void lks_query_string_layout(lks_query *query, lks_string_layout layout)
{
    if (is_choice(query, layout, LKS_STRINGS_DICTIONARY + 1, "string layout"))
        query->spec.strings = layout;
}

void lks_query_use_stage(lks_query *query, lks_stage stage, bool enabled)
{
    if (!is_choice(query, stage, LKS_STAGE_COUNT, "stage"))
        return;
    query->spec.disabled_stages &= ~STAGE_BIT(stage);
    query->spec.disabled_stages |= enabled ? 0 : STAGE_BIT(stage);
}

void lks_query_timeout(lks_query *query, uint64_t milliseconds)
{
    const uint64_t century = UINT64_C(100) * 365 * 86400 * 1000;
    if (!query)
        return;
    query->timeout_ms = milliseconds;
    query->has_timeout = milliseconds < century;
}

void lks_query_on_progress(lks_query *query, lks_progress_callback callback, void *argument)
{
    if (!query)
        return;
    query->on_progress = callback;
    query->progress_argument = argument;
}

void lks_query_on_warning(lks_query *query, void (*callback)(void *argument, const char *text),
                          void *argument)
{
    if (!query)
        return;
    query->on_warning = callback;
    query->warning_argument = argument;
}

void lks_query_cancel(lks_query *query)
{
    if (query)
        query->cancelled = true;
}

static void destroy_record(shared *head)
{
    run_record *record = CONTAINER_OF(head, run_record, head);
    monitor_destroy(&record->watch);
    free(record);
}

lks_status query_begin_record(lks_query *query, run_record **record, lks_error *error)
{
    TRY_ALLOC(query, error);
    if (query->failure.status != LKS_OK)
        return error_copy(error, &query->failure);
    run_record *fresh = *record = calloc(1, sizeof *fresh);
    TRY_ALLOC(fresh, error);
    shared_init(&fresh->head, destroy_record);
    monitor_init(&fresh->watch);
    fresh->watch.cancelled = &query->cancelled;
    fresh->watch.on_progress = query->on_progress;
    fresh->watch.progress_argument = query->progress_argument;
    if (query->has_timeout)
        fresh->watch.deadline_nanos = os_monotonic_nanos() + (int64_t)query->timeout_ms * 1000000;

    return LKS_OK;
}

void query_show_record(lks_query *query, run_record *record)
{
    shared_retain(&record->head);
    mutex_lock(&query->lock);
    run_record *previous = query->latest;
    query->latest = record;
    mutex_unlock(&query->lock);
    if (previous)
        shared_release(&previous->head);
}

void lks_query_stats(lks_query *query, lks_stats *stats)
{
    if (!stats)
        return;
    *stats = (lks_stats){0};
    if (!query)
        return;
    mutex_lock(&query->lock);
    if (query->latest)
        monitor_read(&query->latest->watch, stats);
    mutex_unlock(&query->lock);
}

const char *lks_query_warning(lks_query *query, size_t index)
{
    if (!query)
        return NULL;
    mutex_lock(&query->lock);
    const char *text =
        query->latest ? monitor_remark_at(&query->latest->watch, TOPIC_WARNING, index) : NULL;
    mutex_unlock(&query->lock);
    return text;
}
