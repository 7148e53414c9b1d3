/* Taking the rows that pass a filter. A file that metadata proves to match throughout goes unread.
 * The others are first scanned for the filter's columns alone, to count their matches, and only
 * those that hold both kinds of row are then copied. */
#include "writer/removal.h"

#include "table/partition.h"
#include "writer/rewrite.h"

#include <inttypes.h>

typedef struct removal_matcher {
    removal *owner;
    const field *schema; /* the table's, with `_file` */
    file_list unsure;
    _Atomic uint64_t *match_counts; /* by file in that */
    column_set survivor_columns;
    const predicate *survivors;
    rewrite_group *groups;
    size_t group_count;
    uint64_t survivor_count;
} removal_matcher;

static lks_status bind_filter(const removal_matcher *self, const expression *filter,
                              column_set *columns, const predicate **result, lks_error *error)
{
    removal *owner = self->owner;
    const lks_table *table = owner->chosen.table;
    bind_options options = {table->source.context, owner->clock, self->schema,
                            .partitions_ignore_case = table->options.ignore_case};
    *columns = (column_set){0};
    return predicate_bind(filter, &options, columns, &owner->memory, result, error);
}

static lks_status bind_in_scope(removal_matcher *self, schema_scope scope, column_set *columns,
                                const predicate **filter, lks_error *error)
{
    removal *owner = self->owner;
    self->schema = owner->schema;
    if (!self->schema || scope == SCHEMA_OF_ALL)
        TRY(table_files_schema(&owner->chosen, scope, owner->watch, &owner->memory, &self->schema,
                               error));
    TRY(schema_with_file_path(self->schema, &owner->memory, &self->schema, error));
    return bind_filter(self, owner->filter, columns, filter, error);
}

static lks_status count_batch(void *argument, size_t worker, batch *rows, lks_error *error)
{
    (void)worker, (void)error;
    ((removal_matcher *)argument)->match_counts[rows->file] += rows->row_count;
    return LKS_OK;
}

static lks_status count_matches(removal_matcher *self, lks_error *error)
{
    removal *owner = self->owner;
    column_set columns;
    const predicate *filter;
    lks_status status = bind_in_scope(self, SCHEMA_OF_CHOSEN, &columns, &filter, error);
    if (status == LKS_ERROR_QUERY && !owner->chosen.state->schema_is_complete)
        status = bind_in_scope(self, SCHEMA_OF_ALL, &columns, &filter, error);
    TRY(status);
    for (size_t i = 0; i < owner->chosen.files.count; i++) {
        scan_file file = owner->chosen.files.items[i];
        file.row_count = COUNT_UNKNOWN; /* whether any row stays must not rest on a log's word */
        if (!file.all_match)
            TRY_PUSH(&owner->memory, self->unsure.items, self->unsure.count, file, error);
    }
    self->match_counts = ARENA_NEW(&owner->memory, _Atomic uint64_t, self->unsure.count);
    TRY_ALLOC(self->match_counts, error);
    scan_request request = {.source = owner->chosen.state->source,
                            .files = self->unsure.items,
                            .file_count = self->unsure.count,
                            .schema = self->schema,
                            .columns = &columns,
                            .filter = filter,
                            .limit = NO_LIMIT,
                            .watch = owner->watch};
    return scan_each(&request, count_batch, self, error);
}

static lks_status take_unsure(removal_matcher *self, lks_error *error)
{
    removal *owner = self->owner;
    file_list *files = &self->unsure;
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        files->items[kept] = files->items[i];
        self->match_counts[kept] = self->match_counts[i];
        kept += self->match_counts[i] > 0;
    }
    files->count = kept;
    TRY(count_rows_by_footers(&owner->chosen.state->source, *files, owner->watch, error));
    for (size_t i = 0; i < files->count; i++) {
        scan_file *file = &files->items[i];
        uint64_t matches = self->match_counts[i], rows = live_row_count(file);
        if (matches > rows)
            return store_blame(owner->chosen.state->source.store, file->path,
                               FAIL(error, LKS_ERROR_CHANGED, "it could not be read again"), error);
        TRY(removal_take(owner, file, matches, error));
        self->survivor_count += rows - matches;
        if (matches < rows)
            TRY_PUSH(&owner->memory, self->groups, self->group_count,
                     ((rewrite_group){.files = {file, 1}}), error);
    }
    return LKS_OK;
}

