#include "parquet/read/shelf.h"

#include <stdlib.h>

/* No page starts here, since a file starts with its magic. */
enum { DICTIONARY_OFFSET = 0 };

typedef struct shelved {
    struct shelved *next;
    const column_chunk *chunk;
    uint64_t offset;
    size_t size;
    dictionary *dictionary;
    buffer page;
} shelved;

void shelf_init(shelf *kept, size_t room)
{
    *kept = (shelf){.room = room};
    mutex_init(&kept->lock);
}

static void release_contents(shelved *item)
{
    shared_release(item->dictionary ? &item->dictionary->head : NULL);
    buffer_free(&item->page);
}

void shelf_destroy(shelf *kept)
{
    for (shelved *item = kept->items, *next; item; item = next) {
        next = item->next;
        release_contents(item);
        free(item);
    }
    mutex_destroy(&kept->lock);
}

/* The link to the item, or the one at the end of the list. */
static shelved **find(shelf *kept, const column_chunk *chunk, uint64_t offset)
{
    shelved **link = &kept->items;
    while (*link && ((*link)->chunk != chunk || (*link)->offset != offset))
        link = &(*link)->next;
    return link;
}

static void put(shelf *kept, shelved item)
{
    mutex_lock(&kept->lock);
    shelved **link = find(kept, item.chunk, item.offset);
    shelved *added = !*link && item.size <= kept->room ? malloc(sizeof *added) : NULL;
    if (added) {
        *added = item;
        *link = added;
        kept->room -= item.size;
    }
    mutex_unlock(&kept->lock);
    if (!added)
        release_contents(&item);
}

dictionary *shelf_find_dictionary(shelf *kept, const column_chunk *chunk)
{
    mutex_lock(&kept->lock);
    const shelved *item = *find(kept, chunk, DICTIONARY_OFFSET);
    dictionary *found = item ? item->dictionary : NULL;
    if (found)
        shared_retain(&found->head);
    mutex_unlock(&kept->lock);
    return found;
}

void shelf_put_dictionary(shelf *kept, const column_chunk *chunk, dictionary *whole)
{
    shared_retain(&whole->head);
    put(kept, (shelved){.chunk = chunk,
                        .offset = DICTIONARY_OFFSET,
                        .size = vector_memory(&whole->entries),
                        .dictionary = whole});
}

bool shelf_take_page(shelf *kept, const column_chunk *chunk, uint64_t offset, buffer *room,
                     lks_bytes *values)
{
    mutex_lock(&kept->lock);
    shelved **link = find(kept, chunk, offset);
    shelved *item = *link;
    if (item) {
        *link = item->next;
        kept->room += item->size;
    }
    mutex_unlock(&kept->lock);
    if (!item)
        return false;
    buffer_free(room);
    *room = item->page;
    *values = (lks_bytes){room->data, item->size};
    free(item);
    return true;
}

void shelf_put_page(shelf *kept, const column_chunk *chunk, uint64_t offset, lks_bytes values,
                    memory_pool *pool)
{
    shelved item = {.chunk = chunk, .offset = offset, .size = values.size};
    if (buffer_reserve(&item.page, pool, values.size, 0, NULL) != LKS_OK)
        return;
    memcpy(item.page.data, values.data, values.size);
    put(kept, item);
}
