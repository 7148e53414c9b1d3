/* The union of files' schemas. Footers are read on all threads, and merged in path order.
 * Where that leaves a column's type disputed, they are merged again, this time knowing in which
 * files the column is wholly null. */
#include "table/table.h"

#include "scan/footers.h"
#include "scan/null_columns.h"

enum {
    FILES_PER_ROUND = 4096,
    RECENT_SCHEMAS = 8 /* that are known to be in the union already */
};

typedef struct held_schema {
    shared *holder;
    const field *root;
} held_schema;

typedef struct schema_merger {
    const file_source *source;
    monitor *watch;
    arena *memory;
    arena *texts; /* one for each worker */

    scan_file *files; /* of this round */
    held_schema *found;

    held_schema recent[RECENT_SCHEMAS];
    size_t distinct_count;
    const scan_file *first_file;
    schema_union all; /* started only once a second schema turns up */

    bool reads_no_pages, found_nulls; /* as in null_search, over all the files */
} schema_merger;

static lks_status read_footer(void *argument, size_t index, size_t worker, lks_error *error)
{
    schema_merger *merger = argument;
    scan_file *file = &merger->files[index];
    file_schema own;
    TRY(scan_file_schema(merger->source, file, merger->watch, &own, error));
    merger->found[index] = (held_schema){own.holder, own.root};
    file->size = own.info.size;
    if (own.info.version[0] && (!file->version || strcmp(file->version, own.info.version) != 0))
        TRY_ALLOC(file->version = arena_string(&merger->texts[worker], own.info.version), error);
    return LKS_OK;
}

static lks_status add_to_union(schema_merger *merger, const field *root, const null_map *nulls,
                               const scan_file *file, lks_error *error)
{
    const char *name =
        arena_format(merger->memory, "%s%s", merger->source->store->label, file->path);
    TRY_ALLOC(name, error);
    return schema_union_add_file(&merger->all, root, nulls, name, error);
}

static bool is_recent(const schema_merger *merger, const field *root)
{
    for (size_t i = 0; i < RECENT_SCHEMAS; i++) {
        if (merger->recent[i].root == root)
            return true;
    }
    return false;
}

/* Takes the reference. */
static void add_recent(schema_merger *merger, held_schema schema)
{
    held_schema *oldest = &merger->recent[merger->distinct_count++ % RECENT_SCHEMAS];
    shared_release(oldest->holder);
    *oldest = schema;
}

static void forget_recent(schema_merger *merger)
{
    for (size_t i = 0; i < RECENT_SCHEMAS; i++) {
        shared_release(merger->recent[i].holder);
        merger->recent[i] = (held_schema){0};
    }
}

/* Takes the reference in `found`, if the schema is new. */
static lks_status note_schema(schema_merger *merger, held_schema *found, const scan_file *file,
                              lks_error *error)
{
    if (is_recent(merger, found->root))
        return LKS_OK;
    if (merger->distinct_count == 0)
        merger->first_file = file;
    if (merger->distinct_count == 1)
        TRY(add_to_union(merger, merger->recent[0].root, &(null_map){0}, merger->first_file,
                         error));
    if (merger->distinct_count > 0)
        TRY(add_to_union(merger, found->root, &(null_map){0}, file, error));
    add_recent(merger, *found);
    *found = (held_schema){0};
    return LKS_OK;
}

static lks_status run_rounds(schema_merger *merger, file_list files, size_t width, lks_error *error)
{
    lks_status status = LKS_OK;
    for (size_t first = 0; first < files.count && status == LKS_OK; first += FILES_PER_ROUND) {
        size_t count = MIN(files.count - first, (size_t)FILES_PER_ROUND);
        merger->files = files.items + first;
        status = parallel_for(merger->source->context->threads, count, width, read_footer, merger,
                              merger->watch, error);
        for (size_t i = 0; i < count; i++) {
            if (status == LKS_OK)
                status = note_schema(merger, &merger->found[i], &merger->files[i], error);
            shared_release(merger->found[i].holder);
            merger->found[i] = (held_schema){0};
        }
    }
    return status;
}

/* The union that took every field to have values. */
typedef struct first_union {
    schema_union all;
    child_index columns;
} first_union;

static bool is_disputed(first_union *first, const char *name)
{
    child_search wanted = {.name = name, .in_any_case = true};
    size_t place = child_index_first(&first->columns, wanted);
    while (place != NO_CHILD && !schema_union_is_disputed(&first->all, place))
        place = child_index_next(&first->columns, wanted, place);
    return place != NO_CHILD;
}

/* Once a file has had values in all its disputed columns, others of its schema add nothing. Without
 * `first`, every column is disputed. */