/* A plain folder's file of no rows is there to keep the schema. */
static lks_status take_sure(removal *owner, lks_error *error)
{
    file_list sure = {0};
    for (size_t i = 0; i < owner->chosen.files.count; i++) {
        if (owner->chosen.files.items[i].all_match || !owner->filter)
            TRY_PUSH(&owner->memory, sure.items, sure.count, owner->chosen.files.items[i], error);
    }
    TRY(count_rows_by_footers(&owner->chosen.state->source, sure, owner->watch, error));
    for (size_t i = 0; i < sure.count; i++) {
        if (sure.items[i].row_count != 0 || owner->destination->has_log)
            TRY(removal_take(owner, &sure.items[i], live_row_count(&sure.items[i]), error));
    }
    return LKS_OK;
}

/* The file goes in the partition of nulls, so that no folder keeps the name of a deleted value. */
static lks_status keep_empty_file(removal_matcher *self, lks_error *error)
{
    removal *owner = self->owner;
    table_files all;
    lks_status status = snapshot_choose_files(owner->chosen.table, owner->chosen.state,
                                              &(table_request){0}, &owner->memory, &all, error);
    size_t file_count = all.files.count;
    table_files_release(&all);
    /* What keeps the rest from being listed is an append, whose files stay. */
    if (status != LKS_OK || file_count > owner->taken.count)
        return status == LKS_ERROR_CHANGED ? LKS_OK : status;
    const field *keys = owner->chosen.state->schema;
    text_builder folder = {0};
    for (size_t i = 0; i < keys->child_count; i++) {
        if (keys->children[i].origin != ORIGIN_PARTITION)
            continue;
        text_add_string(&folder, folder.size > 0 ? "/" : "");
        partition_add_folder_name(&folder, &keys->children[i], &(value){.kind = VALUE_NULL});
    }
    rewrite_group group = {{owner->taken.items, 1},
                           folder.failed ? NULL : arena_string(&owner->memory, text_view(&folder))};
    text_free(&folder);
    TRY_ALLOC(group.folder, error);
    TRY_PUSH(&owner->memory, self->groups, self->group_count, group, error);
    return LKS_OK;
}

static lks_status copy_survivors(void *argument, rewrite *copy, lks_error *error)
{
    const removal_matcher *self = argument;
    return self->survivors
               ? rewrite_add_passing(copy, self->survivors, &self->survivor_columns, error)
               : LKS_OK;
}

static lks_status rewrite_survivors(removal_matcher *self, lks_error *error)
{
    removal *owner = self->owner;
    const expression *survivors;
    if (self->survivor_count > 0) {
        TRY(filter_not_true(owner->filter, &owner->memory, &survivors, error));
        TRY(bind_filter(self, survivors, &self->survivor_columns, &self->survivors, error));
    }
    rewrite_request request = {
        owner->destination,          &owner->chosen,     self->groups,
        self->group_count,           owner->compression, .watch = owner->watch,
        .copy_rows = copy_survivors, .argument = self};
    uint64_t before = owner->totals.rows;
    TRY(rewrite_groups(&request, &owner->totals, error));
    if (owner->totals.rows - before == self->survivor_count)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_QUERY,
                "nothing was removed, since the filter left %" PRIu64 " rows at first and %" PRIu64
                " then",
                self->survivor_count, owner->totals.rows - before);
}

/* A dry run fails too where the table allows no rewrite. */
static lks_status count_survivors(removal_matcher *self, lks_error *error)
{
    removal *owner = self->owner;
    committer *place = owner->destination;
    owner->totals.rows += self->survivor_count;
    owner->totals.files += self->group_count;
    if (self->group_count == 0 || !place->operations->define_rewrite)
        return LKS_OK;
    return place->operations->define_rewrite(place, owner->chosen.state, &owner->memory,
                                             &(const field *){0}, error);
}

lks_status removal_take_matches(removal *self, bool has_new_files, lks_error *error)
{
    if (!self->chosen.state)
        return LKS_OK;
    removal_matcher state = {.owner = self};
    /* With no file to look at, the filter is still checked for mistakes. */
    bool is_decided = self->chosen.files.count > 0;
    for (size_t i = 0; i < self->chosen.files.count; i++)
        is_decided &= self->chosen.files.items[i].all_match;
    if (self->filter && !is_decided) {
        TRY(count_matches(&state, error));
        TRY(take_unsure(&state, error));
    }
    TRY(take_sure(self, error));
    if (!has_new_files && !self->destination->has_log && state.group_count == 0 &&
        self->taken.count > 0)
        TRY(keep_empty_file(&state, error));
    return (self->is_dry_run ? count_survivors : rewrite_survivors)(&state, error);
}
