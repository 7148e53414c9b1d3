#include "writer/removal.h"

#include "scan/footers.h"
#include "store/local.h"
#include "table/partition.h"
#include "text/json.h"

bool removal_is_needed(const committer *destination)
{
    return destination->target.replacing != REPLACING_NOTHING ||
           (destination->has_log && destination->target.mode == LKS_WRITE_OVERWRITE);
}

static void forget_chosen(removal *self)
{
    lks_table *table = self->chosen.table;
    table_files_release(&self->chosen);
    lks_table_close(table);
    arena_free(&self->memory);
    self->chosen_paths = self->chosen_by_partition = (path_list){0};
    self->schema = NULL;
    self->taken = (file_list){0};
    self->taken_rows = 0;
}

void removal_free(removal *self)
{
    forget_chosen(self);
    text_index_free(&self->partitions);
    arena_free(&self->partition_names);
}

static lks_status list_paths(file_list files, arena *memory, path_list *paths, lks_error *error)
{
    for (size_t i = 0; i < files.count; i++)
        TRY(path_list_add(paths, files.items[i].path, memory, error));
    path_list_sort(*paths);
    return LKS_OK;
}

lks_status removal_choose_from(removal *self, lks_table *table, snapshot *state,
                               const field *declared, lks_error *error)
{
    table_request request = {self->filter, self->clock, declared, .wants_row_counts = true,
                             .watch = self->watch};
    forget_chosen(self);
    lks_status status = snapshot_choose_files(table_retain(table), state, &request, &self->memory,
                                              &self->chosen, error);
    self->chosen.table = table;
    TRY(status);
    return list_paths(self->chosen.files, &self->memory, &self->chosen_paths, error);
}

/* Leaves `*table` NULL if a plain folder has no files. It reads paths and filters as the chosen one
 * does. */
static lks_status open_table(const removal *self, lks_table **table, lks_error *error)
{
    const write_target *target = &self->destination->target;
    const lks_table *model = self->chosen.table;
    lks_table_options options = {.context = target->context, .store = target->store};
    options.time_zone = self->clock.zone ? time_zone_name(self->clock.zone) : NULL;
    if (model) {
        options.ignore_case = model->options.ignore_case;
        options.partition_types = model->options.partition_types;
    }
    lks_status status = lks_table_open(table, model ? model->path : target->path, &options, error);
    return status == LKS_ERROR_NOT_FOUND && !self->destination->has_log ? LKS_OK : status;
}

static lks_status choose_once(removal *self, lks_error *error)
{
    lks_table *table = NULL;
    forget_chosen(self);
    if (committer_starts_log(self->destination))
        return LKS_OK;
    TRY(open_table(self, &table, error));
    lks_status status =
        table ? removal_choose_from(self, table, table->current, NULL, error) : LKS_OK;
    lks_table_close(table);
    return status;
}

/* A folder that is listed late may have been appended to by then. */
lks_status removal_choose(removal *self, lks_error *error)
{
    lks_status status = choose_once(self, error);
    for (int i = 0; i < MAX_RESTARTS && status == LKS_ERROR_CHANGED; i++)
        status = choose_once(self, error);
    return status;
}

/* Keys may be spelled in any letter case, so only the values count. */
static void keep_values(text_builder *folder)
{
    size_t size = 0;
    bool is_value = false;
    for (size_t i = 0; i < folder->size; i++) {
        is_value = folder->data[i] == '=' || (is_value && folder->data[i] != '/');
        if (is_value)
            folder->data[size++] = folder->data[i];
    }
    folder->size = size;
}

/* Other writers spell a value in their own ways, such as `month=01`. */
static lks_status values_of_file(const snapshot *state, const scan_file *file, text_builder *key,
                                 lks_error *error)
{
    const field *schema = state->schema;
    key->size = 0;
    text_add_string(key, "");
    for (size_t level = 0, found = 1; found; level++) {
        found = 0;
        for (size_t i = 0; i < schema->child_count && !found; i++) {
            const field *column = &schema->children[i];
            found = column->origin == ORIGIN_PARTITION && column->partition_index == level;
            if (found)
                partition_add_folder_name(key, column, &file->partition_values[level]);
        }
        text_add(key, "/", found);
    }
    keep_values(key);
    return key->failed ? FAIL_MEMORY(error) : LKS_OK;
}

