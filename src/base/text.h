/* Growing text. A zeroed builder is ready. Running out of memory is kept for `text_finish`. */
#ifndef LKS_BASE_TEXT_H
#define LKS_BASE_TEXT_H

#include "base/error.h"

typedef struct text_builder {
    char *data; /* NUL-terminated once anything has been added */
    size_t size, capacity;
    bool failed;
} text_builder;

void text_add(text_builder *text, const void *data, size_t size);
void text_add_string(text_builder *text, const char *string);
void text_format(text_builder *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes at least `width` decimal digits that end before `end`, and returns their start. */
static inline char *spell_backwards(char *end, uint64_t number, int width)
{
    for (; number || width > 0; number /= 10, width--)
        *--end = (char)('0' + number % 10);
    return end;
}

/* The text so far, for a message: empty if there is none. */
const char *text_view(const text_builder *text);

/* Moves the text to `*result`, to be freed with `free`, and empties the builder either way. */
lks_status text_finish(text_builder *text, char **result, lks_error *error);
void text_free(text_builder *text);

#endif
