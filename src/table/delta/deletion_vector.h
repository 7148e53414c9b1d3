/* Where a file's deleted rows are: in the log itself, or in a file of deletion vectors. */
#ifndef LKS_TABLE_DELTA_DELETION_VECTOR_H
#define LKS_TABLE_DELTA_DELETION_VECTOR_H

#include "table/listed/spelling.h"
#include "table/table.h"
#include "text/json.h"

/* `table` is borrowed for as long as the result is in use. */
lks_status deletion_vector_parse(const json *descriptor, const lks_table *table, arena *memory,
                                 const deletions **result, lks_error *error);

/* The file that holds it, or NULL if it is in the log or cannot be located. */
lks_status deletion_vector_file(const deletions *deleted, path_speller *speller, arena *memory,
                                const char **path, lks_error *error);

/* These take results of deletion_vector_parse, or NULL. */
lks_status deletion_vector_copy(const deletions *from, arena *memory, const deletions **result,
                                lks_error *error);
lks_status deletion_vector_same(const deletions *a, const deletions *b, path_speller *speller,
                                bool *is_same, lks_error *error);

#endif
