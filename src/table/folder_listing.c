/* Asks the store for what a folder tree does not know yet, on all threads. */
#include "table/folder_tree.h"

#include "table/journal.h"

#include <xxhash.h>

enum {
    FOLDERS_PER_THREAD = 8, /* fewer local ones are listed before a worker wakes */
    ONE_PAGE = 1000,        /* of a remote listing */
    RECENT_JOURNALS = 8
};

typedef struct listing {
    tree_folder *folder;
    bool is_recursive, keeps_versions;
    arena *texts, *scratch;
    tree_entry *found;
    size_t count;

    /* For the first listing of the root. */
    bool is_first, has_own_folder, has_record, has_journal;
    const atomic_bool *abandoned;
} listing;

typedef struct worker_memory {
    arena texts, scratch;
} worker_memory;

typedef struct listing_round {
    folder_tree *tree;
    listing *listings;
    size_t count;
    worker_memory *workers;
    monitor *watch;
} listing_round;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_in_folder(const char *name, const char *folder)
{
    return starts_with(name, folder) && (name[strlen(folder)] == '/' || !name[strlen(folder)]);
}

static void note_own_entry(listing *list, const char *name)
{
    list->has_own_folder = true;
    list->has_record |= starts_with(name, LAKESIFT_FOLDER "/" PARTITION_RECORD);
    list->has_journal |= !list->is_recursive ||
                         starts_with(name, LAKESIFT_FOLDER "/" JOURNAL_PENDING) ||
                         starts_with(name, LAKESIFT_FOLDER "/" JOURNAL_REPLACED);
}

static bool should_give_up(const listing *list, const char *name)
{
    if (is_in_folder(name, DELTA_LOG_FOLDER))
        return list->abandoned != NULL;
    return (list->abandoned && *list->abandoned) || (list->has_record && list->count >= ONE_PAGE);
}

static char *entry_path(const char *folder, const char *name, bool is_folder, arena *memory)
{
    size_t folder_size = strlen(folder);
    size_t name_size = strlen(name);
    char *path = ARENA_NEW(memory, char, folder_size + name_size + 3);
    if (!path)
        return NULL;
    memcpy(path, folder, folder_size + 1);
    if (folder_size > 0 && folder[folder_size - 1] != '/')
        path[folder_size++] = '/';
    memcpy(path + folder_size, name, name_size + 1);
    if (is_folder && name[name_size - 1] != '/')
        path[folder_size + name_size] = '/';
    return path;
}

static lks_status note_entry(void *argument, const char *name, const lks_object_info *info,
                             lks_error *error)
{
    listing *list = argument;
    if (list->is_first && is_in_folder(name, LAKESIFT_FOLDER))
        note_own_entry(list, name);
    if (list->is_first && should_give_up(list, name))
        return FAIL(error, LKS_ERROR_CANCELLED, "the listing is not needed");
    if (!*name)
        return LKS_OK;
    /* Some tools leave an empty object in the name of each folder. */
    if (list->is_recursive && (info->is_folder || name[strlen(name) - 1] == '/'))
        return LKS_OK;
    tree_entry entry = {.size = info->size};
    entry.path = entry_path(list->folder->path, name, info->is_folder, list->texts);
    TRY_ALLOC(entry.path, error);
    if (list->keeps_versions && info->version[0])
        TRY_ALLOC(entry.version = arena_string(list->texts, info->version), error);
    TRY_PUSH(list->scratch, list->found, list->count, entry, error);
    return LKS_OK;
}

/* A remote folder that is gone lists as empty. So does one that holds only its marker, which is why
 * that causes just one restart. */
static bool is_gone(const folder_tree *tree, const listing *list, lks_status status)
{
    if (list->folder == tree->root)
        return false;
    if (status == LKS_OK && list->count == 0 && tree->source.store->operations.is_remote)
        return atomic_compare_exchange_strong(tree->restarts, &(unsigned){0}, 1);
    return status == LKS_ERROR_NOT_FOUND;
}