static lks_status add_with_nulls(schema_merger *merger, first_union *first, null_search *search,
                                 lks_error *error)
{
    parquet_schema *schema = search->footer->schema;
    const field *root = &schema->root;
    if (is_recent(merger, root))
        return LKS_OK;
    null_map nulls = {.children = ARENA_NEW(search->memory, null_map, root->child_count)};
    TRY_ALLOC(nulls.children, error);
    for (size_t i = 0; i < root->child_count; i++) {
        if (!first || is_disputed(first, root->children[i].name))
            TRY(find_null_fields(search, i, &nulls.children[i], error));
    }
    merger->found_nulls |= search->found_any;
    if (!search->found_any) {
        shared_retain(&schema->head);
        add_recent(merger, (held_schema){&schema->head, root});
    }
    return add_to_union(merger, root, &nulls, search->file, error);
}

static lks_status merge_file_again(schema_merger *merger, first_union *first, const scan_file *file,
                                   lks_error *error)
{
    store_object object;
    parquet_footer *footer;
    TRY(monitor_check(merger->watch, error));
    TRY(footer_find(merger->source, file, merger->watch, &object, &footer, error));
    store_object_close(&object);
    arena scratch = {0};
    null_search search = {merger->source, file,     footer,
                          merger->watch,  &scratch, .reads_no_pages = merger->reads_no_pages};
    lks_status status = add_with_nulls(merger, first, &search, error);
    arena_free(&scratch);
    shared_release(&footer->head);
    return status;
}

static lks_status settle_disputes(schema_merger *merger, table_files *chosen, file_list files,
                                  lks_error *error)
{
    first_union first = {merger->all, {.parent = &first.all.root, .memory = merger->memory}};
    chosen->has_disputed_types = false;
    for (size_t i = 0; i < first.all.root.child_count; i++)
        chosen->has_disputed_types |= schema_union_is_disputed(&first.all, i);
    if (!chosen->has_disputed_types)
        return LKS_OK;
    forget_recent(merger);
    merger->all = (schema_union){.memory = merger->memory};
    for (size_t i = 0; i < files.count; i++)
        TRY(merge_file_again(merger, &first, &files.items[i], error));
    return LKS_OK;
}

lks_status table_stored_columns(lks_table *table, bool reads_no_pages, stored_columns *result,
                                lks_error *error)
{
    arena *memory = result->all.memory;
    monitor watch;
    monitor_init(&watch);
    table_files chosen;
    lks_status status =
        table_choose_files(table, &(table_request){.watch = &watch}, memory, &chosen, error);
    schema_merger merger = {status == LKS_OK ? &chosen.state->source : NULL, &watch, memory,
                            .all = result->all, .reads_no_pages = reads_no_pages};
    for (size_t i = 0; status == LKS_OK && i < chosen.files.count; i++)
        status = merge_file_again(&merger, NULL, &chosen.files.items[i], error);
    *result = (stored_columns){merger.all, merger.found_nulls};
    forget_recent(&merger);
    table_files_release(&chosen);
    monitor_destroy(&watch);
    return status;
}

/* One schema for all files is the usual case, and is borrowed: it may have thousands of columns. */
static lks_status take_result(schema_merger *merger, table_files *chosen, field *result,
                              lks_error *error)
{
    if (merger->distinct_count == 1 && !chosen->schema_holder) {
        chosen->schema_holder = merger->recent[0].holder;
        merger->recent[0].holder = NULL;
        *result = *merger->recent[0].root;
        return LKS_OK;
    }
    if (merger->distinct_count == 1)
        return field_copy(result, merger->recent[0].root, merger->memory, error);
    *result = merger->all.root;
    return LKS_OK;
}

static lks_status union_of_files(table_files *chosen, file_list files, monitor *watch,
                                 arena *memory, field *result, lks_error *error)
{
    if (files.count == 0)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "%s: it holds no Parquet files",
                    chosen->table->uri);
    const file_source *source = &chosen->state->source;
    size_t width = store_parallelism(source->store, source->context);
    schema_merger merger = {source, watch, memory, ARENA_NEW(memory, arena, width),
                            .all.memory = memory};
    merger.found = ARENA_NEW(memory, held_schema, MIN(files.count, (size_t)FILES_PER_ROUND));
    if (!merger.texts || !merger.found)
        return FAIL_MEMORY(error);
    lks_status status = run_rounds(&merger, files, width, error);
    if (status == LKS_OK)
        status = settle_disputes(&merger, chosen, files, error);
    if (status == LKS_OK)
        status = take_result(&merger, chosen, result, error);
    for (size_t i = 0; i < width; i++)
        arena_absorb(memory, &merger.texts[i]);
    forget_recent(&merger);
    return status;
}

