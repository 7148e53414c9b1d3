/* Where a web server last sent us for each path, so that a file's ranges need not each be
 * redirected. Only the client's thread uses it. Nothing here fails: what is not known is asked
 * again. */
#ifndef LKS_STORE_CLOUD_REDIRECTS_H
#define LKS_STORE_CLOUD_REDIRECTS_H

#include "base/arena.h"
#include "base/cache.h"

/* A zeroed one is ready. */
typedef struct redirects {
    cache *targets;
} redirects;

/* A NULL `url` forgets the path. */
void redirects_note(redirects *self, const char *path, const char *url);

/* A copy of the URL, or NULL. */
const char *redirects_find(const redirects *self, const char *path, arena *memory);

void redirects_free(redirects *self);

#endif
