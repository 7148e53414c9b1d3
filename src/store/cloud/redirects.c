#include "store/cloud/redirects.h"

#include <stdlib.h>

#define CAPACITY MIB

typedef struct target {
    shared head;
    char url[]; /* empty once forgotten */
} target;

static void destroy_target(shared *head)
{
    free(CONTAINER_OF(head, target, head));
}

static cache_key key_of(const char *path)
{
    return (cache_key){0, CACHE_RANGE, path, strlen(path)};
}

void redirects_note(redirects *self, const char *path, const char *url)
{
    shared *known = self->targets ? cache_get(self->targets, key_of(path)) : NULL;
    if (known)
        CONTAINER_OF(known, target, head)->url[0] = '\0';
    shared_release(known);
    if (!url || (!self->targets && !(self->targets = cache_new(CAPACITY))))
        return;
    size_t size = strlen(url) + 1;
    target *added = malloc(sizeof *added + size);
    if (!added)
        return;
    shared_init(&added->head, destroy_target);
    memcpy(added->url, url, size);
    cache_put(self->targets, key_of(path), &added->head, sizeof *added + size);
    shared_release(&added->head);
}

const char *redirects_find(const redirects *self, const char *path, arena *memory)
{
    shared *known = self->targets ? cache_get(self->targets, key_of(path)) : NULL;
    const char *url = known ? CONTAINER_OF(known, target, head)->url : "";
    url = *url ? arena_string(memory, url) : NULL;
    shared_release(known);
    return url;
}

void redirects_free(redirects *self)
{
    cache_free(self->targets);
}
