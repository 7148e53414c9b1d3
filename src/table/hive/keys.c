/* Finds a table's partition columns, and their types, from its folders' names. */
#include "table/hive/hive.h"

const field *find_key(const field *keys, const char *key)
{
    const field *found = NULL;
    return keys && field_find_child(keys, key, &found, NULL) == LKS_OK ? found : NULL;
}

const field *declared_key(const declared_keys *declared, const char *key)
{
    for (size_t i = 0; i < DECLARER_COUNT; i++) {
        const field *found = find_key(declared->lists[i], key);
        if (found && partition_type_is_supported(found) &&
            (i != DECLARED_BY_MAPPING || found->origin == ORIGIN_PARTITION))
            return found;
    }
    return NULL;
}

bool hive_has_file(const tree_folder *folder, file_kind kind, bool deep)
{
    const folder_contents *contents = folder->contents;
    for (size_t i = 0; contents && i < contents->count; i++) {
        const tree_entry *entry = &contents->entries[i];
        if (entry->folder ? deep && hive_has_file(entry->folder, kind, true) : entry->kind == kind)
            return true;
    }
    return false;
}

/* A folder that is not listed yet may hold data, and so may an unsure file, without `probes`. */
static lks_status has_own_data(folder_tree *tree, const tree_folder *folder, bool probes,
                               monitor *watch, bool *has_data, lks_error *error)
{
    const folder_contents *contents = folder->contents;
    *has_data = !contents || hive_has_file(folder, FILE_PARQUET, false);
    for (size_t i = 0; !*has_data && i < contents->count; i++) {
        tree_entry *file = &contents->entries[i];
        if (!file->folder && file->kind == FILE_UNSURE && probes)
            TRY(folder_tree_probe(tree, &file, 1, watch, error));
        *has_data = !file->folder && (file->kind == FILE_PARQUET || file->kind == FILE_UNSURE);
    }
    return LKS_OK;
}

lks_status hive_folder_has_data(folder_tree *tree, const tree_folder *folder, bool *has_data,
                                lks_error *error)
{
    TRY(has_own_data(tree, folder, true, NULL, has_data, error));
    for (size_t i = 0; !*has_data && i < folder->contents->count; i++) {
        if (folder->contents->entries[i].folder)
            TRY(hive_folder_has_data(tree, folder->contents->entries[i].folder, has_data, error));
    }
    return LKS_OK;
}

typedef struct inference {
    folder_tree *tree;
    bool probes; /* where files mostly have extensions, one without is more likely a note */
    monitor *watch;
    arena *memory;
    field *keys;
} inference;

static bool same_text(lks_str a, lks_str b)
{
    return a.data && b.data ? a.size == b.size && memcmp(a.data, b.data, a.size) == 0
                            : a.data == b.data;
}

static lks_status check_key_is_new(const inference *state, const tree_folder *folder,
                                   lks_error *error)
{
    for (const tree_folder *above = folder->parent; above; above = above->parent) {
        if (above->name.key && names_match_any_case(above->name.key, folder->name.key) &&
            !same_text(above->name.text, folder->name.text))
            return FAIL(error, LKS_ERROR_SCHEMA, "%s%s: this path gives \"%s\" two values",
                        state->tree->source.store->label, folder->path, folder->name.key);
    }
    return LKS_OK;
}

static lks_status note_key(inference *state, const tree_folder *folder, lks_error *error)
{
    field *keys = state->keys;
    TRY(check_key_is_new(state, folder, error));
    if (!find_key(keys, folder->name.key)) {
        field key = {.name = folder->name.key,
                     .nullable = true,
                     .origin = ORIGIN_PARTITION,
                     .partition_index = keys->child_count};
        TRY_PUSH(state->memory, keys->children, keys->child_count, key, error);
    }
    if (!folder->name.text.data || partition_text_may_be_null(folder->name.text))
        return LKS_OK;
    field *key = &keys->children[find_key(keys, folder->name.key)->partition_index];
    type_id type = partition_text_type(folder->name.text);
    if (key->type != TYPE_NULL && key->type != type)
        type = MAX(MAX(key->type, type), TYPE_STRING);
    key->type = type;
    return LKS_OK;
}

/* Notes the keys on the way to `folder` that lie at `depth` or below, outermost first. */
static lks_status note_path(inference *state, const tree_folder *folder, size_t depth,
                            lks_error *error)
{
    if (!folder || folder->depth < depth)
        return LKS_OK;
    TRY(note_path(state, folder->parent, depth, error));
    return folder->name.key ? note_key(state, folder, error) : LKS_OK;
}

/* A folder counts only once data turns up below it. `*noted` is how many on this path have. */
static lks_status visit(inference *state, const tree_folder *folder, size_t *noted,
                        lks_error *error)
{
    const folder_contents *contents = folder->contents;
    bool has_data = true;
    if (contents)
        TRY(has_own_data(state->tree, folder, state->probes, state->watch, &has_data, error));
    if (has_data) {
        TRY(note_path(state, folder, *noted, error));
        *noted = folder->depth + 1;
    }
    for (size_t i = 0; contents && contents->folder_count > 0 && i < contents->count; i++) {
        if (contents->entries[i].folder)
            TRY(visit(state, contents->entries[i].folder, noted, error));
    }
    *noted = MIN(*noted, folder->depth);
    return LKS_OK;
}

lks_status hive_infer_keys(folder_tree *tree, monitor *watch, arena *memory, field *keys,
                           lks_error *error)
{
    *keys = (field){.name = "", .type = TYPE_STRUCT};
    inference state = {tree, hive_has_file(&tree->top, FILE_PARQUET, true), watch, memory, keys};
    size_t noted = 0;
    TRY(visit(&state, &tree->top, &noted, error));
    for (size_t i = 0; i < keys->child_count; i++) {
        if (keys->children[i].type == TYPE_NULL)
            keys->children[i].type = TYPE_STRING;
    }
    return LKS_OK;
}
