#include "parquet/read/prefetch.h"

#include <stdlib.h>

typedef struct held_extent {
    extent part;
    const uint8_t *bytes;
    size_t reaching; /* of this one and those before it, the one that ends last */
} held_extent;

static uint64_t end_of(extent part)
{
    return part.offset + part.size;
}

lks_bytes prefetch_find(const prefetch *file, uint64_t offset)
{
    const parquet_footer *footer = file->footer;
    if (offset < footer->data_end && footer->data_end - offset <= footer->tail.size)
        return (lks_bytes){footer->bytes.data - (footer->data_end - offset),
                           footer->data_end - offset};
    size_t after = 0;
    for (size_t high = file->held_count; after < high;) {
        size_t middle = (after + high) / 2;
        if (file->held[middle].part.offset <= offset)
            after = middle + 1;
        else
            high = middle;
    }
    const held_extent *held = after > 0 ? &file->held[file->held[after - 1].reaching] : NULL;
    if (!held || offset >= end_of(held->part))
        return (lks_bytes){0};
    return (lks_bytes){held->bytes + (offset - held->part.offset), end_of(held->part) - offset};
}

lks_status prefetch_want(prefetch *file, extent part, lks_error *error)
{
    if (prefetch_find(file, part.offset).size >= part.size)
        return LKS_OK;
    extent *last = file->wanted_count > 0 ? &file->wanted[file->wanted_count - 1] : NULL;
    if (last && last->offset <= part.offset && part.offset <= end_of(*last)) {
        uint64_t more = end_of(part) - MIN(end_of(part), end_of(*last));
        last->size += more;
        file->wanted_size += more;
        return LKS_OK;
    }
    file->wanted_size += part.size;
    TRY_PUSH(&file->memory, file->wanted, file->wanted_count, part, error);
    return LKS_OK;
}

void prefetch_cancel(prefetch *file)
{
    file->wanted_count = 0;
    file->wanted_size = 0;
}

/* Orders extents, and structs that start with one. */
static int by_offset(const void *a, const void *b)
{
    uint64_t left = ((const extent *)a)->offset;
    uint64_t right = ((const extent *)b)->offset;
    return (left > right) - (left < right);
}

/* Returns the bytes that the merged parts span. */
static size_t merge_wanted(prefetch *file)
{
    size_t gap = file->object->store->costs.request_size;
    extent *parts = file->wanted;
    qsort(parts, file->wanted_count, sizeof *parts, by_offset);
    size_t last = 0;
    size_t size = 0;
    for (size_t i = 1; i < file->wanted_count; i++) {
        if (parts[i].offset <= end_of(parts[last]) + gap) {
            parts[last].size = MAX(end_of(parts[last]), end_of(parts[i])) - parts[last].offset;
        } else {
            size += parts[last].size;
            parts[++last] = parts[i];
        }
    }
    file->wanted_count = last + 1;
    return size + parts[last].size;
}

static lks_status hold(prefetch *file, const lks_range *ranges, size_t count, lks_error *error)
{
    lks_status status = LKS_OK;
    for (size_t i = 0; i < count && status == LKS_OK; i++) {
        held_extent *held = arena_grow(&file->memory, file->held, file->held_count, sizeof *held);
        if (held) {
            held[file->held_count++] =
                (held_extent){{ranges[i].offset, ranges[i].size}, ranges[i].into, 0};
            file->held = held;
        }
        status = held ? LKS_OK : FAIL_MEMORY(error);
    }
    if (file->held_count > count)
        qsort(file->held, file->held_count, sizeof *file->held, by_offset);
    for (size_t i = 0, reaching = 0; i < file->held_count; i++) {
        if (end_of(file->held[i].part) > end_of(file->held[reaching].part))
            reaching = i;
        file->held[i].reaching = reaching;
    }
    return status;
}

lks_status prefetch_run(prefetch *file, lks_error *error)
{
    if (file->wanted_count == 0)
        return LKS_OK;
    size_t size = merge_wanted(file);
    size_t count = file->wanted_count;
    prefetch_cancel(file);
    lks_range *ranges = ARENA_NEW(&file->memory, lks_range, count);
    TRY_ALLOC(ranges, error);
    TRY_PUSH(&file->memory, file->buffers, file->buffer_count, (buffer){0}, error);
    buffer *storage = &file->buffers[file->buffer_count - 1];
    TRY(buffer_reserve(storage, file->pool, size, 0, error));
    uint8_t *into = storage->data;
    for (size_t i = 0; i < count; i++) {
        ranges[i] = (lks_range){file->wanted[i].offset, file->wanted[i].size, into};
        into += ranges[i].size;
    }
    TRY(store_object_read(file->object, ranges, count, file->watch, error));
    return hold(file, ranges, count, error);
}

lks_status prefetch_get(prefetch *file, extent part, lks_bytes *bytes, lks_error *error)
{
    TRY(prefetch_want(file, part, error));
    TRY(prefetch_run(file, error));
    *bytes = prefetch_find(file, part.offset);
    bytes->size = MIN(bytes->size, part.size);
    return LKS_OK;
}

void prefetch_clear(prefetch *file)
{
    for (size_t i = 0; i < file->buffer_count; i++)
        buffer_free(&file->buffers[i]);
    arena_free(&file->memory);
    *file = (prefetch){
        .object = file->object, .footer = file->footer, .pool = file->pool, .watch = file->watch};
}
