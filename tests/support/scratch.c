#include "support/scratch.h"

#include "store/local.h"
#include "store/local_system.h"
#include "support/check.h"

#include <inttypes.h>
#include <stdlib.h>

struct scratch {
    arena memory;
    char *root;
};

scratch *scratch_new(void)
{
    lks_error error;
    uint64_t unique;
    CHECK_OK(os_random(&unique, sizeof unique, &error));
    const char *base = getenv("TMPDIR") ? getenv("TMPDIR") : getenv("TEMP");
    scratch *folder = calloc(1, sizeof *folder);
    if (!folder)
        abort();
    folder->root =
        arena_format(&folder->memory, "%s/lakesift-test-%" PRIx64, base ? base : "/tmp", unique);
    local_path_normalize(folder->root);
    CHECK_OK(folder_create(folder->root, &error));
    return folder;
}

typedef struct removal {
    arena *memory;
    const char *folder;
} removal;

static void remove_tree(const char *path, arena *memory);

static lks_status remove_entry(const void *argument, const char *name, const file_state *state,
                               lks_error *error)
{
    (void)state, (void)error;
    const removal *parent = argument;
    remove_tree(arena_format(parent->memory, "%s/%s", parent->folder, name), parent->memory);
    return LKS_OK;
}

/* Removing comes first, so that a link goes without being followed. */
static void remove_tree(const char *path, arena *memory)
{
    if (path_remove(path, NULL) == LKS_OK)
        return;
    (void)folder_visit(path, "", remove_entry, &(removal){memory, path}, NULL);
    (void)path_remove(path, NULL);
}

void scratch_free(scratch *folder)
{
    remove_tree(folder->root, &folder->memory);
    arena_free(&folder->memory);
    free(folder);
}

int scratch_set_up(void **state)
{
    *state = scratch_new();
    return 0;
}

int scratch_tear_down(void **state)
{
    scratch_free(*state);
    return 0;
}

const char *scratch_path(scratch *folder, const char *name)
{
    return *name ? arena_format(&folder->memory, "%s/%s", folder->root, name) : folder->root;
}

/* Not through the store, whose syncs would make tests of many files slow. */
const char *scratch_write(scratch *folder, const char *name, const void *data, size_t size)
{
    lks_error error;
    char *path = arena_string(&folder->memory, scratch_path(folder, name));
    for (char *slash = path + strlen(folder->root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)folder_create(path, NULL);
        *slash = '/';
    }
    (void)path_remove(path, NULL);
    file_handle file;
    CHECK_OK(file_create(path, &(store_access){0}, &file, &error));
    for (size_t done = 0, count = 0; done < size; done += count)
        CHECK_OK(file_write_some(file, (const char *)data + done, size - done, &count, &error));
    file_close(file);
    return path;
}

void store_put(lks_store *store, const char *path, const void *data, size_t size)
{
    lks_error error;
    void *upload;
    CHECK_OK(store->operations.create(store->self, path, &upload, &error));
    CHECK_OK(store->operations.append(store->self, upload, data, size, &error));
    CHECK_OK(store->operations.publish(store->self, upload, true, &error));
}
