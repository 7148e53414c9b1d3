/* Taking URIs apart, and percent-encoding. */
#ifndef LKS_STORE_RESOLVE_URI_H
#define LKS_STORE_RESOLVE_URI_H

#include "base/arena.h"
#include "base/text.h"

/* None is NULL, and none is decoded. */
typedef struct uri_parts {
    const char *scheme; /* in lower case */
    const char *user;   /* before the `@` */
    const char *host;   /* with its port */
    const char *path;   /* all that follows, from its `/` or `?` on */
} uri_parts;

/* The length of the scheme of an absolute URI, or 0 for anything else. */
size_t uri_scheme_length(const char *text);

/* `text` has a scheme. */
lks_status uri_split(const char *text, arena *memory, uri_parts *parts, lks_error *error);

/* Decodes in place. A malformed `%` stays. Returns false for an encoded NUL. */
bool uri_decode(char *text);

/* What `uri_encode` must keep to leave an already encoded path or query as it is. */
#define URI_SYNTAX "!$%&'()*+,/:;=?@[]"

/* Adds `plain` with all but unreserved characters and those in `keep` encoded, in upper case. */
void uri_encode(text_builder *text, const char *plain, const char *keep);

#endif
