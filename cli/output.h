/* Standard output, for data, and standard error, for all else. Whatever may reach a terminal has
 * its control characters made visible first. */
#ifndef LKS_CLI_OUTPUT_H
#define LKS_CLI_OUTPUT_H

#include "common.h"

/* Unbuffered, and for one thread at a time. A closed pipe gives LKS_ERROR_CANCELLED, on which the
 * program ends quietly. */
lks_status output_write(const char *data, size_t size, lks_error *error);
lks_status output_text(const char *text, lks_error *error);
lks_status output_format_text(lks_error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Text for people, which is made safe for a terminal wherever it goes. */
lks_status output_prose(const char *text, lks_error *error);

/* Prints a line on standard error. */
void note(const char *format, ...) PRINTF_LIKE(1, 2);

/* A callback for the library's warnings. */
void note_warning(void *unused, const char *text);

/* Figures for people: `1,234,567` and `12.3 MiB`. */
typedef struct figure {
    char text[32];
} figure;
figure count_figure(uint64_t count);
figure size_figure(uint64_t bytes);

#endif
