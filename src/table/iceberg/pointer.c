#include "table/iceberg/pointer.h"

#include "table/managed.h"
#include "table/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define HINT_FILE "version-hint.text"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SPACES " \t\r\n"

enum { LONGEST_NAME = 255, LONGEST_NUMBER = 18 };

static const char *const ENDINGS[] = {".metadata.json", ".gz.metadata.json", ".metadata.json.gz"};

bool iceberg_is_metadata_file(const char *path)
{
    for (size_t i = 0, size = strlen(path); i < COUNT_OF(ENDINGS); i++) {
        if (size >= strlen(ENDINGS[i]) && strcmp(path + size - strlen(ENDINGS[i]), ENDINGS[i]) == 0)
            return true;
    }
    return false;
}

/* Leaves `*name` empty unless the text is one plain name, with perhaps some white space. */
static void find_name(char *text, size_t size, const char **name)
{
    char *start = text + strspn(text, SPACES), *end = start + strspn(start, DIGITS LETTERS "-_.");
    *name = end + strspn(end, SPACES) == text + size ? start : "";
    *end = '\0';
}

lks_status iceberg_read_hint(lks_store *store, const char *root, monitor *watch, arena *memory,
                             const char **hint, lks_error *error)
{
    *hint = NULL;
    const char *path = path_join(root, ICEBERG_FOLDER "/" HINT_FILE, memory);
    char *text = ARENA_NEW(memory, char, LONGEST_NAME + 1);
    if (!path || !text)
        return FAIL_MEMORY(error);
    store_object file;
    lks_status status = store_object_open(&file, store, path, NULL, watch, error);
    if (status != LKS_OK)
        return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
    size_t size = file.info.size <= LONGEST_NAME ? file.info.size : 0;
    status = store_object_read(&file, &(lks_range){0, size, text}, 1, watch, error);
    store_object_close(&file);
    TRY(store_blame(store, path, status, error));
    find_name(text, size, hint);
    return LKS_OK;
}

/* Leaves `*path` as it is if there is no such file, with any of the endings. */
static lks_status find_file(lks_store *store, const char *folder, const char *stem, monitor *watch,
                            arena *memory, const char **path, lks_error *error)
{
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        const char *candidate = arena_format(memory, "%s/%s%s", folder, stem, ENDINGS[i]);
        TRY_ALLOC(candidate, error);
        lks_object_info info;
        lks_status status = store_stat(store, candidate, &info, watch, error);
        if (status == LKS_OK)
            *path = candidate;
        if (status != LKS_ERROR_NOT_FOUND)
            return status;
    }
    return LKS_OK;
}

/* In this scheme a commit is the creation of the next number's file, and the hint is written
 * afterwards. So it may lag. */
static lks_status find_last_version(lks_store *store, const char *folder, int64_t version,
                                    monitor *watch, arena *memory, const char **path,
                                    lks_error *error)
{
    for (;; version++) {
        char stem[24];
        const char *before = *path;
        (void)snprintf(stem, sizeof stem, "v%" PRId64, version);
        TRY(find_file(store, folder, stem, watch, memory, path, error));
        if (*path == before)
            return LKS_OK;
    }
}

lks_status iceberg_follow_hint(lks_store *store, const char *root, const char *hint, monitor *watch,
                               arena *memory, const char **path, lks_error *error)
{
    const char *folder = path_join(root, ICEBERG_FOLDER, memory);
    TRY_ALLOC(folder, error);
    size_t size = strlen(hint);
    bool is_name = size > 0;
    *path = NULL;
    if (is_name && iceberg_is_metadata_file(hint))
        TRY_ALLOC(*path = path_join(folder, hint, memory), error);
    else if (is_name && size <= LONGEST_NUMBER && strspn(hint, DIGITS) == size)
        TRY(find_last_version(store, folder, strtoll(hint, NULL, 10), watch, memory, path, error));
    if (is_name && !*path)
        TRY(find_file(store, folder, hint, watch, memory, path, error));
    if (*path)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_CORRUPT,
                "%s%s/" HINT_FILE ": it names no metadata file that is there; open the current "
                "one by its path",
                store->label, folder);
}

typedef struct metadata_search {
    char newest[LONGEST_NAME + 1];
    int64_t version, modified_micros;
    bool has_hint;
} metadata_search;

static lks_status note_file(void *argument, const char *name, const lks_object_info *info,
                            lks_error *error)
{
    (void)error;
    metadata_search *found = argument;
    found->has_hint |= strcmp(name, HINT_FILE) == 0;
    int64_t version = strtoll(name + (*name == 'v'), NULL, 10);
    bool is_newer = version != found->version ? version > found->version
                                              : info->modified_micros > found->modified_micros;
    if (is_newer && iceberg_is_metadata_file(name)) {
        (void)snprintf(found->newest, sizeof found->newest, "%s", name);
        found->version = version;
        found->modified_micros = info->modified_micros;
    }
    return LKS_OK;
}

lks_status iceberg_refuse_folder(lks_store *store, const char *root, monitor *watch,
                                 lks_error *error)
{
    arena memory = {0};
    metadata_search found = {"NAME.metadata.json", .version = -1};
    const char *folder = path_join(root, ICEBERG_FOLDER, &memory);
    TRY_ALLOC(folder, error);
    lks_list_request request = {.folder = folder, .on_entry = note_file, .argument = &found};
    (void)store_list(store, &request, watch, NULL); /* the refusal stands without it */
    error_format(error, LKS_ERROR_UNSUPPORTED,
                 "%s%s is an Iceberg table, and only its %s, or open a metadata file by its path, "
                 "such as %s%s%s/%s",
                 store->label, root,
                 found.has_hint ? "metadata knows which files are current; open it by itself"
                                : "catalog knows which snapshot is current; open it through that",
                 found.version < 0 ? "" : "the newest, ", store->label, folder, found.newest);
    arena_free(&memory);
    return LKS_ERROR_UNSUPPORTED;
}
