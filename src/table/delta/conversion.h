/* Which files' statistics the log cannot vouch for.
 *
 * A commit that writes files measures their rows. One that converts or clones a table *adopts*
 * files, and copies their statistics from elsewhere. delta-rs takes them from Parquet footers, true
 * or false: it passes over row groups that have no bounds, reads an absent null count as 0, and
 * drops the writer's name that would tell which bounds are wrong. So an adopted file has no bounds
 * in the log, and its own footer prunes it.
 *
 * Checkpoints, compactions and restores repeat an `add` without saying where it came from. But only
 * a table's first commit can be a conversion, so that commit is consulted, once bounds are needed.
 * When it has been cleaned away, the protocol's times are all the evidence that is left: a file is
 * believed only if they say that it was made after its table, and before the log listed it. */
#ifndef LKS_TABLE_DELTA_CONVERSION_H
#define LKS_TABLE_DELTA_CONVERSION_H

#include "table/delta/actions.h"
#include "table/listed/statistics.h"

/* Whether a commit with that `commitInfo` adopts the files that it adds. */
bool commit_adopts_files(const json *commit_info);

/* A table's first commit, as far as it has been read. The sets of a snapshot share it. */
typedef struct table_origin {
    shared head;
    const lks_table *table;
    bool is_listed;
    lks_object_info info;                    /* of the first commit, if it is listed */
    _Atomic(struct adopted_files *) adopted; /* set once */
} table_origin;

static inline table_origin *file_set_origin(const file_set *files)
{
    return CONTAINER_OF(files->origin, table_origin, head);
}

/* Gives `files` an origin of its own. */
lks_status file_set_add_origin(file_set *files, const lks_table *table, const log_listing *listing,
                               lks_error *error);

/* Learns from the first commit's actions, which spares reading them again. NULL says that the
 * commit is gone. */
lks_status table_origin_learn(table_origin *origin, const log_actions *first_commit,
                              lks_error *error);

/* Reads the first commit if the request wants bounds, before many threads come to need it. */
lks_status table_origin_prepare(table_origin *origin, const statistics_request *request,
                                lks_error *error);

/* When the files that a file of the log lists must have been made, if their own table wrote them.
 */
time_window written_window(const json *metadata, const log_file *listed_in);

static inline bool window_holds(time_window window, int64_t millis)
{
    return millis >= window.first_millis && millis <= window.last_millis;
}

/* Forgets what cannot be trusted in the entry of a file that was adopted, or may have been. */
lks_status distrust_if_adopted(table_origin *origin, const listed_file *file, bool is_in_window,
                               statistics_work *work, size_t entry, lks_error *error);

#endif
