#include "index/resident.h"

#include <stdlib.h>

enum {
    /* A table's indexes keep to less than the cache's half of the budget. More would evict each
     * other, and be built again for each query. */
    SHARE_IN_EIGHTHS = 3,
    /* Past that share one is still built now and then, so that those no longer used give way. */
    DECLINED_PER_BUILD = 256,
    WAIT_MILLISECONDS = 20
};

typedef struct acquisition {
    resident_set *set;
    const index_scope *scope;
    const known_files *files;
    digest kind; /* of the column, its type and its collation */
    size_t *missing, missing_count;
    atomic_size_t built_count;
    atomic_bool has_failure;
    monitor *watch;
} acquisition;

static void destroy_resident(shared *head)
{
    resident *held = CONTAINER_OF(head, resident, head);
    held->owner->resident_bytes -= held->size;
    shared_release(&held->owner->head);
    file_index_free(&held->index);
    free(held);
}

static size_t share_of_budget(const index_scope *scope)
{
    return memory_budget(scope->table->source.context->memory) / 8 * SHARE_IN_EIGHTHS;
}

/* A file's next version takes the place of its last. */
static digest name_of(const acquisition *task, size_t file)
{
    digest place = task->files->identities[file].place;
    return (digest){place.low ^ task->kind.low, place.high ^ task->kind.high};
}

static void find_missing(acquisition *task)
{
    resident_set *set = task->set;
    task->missing_count = 0;
    for (size_t file = 0; file < set->file_count; file++) {
        if (set->by_file[file] || (set->not_needed && set->not_needed[file]))
            continue;
        shared *cached = index_item_get(task->scope, ITEM_RESIDENT, name_of(task, file));
        resident *held = cached ? CONTAINER_OF(cached, resident, head) : NULL;
        if (held && digests_equal(held->content, task->files->identities[file].content)) {
            set->by_file[file] = held;
        } else {
            shared_release(cached);
            task->missing[task->missing_count++] = file;
        }
    }
}

static bool has_room(const index_scope *scope)
{
    return scope->indexes->resident_bytes < share_of_budget(scope);
}

static lks_status build_resident(acquisition *task, size_t file, lks_error *error)
{
    const index_scope *scope = task->scope;
    resident *held = calloc(1, sizeof *held);
    TRY_ALLOC(held, error);
    shared_init(&held->head, destroy_resident);
    shared_retain(&scope->indexes->head);
    held->owner = scope->indexes;
    held->content = task->files->identities[file].content;
    file_index_source source = {
        &scope->state->source, &task->files->items[file], scope->schema, task->set->column,
        task->set->collation,  share_of_budget(scope),    task->watch,   scope->watch};
    lks_status status = file_index_build(&held->index, &source, error);
    held->is_too_large = status == LKS_ERROR_LIMIT;
    if (held->is_too_large) {
        file_index_free(&held->index);
        held->index = (file_index){0};
    } else if (status != LKS_OK) {
        shared_release(&held->head);
        return status;
    }
    held->size = sizeof *held + file_index_size(&held->index);
    held->owner->resident_bytes += held->size;
    index_item_put(scope, ITEM_RESIDENT, name_of(task, file), &held->head, held->size);
    task->set->by_file[file] = held;
    task->built_count += !held->is_too_large;
    return LKS_OK;
}

/* A file that cannot be indexed is left to the scan, which may not need the part at fault. */
static lks_status build_one(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    acquisition *task = argument;
    lks_error cause;
    bool is_due = has_room(task->scope) || index == 0;
    lks_status status = is_due ? build_resident(task, task->missing[index], &cause) : LKS_OK;
    monitor_add(task->scope->watch, &(lks_stats){.work_done = 1});
    if (ends_query(status))
        return error_copy(error, &cause);
    if (status != LKS_OK && !atomic_exchange(&task->has_failure, true))
        task->set->failure = cause;
    return LKS_OK;
}

/* A builder in another process is one that a fork left behind. */
static lks_status become_builder(const index_scope *scope, lks_error *error)
{
    table_indexes *indexes = scope->indexes;
    int64_t process = os_process_id();
    for (;;) {
        mutex_lock(&indexes->lock);
        if (indexes->builder == process)
            condition_wait_for(&indexes->has_built, &indexes->lock, WAIT_MILLISECONDS);
        bool is_free = indexes->builder != process;
        indexes->builder = process;
        mutex_unlock(&indexes->lock);
        if (is_free)
            return LKS_OK;
        TRY(monitor_check(scope->watch, error));
    }
}

static lks_status build_missing(acquisition *task, lks_error *error)
{
    const index_scope *scope = task->scope;
    const file_source *source = &scope->state->source;
    TRY(become_builder(scope, error));
    find_missing(task);
    monitor side;
    side_watch_start(&side, scope->watch);
    task->watch = &side;
    monitor_add(scope->watch, &(lks_stats){.work_total = task->missing_count});
    lks_status status = parallel_for(source->context->threads, task->missing_count,
                                     store_parallelism(source->store, source->context), build_one,
                                     task, scope->watch, error);
    side_watch_finish(&side, scope->watch);
    task->watch = NULL;
    task->set->built_count = task->built_count;

    mutex_lock(&scope->indexes->lock);
    scope->indexes->builder = 0;
    condition_broadcast(&scope->indexes->has_built);
    mutex_unlock(&scope->indexes->lock);
    return status;
}

static digest kind_of(const resident_set *set, const index_scope *scope)
{
    digest kind = digest_of_column(scope, set->column);
    kind = digest_add_field(kind, column_ref_field(&set->column));
    if (!set->collation)
        return kind;
    kind = digest_add_text(kind, set->collation->name);
    return digest_add(kind, &set->collation->version, sizeof set->collation->version);
}

static bool is_time_to_build(const acquisition *task)
{
    if (task->missing_count == 0 || has_room(task->scope))
        return task->missing_count > 0;
    table_indexes *indexes = task->scope->indexes;
    if (atomic_fetch_add(&indexes->builds_declined, task->missing_count) < DECLINED_PER_BUILD)
        return false;
    indexes->builds_declined = 0;
    return true;
}

lks_status resident_set_acquire(resident_set *set, const index_scope *scope,
                                const known_files *files, lks_error *error)
{
    acquisition task = {set, scope, files, kind_of(set, scope),
                        .missing = ARENA_NEW(scope->memory, size_t, files->count)};
    set->by_file = ARENA_NEW(scope->memory, resident *, files->count);
    if (!set->by_file || !task.missing)
        return FAIL_MEMORY(error);
    set->file_count = files->count;
    find_missing(&task);
    return is_time_to_build(&task) ? build_missing(&task, error) : LKS_OK;
}

void resident_set_release(resident_set *set)
{
    for (size_t file = 0; file < set->file_count; file++) {
        if (set->by_file[file])
            shared_release(&set->by_file[file]->head);
    }
    set->by_file = NULL;
    set->file_count = 0;
}
