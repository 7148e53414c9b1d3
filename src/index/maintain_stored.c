/* Bringing a stored index up to date. What is new is published before what is old is removed, and
 * a reader that loses a segment scans its files, so neither needs a lock. */
#include "index/maintain.h"

#include "table/partition.h"

enum { MAX_SEGMENTS = 8 };

/* Values with no list of files are a build that is still running, or one that died. */
#define ABANDONED_MICROS (INT64_C(24) * 3600 * 1000000)

typedef struct old_segment {
    const folder_entry *entry;
    segment *part; /* a reference, or NULL if it is damaged */
    uint64_t live_rows, live_files;
    bool is_kept;
} old_segment;

typedef struct update {
    index_call *call;
    index_folder *folder;
    segment_prefix prefix;
    old_segment *old;
    size_t old_count;
} update;

static lks_status open_folder(update *task, lks_error *error)
{
    const index_scope *scope = &task->call->scope;
    lks_object_info info;
    if (!scope->state->root && !scope->table->options.index_folder &&
        store_stat(scope->table->source.store, scope->table->path, &info, NULL, NULL) != LKS_OK)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "%s: it has no folder of its own, so name an index folder", scope->table->uri);
    TRY(index_folder_get(scope, true, &task->folder, error));
    if (!task->folder->store->operations.create)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "%s: this store cannot be written to, so name an index folder elsewhere",
                    scope->table->uri);
    return LKS_OK;
}

static lks_status remove_entry(const update *task, const folder_entry *entry, lks_error *error)
{
    lks_store *store = task->folder->store;
    if (!entry)
        return LKS_OK;
    const char *path = path_join(task->folder->path, entry->name, task->call->scope.memory);
    TRY_ALLOC(path, error);
    lks_error cause = {0};
    lks_status status = store->operations.remove(store->self, path, &cause);
    if (status == LKS_OK || status == LKS_ERROR_NOT_FOUND)
        return LKS_OK;
    return store_blame(store, path, lks_error_set(error, status, cause.message), error);
}

static lks_status load_old(update *task, const folder_entry *entry, lks_error *error)
{
    const index_call *call = task->call;
    TRY_PUSH(call->scope.memory, task->old, task->old_count, ((old_segment){.entry = entry}),
             error);
    old_segment *old = &task->old[task->old_count - 1];
    lks_error cause;
    lks_status status = segment_load(&call->scope, task->folder, entry, &old->part, &cause);
    if (status == LKS_ERROR_CORRUPT || status == LKS_ERROR_NOT_FOUND)
        return LKS_OK;
    if (status != LKS_OK && status != LKS_ERROR_UNSUPPORTED)
        return error_copy(error, &cause);

    /* Another version's segment is not ours to judge, nor that of a column with a like name. */
    if (!old->part ||
        !digests_equal(old->part->column, digest_of_column(&call->scope, call->column))) {
        shared_release(old->part ? &old->part->head : NULL);
        task->old_count--;
        return LKS_OK;
    }
    for (size_t i = 0; i < call->files.count; i++) {
        const segment_file *file = segment_find_file(old->part, call->files.identities[i].content);
        old->live_files += file != NULL;
        old->live_rows += file ? file->rows : 0;
    }
    old->is_kept = old->live_files > 0 && old->live_rows >= old->part->rows / 2;
    return LKS_OK;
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
            if (old->is_kept && (!smallest || old->live_rows < smallest->live_rows))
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
        const segment_file *kept = find_kept(task, call->files.identities[i].content);
        if (kept)
            call->stats.rows += kept->rows;
        else
            numbers[count++] = i;
    }
    call->stats.files = call->files.count;
    call->stats.files_read = count;
    return count ? segment_write(call, task->folder, &task->prefix, numbers, count, error) : LKS_OK;
}

static lks_status remove_old(const update *task, lks_error *error)
{
    const index_folder *folder = task->folder;
    for (size_t i = 0; i < task->old_count; i++) {
        const old_segment *old = &task->old[i];
        if (old->is_kept) {
            task->call->stats.bytes += old->entry->info.size + old->part->values.size;
            continue;
        }
        TRY(remove_entry(task, old->entry, error));
        TRY(remove_entry(task, index_folder_partner(folder, old->entry, VALUES_SUFFIX), error));
    }
    for (size_t i = 0; i < folder->count; i++) {
        const folder_entry *entry = &folder->entries[i];
        if (entry_is_named(entry, &task->prefix, VALUES_SUFFIX) &&
            !index_folder_partner(folder, entry, FILES_SUFFIX) &&
            entry->info.modified_micros < os_wall_micros() - ABANDONED_MICROS)
            TRY(remove_entry(task, entry, error));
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
    task->prefix = segment_prefix_of(names, depth);
    TRY(open_folder(task, error));
    for (size_t i = 0; i < task->folder->count; i++) {
        if (entry_is_named(&task->folder->entries[i], &task->prefix, FILES_SUFFIX))
            TRY(load_old(task, &task->folder->entries[i], error));
    }
    limit_segments(task);
    TRY(add_new_files(task, error));
    return remove_old(task, error);
}

static lks_status run_removal(update *task, lks_error *error)
{
    const index_scope *scope = &task->call->scope;
    lks_operand column;
    TRY(operand_split(&(lks_operand){.name = task->call->name}, NULL, scope->memory, &column,
                      error));
    task->prefix = segment_prefix_of(column.path, column.depth);
    TRY(open_folder(task, error));
    size_t removed = 0;
    for (size_t i = 0; i < task->folder->count; i++) {
        const folder_entry *entry = &task->folder->entries[i];
        if (entry_is_named(entry, &task->prefix, FILES_SUFFIX) ||
            entry_is_named(entry, &task->prefix, VALUES_SUFFIX)) {
            TRY(remove_entry(task, entry, error));
            removed++;
        }
    }
    if (removed == 0)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "%s: column \"%s\" has no stored index",
                    scope->table->uri, task->call->name);
    return LKS_OK;
}

static lks_status finish(update *task, lks_status status)
{
    task->call->scope.indexes->stored_changes++;
    for (size_t i = 0; i < task->old_count; i++)
        shared_release(task->old[i].part ? &task->old[i].part->head : NULL);
    shared_release(task->folder ? &task->folder->head : NULL);
    return status;
}

lks_status index_call_store(index_call *call, lks_error *error)
{
    update task = {.call = call};
    return finish(&task, run_update(&task, error));
}

lks_status index_call_remove(index_call *call, lks_error *error)
{
    update task = {.call = call};
    return finish(&task, run_removal(&task, error));
}
