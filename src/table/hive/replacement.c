/* Which files a write removes. For an overwrite, those are the files of the whole commits that it
 * saw when it began, or that its rows were chosen from; any other write is told. With them goes
 * what killed writes have left. It lists as a reader does. */
#include "table/hive/commit.h"

#include "store/local.h"

#include <assert.h>

static void release_tree(folder_tree *tree)
{
    shared_release(tree ? &tree->head : NULL);
}

static lks_status list_once(hive_committer *self, folder_tree **tree, lks_error *error)
{
    file_source source = {.context = self->base.target.context, .store = self->place.store};
    TRY(folder_tree_new(tree, &source, &self->restarts, error));
    (*tree)->is_for_overwrite = true;
    TRY(folder_tree_start_at_folder(*tree, self->place.root, error));
    TRY(folder_tree_list_root(*tree, true, NULL, NULL, error));
    return folder_tree_list_all(*tree, NULL, error);
}

lks_status list_whole_folder(hive_committer *self, folder_tree **tree, lks_error *error)
{
    self->restarts = 0;
    lks_status status = list_once(self, tree, error);
    for (int i = 0; i < MAX_RESTARTS && status == LKS_ERROR_CHANGED; i++) {
        release_tree(*tree);
        status = list_once(self, tree, error);
    }
    return status;
}

typedef struct file_collector {
    folder_tree *tree;
    const tree_folder *start;
    arena *memory;
    path_list files; /* they start below `start` */
} file_collector;

static lks_status collect_files(file_collector *all, const tree_folder *folder, lks_error *error)
{
    const folder_contents *contents = folder->contents;
    for (size_t i = 0; i < contents->count; i++) {
        tree_entry *entry = &contents->entries[i];
        if (entry->folder) {
            TRY(collect_files(all, entry->folder, error));
            continue;
        }
        if (entry->kind == FILE_UNSURE || entry->kind == FILE_SUSPECT)
            TRY(folder_tree_probe(all->tree, &entry, 1, NULL, error));
        if (entry->kind == FILE_MISNAMED)
            return fail_misnamed_file(all->tree->source.store, entry->path, error);
        const char *below = path_below(all->start->path, entry->path);
        if (entry->kind == FILE_PARQUET)
            TRY(path_list_add(&all->files, arena_string(all->memory, below), all->memory, error));
    }
    return LKS_OK;
}

/* Adds the data files below a folder of a tree that is all listed, and sorts the list. */
static lks_status add_data_files(folder_tree *tree, const tree_folder *folder, arena *memory,
                                 path_list *files, lks_error *error)
{
    file_collector all = {tree, folder, memory, *files};
    TRY(collect_files(&all, folder, error));
    *files = all.files;
    path_list_sort(*files);
    return LKS_OK;
}

/* An overwrite removes one table. Files in a folder that is no partition, or that a link leads out
 * to, may well be another's. */
static lks_status check_may_remove(hive_committer *self, const char *file, lks_error *error)
{
    const journal_place *place = &self->place;
    arena *memory = &self->base.memory;
    const char *folder = path_folder(file, memory), *root, *real;
    TRY_ALLOC(folder, error);
    TRY_ALLOC(root = path_real(place->store, place->root, memory), error);
    TRY_ALLOC(real = path_real(place->store, path_join(place->root, folder, memory), memory),
              error);
    bool leads_out = !path_below(root, real);
    if ((self->replaces_some || path_is_all_partitions(folder)) && !leads_out)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_EXISTS,
                "%s%s: %s is %s, so %s will not remove it; write to another folder, or "
                "move it away first",
                place->store->label, place->root, file,
                leads_out ? "reached through a link that leads out of the table"
                          : "in a folder that is no key=value partition",
                self->claims ? "an overwrite" : "this write");
}

static lks_status check_old_files(hive_committer *self, lks_error *error)
{
    const char *previous = "";
    for (size_t i = 0; i < self->old_files.count; i++) {
        const char *file = self->old_files.items[i];
        size_t size = (size_t)(path_name(file) - file);
        bool enters_folder = size > 0 && strncmp(file, previous, size) != 0;
        enters_folder |= size > 0 && !enters_folder && strchr(previous + size, '/');
        if (enters_folder)
            TRY(check_may_remove(self, file, error));
        const char *path = path_join(self->place.root, file, &self->base.memory);
        TRY_ALLOC(path, error);
        if (self->claims)
            TRY(store_access_narrow(&self->base.access, self->place.store,
                                    enters_folder ? self->place.root : NULL, path, error));
        previous = file;
    }
    return LKS_OK;
}

