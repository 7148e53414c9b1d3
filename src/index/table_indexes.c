#include "index/table_indexes.h"

#include <stdlib.h>
#include <xxhash.h>

static void destroy_indexes(shared *head)
{
    table_indexes *indexes = CONTAINER_OF(head, table_indexes, head);
    mutex_destroy(&indexes->lock);
    condition_destroy(&indexes->has_built);
    arena_free(&indexes->memory);
    free(indexes);
}

static lks_status add_declared(table_indexes *indexes, const char *name, lks_error *error)
{
    for (const declared_column *known = indexes->declared; known; known = known->next) {
        if (strcmp(known->name, name) == 0)
            return LKS_OK;
    }
    declared_column *added = ARENA_NEW(&indexes->memory, declared_column, 1);
    TRY_ALLOC(added, error);
    *added = (declared_column){arena_string(&indexes->memory, name), indexes->declared};
    TRY_ALLOC(added->name, error);
    indexes->declared = added;
    return LKS_OK;
}

lks_status index_declare(table_indexes *indexes, const char *name, lks_error *error)
{
    if (!name)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the name of a column to index is NULL");
    mutex_lock(&indexes->lock);
    lks_status status = add_declared(indexes, name, error);
    mutex_unlock(&indexes->lock);
    return status;
}

static lks_status attach_indexes(lks_table *table, shared **attached, lks_error *error)
{
    table_indexes *indexes = calloc(1, sizeof *indexes);
    TRY_ALLOC(indexes, error);
    shared_init(&indexes->head, destroy_indexes);
    mutex_init(&indexes->lock);
    condition_init(&indexes->has_built);
    lks_status status = LKS_OK;
    for (size_t i = 0; status == LKS_OK && i < table->options.index_column_count; i++)
        status = index_declare(indexes, table->options.index_columns[i], error);
    if (status == LKS_OK)
        *attached = table_attachment(table, &indexes->head);
    shared_release(&indexes->head);
    return status;
}

lks_status index_scope_init(index_scope *scope, const table_files *chosen, monitor *watch,
                            arena *memory, lks_error *error)
{
    lks_table *table = chosen->table;
    shared *attached = table_attachment(table, NULL);
    if (!attached)
        TRY(attach_indexes(table, &attached, error));
    mutex_lock(&table->lock);
    int64_t epoch = table->read_nanos;
    mutex_unlock(&table->lock);
    *scope = (index_scope){table, chosen->state, CONTAINER_OF(attached, table_indexes, head),
                           epoch, watch,         memory,
                           NULL};
    return LKS_OK;
}

digest digest_add(digest so_far, const void *data, size_t size)
{
    XXH128_hash_t part = XXH3_128bits(data, size);
    XXH128_hash_t both =
        XXH3_128bits((uint64_t[]){so_far.low, so_far.high, part.low64, part.high64}, 32);
    return (digest){both.low64, both.high64};
}

digest digest_add_text(digest so_far, const char *text)
{
    return digest_add(so_far, text, text ? strlen(text) : 0);
}

digest digest_add_field(digest so_far, const field *column)
{
    int64_t traits[] = {column->type,      column->nullable,
                        column->is_json,   column->precision,
                        column->scale,     column->byte_width,
                        column->unit,      column->has_id ? column->id : INT64_MIN,
                        !column->timezone, (int64_t)column->child_count};
    so_far = digest_add_text(digest_add(so_far, traits, sizeof traits), column->name);
    if (column->timezone)
        so_far = digest_add_text(so_far, column->timezone);
    for (size_t i = 0; i < column->child_count; i++)
        so_far = digest_add_field(so_far, &column->children[i]);
    return so_far;
}

digest digest_of_column_in_0_1(const index_scope *scope, column_ref column)
{
    digest result = {0};
    for (size_t i = 0; i < column.depth; i++) {
        const field *step = column.path[i];
        result = digest_add_text(result, field_stored_name(step));
        /* A namesake in another case takes the files that spell it its way. */
        const field *parent = i ? column.path[i - 1] : scope->schema;
        for (size_t c = 0; c < parent->child_count; c++) {
            const char *name = parent->children[c].name;
            if (names_match_any_case(name, step->name) && strcmp(name, step->name) != 0)
                result = digest_add_text(result, name);
        }
        if (scope->state->source.matching == MATCH_BY_ID)
            result = digest_add(result, &step->id, sizeof step->id);
        const field_rule *rule = field_rule_of(scope->state->source.rules, step);
        for (size_t name = 0; name < rule->name_count; name++)
            result = digest_add_text(result, rule->names[name]);
    }
    return result;
}

digest digest_of_column(const index_scope *scope, column_ref column)
{
    digest result = digest_of_column_in_0_1(scope, column);
    type_id type = column_ref_field(&column)->type;
    return type == TYPE_DATE || type == TYPE_TIMESTAMP ? digest_add_text(result, "exact times")
                                                       : result;
}

static cache_key key_of(const index_scope *scope, item_kind kind, digest *name)
{
    name->high ^= kind;
    return (cache_key){scope->table->source.cache_owner, CACHE_INDEX, name, sizeof *name};
}

shared *index_item_get(const index_scope *scope, item_kind kind, digest name)
{
    return cache_get(scope->table->source.context->cache, key_of(scope, kind, &name));
}

void index_item_put(const index_scope *scope, item_kind kind, digest name, shared *item,
                    size_t size)
{
    cache_put(scope->table->source.context->cache, key_of(scope, kind, &name), item, size);
}

void side_watch_start(monitor *side, const monitor *watch)
{
    monitor_init(side);
    side->cancelled = watch ? watch->cancelled : NULL;
    side->deadline_nanos = watch ? watch->deadline_nanos : 0;
}

void side_watch_finish(monitor *side, monitor *watch)
{
    lks_stats stats;
    monitor_read(side, &stats);
    monitor_count_io(watch, stats.requests, stats.bytes_read, stats.files_opened);
    monitor_destroy(side);
}

lks_status ignore_stored_index(const index_scope *scope, lks_status status, const lks_error *cause,
                               lks_error *error)
{
    if (ends_query(status))
        return error_copy(error, cause);
    monitor_remark(scope->watch, LKS_STAGE_VALUE_INDEX, "a stored index is ignored: %s",
                   cause->message);
    return LKS_OK;
}
