/* Asks the store for what a folder tree does not know yet, on all threads. */
#include "table/hive/folder_tree.h"

#include "store/local.h"
#include "table/hive/isolation.h"

enum {
    FOLDERS_PER_THREAD = 8, /* fewer local ones are listed before a worker wakes */
    ONE_PAGE = 1000         /* of a remote listing */
};

typedef struct folder_listing {
    listed_folder *result;
    bool is_recursive, is_local, keeps_versions, keeps_uploads;
    arena *texts, *scratch;
    struct root_listing *root; /* for the first listing of the root */
} folder_listing;

typedef struct root_listing {
    const atomic_bool *abandoned;
    journal seen; /* the journal's entries among those of a recursive listing */
    arena memory;
    bool has_own_folder, has_record;
} root_listing;

typedef struct worker_memory {
    arena texts, scratch;
} worker_memory;

typedef struct listing_round {
    folder_tree *tree;
    const folder_request *requests;
    listed_folder *folders;
    size_t count;
    root_listing *root;
    worker_memory *workers;
    monitor *watch;
} listing_round;

static bool is_in_folder(const char *name, const char *folder)
{
    const char *rest = text_after(name, folder);
    return rest && (*rest == '/' || !*rest);
}

static lks_status note_root_entry(folder_listing *list, const char *name,
                                  const lks_object_info *info, lks_error *error)
{
    root_listing *root = list->root;
    const char *own = text_after(name, LAKESIFT_FOLDER "/");
    root->has_own_folder |= is_in_folder(name, LAKESIFT_FOLDER);
    root->has_record |= own && text_after(own, JOURNAL_RECORD);
    if (own)
        TRY(journal_add_entry(&root->seen, own, info, &root->memory, error));
    bool gives_up = is_in_folder(name, DELTA_LOG_FOLDER)
                        ? root->abandoned != NULL
                        : (root->abandoned && *root->abandoned) ||
                              (root->has_record && list->result->count >= ONE_PAGE);
    return gives_up ? FAIL(error, LKS_ERROR_CANCELLED, "the listing is not needed") : LKS_OK;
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
    folder_listing *list = argument;
    listed_folder *result = list->result;
    if (list->root)
        TRY(note_root_entry(list, name, info, error));
    if (!*name)
        return LKS_OK;
    /* Some tools leave an empty object in the name of each folder. */
    if (list->is_recursive && (info->is_folder || name[strlen(name) - 1] == '/'))
        return LKS_OK;
    tree_entry entry = {.size = info->size,
                        .may_be_link = list->is_local && local_may_be_link(info)};
    entry.path = entry_path(result->folder->path, name, info->is_folder, list->texts);
    TRY_ALLOC(entry.path, error);
    if (list->keeps_versions && info->version[0])
        TRY_ALLOC(entry.version = arena_string(list->texts, info->version), error);
    if (list->keeps_uploads && !info->is_folder && local_upload_is_abandoned(name, info))
        entry.kind = FILE_ABANDONED;
    TRY_PUSH(list->scratch, result->found, result->count, entry, error);
    return LKS_OK;
}

/* A remote folder that is gone lists as empty. So does one that holds only its marker, which is why
 * that causes just one restart. */
static bool is_gone(const folder_tree *tree, const listed_folder *list, lks_status status)
{
    if (list->folder == tree->root)
        return false;
    if (status == LKS_OK && list->count == 0 && !tree->source.store->traits.has_folders)
        return atomic_compare_exchange_strong(tree->restarts, &(unsigned){0}, 1);
    return status == LKS_ERROR_NOT_FOUND;
}

static lks_status list_folder(void *argument, size_t index, size_t worker, lks_error *error)
{
    listing_round *round = argument;
    const folder_tree *tree = round->tree;
    lks_store *store = tree->source.store;
    listed_folder *result = &round->folders[index];
    *result = (listed_folder){.folder = round->requests[index].folder};
    managed_check check = folder_tree_check(tree, round->watch);
    if (result->folder->may_be_link)
        TRY(managed_check_folder(&check, result->folder->path, error));
    folder_listing list = {.result = result,
                           .is_recursive =
                               round->requests[index].whole && !store->traits.has_folders,
                           .is_local = store_is_local(store),
                           .keeps_versions = store->traits.pins_known_version,
                           .keeps_uploads = tree->is_for_overwrite,
                           .texts = &round->workers[worker].texts,
                           .scratch = &round->workers[worker].scratch,
                           .root = round->root};
    lks_list_request request = {.folder = result->folder->path,
                                .recursive = list.is_recursive,
                                .on_entry = note_entry,
                                .argument = &list};
    lks_status status = store_list(store, &request, round->watch, error);
    if (is_gone(round->tree, result, status))
        return FAIL(error, LKS_ERROR_CHANGED, "%s%s: the folder is gone; refresh the table",
                    store->label, result->folder->path);
    tree_entries_sort(result->found, result->count);
    return status;
}

