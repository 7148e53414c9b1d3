/* Finds out what kind of table a path names, in as few trips to the store as it can. A folder may
 * be a Delta table, be an Iceberg table, lie within a table that a log manages, or be plain. A
 * remote store is asked about all of these at once. */
#include "store/local.h"
#include "table/delta/delta.h"
#include "table/hive/hive.h"
#include "table/iceberg/iceberg.h"
#include "table/managed.h"

typedef struct discovery {
    lks_table *table;
    monitor *watch;
    folder_tree *tree;
    snapshot *result; /* set early for a table with a log, and the tree is then not used */
    bool has_version_hint;
    arena scratch;

    const char **folders; /* that are to be listed */
    size_t folder_count;
    managed_table above;     /* what manages one of those */
    atomic_bool is_managed;  /* so their listing is not needed */
    const char *const *list; /* the paths, if the table is a list of them */
} discovery;

/* One of several steps that run at once. Which failure counts depends on what the others find. */
typedef struct discovery_step {
    lks_status (*run)(discovery *state, lks_error *error);
    discovery *state;
    lks_error outcome;
} discovery_step;

static lks_status run_inquiry(void *inquiries, size_t index, size_t worker, lks_error *unused)
{
    (void)worker, (void)unused;
    discovery_step *self = (discovery_step *)inquiries + index;
    self->outcome.status = self->run(self->state, &self->outcome);
    return LKS_OK;
}

/* Fails only if it was stopped. A local store gets them in turn. */
static lks_status inquire(discovery *state, discovery_step *inquiries, size_t count,
                          lks_error *error)
{
    const file_source *source = &state->table->source;
    for (size_t i = 0; i < count; i++)
        inquiries[i].state = state;
    size_t width = store_lookup_parallelism(source->store, source->context);
    TRY(parallel_for(source->context->threads, count, width, run_inquiry, inquiries, state->watch,
                     error));
    return monitor_check(state->watch, error);
}

static lks_status outcome_of(const discovery_step *done, lks_error *error)
{
    return done->outcome.status == LKS_OK ? LKS_OK : error_copy(error, &done->outcome);
}

static bool lists_whole(const lks_table *table)
{
    return !table->options.partition_types;
}

static managed_check check_of(const discovery *state)
{
    const file_source *source = &state->table->source;
    return (managed_check){source->context, source->store, MANAGED_FOR_READING, state->watch};
}

static lks_status note_folder(discovery *state, const char *path, lks_error *error)
{
    TRY_PUSH(&state->scratch, state->folders, state->folder_count, path, error);
    return LKS_OK;
}

static lks_status look_above(discovery *state, lks_error *error)
{
    managed_check check = check_of(state);
    TRY(managed_find_above(&check, state->folders, state->folder_count, &state->scratch,
                           &state->above, error));
    if (state->above.format)
        state->is_managed = true;
    return LKS_OK;
}

static lks_status refuse_if_managed(const discovery *state, lks_error *error)
{
    managed_check check = check_of(state);
    return managed_refuse(&check, &state->above, error);
}

/* Does `work` while making sure that no log manages the noted folders. */
static lks_status unless_managed(discovery *state, lks_status (*work)(discovery *, lks_error *),
                                 lks_error *error)
{
    if (state->folder_count == 0)
        return work(state, error);
    discovery_step steps[] = {{.run = look_above}, {.run = work}};
    TRY(inquire(state, steps, COUNT_OF(steps), error));
    TRY(refuse_if_managed(state, error));
    TRY(outcome_of(&steps[1], error));
    return outcome_of(&steps[0], error);
}

static lks_status open_log(discovery *state, lks_error *error)
{
    TRY(delta_snapshot_open(state->table, NULL, state->watch, &state->result, error));
    if (state->result)
        state->is_managed = true;
    return LKS_OK;
}

static lks_status look_for_hint(discovery *state, lks_error *error)
{
    const lks_store *store = state->table->source.store;
    if (strncmp(store->label, "http", 4) == 0 && !store->operations.create)
        return LKS_OK; /* a web server is asked for the given URL alone */
    TRY(iceberg_has_version_hint(state->table, state->watch, &state->has_version_hint, error));
    if (state->has_version_hint)
        state->is_managed = true;
    return LKS_OK;
}

static lks_status open_iceberg(discovery *state, lks_error *error)
{
    return iceberg_snapshot_open(state->table, state->watch, &state->result, error);
}

/* For a folder that is known to lie in a managed table. A table's path is fixed once it is open. */
static lks_status start_within_managed(discovery *state, lks_error *error)
{
    lks_table *table = state->table;
    if (managed_is_delta_partition(&state->above) && !table->current && !table->options.ref) {
        bool is_here = !*state->above.root && store_is_local(table->source.store);
        TRY_ALLOC(table->path = arena_string(&table->memory, is_here ? "." : state->above.root),
                  error);
        TRY_ALLOC(table->partition_names = arena_string(&table->memory, state->above.below), error);
        TRY(open_log(state, error));
    }
    return state->result ? LKS_OK : refuse_if_managed(state, error);
}

