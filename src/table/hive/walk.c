/* Partition pruning. The filter is tested once on entering each `key=value` folder, with the keys
 * below it unknown, so that one test rules out, or proves, all that the folder holds. */
#include "table/hive/hive.h"

#include <inttypes.h>

#define NO_SLOT SIZE_MAX

typedef struct walker {
    hive_walk *walk;
    bool prunes, tests_paths;
    size_t *slots;  /* of each key */
    value *values;  /* of each key; null where the path so far lacks it */
    bool *is_known; /* of each key */
    size_t known_tested_count;
    bounds *by_slot;
    arena scratch;
} walker;

static bool is_finished(const hive_walk *walk)
{
    return walk->choice->only_first &&
           walk->files.count + walk->unlisted_count + walk->unsure_count > 0;
}

static uint64_t count_files(const tree_folder *folder)
{
    const folder_contents *contents = folder->contents;
    if (!contents)
        return 0;
    uint64_t count = contents->count - contents->folder_count - contents->foreign_count;
    for (size_t i = 0; contents->folder_count > 0 && i < contents->count; i++) {
        if (contents->entries[i].folder)
            count += count_files(contents->entries[i].folder);
    }
    return count;
}

static verdict judge(const walker *state, verdict so_far)
{
    const file_choice *choice = state->walk->choice;
    if (so_far != MATCHES_SOME || !state->prunes)
        return so_far;
    verdict result = predicate_test_bounds(choice->filter, state->by_slot);
    if (result == MATCHES_NONE)
        file_choice_note_case(choice, state->by_slot);
    return result;
}

/* For a folder's own files, the keys that its path lacks are null. */
static verdict judge_own_files(walker *state, verdict so_far)
{
    const field *keys = state->walk->keys;
    bool lacks_any = false;
    for (size_t i = 0; i < keys->child_count; i++) {
        if (!state->is_known[i] && state->slots[i] != NO_SLOT) {
            state->by_slot[state->slots[i]] = bounds_of_constant(&state->values[i]);
            lacks_any = true;
        }
    }
    verdict result = lacks_any ? judge(state, so_far) : so_far;
    for (size_t i = 0; lacks_any && i < keys->child_count; i++) {
        if (!state->is_known[i] && state->slots[i] != NO_SLOT)
            state->by_slot[state->slots[i]] = bounds_unknown();
    }
    return result;
}

static lks_status judge_path(walker *state, const scan_file *file, verdict *result,
                             lks_error *error)
{
    const file_choice *choice = state->walk->choice;
    arena_reset(&state->scratch);
    bounds *by_slot = ARENA_NEW(&state->scratch, bounds, choice->columns->count);
    TRY_ALLOC(by_slot, error);
    TRY(scan_file_bounds(&state->walk->tree->source, file, choice->columns, &state->scratch,
                         by_slot, error));
    *result = predicate_test_bounds(choice->filter, by_slot);
    return LKS_OK;
}

static lks_status visit_file(walker *state, tree_entry *entry, const value *values, verdict result,
                             lks_error *error)
{
    hive_walk *walk = state->walk;
    scan_file file = {.path = entry->path,
                      .size = entry->size,
                      .version = entry->version,
                      .row_count = COUNT_UNKNOWN,
                      .partition_values = values};
    if (result == MATCHES_SOME && state->tests_paths)
        TRY(judge_path(state, &file, &result, error));
    file.all_match = result == MATCHES_ALL;
    file_kind kind = entry->kind;
    if (result == MATCHES_NONE) {
        walk->ruled_out_count += kind == FILE_PARQUET || kind == FILE_UNSURE;
    } else if (kind == FILE_PARQUET) {
        TRY_PUSH(walk->memory, walk->files.items, walk->files.count, file, error);
    } else if (kind == FILE_UNSURE || kind == FILE_SUSPECT) {
        TRY_PUSH(walk->memory, walk->unsure, walk->unsure_count, entry, error);
    } else if (kind == FILE_MISNAMED) {
        if (!walk->choice->only_first)
            return fail_misnamed_file(walk->tree->source.store, entry->path, error);
    } else if (walk->foreign_count++ < SHOWN_FOREIGN_FILES) {
        walk->foreign[walk->foreign_count - 1] = entry->path;
    }
    return LKS_OK;
}

static lks_status visit_folder(walker *state, tree_folder *folder, verdict so_far,
                               lks_error *error);