static lks_status list_folder(void *argument, size_t index, size_t worker, lks_error *error)
{
    listing_round *round = argument;
    listing *list = &round->listings[index];
    lks_store *store = round->tree->source.store;
    list->texts = &round->workers[worker].texts;
    list->scratch = &round->workers[worker].scratch;
    list->keeps_versions = store->operations.is_remote;
    list->is_recursive &= store->operations.is_remote;
    lks_list_request request = {.folder = list->folder->path,
                                .recursive = list->is_recursive,
                                .on_entry = note_entry,
                                .argument = list};
    lks_status status = store_list(store, &request, round->watch, error);
    if (is_gone(round->tree, list, status))
        return FAIL(error, LKS_ERROR_CHANGED, "%s%s: the folder is gone; refresh the table",
                    store->label, list->folder->path);
    tree_entries_sort(list->found, list->count);
    return status;
}

/* A number that changes when a write begins or ends. `writes` is optional. */
static lks_status read_write_stamp(const folder_tree *tree, const journal *writes, arena *scratch,
                                   uint64_t *stamp, lks_error *error)
{
    *stamp = 0;
    if (tree->source.store->operations.is_remote) {
        for (size_t i = 0; writes && i < writes->entry_count; i++)
            *stamp += XXH3_64bits(writes->entries[i], strlen(writes->entries[i]));
        return LKS_OK;
    }
    const char *path = path_join(tree->root->path, LAKESIFT_FOLDER, scratch);
    TRY_ALLOC(path, error);
    lks_object_info info;
    lks_status status = store_stat(tree->source.store, path, &info, NULL, error);
    if (status == LKS_OK)
        *stamp = XXH3_64bits(info.version, strlen(info.version));
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

/* The part of `path` below `folder`, or NULL if it lies elsewhere. */
static const char *path_below(const char *folder, const char *path)
{
    size_t size = strlen(folder);
    if (!starts_with(path, folder))
        return NULL;
    if (size == 0 || folder[size - 1] == '/')
        return path + size;
    return path[size] == '/' ? path + size + 1 : NULL;
}

static void drop_hidden(listing *list, const journal *writes, const char *root)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *below = path_below(root, list->found[i].path);
        if (!below || !journal_hides(writes, below))
            list->found[kept++] = list->found[i];
    }
    list->count = kept;
}

static bool shows_own_file(const listing_round *round)
{
    for (size_t i = 0; i < round->count; i++) {
        for (size_t entry = 0; entry < round->listings[i].count; entry++) {
            if (journal_may_have_written(round->listings[i].found[entry].path))
                return true;
        }
    }
    return false;
}

/* A folder that had no journal when it was opened gets one with lakesift's first write. */
static bool may_have_journal(const listing_round *round, const listing *first)
{
    const folder_tree *tree = round->tree;
    if (first || !tree->root)
        return first && first->has_journal;
    return tree->has_own_folder || !tree->source.store->operations.is_remote ||
           shows_own_file(round);
}

/* The journal is read after the folders, so it covers each write that they showed a part of, unless
 * that has ended meanwhile, which the stamp tells. */
static lks_status apply_journal(listing_round *round, arena *scratch, lks_error *error)
{
    folder_tree *tree = round->tree;
    const file_source *source = &tree->source;
    const listing *first = round->listings[0].is_first ? round->listings : NULL;
    if (first)
        tree->has_own_folder = first->has_own_folder;
    if (!may_have_journal(round, first))
        return LKS_OK;
    journal writes = {0};
    uint64_t stamp;
    TRY(journal_load(&writes, source->context, source->store, tree->root->path, round->watch,
                     scratch, error));
    TRY(read_write_stamp(tree, &writes, scratch, &stamp, error));
    if (first && source->store->operations.is_remote)
        tree->write_stamp = stamp;
    if (stamp != tree->write_stamp && (*tree->restarts)++ < MAX_RESTARTS)
        return FAIL(error, LKS_ERROR_CHANGED, "%s%s: it was written to while it was being listed",
                    source->store->label, tree->root->path);
    for (size_t i = 0; writes.entry_count > 0 && i < round->count; i++)
        drop_hidden(&round->listings[i], &writes, tree->root->path);
    return LKS_OK;
}

/* The journals of the folders that were written to, where those are not the table's own. */
typedef struct other_journals {
    const listing_round *round;
    arena *scratch;
    struct {
        const char *folder;
        journal writes;
    } recent[RECENT_JOURNALS];
    size_t count;
} other_journals;

