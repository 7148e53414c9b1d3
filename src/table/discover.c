/* Finds out what kind of table a path names, in as few trips to the store as it can. */
#include "table/delta/delta.h"
#include "table/hive.h"

typedef struct discovery {
    lks_table *table;
    monitor *watch;
    folder_tree *tree;
    snapshot *delta; /* set when it is a Delta table, and the tree is then not used */

    atomic_bool has_delta;
    lks_error outcomes[2]; /* of opening a Delta log and of listing, on a remote store */
} discovery;

static bool lists_whole(const lks_table *table)
{
    return !table->options.partition_types;
}

static lks_status start_at_glob(discovery *state, lks_error *error)
{
    folder_tree *tree = state->tree;
    TRY(folder_tree_start_at_glob(tree, state->table->path, error));
    bool whole = lists_whole(state->table) && tree->pattern.part_count > 1;
    return folder_tree_list_root(tree, whole, NULL, state->watch, error);
}

static lks_status start_at_folder(discovery *state, lks_error *error)
{
    lks_table *table = state->table;
    const char *log = path_join(table->path, DELTA_LOG_FOLDER, &state->tree->memory);
    TRY_ALLOC(log, error);
    lks_object_info info;
    lks_status status = store_stat(table->source.store, log, &info, state->watch, error);
    if (status == LKS_OK)
        status = delta_snapshot_open(table, NULL, state->watch, &state->delta, error);
    else if (status == LKS_ERROR_NOT_FOUND)
        status = LKS_OK;
    if (status != LKS_OK || state->delta)
        return status;
    TRY(folder_tree_start_at_folder(state->tree, table->path, error));
    return folder_tree_list_root(state->tree, lists_whole(table), NULL, state->watch, error);
}

static lks_status guess(void *argument, size_t index, size_t worker, lks_error *unused)
{
    (void)worker, (void)unused;
    discovery *state = argument;
    lks_error *outcome = &state->outcomes[index];
    if (index == 0) {
        outcome->status =
            delta_snapshot_open(state->table, NULL, state->watch, &state->delta, outcome);
        state->has_delta = outcome->status == LKS_OK && state->delta;
    } else {
        outcome->status = folder_tree_list_root(state->tree, lists_whole(state->table),
                                                &state->has_delta, state->watch, outcome);
    }
    return LKS_OK;
}

/* When neither guess finds anything, the path may still be an object with no extension. */
static lks_status start_at_remote_object(discovery *state, const lks_error *failure,
                                         lks_error *error)
{
    lks_table *table = state->table;
    lks_object_info info;
    lks_status status = store_stat(table->source.store, table->path, &info, state->watch, error);
    if (status != LKS_OK || info.is_folder) {
        bool says_more = failure->status != LKS_OK && failure->status != LKS_ERROR_UNSUPPORTED;
        if (says_more || (status == LKS_OK && failure->status != LKS_OK))
            return error_copy(error, failure);
        return status == LKS_ERROR_NOT_FOUND && table->declared_schema ? LKS_OK : status;
    }
    shared_release(&state->tree->head);
    TRY(folder_tree_new(&state->tree, table, error));
    return folder_tree_start_at_file(state->tree, table->path, &info, error);
}

/* Tries for a Delta log and lists the folder at once. */
static lks_status start_at_remote_folder(discovery *state, lks_error *error)
{
    const file_source *source = &state->table->source;
    const lks_error *log = &state->outcomes[0];
    const lks_error *listing = &state->outcomes[1];
    TRY(folder_tree_start_at_folder(state->tree, state->table->path, error));
    TRY(parallel_for(source->context->threads, 2, store_parallelism(source->store, source->context),
                     guess, state, state->watch, error));
    TRY(monitor_check(state->watch, error));
    if (state->has_delta)
        return LKS_OK;
    if (listing->status == LKS_ERROR_CANCELLED) {
        if (log->status != LKS_OK)
            return error_copy(error, log);
        return folder_tree_list_root(state->tree, lists_whole(state->table), NULL, state->watch,
                                     error);
    }
    if (listing->status == LKS_OK && state->tree->root->contents->count > 0)
        return LKS_OK;
    if (lks_status_is_retryable(listing->status))
        return error_copy(error, listing);
    return start_at_remote_object(state, listing, error);
}

