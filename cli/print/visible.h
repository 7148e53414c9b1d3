/* Text that is safe on a terminal. Control characters, and those that reorder or break a line,
 * become `\n` or `\u001b`, and bytes that are not UTF-8 become `\xff`. */
#ifndef LKS_CLI_PRINT_VISIBLE_H
#define LKS_CLI_PRINT_VISIBLE_H

#include "common.h"

/* The most bytes that one byte turns into. */
enum { VISIBLE_GROWTH = 6 };

/* Each returns the end of what it wrote. The second keeps line ends. */
char *put_visible(char *out, const char *text, size_t size);
char *put_visible_lines(char *out, const char *text, size_t size);

/* Writes an ASCII control character, or any other below U+10000, as JSON escapes it. */
char *put_escape(char *out, int32_t character);

/* The longest start of visible text that fits in some columns of a terminal. */
typedef struct text_extent {
    size_t size, width;
} text_extent;
text_extent fit_visible(const char *text, size_t size, size_t columns);

#endif
