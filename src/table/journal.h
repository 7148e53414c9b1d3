/* What makes a write of many files take effect at once. It is kept in a table's `_lakesift/`.
 *
 * While `pending-ID` is there, files called `part-ID-*` are not part of the table. Removing it
 * commits. From then on, the files that `replaced-ID` lists are part of the table no more. That
 * file holds JOURNAL_HEADER, then paths from the table's folder, each ended by a NUL. */
#ifndef LKS_TABLE_JOURNAL_H
#define LKS_TABLE_JOURNAL_H

#include "store/store.h"

#define JOURNAL_PENDING "pending-"
#define JOURNAL_REPLACED "replaced-"
#define JOURNAL_HEADER "lakesift journal 1\n"
#define JOURNAL_FILE_PREFIX "part-"

/* A zeroed journal hides nothing. */
typedef struct journal {
    const char **entries; /* the names of the journal's own files */
    size_t entry_count;
    const char **hidden_paths; /* sorted */
    size_t hidden_count;
} journal;

/* Reads the journal of the table at `root`, which need not have one. It lives in `memory`. */
lks_status journal_load(journal *result, const lks_context *context, lks_store *store,
                        const char *root, monitor *watch, arena *memory, lks_error *error);

/* Whether readers must pass over a file. `path` starts below the table's folder. */
bool journal_hides(const journal *writes, const char *path);

/* Whether a file is named as lakesift names those that it writes. */
bool journal_may_have_written(const char *path);

#endif
