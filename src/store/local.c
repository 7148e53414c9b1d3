#include "store/local.h"

#include "base/text.h"
#include "store/local_system.h"

#include <stdlib.h>

typedef struct local_file {
    file_handle handle;
    file_state pinned;
} local_file;

void local_path_normalize(char *path)
{
#ifdef _WIN32
    /* The store adds this prefix itself, and its `?` would read as a glob. */
    if (strncmp(path, "\\\\?\\UNC\\", 8) == 0)
        memmove(path + 2, path + 8, strlen(path + 8) + 1);
    else if (strncmp(path, "\\\\?\\", 4) == 0)
        memmove(path, path + 4, strlen(path + 4) + 1);
    while ((path = strchr(path, '\\')))
        *path = '/';
#else
    (void)path;
#endif
}

/* Formats by hand, as this runs for each file of each listing. */
static char *add_token_part(char *to, uint64_t number)
{
    for (; number > 0; number >>= 4)
        *to++ = "0123456789abcdef"[number & 15];
    *to = '-';
    return to + 1;
}

static void fill_info(const file_state *state, lks_object_info *info)
{
    info->size = state->size;
    info->modified_micros = state->modified_nanos / 1000;
    info->is_folder = state->kind == ENTRY_FOLDER;
    char *end = add_token_part(info->version, state->device);
    end = add_token_part(end, state->number);
    end = add_token_part(end, state->size);
    end = add_token_part(end, (uint64_t)state->modified_nanos);
    end = add_token_part(end, (uint64_t)state->changed_nanos);
    end[-1] = '\0';
}

static lks_status local_stat(void *self, const char *path, lks_object_info *info, lks_error *error)
{
    (void)self;
    file_state state = {0};
    TRY(path_describe(*path ? path : ".", &state, error));
    fill_info(&state, info);
    return LKS_OK;
}

/* The size of the folder that all the paths start with, its last slash included. */
static size_t shared_folder_size(const char *const *paths, size_t count, size_t most)
{
    size_t size = strnlen(paths[0], most);
    for (size_t i = 0; i < count; i++) {
        while (size > 0 && (paths[0][size - 1] != '/' || strncmp(paths[0], paths[i], size) != 0 ||
                            paths[i][size] == '/'))
            size--;
    }
    return size;
}

bool local_files_are_unchanged(const char *const *paths, const char *const *versions, size_t count)
{
    if (count == 0)
        return true;
    char folder[512] = "";
    memcpy(folder, paths[0], shared_folder_size(paths, count, sizeof folder - 1));
    file_state states[LOCAL_BATCH];
    bool are_unchanged = paths_describe(folder, paths, count, states, NULL) == LKS_OK;
    for (size_t i = 0; i < count && are_unchanged; i++) {
        lks_object_info now;
        fill_info(&states[i], &now);
        are_unchanged = strcmp(now.version, versions[i]) == 0;
    }
    return are_unchanged;
}

static bool lies_within(const char *path, const char *real_folder)
{
    char *real = NULL;
    size_t size = strlen(real_folder);
    bool is_within = path_resolve_links(path, &real, NULL) == LKS_OK &&
                     strncmp(real, real_folder, size) == 0 &&
                     (real_folder[size - 1] == '/' || real[size] == '\0' || real[size] == '/');
    free(real);
    return is_within;
}

/* Whether the link `name` in `folder` leads to a folder that holds any of those on the way here. */
static lks_status check_for_loop(const char *folder, const char *name, bool *is_loop,
                                 lks_error *error)
{
    text_builder text = {0};
    char *path;
    text_format(&text, "%s/%s", *folder ? folder : ".", name);
    TRY(text_finish(&text, &path, error));
    char *target = NULL;
    lks_status status = path_resolve_links(path, &target, error);
    for (char *slash; status == LKS_OK && !*is_loop && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        *is_loop = lies_within(path, target);
    }
    free(target);
    free(path);
    return status;
}

static lks_status report_entry(const void *argument, const char *name, const file_state *state,
                               lks_error *error)
{
    const lks_list_request *request = argument;
    bool is_loop = false;
    if (state->kind == ENTRY_FOLDER && state->may_be_link)
        TRY(check_for_loop(request->folder, name, &is_loop, error));
    if (is_loop || state->kind == ENTRY_GONE)
        return LKS_OK;
    lks_object_info info = {0};
    fill_info(state, &info);
    return request->on_entry(request->argument, name, &info, error);
}

/* A listing describes a folder only when it had to look past its entry. */
bool local_may_be_link(const lks_object_info *listed)
{
    return listed->is_folder && listed->modified_micros != 0;
}

