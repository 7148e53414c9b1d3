/* Deleting rows. Value indexes rule out what files they can, and the removal does the rest. */
#include "upkeep/upkeep.h"

#include "index/index.h"

/* Only the index's word on which files have no match is used. */
static lks_status consult_indexes(upkeep *self, lks_error *error)
{
    removal *old = &self->old_rows;
    file_list *files = &old->chosen.files;
    index_request request = {&old->chosen, old->filter, self->run->spec.disabled_stages,
                             false,        old->watch,  &old->memory,
                             old->clock};
    index_result indexed;
    TRY(index_apply(&request, &indexed, error));
    if (!indexed.schema)
        return LKS_OK;
    path_list left = {0};
    for (size_t i = 0; i < indexed.files.count; i++)
        TRY(path_list_add(&left, indexed.files.items[i].path, &old->memory, error));
    path_list_sort(left);
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (path_list_has(left, files->items[i].path))
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
    old->schema = indexed.schema;
    monitor_add(old->watch,
                &(lks_stats){.skipped[LKS_STAGE_VALUE_INDEX].files = indexed.dropped_count});
    return LKS_OK;
}

static lks_status take_matches(upkeep *self, lks_error *error)
{
    if (!self->old_rows.filter || self->run->spec.order_by.count > 0)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a delete needs a filter, and takes no order; to delete every row, make the "
                    "filter true");
    TRY(consult_indexes(self, error));
    return removal_take_matches(&self->old_rows, false, error);
}

lks_status lks_query_delete(lks_query *query, const lks_upkeep_options *options,
                            lks_write_stats *stats, lks_error *error)
{
    return upkeep_run(query, REPLACING_TO_DELETE, take_matches, options, stats, error);
}
