#include "table/delta/log_files.h"

#include "table/listed/path.h"
#include "text/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    VERSION_DIGITS = 20,
    PART_DIGITS = 10,
    UUID_SIZE = 36,
    ONE_PAGE = 999 /* entries that a remote store lists in one request */
};

static bool take_word(const char **text, const char *word)
{
    bool is_there = strncmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

/* Exactly that many digits, and a dot. */
static bool take_number(const char **text, size_t digits, int64_t *number)
{
    if (strspn(*text, "0123456789") != digits || (*text)[digits] != '.')
        return false;
    json token = {.kind = JSON_NUMBER, .text = {*text, digits}};
    if (!json_to_integer(&token, number) || *number == INT64_MAX)
        return false;
    *text += digits + 1;
    return true;
}

/* What follows `<version>.checkpoint.`: nothing, a part of several, or a UUID; then the format. */
static bool read_checkpoint_name(const char *rest, log_file *file)
{
    file->part = file->part_count = 1;
    if (take_number(&rest, PART_DIGITS, &file->part)) {
        if (!take_number(&rest, PART_DIGITS, &file->part_count))
            return false;
    } else if (strspn(rest, "0123456789abcdefABCDEF-") == UUID_SIZE && rest[UUID_SIZE] == '.') {
        rest += UUID_SIZE + 1;
        file->is_json = strcmp(rest, "json") == 0;
    }
    return file->is_json || strcmp(rest, "parquet") == 0;
}

/* The list that a file of this name belongs in, or NULL. */
static log_files *read_name(const char *name, log_listing *listing, log_file *file)
{
    if (!take_number(&name, VERSION_DIGITS, &file->version))
        return NULL;
    file->last_version = file->version;
    if (take_word(&name, "checkpoint."))
        return read_checkpoint_name(name, file) ? &listing->checkpoints : NULL;
    if (strcmp(name, "crc") == 0)
        return &listing->checksums;
    file->is_json = true;
    if (strcmp(name, "json") == 0)
        return &listing->commits;
    bool is_compaction = take_number(&name, VERSION_DIGITS, &file->last_version) &&
                         strcmp(name, "compacted.json") == 0 && file->last_version > file->version;
    return is_compaction ? &listing->compactions : NULL;
}

typedef struct lister {
    log_listing *listing;
    const char *folder;
    monitor *watch;
    size_t entries_left;
    bool gave_up;
} lister;

static lks_status add_entry(void *argument, const char *name, const lks_object_info *info,
                            lks_error *error)
{
    lister *self = argument;
    log_listing *listing = self->listing;
    listing->exists = true;
    self->gave_up = self->entries_left == 0;
    if (self->gave_up)
        return FAIL(error, LKS_ERROR_CANCELLED, "the listing is long");
    self->entries_left--;
    listing->has_creation_mark |= str_starts_with(str_of(name), CREATION_MARK);
    log_file file = {.info = *info};
    log_files *files = info->is_folder ? NULL : read_name(name, listing, &file);
    if (!files)
        return LKS_OK;
    file.path = path_in_folder(self->folder, (lks_str){name, strlen(name)}, &listing->memory);
    TRY_ALLOC(file.path, error);
    TRY_PUSH(&listing->memory, files->items, files->count, file, error);
    if (files != &listing->checksums)
        listing->latest = MAX(listing->latest, file.last_version);
    return LKS_OK;
}

static int compare_files(const void *left, const void *right)
{
    const log_file *a = left, *b = right;
    if (a->version != b->version)
        return a->version < b->version ? -1 : 1;
    if (a->part_count != b->part_count)
        return a->part_count < b->part_count ? -1 : 1;
    return strcmp(a->path, b->path);
}

static void sort_files(log_files *files)
{
    if (files->count > 1)
        qsort(files->items, files->count, sizeof *files->items, compare_files);
}

static lks_status run_lister(const lks_table *table, int64_t first, lister *self, lks_error *error)
{
    log_listing *listing = self->listing;
    *listing = (log_listing){.latest = -1, .is_whole = first == 0};
    self->folder =
        path_in_folder(table->path, (lks_str){LOG_FOLDER, strlen(LOG_FOLDER)}, &listing->memory);
    TRY_ALLOC(self->folder, error);
    char start[VERSION_DIGITS + 2];
    (void)snprintf(start, sizeof start, "%020" PRId64, first);
    lks_list_request request = {.folder = self->folder,
                                .start_after = first > 0 ? start : NULL,
                                .on_entry = add_entry,
                                .argument = self};
    lks_status status = store_list(table->source.store, &request, self->watch, error);
    bool cannot_be_there = status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_UNSUPPORTED;
    if (self->gave_up || (cannot_be_there && !listing->exists))
        return LKS_OK;
    TRY(status);
    listing->exists |= table->source.store->traits.has_folders;
    sort_files(&listing->commits);
    sort_files(&listing->compactions);
    sort_files(&listing->checkpoints);
    sort_files(&listing->checksums);
    return LKS_OK;
}

lks_status log_list(const lks_table *table, int64_t first, monitor *watch, log_listing *listing,
                    lks_error *error)
{
    return run_lister(table, first,
                      &(lister){.listing = listing, .watch = watch, .entries_left = SIZE_MAX},
                      error);
}

const char *log_path(const lks_table *table, int64_t version, const char *suffix, arena *memory)
{
    char name[64];
    (void)snprintf(name, sizeof name, LOG_FOLDER "/%020" PRId64 ".%s", version, suffix);
    return path_in_folder(table->path, str_of(name), memory);
}

/* Adds the file to `files`, which may be NULL, if it is there. */
static lks_status probe(const lks_table *table, int64_t version, const char *suffix,
                        log_listing *listing, log_files *files, bool *is_there, lks_error *error)
{
    log_file file = {log_path(table, version, suffix, &listing->memory), version, version,
                     .is_json = true};
    TRY_ALLOC(file.path, error);
    lks_status status = store_stat(table->source.store, file.path, &file.info, NULL, error);
    *is_there = status == LKS_OK;
    if (*is_there && files)
        TRY_PUSH(&listing->memory, files->items, files->count, file, error);
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

/* Leaves the listing without commits if `first` is gone, or if it finds one beyond a gap. */
static lks_status probe_commits(const lks_table *table, int64_t first, log_listing *listing,
                                lks_error *error)
{
    enum { FARTHEST_LOOK = 64 };
    log_files *commits = &listing->commits;
    for (bool is_beyond = false;;) {
        bool is_there = false;
        int64_t next = first + (int64_t)commits->count;
        TRY(probe(table, next, "json", listing, commits, &is_there, error));
        if (!is_there && is_beyond)
            commits->count = 0;
        is_beyond = false;
        for (int64_t step = 1;
             !is_there && commits->count > 0 && !is_beyond && step <= FARTHEST_LOOK; step *= 2)
            TRY(probe(table, next + step, "json", listing, NULL, &is_beyond, error));
        if (!is_there && !is_beyond)
            return LKS_OK;
    }
}

/* A local listing goes through every name, wherever it is asked to start. */
lks_status log_list_tail(const lks_table *table, int64_t first, log_listing *listing,
                         lks_error *error)
{
    *listing = (log_listing){.exists = true};
    if (first > 0 && !table->source.store->costs.has_latency)
        TRY(probe_commits(table, first, listing, error));
    if (listing->commits.count == 0) {
        log_listing_free(listing);
        return log_list(table, first, NULL, listing, error);
    }
    listing->latest = first + (int64_t)listing->commits.count - 1;
    bool is_there = false;
    for (int64_t version = listing->latest; version >= first && !is_there; version--)
        TRY(probe(table, version, "crc", listing, &listing->checksums, &is_there, error));
    return LKS_OK;
}

void log_read_numbers(const lks_table *table, const char *path, const lks_object_info *known,
                      const char *const *keys, size_t count, monitor *watch, int64_t *numbers)
{
    buffer bytes = {0};
    json_reader reader = {0};
    const json *object = NULL;
    size_t size = 0;
    if (store_read_all(table->source.store, path, known, table->source.context->memory, &bytes,
                       &size, watch, NULL) == LKS_OK)
        (void)json_parse(&reader, (lks_str){(const char *)bytes.data, size},
                         count == 1 ? keys[0] : NULL, &object, NULL);
    for (size_t i = 0; i < count; i++) {
        if (!json_to_integer(json_get(object, keys[i]), &numbers[i]))
            numbers[i] = -1;
    }
    json_reader_free(&reader);
    buffer_free(&bytes);
}

int64_t log_read_hint(const lks_table *table, monitor *watch)
{
    const char *name = LOG_FOLDER "/_last_checkpoint", *key = "version";
    arena scratch = {0};
    int64_t version = 0;
    const char *path = path_in_folder(table->path, (lks_str){name, strlen(name)}, &scratch);
    if (path)
        log_read_numbers(table, path, NULL, &key, 1, watch, &version);
    arena_free(&scratch);
    return MAX(version, 0);
}

lks_status log_list_recent(const lks_table *table, int64_t version, monitor *watch,
                           log_listing *listing, lks_error *error)
{
    /* One request finds a short remote log, or that there is none. The hint takes two. */
    if (table->source.store->costs.has_latency) {
        lister first_page = {.listing = listing, .watch = watch, .entries_left = ONE_PAGE};
        TRY(run_lister(table, 0, &first_page, error));
        if (!first_page.gave_up)
            return LKS_OK;
        log_listing_free(listing);
    }
    int64_t hint = log_read_hint(table, watch);
    TRY(log_list(table, hint <= version ? hint : 0, watch, listing, error));
    listing->exists |= hint > 0;
    return LKS_OK;
}

void log_listing_free(log_listing *listing)
{
    arena_free(&listing->memory);
    *listing = (log_listing){.latest = -1};
}

const log_file *log_files_find(const log_files *files, int64_t version)
{
    size_t low = 0, high = files->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (files->items[middle].version < version)
            low = middle + 1;
        else
            high = middle;
    }
    return low < files->count && files->items[low].version == version ? &files->items[low] : NULL;
}

static bool starts_whole_checkpoint(const log_files *files, size_t first)
{
    const log_file *parts = &files->items[first];
    if (parts->part_count < 1 || (uint64_t)parts->part_count > files->count - first)
        return false;
    for (int64_t i = 0; i < parts->part_count; i++) {
        if (parts[i].version != parts->version || parts[i].part_count != parts->part_count ||
            parts[i].part != i + 1)
            return false;
    }
    return true;
}

log_files log_previous_checkpoint(const log_listing *listing, int64_t version, size_t *position)
{
    while (*position > 0) {
        log_file *file = &listing->checkpoints.items[--*position];
        if (file->version <= version && starts_whole_checkpoint(&listing->checkpoints, *position))
            return (log_files){file, (size_t)file->part_count};
    }
    return (log_files){0};
}

static const log_file *longest_compaction(const log_files *files, int64_t first, int64_t to)
{
    const log_file *longest = NULL, *file = log_files_find(files, first);
    for (; file && file < files->items + files->count && file->version == first; file++) {
        if (file->last_version <= to)
            longest = file;
    }
    return longest;
}

static lks_status fail_gap(const log_listing *listing, int64_t missing, int64_t to,
                           lks_error *error)
{
    for (size_t i = listing->checkpoints.count; i-- > 0;) {
        const log_file *file = &listing->checkpoints.items[i];
        if (file->version >= missing && file->version <= to && file->part_count > 1)
            return FAIL(error, LKS_ERROR_CORRUPT,
                        "the checkpoint at version %" PRId64 " lacks some of its %" PRId64
                        " parts, and commit %" PRId64 " is missing",
                        file->version, file->part_count, missing);
    }
    size_t position = listing->checkpoints.count;
    bool was_cleaned = missing == 0 && log_previous_checkpoint(listing, INT64_MAX, &position).count;
    if (was_cleaned && to < listing->latest)
        return FAIL(error, LKS_ERROR_NOT_FOUND,
                    "version %" PRId64 " cannot be rebuilt: the log no longer goes back that far",
                    to);
    return FAIL(error, LKS_ERROR_CORRUPT, "the log has a gap: commit %" PRId64 " is missing",
                missing);
}

lks_status log_find_route(const log_listing *listing, int64_t from, int64_t to,
                          bool allow_compactions, arena *memory, log_route *route, lks_error *error)
{
    *route = (log_route){0};
    while (from < to) {
        const log_file *step =
            allow_compactions ? longest_compaction(&listing->compactions, from + 1, to) : NULL;
        route->has_compactions |= step != NULL;
        if (!step)
            step = log_files_find(&listing->commits, from + 1);
        if (!step)
            return fail_gap(listing, from + 1, to, error);
        TRY_PUSH(memory, route->steps, route->count, step, error);
        from = step->last_version;
    }
    return LKS_OK;
}