static lks_status report_even_if_gone(const void *request, const char *name,
                                      const file_state *state, lks_error *error)
{
    return report_entry(request, name, state->kind == ENTRY_GONE ? &(file_state){.size = 1} : state,
                        error);
}

lks_status local_list_at_once(const lks_list_request *request, lks_error *error)
{
    return folder_visit(request->folder, "", report_even_if_gone, request, error);
}

static lks_status local_list(void *self, const lks_list_request *request, lks_error *error)
{
    (void)self;
    if (request->recursive)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "local folders are listed one at a time");
    return folder_visit(*request->folder ? request->folder : ".",
                        request->start_after ? request->start_after : "", report_entry, request,
                        error);
}

static lks_status pin(local_file *file, lks_error *error)
{
    TRY(file_describe(file->handle, &file->pinned, error));
    if (file->pinned.kind == ENTRY_FOLDER)
        return FAIL(error, LKS_ERROR_ARGUMENT, "it is a folder, not a file");
    if (file->pinned.kind == ENTRY_SPECIAL)
        return FAIL(
            error, LKS_ERROR_UNSUPPORTED,
            "it is a pipe or a device, and Parquet is read from its end; save it to a file");
    return LKS_OK;
}

/* Whether two versions are of one file, perhaps as two machines see it. A version's first part, the
 * device, is each machine's own number for the mount. On FUSE the second, the file's number, is
 * too. */
static bool is_same_file(const char *known, const char *found, file_handle file)
{
    for (int skipped = 1; skipped <= 2; skipped++) {
        if (!(known = strchr(known, '-')) || !(found = strchr(found, '-')))
            return false;
        if (strcmp(++known, ++found) == 0)
            return skipped == 1 || file_has_local_number(file);
    }
    return false;
}

static lks_status local_open(void *self, const char *path, lks_object_info *info, void **object,
                             lks_error *error)
{
    (void)self;
    local_file file = {0};
    TRY(file_open(path, &file.handle, error));
    lks_status status = pin(&file, error);
    if (status == LKS_OK && !(*object = malloc(sizeof file)))
        status = FAIL_MEMORY(error);
    if (status != LKS_OK) {
        file_close(file.handle);
        return status;
    }
    memcpy(*object, &file, sizeof file);
    char known[LKS_TOKEN_SIZE] = "";
    memcpy(known, info->version, sizeof known - 1);
    fill_info(&file.pinned, info);
    if (is_same_file(known, info->version, file.handle))
        memcpy(info->version, known, sizeof known);
    return LKS_OK;
}

static lks_status read_range(const local_file *file, lks_range range, lks_error *error)
{
    for (size_t done = 0, count = 0; done < range.size; done += count) {
        TRY(file_read_some(file->handle, (char *)range.into + done, range.size - done,
                           range.offset + done, &count, error));
        if (count == 0)
            return FAIL(error, LKS_ERROR_CHANGED, "it was cut short while it was being read");
    }
    return LKS_OK;
}

/* Runs after the reads, so that bytes which passed it are those of the pinned version. */
static lks_status check_unchanged(const local_file *file, lks_error *error)
{
    file_state now = {0};
    TRY(file_describe(file->handle, &now, error));
    if (now.size < file->pinned.size)
        return FAIL(error, LKS_ERROR_CHANGED, "it was cut short while it was being read");
    if (now.size != file->pinned.size || now.modified_nanos != file->pinned.modified_nanos)
        return FAIL(error, LKS_ERROR_CHANGED, "it was rewritten while it was being read");
    if (now.links == 0 && file->pinned.links > 0)
        return FAIL(error, LKS_ERROR_CHANGED, "it was replaced or removed while it was being read");
    return LKS_OK;
}

static lks_status read_ranges(const local_file *file, const lks_read_request *request)
{
    for (size_t i = 0; i < request->range_count; i++)
        TRY(read_range(file, request->ranges[i], request->error));
    return check_unchanged(file, request->error);
}

static void local_read(void *self, void *object, lks_read_request *request)
{
    (void)self;
    request->done(request, read_ranges(object, request));
}

static void local_close(void *self, void *object)
{
    (void)self;
    local_file *file = object;
    file_close(file->handle);
    free(file);
}

bool store_is_local(const lks_store *store)
{
    return store->operations.list == local_list;
}

lks_status lks_store_open_local(lks_store **store, lks_error *error)
{
    lks_store_operations operations = {.stat = local_stat,
                                       .list = local_list,
                                       .open = local_open,
                                       .read = local_read,
                                       .close = local_close};
    local_add_writing(&operations);
    TRY(lks_store_open(store, &operations, NULL, error));
    (*store)->self = *store; /* for its settings */
    return LKS_OK;
}