static lks_status visit_contents(walker *state, tree_folder *folder, verdict so_far,
                                 lks_error *error)
{
    hive_walk *walk = state->walk;
    const folder_contents *contents = folder->contents;
    if (so_far == MATCHES_NONE) {
        walk->ruled_out_count += count_files(folder);
        return LKS_OK;
    }
    if (!contents) {
        bool is_decided =
            so_far == MATCHES_ALL || state->known_tested_count >= walk->tested_key_count;
        folder_request request = {folder, is_decided && !walk->choice->only_first};
        TRY_PUSH(walk->memory, walk->unlisted, walk->unlisted_count, request, error);
        return LKS_OK;
    }
    verdict own = MATCHES_NONE;
    const value *values = NULL;
    if (contents->count > contents->folder_count) {
        own = judge_own_files(state, so_far);
        values = arena_copy(walk->memory, state->values, walk->keys->child_count * sizeof(value));
        TRY_ALLOC(values, error);
    }
    for (size_t i = 0; i < contents->count && !is_finished(walk); i++) {
        tree_entry *entry = &contents->entries[i];
        TRY(entry->folder ? visit_folder(state, entry->folder, so_far, error)
                          : visit_file(state, entry, values, own, error));
    }
    return LKS_OK;
}

/* A value that does not fit its key's type matters only where there is data. */
static lks_status fail_unless_empty(const walker *state, const tree_folder *folder,
                                    lks_status status, lks_error *error)
{
    folder_tree *tree = state->walk->tree;
    bool has_data = true;
    if (status == LKS_ERROR_SCHEMA)
        TRY(hive_folder_has_data(tree, folder, &has_data, error));
    return has_data ? store_blame(tree->source.store, folder->path, status, error) : LKS_OK;
}

static void set_key(walker *state, size_t index, const value *scalar)
{
    state->is_known[index] = scalar != NULL;
    state->values[index] = scalar ? *scalar : (value){.kind = VALUE_NULL};
    if (state->slots[index] == NO_SLOT)
        return;
    state->by_slot[state->slots[index]] = scalar ? bounds_of_constant(scalar) : bounds_unknown();
    state->known_tested_count += scalar ? 1 : -1;
}

static lks_status visit_folder(walker *state, tree_folder *folder, verdict so_far, lks_error *error)
{
    hive_walk *walk = state->walk;
    const field *key = folder->name.key ? find_key(walk->keys, folder->name.key) : NULL;
    if (!key || state->is_known[key->partition_index])
        return visit_contents(state, folder, so_far, error);
    value scalar;
    lks_status status = partition_value_parse(folder->name.text, key, walk->memory, &scalar, error);
    if (status != LKS_OK)
        return fail_unless_empty(state, folder, status, error);
    set_key(state, key->partition_index, &scalar);
    if (state->slots[key->partition_index] != NO_SLOT)
        so_far = judge(state, so_far);
    status = visit_contents(state, folder, so_far, error);
    set_key(state, key->partition_index, NULL);
    return status;
}

static lks_status start_walker(walker *state, lks_error *error)
{
    const hive_walk *walk = state->walk;
    const column_set *columns = walk->choice->columns;
    size_t key_count = walk->keys->child_count;
    TRY_ALLOC(state->slots = ARENA_NEW(walk->memory, size_t, key_count), error);
    TRY_ALLOC(state->values = ARENA_NEW(walk->memory, value, key_count), error);
    TRY_ALLOC(state->is_known = ARENA_NEW(walk->memory, bool, key_count), error);
    TRY_ALLOC(state->by_slot = ARENA_NEW(walk->memory, bounds, columns->count), error);
    state->prunes = !(walk->choice->disabled_stages & STAGE_BIT(LKS_STAGE_PARTITIONS));
    for (size_t i = 0; i < key_count; i++)
        state->slots[i] = NO_SLOT;
    for (size_t slot = 0; slot < columns->count; slot++) {
        const field *column = column_ref_field(&columns->items[slot]);
        state->by_slot[slot] = bounds_unknown();
        state->tests_paths |= state->prunes && column->origin == ORIGIN_FILE_PATH;
        if (column->origin == ORIGIN_PARTITION)
            state->slots[column->partition_index] = slot;
    }
    return LKS_OK;
}

lks_status hive_walk_run(hive_walk *walk, lks_error *error)
{
    walker state = {.walk = walk};
    TRY(start_walker(&state, error));
    lks_status status = visit_folder(&state, &walk->tree->top, judge(&state, MATCHES_SOME), error);
    arena_free(&state.scratch);
    return status;
}

void hive_walk_describe_foreign(const hive_walk *walk, text_builder *text)
{
    text_format(text, "%" PRIu64 " %s not Parquet", walk->foreign_count,
                walk->foreign_count == 1 ? "file that is" : "files that are");
    for (size_t i = 0; i < MIN(walk->foreign_count, (size_t)SHOWN_FOREIGN_FILES); i++)
        text_format(text, "%s %s%s", i == 0 ? ":" : ",", walk->tree->source.store->label,
                    walk->foreign[i]);
    if (walk->foreign_count > SHOWN_FOREIGN_FILES)
        text_add_string(text, ", ...");
}
