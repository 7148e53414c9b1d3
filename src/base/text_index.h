/* The general hash table. It numbers distinct byte strings from 0, in the order of their first
 * appearance, so a user keeps its values in an array by that number. Use it wherever a key is not
 * looked up for each row. */
#ifndef LKS_BASE_TEXT_INDEX_H
#define LKS_BASE_TEXT_INDEX_H

#include "base/arena.h"
#include "lakesift/value.h"

#define TEXT_NOT_FOUND UINT32_MAX

/* A zeroed index is empty. */
typedef struct text_index {
    lks_str *texts; /* by number */
    size_t count;
    uint64_t *slots; /* half a hash, then the number plus one */
    size_t slot_count;
    arena *table_memory; /* optional: holds the arrays, so that the index needs no freeing */
} text_index;

uint32_t text_index_find(const text_index *index, lks_str text);

/* Finds or adds `text`. A new one is copied to `memory`, or borrowed if that is NULL. */
lks_status text_index_add(text_index *index, lks_str text, arena *memory, uint32_t *number,
                          lks_error *error);

void text_index_free(text_index *index);

#endif
