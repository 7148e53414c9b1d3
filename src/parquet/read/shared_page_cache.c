#include "parquet/read/shared_page_cache.h"

#include <stdlib.h>

/* No page starts here, since a file starts with its magic. */
enum { DICTIONARY_OFFSET = 0 };

typedef struct cached_page {
    struct cached_page *next;
    const column_chunk *chunk;
    uint64_t offset;
    size_t size;
    dictionary *dictionary;
    buffer page;
} cached_page;

void shared_page_cache_init(shared_page_cache *kept, size_t room)
{
    *kept = (shared_page_cache){.room = room};
    mutex_init(&kept->lock);
}

static void release_contents(cached_page *item)
{
    shared_release(item->dictionary ? &item->dictionary->head : NULL);
    buffer_free(&item->page);
}

void shared_page_cache_destroy(shared_page_cache *kept)
{
    for (cached_page *item = kept->items, *next; item; item = next) {
        next = item->next;
        release_contents(item);
        free(item);
    }
    mutex_destroy(&kept->lock);
}

/* The link to the item, or the one at the end of the list. */
static cached_page **find(shared_page_cache *kept, const column_chunk *chunk, uint64_t offset)
{
    cached_page **link = &kept->items;
    while (*link && ((*link)->chunk != chunk || (*link)->offset != offset))
        link = &(*link)->next;
    return link;
}

static void put(shared_page_cache *kept, cached_page item)
{
    mutex_lock(&kept->lock);
    cached_page **link = find(kept, item.chunk, item.offset);
    cached_page *added = !*link && item.size <= kept->room ? malloc(sizeof *added) : NULL;
    if (added) {
        *added = item;
        *link = added;
        kept->room -= item.size;
    }
    mutex_unlock(&kept->lock);
    if (!added)
        release_contents(&item);
}

dictionary *shared_page_cache_find_dictionary(shared_page_cache *kept, const column_chunk *chunk)
{
    mutex_lock(&kept->lock);
    const cached_page *item = *find(kept, chunk, DICTIONARY_OFFSET);
    dictionary *found = item ? item->dictionary : NULL;
    if (found)
        shared_retain(&found->head);
    mutex_unlock(&kept->lock);
    return found;
}

void shared_page_cache_put_dictionary(shared_page_cache *kept, const column_chunk *chunk,
                                      dictionary *whole)
{
    shared_retain(&whole->head);
    put(kept, (cached_page){.chunk = chunk,
                            .offset = DICTIONARY_OFFSET,
                            .size = vector_memory(&whole->entries),
                            .dictionary = whole});
}

bool shared_page_cache_take_page(shared_page_cache *kept, const column_chunk *chunk,
                                 uint64_t offset, buffer *room, lks_bytes *values)
{
    mutex_lock(&kept->lock);
    cached_page **link = find(kept, chunk, offset);
    cached_page *item = *link;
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

void shared_page_cache_put_page(shared_page_cache *kept, const column_chunk *chunk, uint64_t offset,
                                lks_bytes values, memory_pool *pool)
{
    cached_page item = {.chunk = chunk, .offset = offset, .size = values.size};
    if (buffer_reserve(&item.page, pool, values.size, 0, NULL) != LKS_OK)
        return;
    memcpy(item.page.data, values.data, values.size);
    put(kept, item);
}
