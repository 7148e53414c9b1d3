/* A file is named by the hash of its value's name. It holds the format's mark, the value's size and
 * checksum, the name with its NUL, and the value. Files appear by renaming, so need no locks. */
#include "store/cache_folder.h"

#include "base/arena.h"
#include "base/os.h"
#include "base/os_folder.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define SUFFIX ".block"
static const char format_mark[8] = "LKSBLK01";

enum { SLACK_SHARE = 8 };

typedef struct file_header {
    char mark[sizeof format_mark];
    uint64_t size, checksum;
} file_header;

static char *file_path(const cache_folder *self, const char *name, arena *memory)
{
    XXH128_hash_t hash = XXH3_128bits(name, strlen(name));
    return arena_format(memory, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, self->path,
                        (uint64_t)hash.high64, (uint64_t)hash.low64);
}

static uint8_t *read_value(FILE *file, const char *name, size_t limit, size_t *size, arena *memory)
{
    file_header header;
    size_t name_size = strlen(name) + 1;
    char *stored_name = ARENA_NEW(memory, char, name_size);
    if (!stored_name || fread(&header, sizeof header, 1, file) != 1 ||
        memcmp(header.mark, format_mark, sizeof format_mark) != 0 || header.size > limit ||
        fread(stored_name, name_size, 1, file) != 1 || memcmp(stored_name, name, name_size) != 0)
        return NULL;

    *size = header.size;
    uint8_t *value = malloc(*size + 1);
    if (value && fread(value, 1, *size, file) == *size &&
        XXH3_64bits(value, *size) == header.checksum)
        return value;
    free(value);
    return NULL;
}

uint8_t *cache_folder_get(cache_folder *self, const char *name, size_t limit, size_t *size)
{
    arena memory = {0};
    const char *path = file_path(self, name, &memory);
    FILE *file = path ? fopen(path, "rb") : NULL;
    uint8_t *value = file ? read_value(file, name, limit, size, &memory) : NULL;
    if (file)
        (void)fclose(file);
    if (value)
        os_touch(path);
    arena_free(&memory);
    return value;
}

typedef struct stored_file {
    const char *path;
    uint64_t size;
    int64_t used_nanos;
} stored_file;

typedef struct inventory {
    stored_file *files;
    size_t count;
    uint64_t size;
    arena memory;
} inventory;

/* Temporary files count too, so that those of a killed process go in their turn. */
static lks_status take_inventory(const cache_folder *self, DIR *folder, inventory *found)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!strstr(entry->d_name, SUFFIX))
            continue;
        stored_file file = {.path =
                                arena_format(&found->memory, "%s/%s", self->path, entry->d_name)};
        if (file.path && os_measure_file(file.path, &file.size, &file.used_nanos)) {
            TRY_PUSH(&found->memory, found->files, found->count, file, NULL);
            found->size += file.size;
        }
    }
    return LKS_OK;
}

static int compare_use(const void *left, const void *right)
{
    int64_t first = ((const stored_file *)left)->used_nanos;
    int64_t second = ((const stored_file *)right)->used_nanos;
    return (first > second) - (first < second);
}

/* Removes the oldest files until there is room for `wanted` bytes. */
static void make_room(const cache_folder *self, uint64_t wanted)
{
    DIR *folder = opendir(self->path);
    if (!folder)
        return;
    inventory found = {0};
    (void)take_inventory(self, folder, &found);
    closedir(folder);
    if (found.count > 0)
        qsort(found.files, found.count, sizeof(stored_file), compare_use);
    for (size_t i = 0; i < found.count && found.size + wanted > self->capacity; i++) {
        (void)remove(found.files[i].path);
        found.size -= found.files[i].size;
    }
    arena_free(&found.memory);
}

static bool write_value(const char *path, const char *name, const uint8_t *value, size_t size)
{
    FILE *file = os_create_private(path);
    if (!file)
        return false;
    file_header header = {.size = size, .checksum = XXH3_64bits(value, size)};
    memcpy(header.mark, format_mark, sizeof format_mark);
    bool is_written = fwrite(&header, sizeof header, 1, file) == 1 &&
                      fwrite(name, strlen(name) + 1, 1, file) == 1 &&
                      fwrite(value, 1, size, file) == size;
    return fclose(file) == 0 && is_written;
}

void cache_folder_put(cache_folder *self, const char *name, const uint8_t *value, size_t size)
{
    uint64_t stored = sizeof(file_header) + strlen(name) + 1 + size, unique;
    if (stored > self->capacity || os_random(&unique, sizeof unique, NULL) != LKS_OK)
        return;
    if (atomic_fetch_sub(&self->room, (int64_t)stored) < (int64_t)stored) {
        uint64_t wanted = MAX(stored, self->capacity / SLACK_SHARE);
        self->room = (int64_t)(wanted - stored);
        make_room(self, wanted);
    }

    arena memory = {0};
    const char *path = file_path(self, name, &memory);
    const char *temporary = path ? arena_format(&memory, "%s.%" PRIx64, path, unique) : NULL;
    if (temporary && !(write_value(temporary, name, value, size) && os_replace(temporary, path)))
        (void)remove(temporary);
    arena_free(&memory);
}
