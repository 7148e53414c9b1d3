/* Which version of each file a query is about, and what its schema is, known where possible without
 * touching the file. */
#ifndef LKS_INDEX_IDENTITY_H
#define LKS_INDEX_IDENTITY_H

#include "index/segment.h"

typedef struct file_identity {
    digest place;     /* of its path within the table */
    digest content;   /* of that, its size and its version */
    uint64_t schema;  /* equal for files with identical schemas; 0 when the table's is declared */
    digest listing;   /* what the snapshot said of the file */
    bool needs_check; /* it is only remembered, and a scan would read the file as it is now */
} file_identity;

typedef struct known_files {
    scan_file *items; /* with the size and version that their identities have */
    file_identity *identities;
    size_t count;
} known_files;

/* What a segment knows a file by. A segment leaves out the rows that a log has deleted, so it holds
 * only for that same set of them. */
static inline digest stored_identity(const known_files *files, size_t number)
{
    const deletions *deleted = files->items[number].deleted;
    digest content = files->identities[number].content;
    return deleted ? digest_add(content, deleted->identity, sizeof deleted->identity) : content;
}

/* With `anew`, every file is looked at, whatever is remembered. */
lks_status identify_files(const index_scope *scope, file_list files, const segment_list *stored,
                          bool anew, known_files *result, lks_error *error);

/* Looks at the files that need a check, and says whether any has changed since it was identified.
 * The calling thread, which alone reports progress, runs `meanwhile`. That must leave `files` as
 * they are. */
lks_status check_files(const index_scope *scope, const known_files *files,
                       lks_status (*meanwhile)(void *argument, lks_error *error), void *argument,
                       bool *changed, lks_error *error);

/* table_files_schema, from one file of each schema. Says whether one of those has changed. */
lks_status known_files_schema(const index_scope *scope, const known_files *files,
                              table_files *chosen, const field **schema, bool *changed,
                              lks_error *error);

#endif
