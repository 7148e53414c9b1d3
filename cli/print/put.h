/* Writing bytes. Each `put_` function returns the end of what it wrote. */
#ifndef LKS_CLI_PRINT_PUT_H
#define LKS_CLI_PRINT_PUT_H

#include "common.h"

/* For one body that its callers specialise with constant arguments. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* How far past the end of its text a writer may overwrite. */
enum { PUT_SLACK = LKS_FORMAT_SLACK };

static inline char *put_bytes(char *out, const void *bytes, size_t size)
{
    return (char *)memcpy(out, bytes, size) + size;
}

#define PUT_LITERAL(out, text) put_bytes((out), (text), sizeof(text) - 1)

static inline char *put_hex(char *out, uint8_t byte)
{
    static const char digits[] = "0123456789abcdef";
    return put_bytes(out, (const char[]){digits[byte >> 4], digits[byte & 15]}, 2);
}

#endif
