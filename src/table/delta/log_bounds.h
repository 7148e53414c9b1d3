/* The statistics that Delta's writers record, and how far they can be trusted. */
#ifndef LKS_TABLE_DELTA_LOG_BOUNDS_H
#define LKS_TABLE_DELTA_LOG_BOUNDS_H

#include "table/listed/statistics.h"

/* Keeps a bound from the log, widened by all that a writer may have cut off or rounded away. */
lks_status log_bounds_set(file_bounds *cell, const field *column, bool is_max, value bound,
                          arena *texts, lks_error *error);

/* Fills an entry from the JSON of `add.stats`. What cannot be understood stays unknown. */
lks_status log_bounds_parse(statistics_work *work, size_t entry, lks_str text,
                            statistics_worker *worker, lks_error *error);

/* The `read_statistics` of a set whose files hold that JSON. */
lks_status log_bounds_parse_all(file_set *files, statistics_work *work, lks_error *error);

/* `numRecords` alone, or COUNT_UNKNOWN. */
lks_status log_row_count(json_reader *reader, lks_str text, int64_t *count, lks_error *error);

#endif
