#include "table/hive/isolation.h"

/* A folder whose journal may bear on the listing. */
typedef struct journal_candidate {
    const char *folder;
    bool had_none; /* an earlier listing of the folder showed so */
    journal now;
    arena memory;
    const journal *first;
} journal_candidate;

typedef struct journal_candidates {
    const isolation_round *round;
    text_index seen;
    journal_candidate *items;
    size_t count;
    const tree_folder *entrance; /* the last whose real path was asked for */
    const char *real_entrance;
} journal_candidates;

static lks_str text_of(const char *text)
{
    return (lks_str){text, strlen(text)};
}

size_t isolation_journal_count(folder_tree *tree)
{
    mutex_lock(&tree->lock);
    size_t count = tree->journal_folders.count;
    mutex_unlock(&tree->lock);
    return count;
}

/* Hold the lock. Another query may have read the journal first, and its reading then stands. */
static lks_status adopt(folder_tree *tree, const char *folder, const journal *first, arena *memory,
                        uint32_t *number, lks_error *error)
{
    *number = text_index_find(&tree->journal_folders, text_of(folder));
    if (*number != TEXT_NOT_FOUND)
        return LKS_OK;
    const journal *copy = arena_copy(&tree->memory, first, sizeof *first);
    TRY_ALLOC(copy, error);
    size_t count = tree->journal_folders.count;
    TRY_PUSH(&tree->memory, tree->journals, count, copy, error);
    arena_absorb(&tree->memory, memory);
    return text_index_add(&tree->journal_folders, text_of(folder), &tree->memory, number, error);
}

lks_status isolation_adopt(folder_tree *tree, const char *folder, const journal *first,
                           arena *memory, lks_error *error)
{
    uint32_t number;
    mutex_lock(&tree->lock);
    lks_status status = adopt(tree, folder, first, memory, &number, error);
    mutex_unlock(&tree->lock);
    return status;
}

static const journal *find_journal(folder_tree *tree, const char *folder)
{
    mutex_lock(&tree->lock);
    uint32_t number = text_index_find(&tree->journal_folders, text_of(folder));
    const journal *found = number == TEXT_NOT_FOUND ? NULL : tree->journals[number];
    mutex_unlock(&tree->lock);
    return found;
}

static lks_status load(const folder_tree *tree, const char *folder, monitor *watch, arena *memory,
                       journal *result, lks_error *error)
{
    journal_place place = {tree->source.context, tree->source.store, folder, watch};
    lks_status status = journal_load(result, &place, memory, error);
    /* Credentials may cover a partition alone, and a web server cannot be listed. */
    bool is_root = tree->root && strcmp(folder, tree->root->path) == 0;
    bool is_web = text_after(place.store->label, "http") != NULL;
    if ((status == LKS_ERROR_DENIED && !is_root) || (status == LKS_ERROR_UNSUPPORTED && is_web)) {
        *result = (journal){0};
        return LKS_OK;
    }
    return status;
}

lks_status folder_tree_journal(folder_tree *tree, const char *folder, monitor *watch,
                               const journal **result, lks_error *error)
{
    TRY_ALLOC(folder, error);
    if ((*result = find_journal(tree, folder)))
        return LKS_OK;
    arena memory = {0};
    journal first;
    lks_status status = load(tree, folder, watch, &memory, &first, error);
    if (status == LKS_OK)
        status = isolation_adopt(tree, folder, &first, &memory, error);
    arena_free(&memory);
    *result = find_journal(tree, folder);
    return status;
}

static lks_status add_candidate(journal_candidates *all, lks_str folder, bool had_none,
                                lks_error *error)
{
    arena *scratch = all->round->scratch;
    uint32_t number;
    if (text_index_find(&all->seen, folder) != TEXT_NOT_FOUND)
        return LKS_OK;
    journal_candidate added = {.folder = arena_copy(scratch, folder.data, folder.size),
                               .had_none = had_none};
    TRY_ALLOC(added.folder, error);
    TRY_PUSH(scratch, all->items, all->count, added, error);
    return text_index_add(&all->seen, text_of(added.folder), NULL, &number, error);
}

