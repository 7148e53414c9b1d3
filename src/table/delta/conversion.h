/* delta-rs makes a table of existing Parquet files by copying their footers' statistics into the
 * log, true or false, and without the writer's name that would tell which. */
#ifndef LKS_TABLE_DELTA_CONVERSION_H
#define LKS_TABLE_DELTA_CONVERSION_H

#include "table/delta/statistics.h"

/* Whether a file may have come from a conversion, judged without the commit that first added it:
 * it is no newer than its table. Either time is 0 when it is unknown. */
bool may_be_converted(int64_t modified_millis, int64_t table_created_millis);

/* Forgets what cannot be trusted in the entry of such a file. */
void doubt_converted(statistics_work *work, size_t entry, const char *path);

#endif
