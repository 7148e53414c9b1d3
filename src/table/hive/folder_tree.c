#include "table/hive/folder_tree.h"

#include <stdlib.h>

enum { MAX_FOLDER_DEPTH = 200 };

const char *path_above_partitions(const char *folder, arena *memory)
{
    char *path = arena_string(memory, folder);
    while (path) {
        char *slash = strrchr(path, '/');
        if (!strchr(slash ? slash : path, '='))
            break;
        *(slash ? slash + (slash == path) : path) = '\0';
    }
    return path;
}

static void destroy_tree(shared *head)
{
    folder_tree *tree = CONTAINER_OF(head, folder_tree, head);
    mutex_destroy(&tree->lock);
    text_index_free(&tree->journal_folders);
    arena_free(&tree->memory);
    free(tree);
}

lks_status folder_tree_new(folder_tree **result, const file_source *source, atomic_uint *restarts,
                           lks_error *error)
{
    folder_tree *tree = calloc(1, sizeof *tree);
    TRY_ALLOC(*result = tree, error);
    shared_init(&tree->head, destroy_tree);
    mutex_init(&tree->lock);
    tree->source = *source;
    tree->restarts = restarts;
    tree->is_restart = *restarts > 0;
    tree->top.path = "";
    tree->top.state = glob_start(&tree->pattern);
    tree->unlisted_count = 1;
    return LKS_OK;
}

managed_check folder_tree_check(const folder_tree *tree, monitor *watch)
{
    managed_use use = tree->is_for_overwrite ? MANAGED_FOR_WRITING : MANAGED_FOR_READING;
    return (managed_check){tree->source.context, tree->source.store, use, watch};
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const tree_entry *)a)->path, ((const tree_entry *)b)->path);
}

void tree_entries_sort(tree_entry *entries, size_t count)
{
    if (count > 1)
        qsort(entries, count, sizeof *entries, compare_entries);
}

/* A run of entries that all lie in one folder. */
typedef struct folder_filling {
    folder_tree *tree;
    const tree_entry *found;
    size_t count;
    size_t name_offset; /* in each path */
    bool is_given;      /* the caller named these paths, so no rule skips them */
} folder_filling;

static lks_status fill(const folder_filling *run, tree_folder *folder, lks_error *error);

static void add_file(const folder_filling *run, const tree_folder *folder, const tree_entry *file,
                     folder_contents *contents)
{
    folder_tree *tree = run->tree;
    lks_str name = {file->path + run->name_offset, strlen(file->path + run->name_offset)};
    file_kind kind = FILE_PARQUET;
    if (!run->is_given) {
        glob_state state =
            glob_step(&tree->pattern, folder->state, name, name_is_hidden(name, false));
        if (file->size == 0 || name.size == 0 || !glob_is_match(&tree->pattern, state))
            return;
        kind = file_kind_of(name.data);
        const char *extension = strrchr(name.data, '.');
        if (kind != FILE_PARQUET && extension && glob_ends_with(&tree->pattern, extension))
            kind = FILE_PARQUET;
    }
    contents->entries[contents->count++] =
        (tree_entry){file->path, file->version, file->size, .kind = kind};
    contents->foreign_count += kind == FILE_FOREIGN || kind == FILE_SUSPECT;
    if (kind == FILE_UNSURE || kind == FILE_SUSPECT)
        tree->unsure_count++;
}

static bool name_is(lks_str name, const char *text)
{
    return name.size == strlen(text) && memcmp(name.data, text, name.size) == 0;
}

/* `run` holds the entries within a subfolder of `parent`, which is called `name`. */
static lks_status check_not_managed(const folder_filling *run, const tree_folder *parent,
                                    lks_str name, lks_error *error)
{
    if (run->is_given || !managed_may_be_marker(name))
        return LKS_OK;
    managed_check check = folder_tree_check(run->tree, NULL);
    for (size_t i = 0; i < run->count; i++)
        TRY(managed_check_entry(&check, parent->path,
                                run->found[i].path + run->name_offset - name.size - 1, false,
                                error));
    return LKS_OK;
}

/* Whether listing a folder passes over `below`, a path within it. A folder's ends in a slash. */
static bool listing_skips(const char *below)
{
    for (const char *slash; (slash = strchr(below, '/')); below = slash + 1) {
        if (name_is_hidden((lks_str){below, (size_t)(slash - below)}, true))
            return true;
    }
    file_kind kind = file_kind_of(below);
    return name_is_hidden((lks_str){below, strlen(below)}, false) || kind == FILE_FOREIGN ||
           kind == FILE_SUSPECT;
}

/* A folder that is named will be listed, which must not lose what was named within it too. */
static lks_status check_named_within(const folder_filling *run, lks_error *error)
{
    for (size_t i = 1; run->is_given && i < run->count; i++) {
        const char *path = run->found[i].path;
        if (listing_skips(path + run->name_offset))
            return FAIL(error, LKS_ERROR_ARGUMENT,
                        "%s%s: the list names its folder too, where it would be skipped; name the "
                        "folder's files instead",
                        run->tree->source.store->label, path);
    }
    return LKS_OK;
}

