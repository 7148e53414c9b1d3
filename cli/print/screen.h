/* The screenful. On a terminal, a command's tables share the lines of one screen. Each says what it
 * left out, and the command then says how to get that. There is one for the process. */
#ifndef LKS_CLI_PRINT_SCREEN_H
#define LKS_CLI_PRINT_SCREEN_H

#include "common.h"

/* Without this call, or away from a terminal, tables show everything. */
void screen_start(void);
bool screen_is_on(void);

/* The lines for a table and its notes, if so many `later` tables need their share too. */
size_t screen_share(size_t later);
void screen_use(size_t lines);

enum { MOST_NOTE_LINES = 2 };

typedef struct omissions {
    uint64_t rows_shown, rows_known; /* the second is a lower bound unless `knows_all_rows` */
    bool knows_all_rows;
    size_t column_count;
    const lks_str *hidden; /* the visible names of the columns that were left out */
    size_t hidden_count;
    bool has_cut_values;
} omissions;

/* Says nothing if nothing was left out. */
void screen_report(const omissions *table);

/* Reports something else that was left out, in one line. */
void screen_leave_out(const char *text);

/* If anything was left out, says how to get it. `advice` follows that on --full. */
void screen_finish(const char *advice);

#endif
