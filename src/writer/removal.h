/* What a commit takes out of a table.
 *
 * Files are *chosen* from one snapshot when the write begins, so that appends which commit later
 * stay. When it commits, some of those are *taken*: whole, or with their other rows written anew.
 */
#ifndef LKS_WRITER_REMOVAL_H
#define LKS_WRITER_REMOVAL_H

#include "base/text_index.h"
#include "table/committer.h"

/* Zero it, then set the first members. */
typedef struct removal {
    committer *destination;
    const expression *filter; /* of the rows that go; NULL is all */
    query_clock clock;
    monitor *watch;
    const char *compression; /* optional: of rewritten files */
    bool is_dry_run;
    bool is_active; /* the next commit is to be told what goes */

    bool has_committed;
    arena memory;
    table_files chosen; /* with a reference to its table; zeroed if there is none */
    path_list chosen_paths, chosen_by_partition;
    const field *schema; /* optional: of the chosen files, if that is known already */
    file_list taken;
    uint64_t taken_rows;

    /* For REPLACING_PARTITIONS: those that have had rows, the first `settled_count` of them in
     * earlier commits. */
    text_index partitions;
    size_t settled_count;
    arena partition_names;

    lks_write_stats totals; /* of what was removed and rewritten */
} removal;

/* Whether the destination's next commit needs to be told what goes. */
bool removal_is_needed(const committer *destination);

/* Chooses from the destination as it is now. */
lks_status removal_choose(removal *self, lks_error *error);

/* Chooses from another snapshot of it instead. `declared` is as in table_request. */
lks_status removal_choose_from(removal *self, lks_table *table, snapshot *state,
                               const field *declared, lks_error *error);

/* In removal_matches.c. Takes the chosen files that hold a match, and rewrites those that hold
 * other rows too. Unless the commit has other files, a plain folder is left one for its schema. */
lks_status removal_take_matches(removal *self, bool has_new_files, lks_error *error);

/* Notes that a partition's folder gets rows. Then the second takes those partitions' files. */
lks_status removal_note_partition(removal *self, const char *folder, lks_error *error);
lks_status removal_take_partitions(removal *self, lks_error *error);

/* Narrows `access` to that of the chosen files which a new one in `folder` would replace. */
lks_status removal_limit_access(removal *self, const char *folder, store_access *access,
                                lks_error *error);

/* Takes one file, of whose rows so many go. */
lks_status removal_take(removal *self, const scan_file *file, uint64_t row_count, lks_error *error);

/* Commits the destination's new files along with the removal of what was taken, and forgets what
 * was chosen. A dry run only counts. */
lks_status removal_commit(removal *self, bool is_last, lks_error *error);

void removal_free(removal *self);

/* Replaces `key` by a text that is the same for files of one partition, and empty without keys. */
lks_status partition_key_of_file(const committer *destination, const snapshot *state,
                                 const scan_file *file, text_builder *key, lks_error *error);

/* Gives each file whose `row_count` is unknown its footer's, if that can be read. */
lks_status count_rows_by_footers(const file_source *source, file_list files, monitor *watch,
                                 lks_error *error);

static inline uint64_t live_row_count(const scan_file *file)
{
    uint64_t rows = (uint64_t)MAX(file->row_count, 0);
    return rows - MIN(rows, file->deleted ? file->deleted->count : 0);
}

#endif
