/* A commit that was cut between two lines is still valid JSON. Where its first line says how much
 * it holds, and that writer is known to say it truly, the cut shows. */
#ifndef LKS_TABLE_DELTA_COMMIT_METRICS_H
#define LKS_TABLE_DELTA_COMMIT_METRICS_H

#include "text/json.h"

/* The least that a whole commit holds. A zeroed one promises nothing. */
typedef struct commit_metrics {
    int64_t added_files; /* some writers count files of change data among them */
    int64_t removed_files;
    int64_t excusing_rows; /* if not 0, fewer added files will do when they have so many rows */
} commit_metrics;

/* What the `engineInfo` of our own commits starts with. */
#define OWN_ENGINE "lakesift/"

commit_metrics commit_metrics_read(const json *commit_info);

struct log_actions;

lks_status commit_metrics_verify(const struct log_actions *actions, json_reader *reader,
                                 lks_error *error);

#endif
