/* Counting a table's row groups as lks_read_options numbers them. */
#include "lakesift/record.h"
#include "query/plan.h"

/* A file's last row group that has rows ends its numbers. */
static lks_status count_row_groups(query_run *run, size_t *count, lks_error *error)
{
    run->counts_only = true;
    TRY(query_run_plan(run, NULL, error));
    row_group_summary *groups;
    size_t found;
    TRY(scan_summarize_row_groups(&run->request, &run->memory, &groups, &found, error));
    for (size_t i = 0; i < found; i++) {
        if (i + 1 == found || groups[i + 1].file != groups[i].file)
            *count += groups[i].row_group + 1;
    }
    return LKS_OK;
}

lks_status lks_table_row_group_count(lks_table *table, size_t *count, lks_error *error)
{
    TRY_GIVEN(count, error);
    *count = 0;
    TRY_GIVEN(table, error);
    lks_query *query = lks_query_new(table);
    query_run *run = NULL;
    lks_status status = query_run_new(&run, query, error);
    if (status == LKS_OK)
        status = count_row_groups(run, count, error);
    query_run_close(run);
    lks_query_free(query);
    return status;
}
