/* Chooses the committer for a destination, and has what they share. */
#include "table/committer.h"

#include "store/local.h"
#include "table/delta/write/commit.h"
#include "table/file_committer.h"
#include "table/hive/commit.h"
#include "table/managed.h"

#include <stdlib.h>

typedef struct name_list {
    arena *memory;
    path_list names;
} name_list;

static lks_status note_name(void *argument, const char *name, const lks_object_info *info,
                            lks_error *error)
{
    (void)info;
    name_list *found = argument;
    return path_list_add(&found->names, arena_string(found->memory, name), found->memory, error);
}

lks_status committer_list_names(const committer *self, const char *folder, arena *memory,
                                path_list *names, lks_error *error)
{
    TRY_ALLOC(folder, error);
    name_list found = {.memory = memory};
    lks_list_request request = {.folder = folder, .on_entry = note_name, .argument = &found};
    lks_status status = store_list(self->target.store, &request, NULL, error);
    *names = found.names;
    path_list_sort(*names);
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

static bool is_index_of(const char *entry, const char *name)
{
    const char *rest = name ? text_after(entry, name) : strrchr(entry, '.');
    return strcmp(entry, INDEX_FOLDER) == 0 || (rest && strcmp(rest, "." INDEX_FOLDER) == 0);
}

static lks_status remove_indexes(const committer *self, const char *own_folder, const char *name,
                                 bool keeps_own, arena *scratch, lks_error *error)
{
    path_list entries, parts = {0};
    TRY(committer_list_names(self, own_folder, scratch, &entries, error));
    for (size_t i = 0; i < entries.count; i++) {
        bool is_tended = keeps_own && strcmp(entries.items[i], INDEX_FOLDER) == 0;
        if (is_tended || !is_index_of(entries.items[i], name))
            continue;
        path_list names;
        TRY(committer_list_names(self, path_join(own_folder, entries.items[i], scratch), scratch,
                                 &names, error));
        for (size_t part = 0; part < names.count; part++)
            TRY(path_list_add(&parts, path_join(entries.items[i], names.items[part], scratch),
                              scratch, error));
    }
    return remove_files_below(self->target.context, self->target.store, own_folder, parts, error);
}

lks_status committer_remove_indexes(const committer *self, const char *folder, const char *name,
                                    lks_error *error)
{
    TRY_ALLOC(folder, error);
    arena scratch = {0};
    bool keeps_own =
        self->target.replacing >= REPLACING_TO_DELETE && strcmp(folder, self->target.path) == 0;
    lks_status status = remove_indexes(self, path_join(folder, LAKESIFT_FOLDER, &scratch), name,
                                       keeps_own, &scratch, error);
    arena_free(&scratch);
    return status;
}

void vacuum_count(path_list paths, lks_vacuum_stats *stats)
{
    const char *previous = "";
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        size_t size = (size_t)(path_name(path) - path);
        bool is_new =
            size != (size_t)(path_name(previous) - previous) || strncmp(path, previous, size) != 0;
        stats->partitions += is_new && memchr(path, '=', size);
        previous = path;
    }
    stats->files += paths.count;
}

committer *committer_new(size_t size, const write_target *target)
{
    committer *self = calloc(1, size);
    if (!self)
        return NULL;
    self->target = *target;
    self->version = self->app_version = -1;
    store_retain(target->store);
    return self;
}

/* Fails if a log manages the folder, unless that makes it the Delta table to write to. */
static lks_status find_format(write_target *target, bool is_folder, lks_error *error)
{
    managed_check check = {target->context, target->store, MANAGED_FOR_WRITING, NULL};
    arena scratch = {0};
    managed_table found;
    const char *folder = is_folder ? target->path : path_folder(target->path, &scratch);
    lks_status status =
        folder ? managed_find(&check, folder, &scratch, &found, error) : FAIL_MEMORY(error);
    if (status == LKS_OK && is_folder && managed_is_delta_table(&found) &&
        target->format != FORMAT_PARQUET)
        target->format = FORMAT_DELTA;
    else if (status == LKS_OK)
        status = managed_refuse(&check, &found, error);
    arena_free(&scratch);
    return status;
}

static lks_status check_needs_no_log(const write_target *target, lks_error *error)
{
    const lks_write_options *options = target->options;
    if (!options || (!options->app_id && options->table_property_count == 0))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_ARGUMENT,
                "%s%s: only a Delta table can keep %s; make the table format delta",
                target->store->label, target->path,
                options->app_id ? "an application's id and version" : "table properties");
}

lks_status committer_open(committer **result, const write_target *given, lks_error *error)
{
    *result = NULL;
    write_target target = *given;
    lks_store *store = target.store;
    if (!store->operations.create)
        return store_blame(store, target.path,
                           FAIL(error, LKS_ERROR_UNSUPPORTED, "this store cannot be written to"),
                           error);
    lks_object_info info;
    lks_status status = store_stat(store, target.path, &info, NULL, error);
    TRY(status == LKS_ERROR_NOT_FOUND ? LKS_OK : status);
    bool exists = status == LKS_OK, is_folder = exists ? info.is_folder : target.is_folder;
    target.is_folder |= is_folder;
    TRY(find_format(&target, is_folder, error));
    if (is_folder && target.format == FORMAT_DELTA)
        return delta_committer_open(result, &target, exists, error);

    committer *self = *result =
        committer_new(is_folder ? sizeof(hive_committer) : sizeof(file_committer), &target);
    TRY_ALLOC(self, error);
    TRY(is_folder ? hive_committer_open(CONTAINER_OF(self, hive_committer, base), exists, error)
                  : file_committer_open(CONTAINER_OF(self, file_committer, base),
                                        exists ? &info : NULL, error));
    return check_needs_no_log(&target, error);
}

void committer_roll_back(committer *self)
{
    if (self && self->operations && self->operations->roll_back)
        self->operations->roll_back(self);
}

void committer_close(committer *self)
{
    if (!self)
        return;
    if (self->operations && self->operations->destroy)
        self->operations->destroy(self);
    lks_store_close(self->target.store);
    arena_free(&self->memory);
    free(self);
}

bool stores_are_same(const lks_store *own, const lks_store *other)
{
    return own == other || (store_is_local(own) && store_is_local(other)) ||
           (*own->label && strcmp(own->label, other->label) == 0);
}

lks_status committer_is_source(committer *self, const table_files *source, bool *is_same,
                               lks_error *error)
{
    const lks_table *table = source->table;
    const write_target *target = &self->target;
    *is_same = source->state->root && !table->partition_names && !table->options.has_version &&
               !table->options.as_of && stores_are_same(target->store, table->source.store) &&
               self->has_log == (delta_snapshot_of(source->state) != NULL);
    if (!*is_same)
        return LKS_OK;
    const char *own = path_real(target->store, target->path, &self->memory);
    const char *other = path_real(target->store, source->state->root, &self->memory);
    if (!own || !other)
        return FAIL_MEMORY(error);
    *is_same = strcmp(own, other) == 0;
    return LKS_OK;
}
