#include "base/text_index.h"

#include "base/bytes.h"

#include <assert.h>
#include <stdlib.h>
#include <xxhash.h>

enum { FIRST_SLOT_COUNT = 16 };

static uint32_t hash_text(lks_str text)
{
    return (uint32_t)XXH3_64bits(text.data, text.size);
}

/* The slot that holds `text`, or the empty one where it belongs. */
static uint64_t *probe(const text_index *index, lks_str text, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        uint64_t *slot = &index->slots[at & (index->slot_count - 1)];
        if (*slot == 0 ||
            (*slot >> 32 == hash && str_equal(index->texts[(uint32_t)*slot - 1], text)))
            return slot;
    }
}

static lks_status grow(text_index *index, lks_error *error)
{
    size_t slot_count = MAX(2 * index->slot_count, (size_t)FIRST_SLOT_COUNT);
    if (slot_count > UINT32_MAX)
        return FAIL(error, LKS_ERROR_LIMIT, "there are more than a billion files, or other names");
    arena *memory = index->table_memory;
    size_t size = slot_count / 2 * sizeof(lks_str);
    lks_str *texts = memory ? arena_array(memory, 1, size) : realloc(index->texts, size);
    TRY_ALLOC(texts, error);
    if (memory && index->count > 0)
        memcpy(texts, index->texts, index->count * sizeof *texts);
    index->texts = texts;
    uint64_t *slots =
        memory ? ARENA_NEW(memory, uint64_t, slot_count) : calloc(slot_count, sizeof *slots);
    TRY_ALLOC(slots, error);
    for (size_t i = 0; i < index->slot_count; i++) {
        if (index->slots[i] == 0)
            continue;
        size_t at = index->slots[i] >> 32;
        while (slots[at & (slot_count - 1)] != 0)
            at++;
        slots[at & (slot_count - 1)] = index->slots[i];
    }
    if (!memory)
        free(index->slots);
    index->slots = slots;
    index->slot_count = slot_count;
    return LKS_OK;
}

uint32_t text_index_find(const text_index *index, lks_str text)
{
    if (index->count == 0)
        return TEXT_NOT_FOUND;
    uint64_t slot = *probe(index, text, hash_text(text));
    return slot ? (uint32_t)slot - 1 : TEXT_NOT_FOUND;
}

lks_status text_index_add(text_index *index, lks_str text, arena *memory, uint32_t *number,
                          lks_error *error)
{
    if (index->count == index->slot_count / 2)
        TRY(grow(index, error));
    uint32_t hash = hash_text(text);
    uint64_t *slot = probe(index, text, hash);
    if (*slot == 0) {
        if (memory) {
            text.data = arena_copy(memory, text.data, text.size);
            TRY_ALLOC(text.data, error);
        }
        index->texts[index->count++] = text;
        *slot = (uint64_t)hash << 32 | index->count;
    }
    *number = (uint32_t)*slot - 1;
    return LKS_OK;
}

void text_index_free(text_index *index)
{
    assert(!index->table_memory);
    free(index->texts);
    free(index->slots);
    *index = (text_index){0};
}
