#include "store/cloud/part_bytes.h"

#include "base/os.h"

#include <stdlib.h>

enum { SHARE_OF_BUDGET = 8 };
#define SMALL_PART (64 * KIB) /* such as a commit, which is not worth a file */

static void refund(upload_room *room, size_t size)
{
    room->in_memory -= size;
    if (room->pool)
        memory_refund(room->pool, size);
}

/* With `keeps_to_share`, it fails without a message when the uploads have had theirs. */
static lks_status grow(part_bytes *self, upload_room *room, size_t capacity, bool keeps_to_share,
                       lks_error *error)
{
    size_t more = capacity - self->capacity;
    size_t held = atomic_fetch_add(&room->in_memory, more) + more;
    lks_status status = LKS_OK;
    if (room->pool)
        status = keeps_to_share && held > memory_budget(room->pool) / SHARE_OF_BUDGET
                     ? LKS_ERROR_BUDGET
                     : memory_charge(room->pool, more, error);
    if (status != LKS_OK) {
        room->in_memory -= more;
        return status;
    }
    uint8_t *larger = realloc(self->data, capacity);
    if (!larger) {
        refund(room, more);
        return FAIL_MEMORY(error);
    }
    self->data = larger;
    self->capacity = capacity;
    return LKS_OK;
}

static void free_memory(part_bytes *self, upload_room *room)
{
    free(self->data);
    if (self->capacity > 0)
        refund(room, self->capacity);
    self->data = NULL;
    self->capacity = 0;
}

static lks_status write_to_file(FILE *file, const void *data, size_t size, lks_error *error)
{
    if (size > 0 && fwrite(data, 1, size, file) != size)
        return FAIL(error, LKS_ERROR_IO,
                    "a part of the upload fits neither the memory limit nor the temporary folder");
    return LKS_OK;
}

static lks_status make_room(part_bytes *self, upload_room *room, size_t capacity, lks_error *error)
{
    lks_status status = grow(self, room, capacity, capacity > SMALL_PART, error);
    if (status != LKS_ERROR_BUDGET)
        return status;
    if (os_temporary_file(&self->file, NULL) != LKS_OK) /* as in a container that is read-only */
        return grow(self, room, capacity, false, error);
    (void)setvbuf(self->file, NULL, _IONBF, 0);
    status = write_to_file(self->file, self->data, self->size, error);
    free_memory(self, room);
    return status;
}

lks_status part_bytes_add(part_bytes *self, upload_room *room, const void *data, size_t size,
                          size_t most, lks_error *error)
{
    if (!self->file && self->size + size > self->capacity)
        TRY(make_room(self, room, MIN(MAX(self->size + size, 2 * self->capacity), most), error));
    if (self->file)
        TRY(write_to_file(self->file, data, size, error));
    else
        memcpy(self->data + self->size, data, size);
    self->size += size;
    return LKS_OK;
}

lks_status part_bytes_visit(const part_bytes *self, bytes_visitor visit, void *argument,
                            lks_error *error)
{
    if (!self->file)
        return self->size > 0 ? visit(argument, self->data, self->size, error) : LKS_OK;
    uint8_t piece[32 * KIB];
    bool is_readable = fseek(self->file, 0, SEEK_SET) == 0;
    for (size_t done = 0, size; done < self->size; done += size) {
        size = MIN(sizeof piece, self->size - done);
        if (!is_readable || fread(piece, 1, size, self->file) != size)
            return FAIL(error, LKS_ERROR_IO, "the upload's temporary file cannot be read back");
        TRY(visit(argument, piece, size, error));
    }
    return LKS_OK;
}

void part_bytes_clear(part_bytes *self)
{
    if (self->file)
        (void)fclose(self->file);
    self->file = NULL;
    self->size = 0;
}

void part_bytes_free(part_bytes *self, upload_room *room)
{
    part_bytes_clear(self);
    free_memory(self, room);
}