/* Who has left is decided now, and what they left is listed later: in between they add nothing. */
static lks_status note_abandoned(hive_committer *self, const folder_tree *tree, lks_error *error)
{
    arena *memory = &self->base.memory;
    self->abandoned = (path_list){0};
    for (size_t folder = 0; folder < tree->journal_folders.count; folder++) {
        const journal *writes = tree->journals[folder];
        for (size_t i = 0; i < writes->entry_count; i++) {
            const journal_entry *entry = &writes->entries[i];
            if (entry->kind == ENTRY_PENDING &&
                owner_has_left(entry->name + strlen(JOURNAL_PENDING), entry->modified_micros))
                TRY(path_list_add(&self->abandoned, arena_string(memory, entry->name), memory,
                                  error));
        }
    }
    path_list_sort(self->abandoned);
    return LKS_OK;
}

static lks_status preflight_tree(hive_committer *self, folder_tree *tree, lks_error *error)
{
    arena *memory = &self->base.memory;
    const journal *own;
    TRY(folder_tree_journal(tree, self->place.root, NULL, &own, error));
    TRY(note_abandoned(self, tree, error));
    TRY(add_data_files(tree, tree->root, memory, &self->old_files, error));
    TRY(check_old_files(self, error));

    field inferred = {0};
    /* Folders that give a key two values have no keys to keep, and can still be replaced. */
    if (!own->keys && hive_infer_keys(tree, NULL, memory, &inferred, NULL) != LKS_OK)
        inferred.child_count = 0;
    field *keys = ARENA_NEW(memory, field, 1);
    TRY_ALLOC(self->base.keys = keys, error);
    self->first_journal = (journal){.generation = own->generation, .keys = own->keys ? keys : NULL};
    inferred.name = "";
    return field_copy(keys, own->keys ? own->keys : &inferred, memory, error);
}

lks_status replacement_preflight(hive_committer *self, lks_error *error)
{
    folder_tree *tree;
    lks_status status = list_whole_folder(self, &tree, error);
    if (status == LKS_OK)
        status = preflight_tree(self, tree, error);
    release_tree(tree);
    return status;
}

lks_status replacement_list(committer *base, arena *memory, path_list *paths, lks_error *error)
{
    const hive_committer *self = CONTAINER_OF(base, hive_committer, base);
    for (size_t i = 0; self->claims && i < self->old_files.count; i++)
        TRY(path_list_add(paths, path_join(self->place.root, self->old_files.items[i], memory),
                          memory, error));
    return LKS_OK;
}

lks_status replacement_take(hive_committer *self, const table_change *change, lks_error *error)
{
    self->old_files = (path_list){0};
    for (size_t i = 0; i < change->removed.count; i++) {
        const char *below = path_below(change->base->root, change->removed.items[i]);
        assert(below);
        TRY(path_list_add(&self->old_files, below, &self->current.memory, error));
    }
    return check_old_files(self, error);
}

/* The search of a source's tree for the destination. */
typedef struct own_folder_search {
    folder_tree *tree;
    const char *wanted; /* its real path */
    arena *memory;
    const tree_folder *found;
} own_folder_search;

/* A folder that is only the way to named paths does not count, nor one below a glob's start: the
 * source has not chosen from all of it. */
static lks_status find_own_folder(own_folder_search *search, tree_folder *folder, lks_error *error)
{
    folder_tree *tree = search->tree;
    if (!folder->contents || folder->is_listed) {
        const char *real = path_real(tree->source.store, folder->path, search->memory);
        TRY_ALLOC(real, error);
        bool is_own = strcmp(real, search->wanted) == 0;
        if (!is_own && (tree->pattern.part_count > 0 || !path_below(real, search->wanted)))
            return LKS_OK;
        tree->keeps_state = true;
        TRY(folder_tree_list_all(tree, NULL, error));
        search->found = is_own ? folder : NULL;
    }
    const folder_contents *contents = folder->contents;
    for (size_t i = 0; i < contents->count && !search->found; i++) {
        if (contents->entries[i].folder)
            TRY(find_own_folder(search, contents->entries[i].folder, error));
    }
    return LKS_OK;
}

