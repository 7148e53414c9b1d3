#include "table/delta/conversion.h"

/* The start of 2013. A time before Parquet existed is a placeholder. */
#define EARLIEST_MILLIS INT64_C(1356998400000)

bool may_be_converted(int64_t modified_millis, int64_t table_created_millis)
{
    return modified_millis >= EARLIEST_MILLIS && modified_millis <= table_created_millis;
}

/* Spark and the Delta writers name a file `part-00000-`, an id and `c000`, and their bounds of
 * numbers are sound. This spares most tables that were cloned, or converted by Spark. */
static bool is_named_by_spark(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return strncmp(name, "part-", strlen("part-")) == 0 &&
           (strstr(name, "-c0") || strstr(name, ".c0"));
}

/* An absent null count becomes 0, strings and decimals may be in signed order, and row groups
 * without bounds are left out. parquet/writer_faults.c has the writers that get numbers wrong. Some
 * leave the footer's total of rows at 0. */
void doubt_converted(statistics_work *work, size_t entry, const char *path)
{
    int64_t *row_count = statistics_row_count(work->result, entry);
    if (*row_count == 0)
        *row_count = COUNT_UNKNOWN;
    for (size_t i = 0; i < work->request.column_count; i++) {
        file_bounds *cell = statistics_cell(work->result, entry, i);
        type_id type = column_ref_field(&work->request.columns[i])->type;
        cell->has_null_count = false;
        if (type == TYPE_STRING || type == TYPE_DECIMAL128 || !is_named_by_spark(path))
            cell->has_min = cell->has_max = false;
    }
}
