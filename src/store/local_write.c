/* An upload is a hidden file beside its destination, which publishing renames. */
#include "store/local.h"

#include "store/local_system.h"
#include "store/owner.h"

#include <stdlib.h>

#define SYNC_STEP MIB
#define HIDDEN_PREFIX ".lakesift-"
#define HIDDEN_SUFFIX ".tmp"

enum { CREATE_ATTEMPTS = 8 };

/* Unix permissions. */
enum { GROUP = 070, OTHERS = 07, ENTERING = 011 };

typedef struct local_upload {
    arena memory;
    char *path, *hidden_path;
    char *folder;
    size_t new_folders; /* how many levels of `folder` had to be made */
    file_handle handle;
    uint64_t size, size_syncing;
} local_upload;

/* Cuts the last part off a path, in place. Returns false when there is nothing left to cut. */
static bool step_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (strcmp(path, ".") == 0 || strcmp(path, "/") == 0 || !*path)
        return false;
    if (slash)
        slash[slash == path || slash[-1] == ':'] = '\0';
    else
        memcpy(path, ".", 2);
    return true;
}

static char *folder_of(const char *path, arena *memory)
{
    char *folder = arena_string(memory, *path ? path : ".");
    if (folder) {
        local_path_normalize(folder);
        step_up(folder);
    }
    return folder;
}

/* Others may be making the same folders at the same time. */
static lks_status create_folders(local_upload *file, const char *folder, size_t level,
                                 lks_error *error)
{
    lks_status status = folder_create(folder, error);
    if (status == LKS_ERROR_NOT_FOUND) {
        const char *parent = folder_of(folder, &file->memory);
        TRY_ALLOC(parent, error);
        if (strcmp(parent, folder) == 0)
            return status;
        TRY(create_folders(file, parent, level + 1, error));
        status = folder_create(folder, error);
    }
    if (status == LKS_OK)
        file->new_folders = MAX(file->new_folders, level);
    return status == LKS_ERROR_EXISTS ? LKS_OK : status;
}

static lks_status create_hidden(local_upload *file, const char *path, const store_access *access,
                                lks_error *error)
{
    owner_id id;
    TRY(owner_id_new(&id, error));
    TRY_ALLOC(file->path = arena_string(&file->memory, path), error);
    TRY_ALLOC(file->folder = folder_of(path, &file->memory), error);
    file->hidden_path =
        arena_format(&file->memory, "%s/" HIDDEN_PREFIX "%s" HIDDEN_SUFFIX, file->folder, id.text);
    TRY_ALLOC(file->hidden_path, error);

    /* Another upload that is discarded may take an empty folder away again. */
    lks_status status = file_create(file->hidden_path, access, &file->handle, error);
    for (int i = 0; i < CREATE_ATTEMPTS && status == LKS_ERROR_NOT_FOUND; i++) {
        status = create_folders(file, file->folder, 1, error);
        if (status == LKS_OK)
            status = file_create(file->hidden_path, access, &file->handle, error);
    }
    return status;
}

static void free_upload(local_upload *file)
{
    arena_free(&file->memory);
    free(file);
}

bool local_upload_is_abandoned(const char *name, const lks_object_info *info)
{
    const char *suffix = strrchr(name, '.');
    return strncmp(name, HIDDEN_PREFIX, strlen(HIDDEN_PREFIX)) == 0 &&
           strcmp(suffix, HIDDEN_SUFFIX) == 0 &&
           owner_has_left(name + strlen(HIDDEN_PREFIX), info->modified_micros);
}

/* Members of another group count as others. */
static unsigned bits_for_group(const store_access *entry, uint32_t group)
{
    unsigned others = entry->mode & OTHERS;
    unsigned members = entry->group == group ? entry->mode & GROUP : entry->mode & others << 3;
    return (entry->mode & ~(unsigned)GROUP) | members;
}

static lks_status narrow_by_folders(store_access *access, const char *root, char *path,
                                    lks_error *error)
{
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        store_access folder;
        *slash = '\0';
        TRY(path_access(path, &folder, error));
        *slash = '/';
        unsigned shut_out = ~bits_for_group(&folder, access->group) & ENTERING;
        access->mode &= ~(shut_out * OTHERS);
    }
    return LKS_OK;
}

