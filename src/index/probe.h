/* The leaves of a filter that indexes can serve, and what those say of each file. */
#ifndef LKS_INDEX_PROBE_H
#define LKS_INDEX_PROBE_H

#include "index/resident.h"
#include "index/segment_search.h"

enum { MAX_PROBES = 16 };

typedef struct probe {
    const predicate *leaf;
    const found_rows **stored; /* by file; NULL for one that no stored index answered for */
    resident_set resident;
} probe;

/* Set all up to `wants_one_count`, and zero the rest. */
typedef struct probe_set {
    const index_scope *scope;
    const known_files *files;
    const segment_list *segments;
    const predicate *filter;
    const column_set *columns;
    const bool *is_declared; /* by slot */
    bool wants_one_count;

    probe *items;
    size_t count;
    uint64_t rows_left; /* that may still be listed, within the memory that a plan may take */
} probe_set;

/* Searches the stored indexes and gets those in memory. Release the set even when this fails. */
lks_status probe_set_prepare(probe_set *set, lks_error *error);
void probe_set_release(probe_set *set);

typedef struct file_answer {
    bool is_known;
    bool is_exact; /* otherwise more rows may be listed than pass */
    uint64_t count;
    uint64_t *rows; /* ascending; NULL if there are none, or if they were only counted */
} file_answer;

/* `filter` is the set's, or simpler. With `may_count`, an exact answer may come without its rows.
 */
lks_status probe_set_answer(probe_set *set, const predicate *filter, size_t file, bool may_count,
                            file_answer *result, lks_error *error);

#endif
