/* Fitting a table's columns into the width of a terminal. Long text is cut first, down to a limit,
 * and then columns are hidden. */
#ifndef LKS_CLI_PRINT_LAYOUT_H
#define LKS_CLI_PRINT_LAYOUT_H

#include "common.h"

typedef struct table_column {
    const char *name;
    size_t name_width, natural; /* the second is that of its widest cell, or of its name */
    size_t width;
    bool is_number, can_cut, is_hidden;
    bool is_path; /* it is cut at its start, which tells the least */
} table_column;

/* Gives each column its natural width, and returns the width of a line. */
size_t layout_in_full(table_column *columns, size_t count);

/* Hides those named in `spare` in turn, and then the last ones, until the rest fit in `room`. One
 * always stays. `spare` ends with NULL, and may be NULL. Returns how many are hidden. */
size_t layout_to_fit(table_column *columns, size_t count, size_t room, const char *const *spare);

#endif
