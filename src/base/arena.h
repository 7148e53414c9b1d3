/* Many small allocations that are freed together. Not for bulk data, which belongs in buffers and
 * counts against the budget. A zeroed arena is ready; it serves one thread at a time. */
#ifndef LKS_BASE_ARENA_H
#define LKS_BASE_ARENA_H

#include "base/error.h"
#include "base/util.h"

typedef struct arena {
    struct arena_block *blocks;
    char *next, *end;
    size_t size; /* of all blocks */
} arena;

/* Zeroed and 16-byte aligned. NULL when out of memory or when the size overflows; never for 0. */
void *arena_array(arena *memory, size_t count, size_t size);
#define ARENA_NEW(memory, type, count) ((type *)arena_array((memory), (count), sizeof(type)))

/* A copy followed by a NUL byte, or NULL. */
void *arena_copy(arena *memory, const void *data, size_t size);
char *arena_string(arena *memory, const char *text);
char *arena_format(arena *memory, const char *format, ...) PRINTF_LIKE(2, 3);

/* Makes room for one more element in an array that holds `count` and has only ever been grown by
 * this function. Returns the array, which may have moved, or NULL. */
void *arena_grow(arena *memory, void *items, size_t count, size_t size);

/* Appends `item` to such an array, or returns LKS_ERROR_MEMORY from the calling function. */
#define TRY_PUSH(memory, items, count, item, error)                                       \
    do {                                                                                  \
        void *push_room =                                                                 \
            arena_grow((memory), (void *)(items), (count), sizeof(__typeof__(*(items)))); \
        TRY_ALLOC(push_room, (error));                                                    \
        (items) = push_room;                                                              \
        (items)[(count)++] = (item);                                                      \
    } while (0)

/* Moves all that `from` holds into `memory`, leaving it empty. */
void arena_absorb(arena *memory, arena *from);

/* Forgets every allocation but keeps the newest block for reuse. */
void arena_reset(arena *memory);
void arena_free(arena *memory);

#endif