/* `run` holds the entries within the new folder, which is called `name`. */
static lks_status add_folder(const folder_filling *run, tree_folder *parent, lks_str name,
                             folder_contents *contents, lks_error *error)
{
    folder_tree *tree = run->tree;
    bool is_hidden = name_is_hidden(name, true);
    glob_state state =
        run->is_given ? parent->state : glob_step(&tree->pattern, parent->state, name, is_hidden);
    parent->has_own_folder |= name_is(name, LAKESIFT_FOLDER);
    TRY(check_not_managed(run, parent, name, error));
    if (state == 0)
        return LKS_OK;
    if (parent->depth == MAX_FOLDER_DEPTH)
        return FAIL(error, LKS_ERROR_LIMIT, "folders may be nested %d deep, unlike %s",
                    MAX_FOLDER_DEPTH, parent->path);

    tree_folder *folder = ARENA_NEW(&tree->memory, tree_folder, 1);
    TRY_ALLOC(folder, error);
    const char *path = run->found[0].path;
    *folder = (tree_folder){.parent = parent,
                            .depth = parent->depth + 1,
                            .state = state,
                            .may_be_link = run->found->may_be_link};
    bool is_top = run->name_offset == 1 || (run->name_offset == 3 && path[1] == ':');
    TRY_ALLOC(folder->path = arena_copy(&tree->memory, path, run->name_offset - !is_top), error);
    TRY(partition_name_split(name, &tree->memory, &folder->name, error));
    contents->entries[contents->count++] = (tree_entry){.path = folder->path, .folder = folder};
    contents->folder_count++;
    tree->unlisted_count++;
    return path[run->name_offset] == '\0' ? check_named_within(run, error)
                                          : fill(run, folder, error);
}

/* The entry at `first` and, if that lies in a folder, the others that do. */
static folder_filling next_group(const folder_filling *run, size_t first)
{
    const char *path = run->found[first].path;
    const char *slash = strchr(path + run->name_offset, '/');
    folder_filling group = {run->tree, &run->found[first], 1, run->name_offset, run->is_given};
    if (!slash)
        return group;
    group.name_offset = (size_t)(slash + 1 - path);
    while (first + group.count < run->count &&
           strncmp(group.found[group.count].path, path, group.name_offset) == 0)
        group.count++;
    return group;
}

static void publish(folder_tree *tree, tree_folder *folder, const folder_contents *contents)
{
    tree->generation++;
    folder->contents = contents;
    tree->unlisted_count--;
}

static lks_status fill(const folder_filling *run, tree_folder *folder, lks_error *error)
{
    size_t group_count = 0;
    for (size_t i = 0; i < run->count; i += next_group(run, i).count)
        group_count++;
    arena *memory = &run->tree->memory;
    folder_contents *contents = ARENA_NEW(memory, folder_contents, 1);
    TRY_ALLOC(contents, error);
    TRY_ALLOC(contents->entries = ARENA_NEW(memory, tree_entry, group_count), error);
    for (size_t i = 0; i < run->count;) {
        folder_filling group = next_group(run, i);
        if (group.name_offset == run->name_offset && group.found->kind == FILE_ABANDONED) {
            TRY(path_list_add(&run->tree->abandoned_uploads, group.found->path, memory, error));
        } else if (group.name_offset == run->name_offset) {
            add_file(run, folder, group.found, contents);
        } else {
            lks_str name = {group.found->path + run->name_offset,
                            group.name_offset - run->name_offset - 1};
            TRY(add_folder(&group, folder, name, contents, error));
        }
        i += group.count;
    }
    folder->is_listed = !run->is_given;
    publish(run->tree, folder, contents);
    return LKS_OK;
}

lks_status folder_tree_fill(folder_tree *tree, tree_folder *folder, const tree_entry *found,
                            size_t count, lks_error *error)
{
    size_t size = strlen(folder->path);
    size += size > 0 && folder->path[size - 1] != '/';
    tree->has_listed = true;
    return fill(&(folder_filling){tree, found, count, size, false}, folder, error);
}

lks_status folder_tree_start_at_folder(folder_tree *tree, const char *path, lks_error *error)
{
    tree->root = &tree->top;
    TRY_ALLOC(tree->top.path = arena_string(&tree->memory, path), error);
    return LKS_OK;
}

lks_status folder_tree_start_at_file(folder_tree *tree, const char *path,
                                     const lks_object_info *info, lks_error *error)
{
    tree_entry file = {.path = arena_string(&tree->memory, path), .size = info->size};
    TRY_ALLOC(file.path, error);
    if (tree->source.store->traits.pins_known_version && info->version[0])
        TRY_ALLOC(file.version = arena_string(&tree->memory, info->version), error);
    const char *slash = strrchr(path, '/');
    size_t name_offset = slash ? (size_t)(slash + 1 - path) : 0;
    return fill(&(folder_filling){tree, &file, 1, name_offset, true}, &tree->top, error);
}

lks_status folder_tree_start_at_paths(folder_tree *tree, tree_entry *paths, size_t count,
                                      lks_error *error)
{
    tree_entries_sort(paths, count);
    return fill(&(folder_filling){tree, paths, count, 0, true}, &tree->top, error);
}

lks_status folder_tree_start_at_glob(folder_tree *tree, const char *path, lks_error *error)
{
    const char *folder;
    TRY(glob_parse(path, &tree->memory, &folder, &tree->pattern, error));
    tree->top.state = glob_start(&tree->pattern);
    if (*folder) {
        tree_entry start = {.path = path_join(folder, "", &tree->memory)};
        TRY_ALLOC(start.path, error);
        TRY(folder_tree_start_at_paths(tree, &start, 1, error));
    }
    for (tree->root = &tree->top; tree->root->contents;)
        tree->root = tree->root->contents->entries[0].folder;
    return LKS_OK;
}
