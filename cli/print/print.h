/* Printing an Arrow stream on standard output, as fast as a scan makes it. docs/cli.md says how
 * each type looks.
 *
 * The stream is cut into *morsels* whose text fits a core's cache. Each is turned into text a
 * column at a time (column.h), and its cells are then escaped and joined into lines (lines.c),
 * or aligned as a table (table.c). A row too large for that is printed in parts (outsized.h). */
#ifndef LKS_CLI_PRINT_PRINT_H
#define LKS_CLI_PRINT_PRINT_H

#include "common.h"

typedef enum { FORMAT_TABLE, FORMAT_JSONL, FORMAT_CSV, FORMAT_EXCEL } output_format;

typedef struct print_options {
    output_format format;
    size_t threads;
    /* Optional: tells this stream from others in the same output. It heads a table, is the member
     * "view" of each JSON line, and needs no escaping. */
    const char *view;
    bool follows_another;    /* a table starts with an empty line */
    bool is_silent_if_empty; /* a table with no rows has no heading either */
    uint64_t *row_count;     /* optional: the rows taken from the stream are added to it */

    /* The rest is for a table in a screenful: see print/screen.h. */
    bool keeps_all;           /* it leaves out and cuts nothing */
    bool keeps_rows;          /* it has every row, but only the columns that fit */
    bool reads_all;           /* the rows that it leaves out are read, however long that takes */
    size_t later_tables;      /* with which it shares the screen */
    const char *const *spare; /* optional: the columns to leave out first, and then NULL */
    /* Optional: finds how many rows the stream has, or returns false. */
    bool (*count_rows)(void *argument, uint64_t *count);
    void *argument;
} print_options;

/* Releases the stream. A failure comes after the rows that precede it. */
lks_status print_stream(struct ArrowArrayStream *stream, const print_options *options,
                        lks_error *error);

#endif
