/* Comparing runs of bytes, and text that does not end in a NUL. */
#ifndef LKS_BASE_BYTES_H
#define LKS_BASE_BYTES_H

#include "base/util.h"
#include "lakesift/value.h"

static inline lks_bytes bytes_of(const char *text)
{
    return (lks_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool bytes_equal(lks_bytes a, lks_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bytes_are(lks_bytes bytes, const char *text)
{
    return bytes_equal(bytes, bytes_of(text));
}

static inline bool bytes_start_with(lks_bytes bytes, const char *text)
{
    return bytes_are((lks_bytes){bytes.data, MIN(bytes.size, strlen(text))}, text);
}

static inline bool str_is(lks_str text, const char *word)
{
    return text.size == strlen(word) && (text.size == 0 || memcmp(text.data, word, text.size) == 0);
}

static inline lks_str str_of(const char *text)
{
    return (lks_str){text, strlen(text)};
}

static inline bool str_starts_with(lks_str text, const char *word)
{
    return str_is((lks_str){text.data, MIN(text.size, strlen(word))}, word);
}

static inline bool str_equal(lks_str a, lks_str b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* The arguments for "%.*s", cut to a length that suits a message. */
#define STR_SHOWN(text) (int)MIN((text).size, 200), ((text).data ? (text).data : "")

#endif
