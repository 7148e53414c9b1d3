/* When each commit was made: its in-commit timestamp if the table has those, else its file's time.
 */
#ifndef LKS_TABLE_DELTA_COMMIT_TIME_H
#define LKS_TABLE_DELTA_COMMIT_TIME_H

#include "table/delta/log_files.h"

/* The time of each commit's file in milliseconds, made to ascend as Spark makes it, or NULL when
 * out of memory. */
int64_t *commit_file_times(const log_files *commits, arena *memory);

/* The version in force at the time that `text` spells. `listing` is the whole log. */
lks_status commit_version_as_of(const lks_table *table, const log_listing *listing,
                                const char *text, monitor *watch, int64_t *version,
                                lks_error *error);

#endif