/* The folder that holds the first `size` bytes of `path`. */
static lks_str folder_above(const char *path, size_t size)
{
    while (size > 0 && path[size - 1] != '/')
        size--;
    return (lks_str){path, size - (size > 1)};
}

static bool is_partition(lks_str folder)
{
    size_t start = folder_above(folder.data, folder.size).size;
    return memchr(folder.data + start, '=', folder.size - start) != NULL;
}

/* What is opened may be a partition of the folder that was written. */
static lks_status add_tables_of_partition(journal_candidates *all, const char *path,
                                          lks_error *error)
{
    for (lks_str folder = text_of(path); is_partition(folder);) {
        folder = folder_above(folder.data, folder.size);
        TRY(add_candidate(all, folder, false, error));
    }
    return LKS_OK;
}

/* A path need not show that it is a partition's: it may be `.`, or pass a link. What counts is the
 * *entrance*, the nearest folder that is not simply a child of a listed one. */
static lks_status add_real_tables(journal_candidates *all, listed_folder *list, lks_error *error)
{
    const isolation_round *round = all->round;
    const tree_folder *entrance = list->folder;
    while (!entrance->may_be_link && entrance->parent && entrance->parent->is_listed)
        entrance = entrance->parent;
    if (entrance != all->entrance) {
        all->entrance = entrance;
        all->real_entrance = path_real(round->tree->source.store, entrance->path, round->scratch);
    }
    const char *real = all->real_entrance;
    TRY_ALLOC(real, error);
    if (strcmp(real, entrance->path) == 0 || !is_partition(text_of(real)))
        return LKS_OK;
    const char *below = path_below(entrance->path, list->folder->path);
    TRY_ALLOC(list->real_path = below ? path_join(real, below, round->scratch) : real, error);
    return add_tables_of_partition(all, real, error);
}

static lks_status add_folders_above(journal_candidates *all, const tree_folder *listed,
                                    lks_error *error)
{
    const tree_folder *root = all->round->tree->root;
    TRY(add_tables_of_partition(all, (root ? root : listed)->path, error));
    for (const tree_folder *above = listed->parent; above; above = above->parent) {
        if (above->has_own_folder)
            TRY(add_candidate(all, text_of(above->path), false, error));
    }
    return LKS_OK;
}

/* A listing may show a write's files and have missed its journal. */
static lks_status add_table_of_file(journal_candidates *all, const tree_folder *listed,
                                    const char *path, lks_error *error)
{
    lks_str folder = folder_above(path, strlen(path));
    while (is_partition(folder))
        folder = folder_above(folder.data, folder.size);
    const tree_folder *above = listed->parent;
    while (above && strlen(above->path) > folder.size)
        above = above->parent;
    return add_candidate(all, folder, above && above->is_listed && !above->has_own_folder, error);
}

/* Where `path` enters a LAKESIFT_FOLDER at or after `start`, or NULL. */
static const char *find_own_folder(const char *path, size_t start)
{
    for (const char *at = path + start; (at = strstr(at, LAKESIFT_FOLDER "/")); at++) {
        if (at == path || at[-1] == '/')
            return at;
    }
    return NULL;
}

static lks_status add_candidates_of(journal_candidates *all, listed_folder *list, lks_error *error)
{
    const folder_tree *tree = all->round->tree;
    size_t start = strlen(list->folder->path);
    bool has_files = list->count == 0;
    TRY(add_folders_above(all, list->folder, error));
    TRY(add_real_tables(all, list, error));
    for (size_t i = 0; i < list->count; i++) {
        const char *path = list->found[i].path, *own = find_own_folder(path, start);
        has_files |= *path_name(path) != '\0';
        if (own && (tree->is_for_overwrite || !strchr(own + strlen(LAKESIFT_FOLDER "/"), '/')))
            TRY(add_candidate(all, folder_above(path, (size_t)(own - path)), false, error));
        else if (journal_may_hide(path))
            TRY(add_table_of_file(all, list->folder, path, error));
    }
    /* The first overwrite of another tool's table may show only in the files that are missing. */
    if (tree->root && has_files && !all->round->is_one_instant)
        TRY(add_candidate(all, text_of(tree->root->path), false, error));
    return LKS_OK;
}