lks_status local_narrow_access(store_access *access, const char *root, const char *path,
                               lks_error *error)
{
    store_access file;
    TRY(path_access(path, &file, error));
    if (!access->is_limited)
        *access = file;
    access->mode &= bits_for_group(&file, access->group);
    if (!file.is_limited || !root || strncmp(path, root, strlen(root)) != 0 || !path[strlen(root)])
        return LKS_OK;
    char *copy = strdup(path);
    TRY_ALLOC(copy, error);
    lks_status status = narrow_by_folders(access, root, copy, error);
    free(copy);
    return status;
}

lks_status local_create_upload(const char *path, const store_access *access, void **result,
                               lks_error *error)
{
    local_upload *file = calloc(1, sizeof *file);
    TRY_ALLOC(file, error);
    lks_status status = create_hidden(file, path, access, error);
    if (status == LKS_OK)
        *result = file;
    else
        free_upload(file);
    return status;
}

/* A file that may replace another has its permissions. */
static lks_status local_create(void *self, const char *path, void **result, lks_error *error)
{
    (void)self;
    store_access replaced = {0};
    (void)path_access(path, &replaced, NULL);
    return local_create_upload(path, &replaced, result, error);
}

static lks_status local_append(void *self, void *target, const void *data, size_t size,
                               lks_error *error)
{
    (void)self;
    local_upload *file = target;
    for (size_t done = 0, count = 0; done < size; done += count)
        TRY(file_write_some(file->handle, (const char *)data + done, size - done, &count, error));
    file->size += size;
    /* Whole steps only: the next write would have to wait for a page that is on its way out. */
    uint64_t end = file->size / SYNC_STEP * SYNC_STEP;
    if (end > file->size_syncing) {
        file_start_sync(file->handle, file->size_syncing, end - file->size_syncing);
        file->size_syncing = end;
    }
    return LKS_OK;
}

static void remove_traces(local_upload *file)
{
    (void)path_remove(file->hidden_path, NULL);
    for (size_t i = 0; i < file->new_folders && path_remove(file->folder, NULL) == LKS_OK; i++)
        step_up(file->folder);
}

static lks_status move_into_place(const lks_store *store, const local_upload *file, bool replace,
                                  lks_error *error)
{
    file_state old;
    if (replace && path_describe(file->path, &old, NULL) == LKS_OK && old.kind != ENTRY_FILE)
        return FAIL(error, LKS_ERROR_EXISTS, "it is a %s, which a file will not replace",
                    old.kind == ENTRY_FOLDER ? "folder" : "pipe or a device");
    lks_status status = path_rename(file->hidden_path, file->path, replace, error);
    if (status != LKS_ERROR_UNSUPPORTED || !store->has_single_writer)
        return status;
    status = path_describe(file->path, &old, error);
    if (status == LKS_ERROR_NOT_FOUND)
        return path_rename(file->hidden_path, file->path, true, error);
    return status == LKS_OK ? FAIL(error, LKS_ERROR_EXISTS, "it already exists") : status;
}

static lks_status sync_folders(local_upload *file, lks_error *error)
{
    TRY(folder_sync(file->folder, error));
    for (size_t i = 0; i < file->new_folders && step_up(file->folder); i++)
        TRY(folder_sync(file->folder, error));
    return LKS_OK;
}

static lks_status local_publish(void *self, void *target, bool replace, lks_error *error)
{
    local_upload *file = target;
    /* An empty file is all in its folder's entry. */
    lks_status status = file->size > 0 ? file_sync(file->handle, error) : LKS_OK;
    if (status == LKS_OK)
        status = file_close_written(file->handle, error);
    else
        file_close(file->handle);
    if (status == LKS_OK)
        status = move_into_place(self, file, replace, error);
    if (status == LKS_OK)
        status = sync_folders(file, error);
    else
        remove_traces(file);
    free_upload(file);
    return status;
}

static void local_discard(void *self, void *target)
{
    (void)self;
    local_upload *file = target;
    file_close(file->handle);
    remove_traces(file);
    free_upload(file);
}

static lks_status local_remove(void *self, const char *path, lks_error *error)
{
    (void)self;
    TRY(path_remove(path, error));
    arena memory = {0};
    const char *folder = folder_of(path, &memory);
    lks_status status = folder ? folder_sync(folder, error) : FAIL_MEMORY(error);
    arena_free(&memory);
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

void local_add_writing(lks_store_operations *operations)
{
    operations->create = local_create;
    operations->append = local_append;
    operations->publish = local_publish;
    operations->discard = local_discard;
    operations->remove = local_remove;
}
