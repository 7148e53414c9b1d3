/* The snapshot of a folder tree. Each query explores the tree as far as it needs, and gets a view
 * whose schema has the keys met by then. With any key's type undeclared, all of it is listed. */
#include "table/hive/hive.h"

#include "expr/syntax/tree.h"

#include <stdlib.h>

/* What the views of one tree share. Its memory is the tree's, under the tree's lock. */
typedef struct hive_table {
    lks_table *table;
    snapshot_opener reopen;
    void *argument;
    field inferred;
    size_t inferred_generation;
} hive_table;

typedef struct hive_view {
    snapshot base;
    folder_tree *tree;
    hive_table *common;
    declared_keys declared;
    field keys;
    size_t generation; /* of the tree, before `keys` were found */
    arena memory;
} hive_view;

static const snapshot_operations hive_operations;

static void destroy_view(shared *head)
{
    hive_view *view = CONTAINER_OF(head, hive_view, base.head);
    shared_release(&view->tree->head);
    arena_free(&view->memory);
    free(view);
}

static lks_status infer_keys(hive_view *view, monitor *watch, lks_error *error)
{
    folder_tree *tree = view->tree;
    hive_table *common = view->common;
    mutex_lock(&tree->lock);
    view->generation = tree->generation;
    view->keys = common->inferred;
    bool is_current = common->inferred_generation == view->generation;
    mutex_unlock(&tree->lock);
    if (is_current)
        return LKS_OK;

    arena memory = {0};
    lks_status status = hive_infer_keys(tree, watch, &memory, &view->keys, error);
    mutex_lock(&tree->lock);
    arena_absorb(&tree->memory, &memory);
    if (status == LKS_OK && view->generation == tree->generation) {
        common->inferred = view->keys;
        common->inferred_generation = view->generation;
    }
    mutex_unlock(&tree->lock);
    return status;
}

static bool keys_are_declared(const hive_view *view)
{
    for (size_t i = 0; i < view->keys.child_count; i++) {
        if (!declared_key(&view->declared, view->keys.children[i].name))
            return false;
    }
    return true;
}

static lks_status apply_declared_types(hive_view *view, lks_error *error)
{
    field *keys = arena_copy(&view->memory, view->keys.children,
                             view->keys.child_count * sizeof *view->keys.children);
    TRY_ALLOC(view->keys.children = keys, error);
    for (size_t i = 0; i < view->keys.child_count; i++) {
        const field *declared = declared_key(&view->declared, keys[i].name);
        if (!declared)
            continue;
        const field *mapped = find_key(view->declared.lists[DECLARED_BY_MAPPING], keys[i].name);
        field typed = *declared;
        typed.name = keys[i].name;
        typed.nullable = true;
        typed.origin = ORIGIN_PARTITION;
        typed.partition_index = i;
        typed.collation = mapped ? mapped->collation : NULL;
        TRY(field_copy(&keys[i], &typed, &view->memory, error));
    }
    return LKS_OK;
}

/* Brings the view's keys and schema up to date with the tree. */
static lks_status update_schema(hive_view *view, monitor *watch, lks_error *error)
{
    bool is_listed = view->tree->unlisted_count == 0;
    TRY(infer_keys(view, watch, error));
    if (!is_listed && !keys_are_declared(view)) {
        TRY(folder_tree_list_all(view->tree, watch, error));
        TRY(infer_keys(view, watch, error));
    }
    TRY(apply_declared_types(view, error));
    const field *data = view->common->table->declared_schema;
    view->base.schema = &view->keys;
    view->base.schema_is_complete = data != NULL;
    if (!data)
        return LKS_OK;
    return schema_with_partitions(data, &view->keys, &view->memory, &view->base.schema, error);
}

static lks_status new_view(folder_tree *tree, hive_table *common, const declared_keys *declared,
                           hive_view **result, lks_error *error)
{
    hive_view *view = calloc(1, sizeof *view);
    TRY_ALLOC(*result = view, error);
    shared_init(&view->base.head, destroy_view);
    shared_retain(&tree->head);
    view->base.operations = &hive_operations;
    view->base.source = tree->source;
    view->base.root = tree->root && tree->pattern.part_count == 0 ? tree->root->path : NULL;
    view->tree = tree;
    view->common = common;
    view->declared = *declared;
    return LKS_OK;
}

