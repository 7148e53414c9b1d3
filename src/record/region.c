#include "record/region.h"

#include "base/memory.h"
#include "base/os.h"

#include <stdlib.h>

#define SMALLEST_CHUNK (1 * KIB)
#define LARGEST_USUAL_CHUNK (16 * MIB)

typedef struct region_chunk {
    struct region_chunk *older;
    size_t size;
} region_chunk;

static bool is_mapped(size_t size)
{
    return size >= OS_HUGE_PAGE && !CHECKS_ADDRESSES;
}

void *block_allocate(size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    if (!is_mapped(size))
        return calloc(1, size);
    size = round_up(size, OS_HUGE_PAGE);
    void *block = os_map(size);
    if (block)
        os_allow_huge_pages(block, size, true);
    return block;
}

void block_free(void *block, size_t size)
{
    if (block && is_mapped(size))
        os_unmap(block, round_up(size, OS_HUGE_PAGE));
    else
        free(block);
}

static void start_chunk(region *memory, region_chunk *chunk)
{
    memory->chunks = chunk;
    memory->next = (uint8_t *)(chunk + 1);
    memory->end = (uint8_t *)chunk + chunk->size;
}

static bool add_chunk(region *memory, size_t room)
{
    size_t usual = memory->chunks ? 4 * memory->chunks->size : SMALLEST_CHUNK;
    size_t size = MAX(MIN(usual, LARGEST_USUAL_CHUNK), room + sizeof(region_chunk));
    region_chunk *chunk = block_allocate(size);
    if (!chunk)
        return false;
    *chunk = (region_chunk){memory->chunks, size};
    start_chunk(memory, chunk);
    return true;
}

void *region_take(region *memory, size_t count, size_t size)
{
    size_t room;
    if (MUL_OVERFLOWS(count, size, &room) || room > SIZE_MAX / 8)
        return NULL;
    room = round_up(room, 16);
    if ((!memory->chunks || room > (size_t)(memory->end - memory->next)) &&
        !add_chunk(memory, room))
        return NULL;
    memory->next += room;
    return memory->next - room;
}

static void free_chunks(region_chunk *chunk)
{
    while (chunk) {
        region_chunk *older = chunk->older;
        block_free(chunk, chunk->size);
        chunk = older;
    }
}

void region_reset(region *memory)
{
    if (!memory->chunks)
        return;
    free_chunks(memory->chunks->older);
    memory->chunks->older = NULL;
    start_chunk(memory, memory->chunks);
}

void region_absorb(region *memory, region *from)
{
    if (!from->chunks)
        return;
    region_chunk *oldest = from->chunks;
    while (oldest->older)
        oldest = oldest->older;
    oldest->older = memory->chunks;
    *memory = *from;
    *from = (region){0};
}

void region_free(region *memory)
{
    free_chunks(memory->chunks);
    *memory = (region){0};
}
