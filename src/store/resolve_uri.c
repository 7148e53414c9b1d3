#include "store/resolve_uri.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

size_t uri_scheme_length(const char *text)
{
    if (strncasecmp(text, "file:/", strlen("file:/")) == 0)
        return strlen("file"); /* Hadoop writes one slash */
    size_t length = strspn(text, LETTERS DIGITS "+-.");
    bool is_drive = length == 1;
    bool is_scheme = strspn(text, LETTERS) > 0 && strncmp(text + length, "://", 3) == 0;
    return is_scheme && !is_drive ? length : 0;
}

lks_status uri_split(const char *text, arena *memory, uri_parts *parts, lks_error *error)
{
    size_t scheme_length = uri_scheme_length(text);
    char *scheme = arena_copy(memory, text, scheme_length);
    TRY_ALLOC(scheme, error);
    for (char *letter = scheme; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    const char *rest = text + scheme_length + 1;
    bool has_authority = strncmp(rest, "//", 2) == 0;
    rest += has_authority ? 2 : 0;
    size_t authority_length = has_authority ? strcspn(rest, "/?") : 0;
    char *authority = arena_copy(memory, rest, authority_length);
    TRY_ALLOC(authority, error);

    *parts = (uri_parts){scheme, "", authority, rest + authority_length};
    char *at = strrchr(authority, '@');
    if (at) {
        *at = '\0';
        parts->user = authority;
        parts->host = at + 1;
    }
    return LKS_OK;
}

bool uri_decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (from[0] == '%' && isxdigit((unsigned char)from[1]) &&
            isxdigit((unsigned char)from[2])) {
            *to = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 3;
        } else {
            *to = *from++;
        }
        if (*to == '\0')
            return false;
    }
    *to = '\0';
    return true;
}

void uri_encode(text_builder *text, const char *plain, const char *keep)
{
    for (; *plain; plain++) {
        if (strchr(LETTERS DIGITS "-._~", *plain) || strchr(keep, *plain))
            text_add(text, plain, 1);
        else
            text_format(text, "%%%02X", (unsigned char)*plain);
    }
}