static lks_status load_candidate(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const journal_candidates *all = argument;
    journal_candidate *item = &all->items[index];
    return load(all->round->tree, item->folder, all->round->watch, &item->memory, &item->now,
                error);
}

static lks_status find_first_readings(journal_candidates *all, bool *must_list_again,
                                      lks_error *error)
{
    folder_tree *tree = all->round->tree;
    lks_status status = LKS_OK;
    mutex_lock(&tree->lock);
    for (size_t i = 0; i < all->count && status == LKS_OK; i++) {
        journal_candidate *item = &all->items[i];
        uint32_t number;
        status = adopt(tree, item->folder, item->had_none ? &(journal){0} : &item->now,
                       &item->memory, &number, error);
        if (status == LKS_OK) {
            item->first = tree->journals[number];
            *must_list_again |=
                number >= all->round->journals_before && !journal_is_empty(item->first);
        }
    }
    mutex_unlock(&tree->lock);
    return status;
}

/* A new generation has removed files of the tree's state. After appends the tree could keep to its
 * state, but only one that has just been started anew does, so that steady appenders starve nobody:
 * by an old tick it cannot tell new files from those that were brought here from elsewhere. */
static lks_status check_still_current(folder_tree *tree, const journal_candidate *item,
                                      lks_error *error)
{
    bool may_stand =
        tree->keeps_state || (tree->is_restart && *tree->restarts > 0 && item->first->clock > 0);
    if (item->now.generation == item->first->generation &&
        (item->now.clock == item->first->clock || may_stand))
        return LKS_OK;
    ++*tree->restarts;
    return FAIL(error, LKS_ERROR_CHANGED, "%s%s: it was written to while it was being listed",
                tree->source.store->label, item->folder);
}

static bool may_hide_files(const journal_candidate *item)
{
    for (size_t i = 0; i < item->first->entry_count; i++) {
        if (item->first->entries[i].kind == ENTRY_PENDING)
            return true;
    }
    for (size_t i = 0; i < item->now.entry_count; i++) {
        if (item->now.entries[i].kind == ENTRY_PENDING)
            return true;
    }
    return item->first->replaced.count > 0 || item->now.clock != item->first->clock;
}

static bool hides(const journal_candidate *item, const char *path)
{
    const char *below = path_below(item->folder, path);
    return below && journal_hides(item->first, &item->now, below);
}

static lks_status drop_hidden(const isolation_round *round, listed_folder *list,
                              const journal_candidate *item, lks_error *error)
{
    folder_tree *tree = round->tree;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *path = list->found[i].path, *real = NULL;
        if (list->real_path)
            TRY_ALLOC(real = path_join(list->real_path, path_below(list->folder->path, path),
                                       round->scratch),
                      error);
        if (!hides(item, path) && !(real && hides(item, real)))
            list->found[kept++] = list->found[i];
        else if (tree->is_for_overwrite)
            TRY(path_list_add(&tree->hidden_files, path, &tree->memory, error));
    }
    list->count = kept;
    return LKS_OK;
}

static lks_status apply_candidates(journal_candidates *all, bool *must_list_again, lks_error *error)
{
    const isolation_round *round = all->round;
    const file_source *source = &round->tree->source;
    for (size_t i = 0; i < round->count; i++)
        TRY(add_candidates_of(all, &round->folders[i], error));
    size_t width = store_lookup_parallelism(source->store, source->context);
    TRY(parallel_for(source->context->threads, all->count, width, load_candidate, all, round->watch,
                     error));
    TRY(find_first_readings(all, must_list_again, error));
    for (size_t i = 0; i < all->count && !*must_list_again; i++) {
        const journal_candidate *item = &all->items[i];
        TRY(check_still_current(round->tree, item, error));
        for (size_t list = 0, count = may_hide_files(item) ? round->count : 0; list < count; list++)
            TRY(drop_hidden(round, &round->folders[list], item, error));
    }
    return LKS_OK;
}

lks_status isolation_apply(const isolation_round *round, bool *must_list_again, lks_error *error)
{
    journal_candidates all = {.round = round};
    *must_list_again = false;
    lks_status status = apply_candidates(&all, must_list_again, error);
    for (size_t i = 0; i < all.count; i++)
        arena_free(&all.items[i].memory);
    text_index_free(&all.seen);
    return status;
}