/* The partition column that a stored column is a copy of, or NULL. */
static const field *key_named_like(const field *keys, const field *column)
{
    for (size_t i = 0; i < keys->child_count; i++) {
        const field *key = &keys->children[i];
        if (key->origin == ORIGIN_PARTITION && names_match_any_case(key->name, column->name))
            return key;
    }
    return NULL;
}

/* Pruning took any spelling of a key to mean the key, so a second such column cannot be told from
 * it. */
static lks_status add_data_column(field *schema, const field *data, const field *column,
                                  const field *key, arena *memory, lks_error *error)
{
    const field *copy = NULL;
    if (key && field_find_child(data, key->name, &copy, NULL) == LKS_OK && copy == column)
        return LKS_OK;
    field *added = &schema->children[schema->child_count++];
    *added = *column;
    if (!key)
        return LKS_OK;
    *added = (field){.name = column->name, .type = TYPE_CONFLICT, .nullable = true};
    added->conflict =
        arena_format(memory, "column \"%s\" differs from the partition key \"%s\" only in case",
                     column->name, key->name);
    TRY_ALLOC(added->conflict, error);
    return LKS_OK;
}

lks_status schema_with_partitions(const field *data, const field *keys, arena *memory,
                                  const field **result, lks_error *error)
{
    field *schema = arena_copy(memory, data, sizeof *data);
    TRY_ALLOC(*result = schema, error);
    if (keys->child_count == 0)
        return LKS_OK;
    schema->children = ARENA_NEW(memory, field, data->child_count + keys->child_count);
    schema->child_count = 0;
    TRY_ALLOC(schema->children, error);
    for (size_t i = 0; i < data->child_count; i++) {
        const field *column = &data->children[i];
        TRY(add_data_column(schema, data, column, key_named_like(keys, column), memory, error));
    }
    for (size_t i = 0; i < keys->child_count; i++) {
        if (keys->children[i].origin == ORIGIN_PARTITION)
            schema->children[schema->child_count++] = keys->children[i];
    }
    return LKS_OK;
}

/* Listing the rest of a table may turn up keys that no chosen file's path has. They are null in
 * those files, as a column that files lack is. */
static lks_status add_further_keys(field *data, const field *known, const field *all, arena *memory,
                                   lks_error *error)
{
    field *columns = ARENA_NEW(memory, field, data->child_count + all->child_count);
    TRY_ALLOC(columns, error);
    for (size_t i = 0; i < data->child_count; i++)
        columns[i] = data->children[i];
    data->children = columns;
    for (size_t i = 0; i < all->child_count; i++) {
        const field *key = &all->children[i];
        const field *stored;
        if (key->origin != ORIGIN_PARTITION || key_named_like(known, key) ||
            field_find_child(data, key->name, &stored, NULL) != LKS_OK || stored)
            continue;
        TRY(field_copy(&columns[data->child_count], key, memory, error));
        columns[data->child_count++].origin = ORIGIN_DATA;
    }
    return LKS_OK;
}

static lks_status union_of_all(table_files *chosen, monitor *watch, arena *memory, field *data,
                               lks_error *error)
{
    const field *declared = chosen->table->declared_schema;
    table_files all;
    lks_status status = snapshot_choose_files(chosen->table, chosen->state, &(table_request){0},
                                              memory, &all, error);
    if (status == LKS_OK && chosen->state->schema_is_complete && declared)
        *data = *declared;
    else if (status == LKS_OK)
        status = union_of_files(chosen, all.files, watch, memory, data, error);
    if (status == LKS_OK)
        status = add_further_keys(data, chosen->state->schema, all.state->schema, memory, error);
    table_files_release(&all);
    return status;
}

lks_status table_files_schema(table_files *chosen, schema_scope scope, monitor *watch,
                              arena *memory, const field **schema, lks_error *error)
{
    const snapshot *state = chosen->state;
    *schema = state->schema;
    if (state->schema_is_complete && (scope == SCHEMA_OF_CHOSEN || !state->operations->explore))
        return LKS_OK;
    field data = {0};
    file_list files = chosen->files;
    if (scope == SCHEMA_OF_ALL) {
        TRY(union_of_all(chosen, watch, memory, &data, error));
    } else {
        if (files.count == 0)
            TRY(table_first_file(chosen, memory, &files, error));
        TRY(union_of_files(chosen, files, watch, memory, &data, error));
    }
    return schema_with_partitions(&data, state->schema, memory, schema, error);
}
