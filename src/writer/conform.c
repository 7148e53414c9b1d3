/* Rows for a table with a schema of its own. Where only names and nullability differ, they are
 * written as they come. Otherwise they are copied, and the columns that differ are converted. */
#include "writer/state.h"

#include "column/cast.h"

static bool needs_conversion(const field *given, const field *stored)
{
    if (given->type != stored->type || !type_is_nested(given->type))
        return !field_same_type(given, stored);
    for (size_t i = 0; i < given->child_count; i++) {
        if (needs_conversion(&given->children[i], &stored->children[i]))
            return true;
    }
    return false;
}

/* The files hold nothing but what the table's schema says, since engines that go by that would
 * trip over the rows' own Arrow types. */
lks_status writer_conform(lks_writer *writer, const lks_write_options *options, lks_error *error)
{
    TRY(field_copy(&writer->schema, writer->written.conformed, &writer->memory, error));
    writer->converts = needs_conversion(&writer->given, &writer->schema);
    writer->layout = NULL;
    metadata_free(&writer->metadata);
    writer->metadata = (metadata_list){0};
    for (size_t i = 0; i < writer->written.key_count; i++)
        writer->written.keys[i] = writer->schema.children[writer->key_columns[i]];
    lks_write_options own = *options;
    own.compression =
        options->compression ? options->compression : writer->destination->compression;
    return write_plan_init(&writer->plan, &writer->schema, &own, writer->context, &writer->memory,
                           error);
}

static lks_status convert(vector *values, const field *type, lks_context *context, lks_error *error)
{
    if (type_is_nested(values->field->type) || !needs_conversion(values->field, type)) {
        for (size_t i = 0; i < values->child_count; i++)
            TRY(convert(&values->children[i], &type->children[i], context, error));
        values->field = type;
        return LKS_OK;
    }
    vector converted;
    lks_status status = vector_init(&converted, type, context, error);
    if (status == LKS_OK)
        status = vector_append_cast(&converted, values, error);
    vector_free(status == LKS_OK ? values : &converted);
    if (status == LKS_OK)
        *values = converted;
    return status;
}

lks_status convert_rows(const lks_writer *writer, const incoming_rows *source, batch *converted,
                        lks_error *error)
{
    const field *given = &writer->given;
    TRY(batch_init(converted, given->children, given->child_count, writer->context, error));
    converted->row_count = source->slice.count;
    for (size_t i = 0; i < given->child_count; i++) {
        const field *column = &writer->schema.children[i];
        TRY(source_append(&converted->columns[i], source, i, error));
        TRY(error_prefix(error, convert(&converted->columns[i], column, writer->context, error),
                         "column \"%s\" cannot be stored exactly", column->name));
    }
    return LKS_OK;
}