static lks_status list_glob_root(discovery *state, lks_error *error)
{
    bool whole = lists_whole(state->table) && state->tree->pattern.part_count > 1;
    return folder_tree_list_root(state->tree, whole, NULL, state->watch, error);
}

static lks_status start_at_glob(discovery *state, lks_error *error)
{
    TRY(folder_tree_start_at_glob(state->tree, state->table->path, error));
    TRY(note_folder(state, state->tree->root->path, error));
    return unless_managed(state, list_glob_root, error);
}

static lks_status list_folder(discovery *state, lks_error *error)
{
    return folder_tree_list_root(state->tree, lists_whole(state->table), NULL, state->watch, error);
}

static lks_status list_folder_unless_managed(discovery *state, lks_error *error)
{
    return folder_tree_list_root(state->tree, lists_whole(state->table), &state->is_managed,
                                 state->watch, error);
}

static lks_status start_at_folder(discovery *state, lks_error *error)
{
    lks_table *table = state->table;
    const char *log = path_join(table->path, DELTA_LOG_FOLDER, &state->scratch);
    TRY_ALLOC(log, error);
    lks_object_info info;
    lks_status status = store_stat(table->source.store, log, &info, state->watch, error);
    if (status == LKS_OK)
        status = open_log(state, error);
    else if (status == LKS_ERROR_NOT_FOUND)
        status = LKS_OK;
    if (status != LKS_OK || state->result)
        return status;
    TRY(look_for_hint(state, error));
    if (state->has_version_hint)
        return open_iceberg(state, error);
    TRY(note_folder(state, table->path, error));
    TRY(look_above(state, error));
    if (state->above.format)
        return start_within_managed(state, error);
    TRY(folder_tree_start_at_folder(state->tree, table->path, error));
    return list_folder(state, error);
}

/* When no plain files were found, the path may still be an object with no extension. */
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
        if (state->above.format)
            return status == LKS_OK ? start_within_managed(state, error) : status;
        return status == LKS_ERROR_NOT_FOUND && table->declared_schema ? LKS_OK : status;
    }
    shared_release(&state->tree->head);
    TRY(folder_tree_new(&state->tree, &table->source, &table->restarts, error));
    return folder_tree_start_at_file(state->tree, table->path, &info, error);
}

static lks_status start_at_remote_folder(discovery *state, lks_error *error)
{
    discovery_step steps[] = {{.run = open_log},
                              {.run = list_folder_unless_managed},
                              {.run = look_above},
                              {.run = look_for_hint}};
    const discovery_step *log = &steps[0], *listing = &steps[1], *search = &steps[2];
    TRY(folder_tree_start_at_folder(state->tree, state->table->path, error));
    TRY(note_folder(state, state->table->path, error));
    TRY(inquire(state, steps, COUNT_OF(steps), error));
    if (state->result)
        return LKS_OK;
    if (state->has_version_hint)
        return open_iceberg(state, error);
    if (lks_status_is_retryable(steps[3].outcome.status))
        return outcome_of(&steps[3], error);
    if (state->above.format)
        return start_at_remote_object(state, &log->outcome, error);
    if (listing->outcome.status == LKS_ERROR_CANCELLED) {
        TRY(outcome_of(log, error));
        TRY(outcome_of(search, error));
        return list_folder(state, error);
    }
    if (listing->outcome.status == LKS_OK && state->tree->root->contents->count > 0)
        return outcome_of(search, error);
    if (lks_status_is_retryable(listing->outcome.status))
        return outcome_of(listing, error);
    return start_at_remote_object(state, &listing->outcome, error);
}

static lks_status start_at_version(discovery *state, lks_error *error)
{
    lks_table *table = state->table;
    if (!table->options.ref)
        TRY(open_log(state, error));
    if (state->result)
        return LKS_OK;
    TRY(look_for_hint(state, error));
    if (state->has_version_hint)
        return open_iceberg(state, error);
    lks_object_info info;
    if (store_stat(table->source.store, table->path, &info, state->watch, NULL) == LKS_OK &&
        info.is_folder) {
        managed_check check = check_of(state);
        TRY(managed_check_entry(&check, table->path, ICEBERG_FOLDER, true, error));
        TRY(note_folder(state, table->path, error));
        TRY(look_above(state, error));
    }
    TRY(monitor_check(state->watch, error));
    if (state->above.format)
        return start_within_managed(state, error);
    return FAIL(error, LKS_ERROR_ARGUMENT, "%s: it is not %s", table->uri,
                table->options.ref ? "an Iceberg table, so it has no branches or tags"
                                   : "a Delta table or an Iceberg table, so it has no versions");
}