static void drop_repeats(path_list *sorted)
{
    size_t kept = MIN(sorted->count, 1);
    for (size_t i = 1; i < sorted->count; i++) {
        if (strcmp(sorted->items[i], sorted->items[kept - 1]) != 0)
            sorted->items[kept++] = sorted->items[i];
    }
    sorted->count = kept;
}

lks_status replacement_note_source(committer *base, snapshot *source, lks_error *error)
{
    hive_committer *self = CONTAINER_OF(base, hive_committer, base);
    folder_tree *tree = hive_snapshot_tree(source);
    bool overwrites = self->claims && base->target.mode == LKS_WRITE_OVERWRITE;
    if (!(overwrites || self->replaces_some) || !tree ||
        !stores_are_same(self->place.store, tree->source.store))
        return LKS_OK;
    own_folder_search search = {tree, .memory = &base->memory};
    TRY_ALLOC(search.wanted = path_real(self->place.store, self->place.root, &base->memory), error);
    TRY(find_own_folder(&search, &tree->top, error));
    const tree_folder *own = search.found;
    if (!own || !overwrites)
        return LKS_OK;
    path_list files = {0};
    for (size_t i = 0; self->has_own_source && i < self->old_files.count; i++)
        TRY(path_list_add(&files, self->old_files.items[i], &base->memory, error));
    TRY(add_data_files(tree, own, &base->memory, &files, error));
    drop_repeats(&files);
    self->old_files = files;
    self->has_own_source = true;
    return LKS_OK;
}

typedef struct confirmation {
    hive_committer *self;
    folder_tree *tree;
    replacement *result;
} confirmation;

static lks_status fail_in_the_way(const hive_committer *self, const char *what, const char *path,
                                  lks_error *error)
{
    return FAIL(error, LKS_ERROR_CHANGED, "%s%s: nothing was replaced, since %s: %s",
                self->place.store->label, self->place.root, what, path);
}

static lks_status remove_later(const confirmation *state, const char *path, lks_error *error)
{
    arena *memory = &state->self->current.memory;
    TRY_ALLOC(path, error);
    const char *below = path_below(state->self->place.root, path);
    return below
               ? path_list_add(&state->result->removed, arena_string(memory, below), memory, error)
               : LKS_OK;
}

/* Another claim on this folder is about to lose, so its files can go. Its entry stays while it may
 * be running, to hide any more. */
static bool will_never_commit(const hive_committer *self, const char *folder,
                              const journal_entry *pending)
{
    return path_list_has(self->abandoned, pending->name) ||
           (self->claims && pending->number > 0 && strcmp(folder, self->place.root) == 0 &&
            strcmp(pending->name, self->current.pending) != 0);
}

static lks_status confirm_entry(const confirmation *state, const char *folder,
                                const journal *writes, const journal_entry *entry, lks_error *error)
{
    hive_committer *self = state->self;
    arena *memory = &self->current.memory;
    const char *name = path_join(LAKESIFT_FOLDER, entry->name, memory);
    const char *path = name ? path_join(folder, name, memory) : NULL;
    TRY_ALLOC(path, error);
    lks_object_info info = {.modified_micros = entry->modified_micros};
    if (path_list_has(self->abandoned, entry->name) || entry->kind == ENTRY_REPLACED_1 ||
        local_upload_is_abandoned(entry->name, &info))
        return remove_later(state, path, error);
    if (!journal_is_unfinished(writes, entry))
        return LKS_OK;
    bool is_own = strcmp(folder, self->place.root) == 0;
    if (!is_own && (entry->number > writes->generation || entry->replaces_some))
        return fail_in_the_way(self, "an overwrite of a folder above or below is under way", path,
                               error);
    if (self->base.target.replacing == REPLACING_TO_VACUUM && entry->number > writes->generation)
        return fail_in_the_way(self, "an overwrite is under way, which will clear up by itself",
                               path, error);
    if (self->repartitions && entry->number == 0 &&
        (is_own || path_below(self->place.root, folder)))
        return fail_in_the_way(self, "an append with the old partition columns is under way", path,
                               error);
    return LKS_OK;
}

