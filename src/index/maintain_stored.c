/* Bringing a stored index up to date. What is new is published before what is old is removed, and
 * a reader that loses a segment scans its files, so neither needs a lock. */
#include "index/maintain.h"

#include "index/segment_search.h"
#include "store/local.h"

enum { MAX_SEGMENTS = 8 };

/* One of the column's segments. After the purge, all that it holds is wanted. */
typedef struct old_segment {
    const folder_entry *entry;
    segment *part; /* a reference */
    bool is_kept;
} old_segment;

typedef struct update {
    index_call *call;
    old_segment *old;
    size_t old_count;
} update;

static void release_folder(index_call *call)
{
    shared_release(call->folder ? &call->folder->head : NULL);
    call->folder = NULL;
}

/* Lists it anew. */
static lks_status open_folder(index_call *call, lks_error *error)
{
    const index_scope *scope = &call->scope;
    lks_object_info info;
    if (!scope->state->root && !scope->table->options.index_folder &&
        store_stat(scope->table->source.store, scope->table->path, &info, NULL, NULL) != LKS_OK)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "%s: it has no folder of its own, so name an index folder", scope->table->uri);
    release_folder(call);
    TRY(index_folder_get(scope, true, &call->folder, error));
    if (!call->folder->store->operations.create)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "%s: this store cannot be written to, so name an index folder elsewhere",
                    scope->table->uri);
    return LKS_OK;
}

static lks_status load_old(update *task, const folder_entry *entry, lks_error *error)
{
    const index_call *call = task->call;
    TRY_PUSH(call->scope.memory, task->old, task->old_count, ((old_segment){.entry = entry}),
             error);
    old_segment *old = &task->old[task->old_count - 1];
    lks_status status = segment_load(&call->scope, call->folder, entry, &old->part, error);
    /* Another column may have a like name. One of 0.1's that cannot be used is built again. */
    if (status == LKS_OK) {
        old->is_kept =
            segment_is_of_column(&call->scope, call->folder->store, old->part, call->column);
        if (old->is_kept ||
            digests_equal(old->part->column, digest_of_column_in_0_1(&call->scope, call->column)))
            return LKS_OK;
    }
    shared_release(old->part ? &old->part->head : NULL);
    task->old_count--;
    bool is_unusable = status == LKS_ERROR_CORRUPT || status == LKS_ERROR_NOT_FOUND ||
                       status == LKS_ERROR_UNSUPPORTED;
    return is_unusable ? LKS_OK : status;
}

/* Each search visits every segment, so when there are many the smaller half is built again. */
static void limit_segments(update *task)
{
    size_t kept = 0;
    for (size_t i = 0; i < task->old_count; i++)
        kept += task->old[i].is_kept;
    for (size_t excess = kept >= MAX_SEGMENTS ? kept - MAX_SEGMENTS / 2 : 0; excess > 0; excess--) {
        old_segment *smallest = NULL;
        for (size_t i = 0; i < task->old_count; i++) {
            old_segment *old = &task->old[i];
            if (old->is_kept && (!smallest || old->part->rows < smallest->part->rows))
                smallest = old;
        }
        if (smallest)
            smallest->is_kept = false;
    }
}

static const segment_file *find_kept(const update *task, digest identity)
{
    for (size_t i = 0; i < task->old_count; i++) {
        const segment_file *file =
            task->old[i].is_kept ? segment_find_file(task->old[i].part, identity) : NULL;
        if (file)
            return file;
    }
    return NULL;
}

static lks_status add_new_files(update *task, lks_error *error)
{
    index_call *call = task->call;
    size_t *numbers = ARENA_NEW(call->scope.memory, size_t, call->files.count), count = 0;
    TRY_ALLOC(numbers, error);
    for (size_t i = 0; i < call->files.count; i++) {
        const segment_file *kept = find_kept(task, stored_identity(&call->files, i));
        if (kept)
            call->stats.rows += kept->rows;
        else
            numbers[count++] = i;
    }
    call->stats.files = call->files.count;
    call->stats.files_read = count;
    return count ? segment_write(call, numbers, count, error) : LKS_OK;
}

static lks_status remove_old(const update *task, lks_error *error)
{
    for (size_t i = 0; i < task->old_count; i++) {
        const old_segment *old = &task->old[i];
        if (old->is_kept)
            task->call->stats.bytes += old->entry->info.size + old->part->values.size;
        else
            TRY(segment_remove(task->call, old->entry, error));
    }
    return LKS_OK;
}

static lks_status run_update(update *task, lks_error *error)
{
    index_call *call = task->call;
    if (call->options->collation)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a stored index is in byte order; build one in memory for a collation");
    TRY(index_call_find_column(call, error));
    const char *names[MAX_SCHEMA_DEPTH + 1];
    size_t depth = MIN(call->column.depth, COUNT_OF(names));
    for (size_t i = 0; i < depth; i++)
        names[i] = call->column.path[i]->name;
    call->prefix = segment_prefix_of(names, depth);
    TRY(open_folder(call, error));
    if (store_is_local(call->folder->store))
        TRY(index_call_find_access(call, error));
    if (call->folder->count > 0) {
        TRY(index_call_purge(call, error));
        TRY(open_folder(call, error));
    }
    for (size_t i = 0; i < call->folder->count; i++) {
        if (entry_is_named(&call->folder->entries[i], &call->prefix, FILES_SUFFIX))
            TRY(load_old(task, &call->folder->entries[i], error));
    }
    limit_segments(task);
    TRY(add_new_files(task, error));
    return remove_old(task, error);
}

static lks_status run_removal(index_call *call, lks_error *error)
{
    const index_scope *scope = &call->scope;
    lks_operand column;
    TRY(operand_split(&(lks_operand){.name = call->name}, NULL, scope->memory, &column, error));
    call->prefix = segment_prefix_of(column.path, column.depth);
    TRY(open_folder(call, error));
    size_t removed = 0;
    for (size_t i = 0; i < call->folder->count; i++) {
        const folder_entry *entry = &call->folder->entries[i];
        if (entry_is_named(entry, &call->prefix, FILES_SUFFIX) ||
            (entry_is_named(entry, &call->prefix, VALUES_SUFFIX) &&
             !index_folder_partner(call->folder, entry, FILES_SUFFIX))) {
            TRY(segment_remove(call, entry, error));
            removed++;
        }
    }
    if (removed == 0)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "%s: column \"%s\" has no stored index",
                    scope->table->uri, call->name);
    return LKS_OK;
}

static lks_status finish(index_call *call, lks_status status)
{
    call->scope.indexes->stored_changes++;
    release_folder(call);
    return status;
}

lks_status index_call_store(index_call *call, lks_error *error)
{
    update task = {.call = call};
    lks_status status = run_update(&task, error);
    for (size_t i = 0; i < task.old_count; i++)
        shared_release(&task.old[i].part->head);
    return finish(call, status);
}

static lks_status run_purge(index_call *call, lks_error *error)
{
    TRY(open_folder(call, error));
    if (call->folder->count == 0)
        return LKS_OK;
    TRY(identify_files(&call->scope, call->all.files, NULL, true, &call->files, error));
    if (store_is_local(call->folder->store))
        TRY(index_call_find_access(call, error));
    return index_call_purge(call, error);
}

lks_status index_call_purge_stored(index_call *call, lks_error *error)
{
    return finish(call, run_purge(call, error));
}

lks_status index_call_remove(index_call *call, lks_error *error)
{
    return finish(call, run_removal(call, error));
}