static lks_status start_at_version(discovery *state, lks_error *error)
{
    TRY(delta_snapshot_open(state->table, NULL, state->watch, &state->delta, error));
    if (state->delta)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_ARGUMENT, "%s: it is not a Delta table, so it has no versions",
                state->table->uri);
}

/* A name that exists is itself, whatever wildcards it holds. */
static lks_status start(discovery *state, lks_error *error)
{
    lks_table *table = state->table;
    lks_store *store = table->source.store;
    bool is_remote = store->operations.is_remote;
    bool may_be_glob = path_is_glob(table->path) && strncmp(store->label, "http", 4) != 0;
    if (table->options.has_version || table->options.as_of)
        return start_at_version(state, error);
    if (is_remote && may_be_glob && strchr(table->path, '*'))
        return start_at_glob(state, error);
    if (is_remote && !may_be_glob && file_kind_of(table->path) != FILE_PARQUET)
        return start_at_remote_folder(state, error);

    lks_object_info info;
    lks_status status = store_stat(store, table->path, &info, state->watch, error);
    if (status == LKS_ERROR_NOT_FOUND && may_be_glob)
        return start_at_glob(state, error);
    TRY(status);
    if (!info.is_folder)
        return folder_tree_start_at_file(state->tree, table->path, &info, error);
    return is_remote ? start_at_remote_folder(state, error) : start_at_folder(state, error);
}

static lks_status open_once(lks_table *table, monitor *watch, snapshot **result, lks_error *error)
{
    discovery state = {.table = table, .watch = watch};
    TRY(folder_tree_new(&state.tree, table, error));
    lks_status status = start(&state, error);
    if (status == LKS_OK && state.delta)
        *result = state.delta;
    else if (status == LKS_OK)
        status =
            hive_snapshot_open(table, state.tree, snapshot_open_path, NULL, watch, result, error);
    if (state.tree)
        shared_release(&state.tree->head);
    return status;
}

lks_status snapshot_open_path(lks_table *table, void *unused, monitor *watch, snapshot **result,
                              lks_error *error)
{
    (void)unused;
    lks_status status = open_once(table, watch, result, error);
    for (int i = 0; i < MAX_RESTARTS && status == LKS_ERROR_CHANGED; i++)
        status = open_once(table, watch, result, error);
    return status;
}

typedef struct path_list {
    lks_store *store;
    const char *const *paths;
    tree_entry *entries;
    bool *is_folder;
    monitor *watch;
} path_list;

/* A remote object with a Parquet name is taken on trust, as a filter may yet rule it out. */
static lks_status describe_path(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const path_list *list = argument;
    const char *path = list->paths[index];
    lks_object_info info = {0};
    if (!list->store->operations.is_remote || file_kind_of(path) != FILE_PARQUET)
        TRY(store_stat(list->store, path, &info, list->watch, error));
    list->entries[index] = (tree_entry){.path = path, .size = info.size};
    list->is_folder[index] = info.is_folder;
    return LKS_OK;
}

static lks_status start_at_paths(folder_tree *tree, const char *const *paths, monitor *watch,
                                 arena *scratch, lks_error *error)
{
    const file_source *source = &tree->source;
    size_t count = 0;
    while (paths[count])
        count++;
    path_list list = {source->store, paths, ARENA_NEW(scratch, tree_entry, count),
                      ARENA_NEW(scratch, bool, count), watch};
    if (!list.entries || !list.is_folder)
        return FAIL_MEMORY(error);
    TRY(parallel_for(source->context->threads, count,
                     store_parallelism(source->store, source->context), describe_path, &list, watch,
                     error));
    for (size_t i = 0; i < count; i++) {
        if (list.is_folder[i])
            TRY_ALLOC(list.entries[i].path = path_join(paths[i], "", scratch), error);
    }
    return folder_tree_start_at_paths(tree, list.entries, count, error);
}

lks_status snapshot_open_paths(lks_table *table, void *paths, monitor *watch, snapshot **result,
                               lks_error *error)
{
    if (table->options.has_version || table->options.as_of)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a list of files has no versions");
    folder_tree *tree;
    TRY(folder_tree_new(&tree, table, error));
    arena scratch = {0};
    lks_status status = start_at_paths(tree, paths, watch, &scratch, error);
    arena_free(&scratch);
    if (status == LKS_OK)
        status = hive_snapshot_open(table, tree, snapshot_open_paths, paths, watch, result, error);
    shared_release(&tree->head);
    return status;
}