static lks_status apply_other(other_journals *known, listing *list, const char *folder,
                              lks_error *error)
{
    const folder_tree *tree = known->round->tree;
    TRY_ALLOC(folder, error);
    if (tree->root && strcmp(folder, tree->root->path) == 0)
        return LKS_OK;
    size_t at = 0, held = MIN(known->count, (size_t)RECENT_JOURNALS);
    while (at < held && strcmp(known->recent[at].folder, folder) != 0)
        at++;
    if (at == held) {
        at = known->count++ % RECENT_JOURNALS;
        known->recent[at].folder = folder;
        lks_status status =
            journal_load(&known->recent[at].writes, tree->source.context, tree->source.store,
                         folder, known->round->watch, known->scratch, error);
        /* Credentials may cover the partition alone. */
        TRY(status == LKS_ERROR_DENIED ? LKS_OK : status);
    }
    if (known->recent[at].writes.entry_count > 0)
        drop_hidden(list, &known->recent[at].writes, folder);
    return LKS_OK;
}

/* A listing of one level shows only that a folder may have a journal. */
static const char *find_journal_in(const listing *list, const char *path)
{
    const char *own = strstr(path + strlen(list->folder->path), "/" LAKESIFT_FOLDER "/");
    const char *name = own ? own + strlen("/" LAKESIFT_FOLDER "/") : NULL;
    return name && (!*name || starts_with(name, JOURNAL_PENDING) ||
                    starts_with(name, JOURNAL_REPLACED))
               ? own
               : NULL;
}

static lks_status apply_others_to(other_journals *known, listing *list, lks_error *error)
{
    const char **within = NULL;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *path = list->found[i].path, *end = find_journal_in(list, path);
        if (end)
            TRY_PUSH(known->scratch, within, count,
                     arena_copy(known->scratch, path, (size_t)(end - path)), error);
    }
    for (size_t i = 0; i < count; i++)
        TRY(apply_other(known, list, within[i], error));
    for (const tree_folder *above = list->folder->parent; above; above = above->parent) {
        if (above->has_own_folder)
            TRY(apply_other(known, list, above->path, error));
    }
    const tree_folder *root = known->round->tree->root;
    const char *start = root ? root->path : list->folder->path;
    if (root && !strchr(start, '='))
        return LKS_OK;
    return apply_other(known, list, path_above_partitions(start, known->scratch), error);
}

/* What is opened may be a partition of the folder that was written, or hold that folder. */
static lks_status apply_other_journals(listing_round *round, arena *scratch, lks_error *error)
{
    other_journals known = {.round = round, .scratch = scratch};
    for (size_t i = 0; i < round->count; i++)
        TRY(apply_others_to(&known, &round->listings[i], error));
    return LKS_OK;
}

/* Another query may have listed some of the folders meanwhile. Its findings stand. */
static lks_status keep_findings(listing_round *round, size_t width, lks_error *error)
{
    folder_tree *tree = round->tree;
    lks_status status = LKS_OK;
    mutex_lock(&tree->lock);
    for (size_t i = 0; i < width; i++)
        arena_absorb(&tree->memory, &round->workers[i].texts);
    for (size_t i = 0; i < round->count && status == LKS_OK; i++) {
        const listing *list = &round->listings[i];
        if (!list->folder->contents)
            status = folder_tree_fill(tree, list->folder, list->found, list->count, error);
    }
    mutex_unlock(&tree->lock);
    return status;
}

static lks_status run_round(listing_round *round, arena *scratch, lks_error *error)
{
    const file_source *source = &round->tree->source;
    size_t useful = source->store->operations.is_remote
                        ? round->count
                        : divide_up(round->count, FOLDERS_PER_THREAD);
    size_t width = store_parallelism(source->store, source->context);
    if (useful <= 1 || !source->store->operations.is_remote)
        width = MAX(MIN(width, useful), 1);
    TRY_ALLOC(round->workers = ARENA_NEW(scratch, worker_memory, width), error);
    lks_status status = parallel_for(source->context->threads, round->count, width, list_folder,
                                     round, round->watch, error);
    if (status == LKS_OK)
        status = apply_journal(round, scratch, error);
    if (status == LKS_OK)
        status = apply_other_journals(round, scratch, error);
    if (status == LKS_OK)
        status = keep_findings(round, width, error);
    for (size_t i = 0; i < width; i++) {
        arena_free(&round->workers[i].texts);
        arena_free(&round->workers[i].scratch);
    }
    return status;
}

