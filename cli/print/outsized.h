/* Printing a row whose text is too large to hold. It is made a chunk at a time, and each chunk goes
 * to a consumer. The text is the same as that of any other row. */
#ifndef LKS_CLI_PRINT_OUTSIZED_H
#define LKS_CLI_PRINT_OUTSIZED_H

#include "print/column.h"

/* A chunk never ends within a character, a short word or a CRLF. A consumer that has seen enough
 * returns LKS_ERROR_LIMIT, which is then no failure. */
typedef lks_status (*chunk_consumer)(void *argument, const char *text, size_t size,
                                     lks_error *error);

/* The plain text of one cell, which is not null. */
lks_status outsized_read_cell(column *type, array_slice cell, chunk_consumer consume,
                              void *argument, lks_error *error);

/* Writes one row of a batch to the output, as column_format_lines would. */
lks_status outsized_print_line(column *root, array_slice row, lks_error *error);

#endif
