/* One spelling for each file that a log names.
 *
 * A `remove` finds its `add` by path, but either may be relative or absolute, hold `.` and `..`, or
 * lead through a link, and so may the path by which the table was opened. So a file within the
 * table's folder is always spelled as the table's path and then the plain way down from there. Any
 * other local file is spelled by its real folder. */
#ifndef LKS_TABLE_LISTED_SPELLING_H
#define LKS_TABLE_LISTED_SPELLING_H

#include "base/text_index.h"
#include "table/table.h"

/* One thread's memory of the folders that it has looked up. A zeroed one is ready. */
typedef struct path_speller {
    arena memory;
    const char *real_root; /* the table's folder, ending in `/` unless it is empty */
    text_index folders;
    const char **spellings; /* by number in `folders` */
} path_speller;

void path_speller_free(path_speller *speller);

/* Respells `*path`, a result of path_resolve against the table's path, in `memory` if need be. */
lks_status path_respell(path_speller *speller, const lks_table *table, arena *memory,
                        const char **path, lks_error *error);

#endif
