/* Tying what a library has allocated to the life of an arena. */
#ifndef LKS_BASE_ARENA_CLEANUP_H
#define LKS_BASE_ARENA_CLEANUP_H

#include "base/arena.h"

/* Has `release(resource)` called when the arena is reset or freed, before any of its memory goes.
 * Returns false when out of memory. */
bool arena_add_cleanup(arena *memory, void (*release)(void *resource), void *resource);

#endif