lks_status folder_tree_list(folder_tree *tree, const folder_request *requests, size_t count,
                            monitor *watch, lks_error *error)
{
    arena scratch = {0};
    listing_round round = {tree, ARENA_NEW(&scratch, listing, count), count, NULL, watch};
    TRY_ALLOC(round.listings, error);
    for (size_t i = 0; i < count; i++) {
        round.listings[i].folder = requests[i].folder;
        round.listings[i].is_recursive = requests[i].whole;
    }
    lks_status status = run_round(&round, &scratch, error);
    arena_free(&scratch);
    return status;
}

lks_status folder_tree_list_root(folder_tree *tree, bool whole, const atomic_bool *abandoned,
                                 monitor *watch, lks_error *error)
{
    listing list = {
        .folder = tree->root, .is_recursive = whole, .is_first = true, .abandoned = abandoned};
    arena scratch = {0};
    listing_round round = {.tree = tree, .listings = &list, .count = 1, .watch = watch};
    lks_status status = read_write_stamp(tree, NULL, &scratch, &tree->write_stamp, error);
    if (status == LKS_OK)
        status = run_round(&round, &scratch, error);
    arena_free(&scratch);
    if (status == LKS_ERROR_CANCELLED && whole && list.has_record)
        return folder_tree_list_root(tree, false, abandoned, watch, error);
    return status;
}

typedef struct request_list {
    arena memory;
    folder_request *items;
    size_t count;
} request_list;

static lks_status find_unlisted(tree_folder *folder, request_list *unlisted, lks_error *error)
{
    const folder_contents *contents = folder->contents;
    if (!contents) {
        TRY_PUSH(&unlisted->memory, unlisted->items, unlisted->count,
                 ((folder_request){folder, true}), error);
        return LKS_OK;
    }
    for (size_t i = 0; contents->folder_count > 0 && i < contents->count; i++) {
        if (contents->entries[i].folder)
            TRY(find_unlisted(contents->entries[i].folder, unlisted, error));
    }
    return LKS_OK;
}

lks_status folder_tree_list_all(folder_tree *tree, monitor *watch, lks_error *error)
{
    lks_status status = LKS_OK;
    for (bool is_done = false; !is_done && status == LKS_OK;) {
        request_list unlisted = {0};
        status = find_unlisted(&tree->top, &unlisted, error);
        is_done = unlisted.count == 0;
        if (status == LKS_OK && !is_done)
            status = folder_tree_list(tree, unlisted.items, unlisted.count, watch, error);
        arena_free(&unlisted.memory);
    }
    return status;
}

typedef struct probe_round {
    folder_tree *tree;
    tree_entry *const *files;
    monitor *watch;
} probe_round;

/* The magic at the start tells, so that a Parquet file which was cut short is still an error. */
static lks_status probe_file(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const probe_round *round = argument;
    tree_entry *file = round->files[index];
    lks_store *store = round->tree->source.store;
    lks_object_info known = {.size = file->size};
    if (file->version)
        memcpy(known.version, file->version, strlen(file->version));
    store_object object;
    TRY(store_object_open(&object, store, file->path, &known, round->watch, error));
    char magic[4] = {0};
    lks_range start = {0, MIN(sizeof magic, object.info.size), magic};
    lks_status status = store_object_read(&object, &start, 1, round->watch, error);
    store_object_close(&object);
    TRY(store_blame(store, file->path, status, error));

    bool is_parquet = memcmp(magic, "PAR1", 4) == 0 || memcmp(magic, "PARE", 4) == 0;
    if (atomic_compare_exchange_strong(&file->kind, &(file_kind){FILE_UNSURE},
                                       is_parquet ? FILE_PARQUET : FILE_FOREIGN))
        round->tree->unsure_count--;
    return LKS_OK;
}

lks_status folder_tree_probe(folder_tree *tree, tree_entry *const *files, size_t count,
                             monitor *watch, lks_error *error)
{
    const file_source *source = &tree->source;
    return parallel_for(source->context->threads, count,
                        store_parallelism(source->store, source->context), probe_file,
                        &(probe_round){tree, files, watch}, watch, error);
}