lks_status partition_key_of_file(const committer *destination, const snapshot *state,
                                 const scan_file *file, text_builder *key, lks_error *error)
{
    if (destination->has_log)
        return values_of_file(state, file, key, error);
    const char *root = state && state->root ? state->root : destination->target.path;
    const char *below = destination->target.is_folder ? path_below(root, file->path) : "";
    key->size = 0;
    text_add(key, below, (size_t)(path_name(below) - below));
    return key->failed ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status number_partition(removal *self, const char *folder, uint32_t *number,
                                   lks_error *error)
{
    text_builder key = {0};
    text_add_string(&key, folder);
    keep_values(&key);
    lks_status status = key.failed
                            ? FAIL_MEMORY(error)
                            : text_index_add(&self->partitions, (lks_str){key.data, key.size},
                                             &self->partition_names, number, error);
    text_free(&key);
    return status;
}

lks_status removal_note_partition(removal *self, const char *folder, lks_error *error)
{
    return number_partition(self, folder, &(uint32_t){0}, error);
}

/* Keeps those of `files` whose partitions get their first rows in this commit. */
static lks_status keep_replaced(const removal *self, const snapshot *state, file_list *files,
                                lks_error *error)
{
    text_builder key = {0};
    lks_status status = LKS_OK;
    size_t kept = 0;
    for (size_t i = 0; i < files->count && status == LKS_OK; i++) {
        status = values_of_file(state, &files->items[i], &key, error);
        uint32_t number = text_index_find(&self->partitions, (lks_str){key.data, key.size});
        if (number != TEXT_NOT_FOUND && number >= self->settled_count)
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
    text_free(&key);
    return status;
}

lks_status removal_take(removal *self, const scan_file *file, uint64_t row_count, lks_error *error)
{
    TRY_PUSH(&self->memory, self->taken.items, self->taken.count, *file, error);
    self->taken_rows += row_count;
    return LKS_OK;
}

static lks_status take_whole(removal *self, const file_source *source, file_list files,
                             lks_error *error)
{
    TRY(count_rows_by_footers(source, files, self->watch, error));
    for (size_t i = 0; i < files.count; i++)
        TRY(removal_take(self, &files.items[i], live_row_count(&files.items[i]), error));
    return LKS_OK;
}

lks_status removal_take_partitions(removal *self, lks_error *error)
{
    const snapshot *state = self->chosen.state;
    if (!state)
        return LKS_OK;
    TRY(keep_replaced(self, state, &self->chosen.files, error));
    return take_whole(self, &state->source, self->chosen.files, error);
}

/* Each entry is a file's key, a NUL and its path, so that one partition's sort together. */
static lks_status sort_by_partition(removal *self, text_builder *key, lks_error *error)
{
    bool is_by_partition = self->destination->target.replacing == REPLACING_PARTITIONS;
    for (size_t i = 0; i < self->chosen.files.count; i++) {
        const scan_file *file = &self->chosen.files.items[i];
        key->size = 0;
        if (is_by_partition)
            TRY(values_of_file(self->chosen.state, file, key, error));
        text_add(key, "", 1);
        text_add_string(key, file->path);
        const char *entry = key->failed ? NULL : arena_copy(&self->memory, key->data, key->size);
        TRY(path_list_add(&self->chosen_by_partition, entry, &self->memory, error));
    }
    path_list_sort(self->chosen_by_partition);
    return LKS_OK;
}

static lks_status narrow_by_partition(removal *self, const char *key, store_access *access,
                                      lks_error *error)
{
    const path_list all = self->chosen_by_partition;
    size_t low = 0;
    for (size_t high = all.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(all.items[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < all.count && strcmp(all.items[low], key) == 0; low++) {
        TRY(store_access_narrow(access, self->destination->target.store, self->chosen.state->root,
                                all.items[low] + strlen(key) + 1, error));
    }
    return LKS_OK;
}

lks_status removal_limit_access(removal *self, const char *folder, store_access *access,
                                lks_error *error)
{
    bool is_by_partition = self->destination->target.replacing == REPLACING_PARTITIONS;
    if (self->chosen.files.count == 0 || !store_is_local(self->destination->target.store))
        return LKS_OK;
    bool is_first = self->chosen_by_partition.count == 0;
    text_builder key = {0};
    lks_status status = is_first ? sort_by_partition(self, &key, error) : LKS_OK;
    key.size = 0;
    text_add_string(&key, is_by_partition ? folder : "");
    keep_values(&key);
    text_add_string(&key, "");
    if (status == LKS_OK && (is_first || is_by_partition))
        status =
            key.failed
                ? FAIL_MEMORY(error)
                : narrow_by_partition(self, key.data,
                                      is_by_partition ? access : &self->destination->access, error);
    if (!is_by_partition)
        *access = self->destination->access;
    text_free(&key);
    return status;
}

typedef struct footer_count {
    const file_source *source;
    scan_file **files;
    monitor *watch;
} footer_count;

static lks_status count_one(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const footer_count *all = argument;
    scan_file *file = all->files[index];
    parquet_footer *footer;
    store_object object;
    if (footer_find(all->source, file, all->watch, &object, &footer, NULL) != LKS_OK)
        return monitor_check(all->watch, error);
    store_object_close(&object);
    file->row_count = (int64_t)footer->row_count;
    shared_release(&footer->head);
    return LKS_OK;
}

lks_status count_rows_by_footers(const file_source *source, file_list files, monitor *watch,
                                 lks_error *error)
{
    arena scratch = {0};
    footer_count all = {source, ARENA_NEW(&scratch, scan_file *, files.count), watch};
    TRY_ALLOC(all.files, error);
    size_t count = 0;
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i].row_count == COUNT_UNKNOWN)
            all.files[count++] = &files.items[i];
    }
    lks_status status = parallel_for(source->context->threads, count,
                                     store_parallelism(source->store, source->context), count_one,
                                     &all, watch, error);
    arena_free(&scratch);
    return status;
}

static lks_status list_unchosen(removal *self, lks_table *table, arena *memory, path_list *paths,
                                lks_error *error)
{
    table_request request = {self->filter, self->clock,
                             .declared = self->chosen.state ? self->chosen.state->schema : NULL};
    table_files now;
    lks_status status = table_choose_files(table, &request, memory, &now, error);
    if (status == LKS_OK && self->destination->target.replacing == REPLACING_PARTITIONS)
        status = keep_replaced(self, now.state, &now.files, error);
    for (size_t i = 0; status == LKS_OK && i < now.files.count; i++) {
        if (!path_list_has(self->chosen_paths, now.files.items[i].path))
            status =
                path_list_add(paths, arena_string(memory, now.files.items[i].path), memory, error);
    }
    table_files_release(&now);
    return status;
}

static lks_status list_newcomers(void *argument, arena *memory, path_list *paths, lks_error *error)
{
    lks_table *table = NULL;
    TRY(open_table(argument, &table, error));
    lks_status status = table ? list_unchosen(argument, table, memory, paths, error) : LKS_OK;
    lks_table_close(table);
    return status;
}

/* An overwrite of plain files finds them by itself, and they are taken only to be counted. */
static lks_status take_replaced(removal *self, lks_error *error)
{
    committer *place = self->destination;
    path_list paths = {0};
    if (place->operations->list_replaced && !self->has_committed)
        TRY(place->operations->list_replaced(place, &self->memory, &paths, error));
    file_list files = {ARENA_NEW(&self->memory, scan_file, paths.count), paths.count};
    TRY_ALLOC(files.items, error);
    for (size_t i = 0; i < paths.count; i++)
        files.items[i] = (scan_file){paths.items[i], .row_count = COUNT_UNKNOWN};
    return take_whole(self, &(file_source){place->target.context, .store = place->target.store},
                      files, error);
}

static lks_status count_partitions(removal *self, uint64_t *count, lks_error *error)
{
    text_index seen = {0};
    text_builder key = {0};
    lks_status status = LKS_OK;
    for (size_t i = 0; i < self->taken.count && status == LKS_OK; i++) {
        status = partition_key_of_file(self->destination, self->chosen.state, &self->taken.items[i],
                                       &key, error);
        if (status == LKS_OK && key.size > 0)
            status = text_index_add(&seen, (lks_str){key.data, key.size}, &self->memory,
                                    &(uint32_t){0}, error);
    }
    *count = seen.count;
    text_index_free(&seen);
    text_free(&key);
    return status;
}

static lks_status describe_change(removal *self, table_change *change, lks_error *error)
{
    replacing_reason replacing = self->destination->target.replacing;
    change->base = self->chosen.state;
    change->rows_removed = self->taken_rows;
    change->list_newcomers = replacing == REPLACING_TO_COMPACT ? NULL : list_newcomers;
    change->argument = self;
    if (self->filter)
        TRY_ALLOC(change->filter_text = expression_name(self->filter, NULL, &self->memory), error);
    return list_paths(self->taken, &self->memory, &change->removed, error);
}

lks_status removal_commit(removal *self, bool is_last, lks_error *error)
{
    committer *place = self->destination;
    table_change change = {.is_last = is_last};
    uint64_t partition_count = 0, repeats = place->repeats;
    TRY(self->is_active ? describe_change(self, &change, error) : take_replaced(self, error));
    TRY(count_partitions(self, &partition_count, error));
    if (!self->is_dry_run)
        TRY(place->operations->commit(place, &change, error));
    else if (place->app_version >= MAX(place->next_app_version, 0))
        place->repeats++;
    if (place->repeats == repeats) {
        self->totals.rows_removed += self->taken_rows;
        self->totals.files_removed += self->taken.count;
        self->totals.partitions_changed += partition_count;
    }
    self->settled_count = self->partitions.count;
    self->is_active &= place->target.replacing == REPLACING_PARTITIONS;
    self->has_committed = true;
    forget_chosen(self);
    return LKS_OK;
}