/* A recursive listing has the journal's entries too, which saves asking for its first reading. */
static lks_status adopt_listed_journal(listing_round *round, isolation_round *check,
                                       lks_error *error)
{
    folder_tree *tree = round->tree;
    root_listing *root = round->root;
    check->is_one_instant = round->folders->count < ONE_PAGE && !root->has_own_folder;
    if (root->has_own_folder && !round->requests->whole)
        return LKS_OK;
    journal_place place = {tree->source.context, tree->source.store, tree->root->path,
                           round->watch};
    TRY(journal_complete(&root->seen, &place, &root->memory, error));
    return isolation_adopt(tree, place.root, &root->seen, &root->memory, error);
}

static lks_status list_whole_commits(listing_round *round, size_t width, arena *scratch,
                                     lks_error *error)
{
    folder_tree *tree = round->tree;
    for (bool must_list = true; must_list;) {
        isolation_round check = {tree,
                                 round->folders,
                                 round->count,
                                 isolation_journal_count(tree),
                                 .watch = round->watch,
                                 .scratch = scratch};
        TRY(parallel_for(tree->source.context->threads, round->count, width, list_folder, round,
                         round->watch, error));
        if (round->root && check.journals_before == 0)
            TRY(adopt_listed_journal(round, &check, error));
        TRY(isolation_apply(&check, &must_list, error));
        round->root = NULL;
    }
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
        const listed_folder *list = &round->folders[i];
        if (!list->folder->contents)
            status = folder_tree_fill(tree, list->folder, list->found, list->count, error);
    }
    mutex_unlock(&tree->lock);
    return status;
}

static lks_status run_round(listing_round *round, arena *scratch, lks_error *error)
{
    const file_source *source = &round->tree->source;
    size_t useful = source->store->costs.has_latency ? round->count
                                                     : divide_up(round->count, FOLDERS_PER_THREAD);
    size_t width = store_parallelism(source->store, source->context);
    if (useful <= 1 || !source->store->costs.has_latency)
        width = MAX(MIN(width, useful), 1);
    TRY_ALLOC(round->workers = ARENA_NEW(scratch, worker_memory, width), error);
    TRY_ALLOC(round->folders = ARENA_NEW(scratch, listed_folder, round->count), error);
    lks_status status = list_whole_commits(round, width, scratch, error);
    if (status == LKS_OK)
        status = keep_findings(round, width, error);
    for (size_t i = 0; i < width; i++) {
        arena_free(&round->workers[i].texts);
        arena_free(&round->workers[i].scratch);
    }
    return status;
}

static lks_status list_requests(listing_round round, lks_error *error)
{
    arena scratch = {0};
    lks_status status = run_round(&round, &scratch, error);
    arena_free(&scratch);
    return status;
}

lks_status folder_tree_list(folder_tree *tree, const folder_request *requests, size_t count,
                            monitor *watch, lks_error *error)
{
    return list_requests((listing_round){tree, requests, .count = count, .watch = watch}, error);
}

lks_status folder_tree_list_root(folder_tree *tree, bool whole, const atomic_bool *abandoned,
                                 monitor *watch, lks_error *error)
{
    const journal *first;
    if (!tree->source.store->costs.has_latency)
        TRY(folder_tree_journal(tree, tree->root->path, watch, &first, error));
    root_listing root = {.abandoned = abandoned};
    folder_request request = {tree->root, whole};
    lks_status status = list_requests(
        (listing_round){tree, &request, .count = 1, .root = &root, .watch = watch}, error);
    arena_free(&root.memory);
    if (status != LKS_ERROR_CANCELLED || !whole || !root.has_record)
        return status;
    TRY(folder_tree_journal(tree, tree->root->path, watch, &first, error));
    return folder_tree_list_root(tree, false, abandoned, watch, error);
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

static lks_status probe_file(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const probe_round *round = argument;
    tree_entry *file = round->files[index];
    file_kind kind = file->kind, settled = kind;
    if (kind != FILE_UNSURE && kind != FILE_SUSPECT)
        return LKS_OK;
    lks_object_info known = {.size = file->size};
    if (file->version)
        memcpy(known.version, file->version, strlen(file->version));
    TRY(file_kind_settle(round->tree->source.store, file->path, &known, round->watch, &settled,
                         error));
    if (atomic_compare_exchange_strong(&file->kind, &kind, settled))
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