static lks_status hand_over(hive_view *view, lks_status status, snapshot **result)
{
    /* A mapping is the query's, which may go before the view does. */
    view->declared.lists[DECLARED_BY_MAPPING] = NULL;
    view->base.source.files_are_listed = view->tree->has_listed;
    if (status == LKS_OK)
        *result = &view->base;
    else
        shared_release(&view->base.head);
    return status;
}

typedef struct tested_keys {
    const declared_keys *declared;
    arena *memory;
    const field **items;
    size_t count;
} tested_keys;

static lks_status note_tested_key(void *argument, const lks_operand *column, lks_error *error)
{
    tested_keys *tested = argument;
    const field *key =
        declared_key(tested->declared, column->name ? column->name : column->path[0]);
    for (size_t i = 0; i < tested->count; i++) {
        if (tested->items[i] == key)
            return LKS_OK;
    }
    if (key)
        TRY_PUSH(tested->memory, tested->items, tested->count, key, error);
    return LKS_OK;
}

static lks_status walk_for(hive_view *view, const table_request *request, bool only_first,
                           arena *memory, hive_walk *walk, lks_error *error)
{
    file_choice *choice = ARENA_NEW(memory, file_choice, 1);
    TRY_ALLOC(choice, error);
    TRY(file_choice_bind(view->common->table, &view->base, request, memory, choice, error));
    choice->only_first = only_first;
    choice->filter_in_any_case = NULL;
    tested_keys tested = {&view->declared, memory, NULL, 0};
    TRY(expression_visit_columns(request->filter, note_tested_key, &tested, error));
    *walk = (hive_walk){view->tree, &view->keys, choice, tested.count, .memory = memory};
    return hive_walk_run(walk, error);
}

/* Goes one level further. When the filter leaves no file, the first one gives the schema. */
static lks_status explore_once(hive_view *view, const table_request *request, arena *scratch,
                               bool *is_done, lks_error *error)
{
    folder_tree *tree = view->tree;
    bool is_settled = tree->unlisted_count == 0 && tree->unsure_count == 0;
    TRY(update_schema(view, request->watch, error));
    *is_done = is_settled;
    if (is_settled)
        return LKS_OK;
    hive_walk walk;
    TRY(walk_for(view, request, false, scratch, &walk, error));
    if (walk.files.count + walk.unlisted_count + walk.unsure_count == 0)
        TRY(walk_for(view, &(table_request){0}, true, scratch, &walk, error));
    *is_done = walk.unlisted_count + walk.unsure_count == 0 && view->generation == tree->generation;
    if (walk.unlisted_count > 0)
        return folder_tree_list(tree, walk.unlisted, walk.unlisted_count, request->watch, error);
    return folder_tree_probe(tree, walk.unsure, walk.unsure_count, request->watch, error);
}

static lks_status explore(snapshot *self, const table_request *request, snapshot **result,
                          lks_error *error)
{
    const hive_view *from = CONTAINER_OF(self, hive_view, base);
    hive_view *view;
    TRY(new_view(from->tree, from->common, &from->declared, &view, error));
    view->declared.lists[DECLARED_BY_MAPPING] = request->declared;
    lks_status status = LKS_OK;
    for (bool is_done = false; !is_done && status == LKS_OK;) {
        arena scratch = {0};
        status = explore_once(view, request, &scratch, &is_done, error);
        arena_free(&scratch);
    }
    return hand_over(view, status, result);
}