static lks_status confirm_journal(const confirmation *state, const char *folder,
                                  const journal *writes, lks_error *error)
{
    for (size_t i = 0; i < writes->entry_count; i++)
        TRY(confirm_entry(state, folder, writes, &writes->entries[i], error));
    path_list hidden = state->tree->hidden_files;
    for (size_t i = 0; i < hidden.count; i++) {
        const char *below = path_below(folder, hidden.items[i]);
        const journal_entry *writer = below ? journal_find_writer(writes, below) : NULL;
        if (writer ? will_never_commit(state->self, folder, writer)
                   : below && path_list_has(writes->replaced, below))
            TRY(remove_later(state, hidden.items[i], error));
    }
    return LKS_OK;
}

static lks_status confirm_files(hive_committer *self, folder_tree *tree, lks_error *error)
{
    path_list files = {0};
    TRY(add_data_files(tree, tree->root, &self->current.memory, &files, error));
    for (size_t i = 0; i < self->old_files.count; i++) {
        if (!path_list_has(files, self->old_files.items[i]))
            return fail_in_the_way(self, "another write has removed a file that this one saw",
                                   self->old_files.items[i], error);
    }
    for (size_t i = 0; self->repartitions && i < files.count; i++) {
        if (!path_list_has(self->old_files, files.items[i]))
            return fail_in_the_way(self, "a file with the old partition columns would stay",
                                   files.items[i], error);
    }
    return LKS_OK;
}

static lks_status confirm(const confirmation *state, lks_error *error)
{
    hive_committer *self = state->self;
    folder_tree *tree = state->tree;
    arena *memory = &self->current.memory;
    const char *real_root = path_real(self->place.store, self->place.root, memory);
    TRY_ALLOC(real_root, error);
    TRY(confirm_files(self, tree, error));
    for (size_t i = 0; i < self->old_files.count; i++)
        TRY(path_list_add(&state->result->removed, self->old_files.items[i], memory, error));
    for (size_t i = 0; i < tree->abandoned_uploads.count; i++)
        TRY(remove_later(state, tree->abandoned_uploads.items[i], error));
    for (size_t i = 0; i < tree->journal_folders.count; i++) {
        lks_str name = tree->journal_folders.texts[i];
        const char *folder = arena_copy(memory, name.data, name.size);
        TRY_ALLOC(folder, error);
        /* A partition that may be a link leads back to this journal, by its real path. */
        if (strcmp(folder, real_root) == 0 && strcmp(folder, self->place.root) != 0)
            continue;
        TRY(confirm_journal(state, folder, tree->journals[i], error));
        if (self->old_files.count > 0)
            TRY(path_list_add(&state->result->indexed_folders, folder, memory, error));
    }
    return LKS_OK;
}

/* A write that has made no preflight check learns who has left from a first listing. */
static lks_status list_to_confirm(hive_committer *self, folder_tree **tree, lks_error *error)
{
    TRY(list_whole_folder(self, tree, error));
    if (self->claims)
        return LKS_OK;
    TRY(note_abandoned(self, *tree, error));
    if (self->abandoned.count == 0)
        return LKS_OK;
    release_tree(*tree);
    return list_whole_folder(self, tree, error);
}

lks_status replacement_confirm(hive_committer *self, replacement *result, lks_error *error)
{
    folder_tree *tree;
    lks_status status = list_to_confirm(self, &tree, error);
    if (status == LKS_OK)
        status = confirm(&(confirmation){self, tree, result}, error);
    release_tree(tree);
    return status;
}

lks_status replacement_check_rivals(hive_committer *self, const table_change *change,
                                    const journal *now, lks_error *error)
{
    const journal *then = &(journal){0};
    if (change->base)
        TRY(folder_tree_journal(hive_snapshot_tree(change->base), change->base->root, NULL, &then,
                                error));
    if (!change->list_newcomers || then->generation == now->generation)
        return LKS_OK;
    path_list newcomers = {0};
    TRY(change->list_newcomers(change->argument, &self->current.memory, &newcomers, error));
    for (size_t i = 0; i < newcomers.count; i++) {
        if (journal_names_claim(newcomers.items[i]))
            return fail_in_the_way(self, "another write has replaced some of the same rows",
                                   newcomers.items[i], error);
    }
    return LKS_OK;
}
