#include "column/variant_convert.h"

typedef struct variant_conversion {
    variant_writer write;
    variant_reader reader;
    text_builder bytes;
    lks_error *error;
} variant_conversion;

/* A vector and the structs around it. A required field has no nulls even where one of those has. */
typedef struct nesting {
    const vector *rows;
    const struct nesting *outer;
} nesting;

static bool is_present(const nesting *from, size_t row)
{
    return !from || (vector_is_valid(from->rows, row) && is_present(from->outer, row));
}

static lks_status write_row(variant_conversion *self, const vector *variants, size_t row)
{
    variant whole;
    lks_status status = variant_start(&self->reader, variants, row, &whole);
    if (status == LKS_OK)
        status = self->write(&self->reader, &whole, &self->bytes);
    if (status == LKS_ERROR_MEMORY || self->bytes.failed)
        return FAIL_MEMORY(self->error);
    return status == LKS_OK ? LKS_OK : FAIL(self->error, status, "%s", self->reader.problem);
}

static lks_status append_written(variant_conversion *self, vector *values, const nesting *from)
{
    for (size_t row = 0; row < from->rows->length; row++) {
        self->bytes.size = 0;
        if (is_present(from, row))
            TRY(write_row(self, from->rows, row));
        value written = {self->bytes.size > 0 ? VALUE_BYTES : VALUE_NULL,
                         .bytes = {(const uint8_t *)self->bytes.data, self->bytes.size}};
        TRY(vector_append_repeated(values, &written, 1, self->error));
    }
    return LKS_OK;
}

static lks_status append_unshredded(variant_conversion *self, vector *values, const nesting *from)
{
    const vector *rows = from->rows;
    const vector *metadata =
        &rows->children[variant_field(rows->field, "metadata") - rows->field->children];
    for (size_t i = 0; i < values->child_count; i++) {
        vector *part = &values->children[i];
        TRY(strcmp(part->field->name, "value") == 0
                ? append_written(self, part, from)
                : vector_append_range(part, metadata, 0, rows->length, self->error));
    }
    return LKS_OK;
}

static lks_status append(variant_conversion *self, vector *values, const nesting *from);

static lks_status append_fields(variant_conversion *self, vector *values, const nesting *from)
{
    if (variant_needs_unshredding(from->rows->field, values->field))
        return append_unshredded(self, values, from);
    for (size_t i = 0; i < values->child_count; i++)
        TRY(append(self, &values->children[i], &(nesting){&from->rows->children[i], from}));
    return LKS_OK;
}

static lks_status append_items(variant_conversion *self, vector *values, const vector *lists)
{
    TRY(append(self, values->children, &(nesting){lists->children, NULL}));
    int32_t *offsets = vector_offsets(values) + values->length;
    for (size_t row = 1; row <= lists->length; row++)
        offsets[row] = offsets[0] + vector_offsets(lists)[row];
    return LKS_OK;
}

static lks_status append(variant_conversion *self, vector *values, const nesting *from)
{
    const vector *rows = from->rows;
    if (!type_is_nested(rows->field->type) || rows->length == 0)
        return vector_append_range(values, rows, 0, rows->length, self->error);
    if (type_is_variable(values->field->type))
        return append_written(self, values, from);
    TRY(vector_reserve(values, rows->length, self->error));
    TRY(values->field->type == TYPE_STRUCT ? append_fields(self, values, from)
                                           : append_items(self, values, rows));
    return vector_commit(values, rows->length, rows->null_count ? rows->validity.data : NULL, 0,
                         self->error);
}

lks_status variant_convert(vector *values, const vector *from, variant_writer write,
                           lks_error *error)
{
    variant_conversion self = {.write = write, .error = error};
    lks_status status = append(&self, values, &(nesting){from, NULL});
    variant_reader_free(&self.reader);
    text_free(&self.bytes);
    return status;
}
