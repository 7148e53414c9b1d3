#include "base/arena.h"

#include "base/arena_cleanup.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { ALIGNMENT = 16, FIRST_BLOCK = 1024, LARGEST_BLOCK = 64 * 1024 };

typedef struct arena_block {
    struct arena_block *older;
    size_t size; /* 0 if it holds a cleanup */
    _Alignas(ALIGNMENT) char data[];
} arena_block;

typedef struct cleanup {
    void (*release)(void *resource);
    void *resource;
} cleanup;

/* Under AddressSanitizer each allocation is a block, so that overruns are caught. */
static size_t next_block_size(const arena *memory)
{
    return CHECKS_ADDRESSES ? 0
                            : MIN(MAX(memory->size, (size_t)FIRST_BLOCK), (size_t)LARGEST_BLOCK);
}

static void *take_from_new_block(arena *memory, size_t size)
{
    size_t block_size = MAX(size, next_block_size(memory));
    arena_block *block = malloc(sizeof *block + block_size);
    if (!block)
        return NULL;
    block->size = block_size;
    memory->size += block_size;
    if (memory->blocks && block_size - size < (size_t)(memory->end - memory->next)) {
        block->older = memory->blocks->older;
        memory->blocks->older = block;
    } else {
        block->older = memory->blocks;
        memory->blocks = block;
        memory->next = block->data + size;
        memory->end = block->data + block_size;
    }
    return block->data;
}

static void *take(arena *memory, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = round_up(MAX(size, 1), ALIGNMENT);
    if (size > (size_t)(memory->end - memory->next))
        return take_from_new_block(memory, size);
    memory->next += size;
    return memory->next - size;
}

void *arena_array(arena *memory, size_t count, size_t size)
{
    size_t total;
    void *items = MUL_OVERFLOWS(count, size, &total) ? NULL : take(memory, total);
    return items ? memset(items, 0, total) : NULL;
}

void *arena_copy(arena *memory, const void *data, size_t size)
{
    char *copy = take(memory, size + 1);
    if (!copy)
        return NULL;
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_string(arena *memory, const char *text)
{
    return arena_copy(memory, text, strlen(text));
}

char *arena_format(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = size < 0 ? NULL : take(memory, (size_t)size + 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(arena *memory, void *items, size_t count, size_t size)
{
    enum { FIRST_CAPACITY = 4 };
    bool is_full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!is_full)
        return items;
    void *larger = arena_array(memory, MAX(2 * count, (size_t)FIRST_CAPACITY), size);
    if (larger && count > 0)
        memcpy(larger, items, count * size);
    return larger;
}

void arena_absorb(arena *memory, arena *from)
{
    if (!memory->blocks) {
        *memory = *from;
    } else if (from->blocks) {
        arena_block *oldest = from->blocks;
        while (oldest->older)
            oldest = oldest->older;
        oldest->older = memory->blocks->older;
        memory->blocks->older = from->blocks;
        memory->size += from->size;
    }
    *from = (arena){0};
}

bool arena_add_cleanup(arena *memory, void (*release)(void *resource), void *resource)
{
    /* It goes behind the newest block, which a reset keeps. */
    arena_block *block =
        memory->blocks || take(memory, 1) ? malloc(sizeof *block + sizeof(cleanup)) : NULL;
    if (!block)
        return false;
    block->older = memory->blocks->older;
    block->size = 0;
    memcpy(block->data, &(cleanup){release, resource}, sizeof(cleanup));
    memory->blocks->older = block;
    return true;
}

static void free_blocks(arena_block *block)
{
    for (const arena_block *each = block; each; each = each->older) {
        const cleanup *hook = (const void *)each->data;
        if (each->size == 0)
            hook->release(hook->resource);
    }
    while (block) {
        arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reset(arena *memory)
{
    arena_block *newest = memory->blocks;
    if (!newest)
        return;
    free_blocks(newest->older);
    newest->older = NULL;
    *memory = (arena){newest, newest->data, newest->data + newest->size, newest->size};
}

void arena_free(arena *memory)
{
    free_blocks(memory->blocks);
    *memory = (arena){0};
}
