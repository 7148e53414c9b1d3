/* The committer of a Delta table. docs/commits.md says why it is safe.
 *
 * Data files are published first, under names that no reader looks for. A commit then publishes the
 * log's next version unless that name is taken. If it is, the committer reads the commits that it
 * has missed, its *rivals*, and tries the version after them unless one is in real conflict. */
#ifndef LKS_TABLE_DELTA_WRITE_COMMIT_H
#define LKS_TABLE_DELTA_WRITE_COMMIT_H

#include "base/text_index.h"
#include "store/owner.h"
#include "table/delta/write/write_definition.h"

typedef struct added_file {
    const char *path; /* in full */
    file_place place;
    uint64_t size, row_count;
    const char *statistics; /* JSON */
} added_file;

/* The commit in the making. */
typedef struct delta_commit {
    arena memory;
    bool has_begun;
    owner_id owner;
    char id[UUID_TEXT_SIZE]; /* its `txnId` */
    int64_t micros;
    added_file *files;
    size_t file_count;
    bool has_app_version;      /* one that only makes the table has none */
    bool moves_rows;           /* some files hold rows of those that it removes */
    const char *creation_mark; /* its path, once that may exist */
    text_builder file_actions;
    int64_t in_doubt_version; /* that it may have published, or may yet; else -1 */

    int64_t examined_version; /* rivals up to this one are not in conflict */
    text_index rival_files;   /* added by those that are no appends */
    bool has_rival_rows;
} delta_commit;

typedef struct delta_committer {
    committer base;
    lks_table *table; /* it has no snapshot */
    log_head head;
    const char *table_id; /* NULL until there is a table */
    table_settings settings;
    field keys;

    bool brings_rows; /* the next three are set */
    write_intent intent;
    write_definition written_under; /* how the writer shapes and checks its rows */
    write_definition definition;    /* as of `head.redefinitions` */
    uint64_t redefinitions;

    const char *app_id;
    bool was_absent, has_committed, has_used_app_version;
    int64_t used_app_version, last_micros;
    void (*on_warning)(void *argument, const char *text);
    void *warning_argument;
    delta_commit current;
} delta_committer;

static inline delta_committer *delta_committer_of(committer *base)
{
    return CONTAINER_OF(base, delta_committer, base);
}

/* Whether the commit in the making only adds rows. */
static inline bool commit_is_append(const delta_committer *self)
{
    const write_target *target = &self->base.target;
    return target->replacing == REPLACING_NOTHING
               ? target->mode == LKS_WRITE_APPEND || self->has_committed
               : target->replacing == REPLACING_MATCHES && self->has_committed;
}

/* In open.c. */
lks_status delta_committer_open(committer **result, const write_target *target, bool exists,
                                lks_error *error);

/* Reads the head's settings, and fails if they do not allow the commit in the making. */
lks_status delta_check_settings(delta_committer *self, lks_error *error);

/* Writes a random UUID. */
lks_status uuid_text_new(char text[UUID_TEXT_SIZE], lks_error *error);

/* In commit.c. */
lks_status delta_add_file(committer *base, file_place place, const char **path, size_t *number,
                          lks_error *error);
lks_status delta_note_file(committer *base, const written_file *file, lks_error *error);
lks_status delta_commit_change(committer *base, const table_change *change, lks_error *error);
void delta_roll_back(committer *base);

/* The id of the writer in the name of a data file, or NULL if lakesift did not name it. */
const char *delta_file_owner(const char *path);

/* In commit_text.c. The first sets `file_actions`, and the second adds the whole commit. */
lks_status commit_describe_files(delta_committer *self, const table_change *change,
                                 lks_error *error);
void commit_add_text(const delta_committer *self, const table_change *change, text_builder *text);

/* In rivals.c. Fails with LKS_ERROR_CHANGED if a commit up to the head's is in conflict. */
lks_status rivals_check(delta_committer *self, const table_change *change, lks_error *error);

/* In vacuum.c. */
lks_status delta_vacuum(committer *base, const lks_upkeep_options *options, monitor *watch,
                        lks_vacuum_stats *stats, lks_error *error);

#endif