static void report(const hive_view *view, const hive_walk *walk)
{
    monitor *watch = walk->choice->watch;
    lks_stats counts = {.total.files = walk->files.count + walk->ruled_out_count};
    counts.skipped[LKS_STAGE_PARTITIONS].files = walk->ruled_out_count;
    monitor_add(watch, &counts);
    if (walk->foreign_count > 0) {
        text_builder text = {0};
        hive_walk_describe_foreign(walk, &text);
        monitor_remark(watch, TOPIC_WARNING, "skipped %s", text_view(&text));
        text_free(&text);
    }
    size_t unlisted = view->tree->unlisted_count;
    if (unlisted > 0)
        monitor_remark(
            watch, LKS_STAGE_PARTITIONS,
            "%zu ruled-out folder%s not even listed, so the count leaves out those files", unlisted,
            unlisted == 1 ? " was" : "s were");
    else if (walk->ruled_out_count == 0 && view->keys.child_count == 0)
        monitor_remark(watch, LKS_STAGE_PARTITIONS, "the table has no key=value folders");
    else if (walk->ruled_out_count == 0 && walk->choice->filter->slot_count == 0)
        monitor_remark(watch, LKS_STAGE_PARTITIONS, "the filter tests no partition column");
}

static lks_status choose_files(snapshot *self, const file_choice *choice, arena *memory,
                               file_list *files, lks_error *error)
{
    const hive_view *view = CONTAINER_OF(self, hive_view, base);
    hive_walk walk = {view->tree, &view->keys, choice, .memory = memory};
    TRY(hive_walk_run(&walk, error));
    report(view, &walk);
    *files = walk.files;
    return LKS_OK;
}

static lks_status refresh(snapshot *self, monitor *watch, snapshot **result, lks_error *error)
{
    const hive_table *common = CONTAINER_OF(self, hive_view, base)->common;
    return common->reopen(common->table, common->argument, watch, result, error);
}

static const snapshot_operations hive_operations = {choose_files, refresh, .explore = explore};

folder_tree *hive_snapshot_tree(snapshot *state)
{
    return state->operations == &hive_operations ? CONTAINER_OF(state, hive_view, base)->tree
                                                 : NULL;
}

/* The deepest folder that holds all of a tree. */
static tree_folder *common_folder(folder_tree *tree)
{
    tree_folder *folder = tree->root ? tree->root : &tree->top;
    while (!tree->root && folder->contents && !folder->is_listed && folder->contents->count == 1 &&
           folder->contents->entries[0].folder)
        folder = folder->contents->entries[0].folder;
    return folder;
}

static lks_status read_record_of(folder_tree *tree, const char *partition, monitor *watch,
                                 const field **record, lks_error *error)
{
    const journal *above;
    TRY(folder_tree_journal(tree, path_above_partitions(partition, &tree->memory), watch, &above,
                            error));
    *record = above->keys;
    return LKS_OK;
}

/* Some of a table's partitions or files take their types from the whole table's record, and so does
 * its folder in a list. */
static lks_status read_record_above(const lks_table *table, folder_tree *tree, monitor *watch,
                                    const field **record, lks_error *error)
{
    const tree_folder *folder = common_folder(tree);
    bool is_one_file = !tree->root && tree->top.contents->folder_count == 0;
    bool lists_folders = !tree->root && tree->unlisted_count > 0;
    if (is_one_file)
        return LKS_OK;
    if (strchr(table->path, '=') || lists_folders)
        TRY(read_record_of(tree, folder->path, watch, record, error));
    if (*record)
        return LKS_OK;
    const char *real = path_real(tree->source.store, folder->path, &tree->memory);
    TRY_ALLOC(real, error);
    bool may_lead_higher = strcmp(real, folder->path) != 0 && strchr(path_name(real), '=');
    return may_lead_higher ? read_record_of(tree, real, watch, record, error) : LKS_OK;
}

static lks_status read_declarations(lks_table *table, folder_tree *tree, monitor *watch,
                                    declared_keys *declared, lks_error *error)
{
    const field **lists = declared->lists;
    lists[DECLARED_BY_SCHEMA] = table->declared_schema;
    if (table->options.partition_types)
        TRY(partition_types_parse(table->options.partition_types, &tree->memory,
                                  &lists[DECLARED_BY_OPTION], error));
    const field **record = &lists[DECLARED_BY_RECORD];
    const journal *own;
    if (tree->root && tree->root->has_own_folder) {
        TRY(folder_tree_journal(tree, tree->root->path, watch, &own, error));
        *record = own->keys;
    }
    /* A partition's own folder may hold just an index. */
    return *record ? LKS_OK : read_record_above(table, tree, watch, record, error);
}