/* A name that exists is itself, whatever wildcards it holds. */
static lks_status start(discovery *state, lks_error *error)
{
    lks_table *table = state->table;
    lks_store *store = table->source.store;
    bool has_folders = store->traits.has_folders;
    bool may_be_glob = path_is_glob(table->path) && strncmp(store->label, "http", 4) != 0;
    if (iceberg_is_metadata_file(table->path))
        return open_iceberg(state, error);
    if (table_names_a_version(table))
        return start_at_version(state, error);
    if (!has_folders && may_be_glob && strchr(table->path, '*'))
        return start_at_glob(state, error);
    if (!has_folders && !may_be_glob && file_kind_of(table->path) != FILE_PARQUET)
        return start_at_remote_folder(state, error);

    lks_object_info info;
    lks_status status = store_stat(store, table->path, &info, state->watch, error);
    if (status == LKS_ERROR_NOT_FOUND && may_be_glob)
        return start_at_glob(state, error);
    TRY(status);
    if (!info.is_folder)
        return folder_tree_start_at_file(state->tree, table->path, &info, error);
    return has_folders ? start_at_folder(state, error) : start_at_remote_folder(state, error);
}

static lks_status finish(discovery *state, lks_status status, snapshot **result)
{
    if (status == LKS_OK)
        *result = state->result;
    else if (state->result)
        shared_release(&state->result->head);
    if (state->tree)
        shared_release(&state->tree->head);
    arena_free(&state->scratch);
    return status;
}

typedef struct named_paths {
    lks_store *store;
    const char *const *paths;
    tree_entry *entries;
    bool *is_folder;
    monitor *watch;
} named_paths;

/* A remote object with a Parquet name is taken on trust, as a filter may yet rule it out. */
static lks_status describe_path(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const named_paths *list = argument;
    const char *path = list->paths[index];
    lks_object_info info = {0};
    if (!list->store->costs.has_latency || file_kind_of(path) != FILE_PARQUET)
        TRY(store_stat(list->store, path, &info, list->watch, error));
    list->entries[index] = (tree_entry){.path = path, .size = info.size};
    list->is_folder[index] = info.is_folder;
    return LKS_OK;
}

static lks_status start_at_paths(discovery *state, lks_error *error)
{
    const file_source *source = &state->table->source;
    const char *const *paths = state->list;
    arena *scratch = &state->scratch;
    size_t count = 0;
    while (paths[count])
        count++;
    named_paths list = {source->store, paths, ARENA_NEW(scratch, tree_entry, count),
                        ARENA_NEW(scratch, bool, count), state->watch};
    if (!list.entries || !list.is_folder)
        return FAIL_MEMORY(error);
    TRY(parallel_for(source->context->threads, count,
                     store_parallelism(source->store, source->context), describe_path, &list,
                     state->watch, error));
    for (size_t i = 0; i < count; i++) {
        if (!list.is_folder[i])
            continue;
        TRY_ALLOC(list.entries[i].path = path_join(paths[i], "", scratch), error);
        TRY(note_folder(state, paths[i], error));
    }
    return folder_tree_start_at_paths(state->tree, list.entries, count, error);
}

static lks_status open_list(discovery *state, lks_error *error)
{
    return hive_snapshot_open(state->table, state->tree, snapshot_open_paths, (void *)state->list,
                              state->watch, &state->result, error);
}

static lks_status open_once(discovery state, snapshot **result, lks_error *error)
{
    lks_table *table = state.table;
    TRY(folder_tree_new(&state.tree, &table->source, &table->restarts, error));
    lks_status status = state.list ? start_at_paths(&state, error) : start(&state, error);
    if (status == LKS_OK && state.list)
        status = unless_managed(&state, open_list, error);
    else if (status == LKS_OK && !state.result)
        status = hive_snapshot_open(table, state.tree, snapshot_open_path, NULL, state.watch,
                                    &state.result, error);
    return finish(&state, status, result);
}

static lks_status open_between_writes(discovery state, snapshot **result, lks_error *error)
{
    lks_status status = open_once(state, result, error);
    for (int i = 0; i < MAX_RESTARTS && status == LKS_ERROR_CHANGED; i++)
        status = open_once(state, result, error);
    return status;
}

lks_status snapshot_open_path(lks_table *table, void *unused, monitor *watch, snapshot **result,
                              lks_error *error)
{
    (void)unused;
    return open_between_writes((discovery){.table = table, .watch = watch}, result, error);
}

lks_status snapshot_open_paths(lks_table *table, void *paths, monitor *watch, snapshot **result,
                               lks_error *error)
{
    if (table_names_a_version(table))
        return FAIL(error, LKS_ERROR_ARGUMENT, "a list of files has no versions");
    return open_between_writes((discovery){.table = table, .watch = watch, .list = paths}, result,
                               error);
}
