#include "query/string_layout.h"

#include "column/arrow/export.h"
#include "operator/aggregate/grouper.h"
#include "query/plan.h"

static const string_export exports[] = {[LKS_STRINGS_PLAIN] = EXPORT_PLAIN,
                                        [LKS_STRINGS_VIEW] = EXPORT_VIEWS,
                                        [LKS_STRINGS_DICTIONARY] = EXPORT_DICTIONARIES};

lks_status export_schema_in_layout(const field *schema, lks_string_layout layout,
                                   struct ArrowSchema *result, lks_error *error)
{
    return arrow_export_schema_as(schema, exports[layout], result, error);
}

row_origin origin_of_result(const query_run *run)
{
    const query_shape *shape = &run->shape;
    return (row_origin){.chosen = &run->chosen,
                        .table_schema = run->table_schema,
                        .columns = shape->sources,
                        .column_count = shape->result.child_count,
                        .keeps_order =
                            !shape->is_grouped && !shape->order_count && run->pick < LKS_PICK_LAST,
                        .watch = run->setting.watch};
}

lks_status export_result_schema(query_run *run, struct ArrowSchema *result, lks_error *error)
{
    row_origin origin = origin_of_result(run);
    if (!run->provenance)
        TRY(provenance_new(&run->provenance, &origin, error));
    TRY(export_schema_in_layout(&run->shape.result, run->spec.strings, result, error));
    arrow_schema_attach(result, &run->provenance->head);
    return LKS_OK;
}

/* Null is a group too: its number is closed up, and its rows get code 0. */
static lks_status write_codes(const vector *values, grouper *groups, vector *coded,
                              lks_error *error)
{
    TRY(vector_reserve(coded, values->length, error));
    uint32_t *codes = vector_codes(coded), null_id = NO_GROUP;
    block_groups found;
    for (size_t first = 0; first < values->length; first += BLOCK_ROWS) {
        size_t count = MIN(BLOCK_ROWS, values->length - first);
        TRY(grouper_assign(groups, &values, first, count, &found, error));
        for (size_t i = 0; i < found.fresh_count; i++) {
            if (!vector_is_valid(values, first + found.fresh[i]))
                null_id = found.ids[found.fresh[i]];
        }
        for (size_t i = 0; i < count; i++)
            codes[first + i] =
                found.ids[i] == null_id ? 0 : found.ids[i] - (found.ids[i] > null_id);
    }
    const vector *keys = grouper_keys(groups)->columns;
    vector *entries = &coded->dictionary->entries;
    TRY(vector_append_range(entries, keys, 0, MIN(null_id, keys->length), error));
    if (null_id != NO_GROUP)
        TRY(vector_append_range(entries, keys, null_id + 1, keys->length - null_id - 1, error));
    return vector_commit(coded, values->length, values->null_count ? values->validity.data : NULL,
                         0, error);
}

/* Gives the vector a dictionary of its own, of just the values that it holds, each once. */
static lks_status encode(vector *values, lks_context *context, lks_error *error)
{
    const vector *key = values;
    grouper *groups;
    vector coded = {0};
    lks_status status = grouper_new(&groups, &key, 1, context, error);
    if (status == LKS_OK)
        status = vector_init(&coded, values->field, context, error);
    if (status == LKS_OK)
        status = dictionary_new(&coded.dictionary, values->field, context, error);
    if (status == LKS_OK)
        status = write_codes(values, groups, &coded, error);
    grouper_free(groups);
    vector_free(values);
    *values = coded;
    return status;
}

lks_status export_batch_in_layout(batch *rows, lks_string_layout layout, lks_context *context,
                                  struct ArrowArray *result, lks_error *error)
{
    for (size_t i = 0; layout == LKS_STRINGS_DICTIONARY && i < rows->column_count; i++) {
        if (type_is_variable(rows->columns[i].field->type))
            TRY(encode(&rows->columns[i], context, error));
    }
    return arrow_export_batch_as(rows, exports[layout], result, error);
}