static lks_status check_has_files(hive_view *view, lks_error *error)
{
    const lks_table *table = view->common->table;
    bool has_data = table->declared_schema || (view->tree->unsure_count > 0 &&
                                               hive_has_file(&view->tree->top, FILE_UNSURE, true));
    if (!has_data)
        TRY(hive_folder_has_data(view->tree, &view->tree->top, &has_data, error));
    if (has_data)
        return LKS_OK;
    hive_walk walk;
    TRY(walk_for(view, &(table_request){0}, false, &view->memory, &walk, error));
    TRY(folder_tree_probe(view->tree, walk.unsure, walk.unsure_count, NULL, error));
    TRY(walk_for(view, &(table_request){0}, false, &view->memory, &walk, error));
    text_builder others = {0};
    if (walk.foreign_count > 0) {
        text_add_string(&others, ", only ");
        hive_walk_describe_foreign(&walk, &others);
    }
    error_format(error, LKS_ERROR_NOT_FOUND, "%s: it %s no Parquet files%s", table->uri,
                 view->tree->pattern.part_count > 0 ? "matches" : "holds", text_view(&others));
    text_free(&others);
    return LKS_ERROR_NOT_FOUND;
}

static lks_status find_first_file(hive_view *view, monitor *watch, hive_walk *walk,
                                  lks_error *error)
{
    for (;;) {
        TRY(update_schema(view, watch, error));
        TRY(walk_for(view, &(table_request){0}, true, &view->memory, walk, error));
        if (walk->unlisted_count + walk->unsure_count == 0)
            return LKS_OK;
        if (walk->unlisted_count > 0)
            TRY(folder_tree_list(view->tree, walk->unlisted, walk->unlisted_count, watch, error));
        TRY(folder_tree_probe(view->tree, walk->unsure, walk->unsure_count, watch, error));
    }
}

/* The `key=value` folders that all of a glob or a list lies in may have nothing to do with the
 * table, so one that is named like a stored column is no partition. lakesift stores no key. */
static lks_status drop_stored_keys(hive_view *view, monitor *watch, lks_error *error)
{
    folder_tree *tree = view->tree;
    tree_folder *common = common_folder(tree);
    bool may_be_stored = false;
    for (const tree_folder *folder = common; folder; folder = folder->parent)
        may_be_stored |= folder->name.key &&
                         !find_key(view->declared.lists[DECLARED_BY_RECORD], folder->name.key);
    if (!may_be_stored)
        return LKS_OK;
    hive_walk walk = {0};
    file_schema first;
    /* What cannot be read is left to the queries that come to it. */
    if (find_first_file(view, watch, &walk, NULL) != LKS_OK || walk.files.count == 0 ||
        scan_file_schema(&tree->source, walk.files.items, watch, &first, NULL) != LKS_OK)
        return monitor_check(watch, error);
    for (tree_folder *folder = common; folder; folder = (tree_folder *)folder->parent) {
        if (folder->name.key && find_key(first.root, folder->name.key))
            folder->name = (partition_name){0};
    }
    shared_release(first.holder);
    tree->generation++;
    return LKS_OK;
}

lks_status hive_snapshot_open(lks_table *table, folder_tree *tree, snapshot_opener reopen,
                              void *argument, monitor *watch, snapshot **result, lks_error *error)
{
    hive_table *common = ARENA_NEW(&tree->memory, hive_table, 1);
    TRY_ALLOC(common, error);
    *common = (hive_table){table, reopen, argument, .inferred_generation = SIZE_MAX};
    declared_keys declared = {0};
    TRY(read_declarations(table, tree, watch, &declared, error));
    if (!declared.lists[DECLARED_BY_OPTION] &&
        !(declared.lists[DECLARED_BY_RECORD] && tree->root && tree->root->has_own_folder))
        TRY(folder_tree_list_all(tree, watch, error));

    hive_view *view;
    TRY(new_view(tree, common, &declared, &view, error));
    lks_status status = drop_stored_keys(view, watch, error);
    if (status == LKS_OK)
        status = update_schema(view, watch, error);
    if (status == LKS_OK)
        status = check_has_files(view, error);
    return hand_over(view, status, result);
}
