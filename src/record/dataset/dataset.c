/* A DataSet's schema and metadata, and what it does by whole columns. */
#include "record/dataset/dataset.h"

#include "column/names.h"
#include "record/array.h"
#include "record/source.h"

#include <stdlib.h>

/* What one call appends to the last chunk before it asks whether that still has room. */
enum { APPEND_ROWS = 4 * BLOCK_ROWS };

/* Rows in memory have no files to be missing from, or folders to come from. */
static void forget_origin(field *column)
{
    column->nullable |= column->in_some_files || column->type == TYPE_NULL;
    column->in_some_files = false;
    column->origin = ORIGIN_DATA;
    column->stored_name = NULL;
    column->collation = NULL;
    for (size_t i = 0; i < column->child_count; i++)
        forget_origin(&column->children[i]);
}

static lks_status set_up(lks_dataset *self, const field *schema, lks_error *error)
{
    lks_context_options unlimited = {.threads = 1, .memory_limit = UINT64_MAX};
    TRY(field_check_readable(schema, error));
    TRY(lks_context_open(&self->context, &unlimited, error));
    TRY(field_copy(&self->schema, schema, &self->memory, error));
    forget_origin(&self->schema);
    return field_describe(&self->schema, &self->memory, &self->described, error);
}

lks_status dataset_new(lks_dataset **result, const field *schema, const lks_registry *registry,
                       lks_error *error)
{
    TRY_ALLOC(*result = calloc(1, sizeof **result), error);
    (*result)->registry = registry;
    lks_status status = set_up(*result, schema, error);
    if (status != LKS_OK) {
        lks_dataset_free(*result);
        *result = NULL;
    }
    return status;
}

lks_status lks_dataset_new(lks_dataset **dataset, const lks_field *fields, size_t count,
                           const lks_registry *registry, lks_error *error)
{
    TRY_GIVEN(dataset, error);
    *dataset = NULL;
    TRY_GIVEN_ARRAY(fields, count, error);
    arena memory = {0};
    field schema;
    lks_status status =
        schema_from_fields(&(schema_maker){registry, &memory, error}, fields, count, &schema);
    if (status == LKS_OK)
        status = dataset_new(dataset, &schema, registry, error);
    arena_free(&memory);
    return status;
}

void lks_dataset_free(lks_dataset *dataset)
{
    if (!dataset)
        return;
    for (size_t i = 0; i < dataset->chunk_count; i++)
        batch_free(&dataset->chunks[i].rows);
    for (size_t i = 0; i < dataset->metadata_count; i++)
        free((char *)dataset->metadata[i].key);
    free(dataset->chunks);
    free(dataset->metadata);
    lks_table_close(dataset->source);
    lks_context_close(dataset->context);
    arena_free(&dataset->lent);
    arena_free(&dataset->memory);
    free(dataset);
}

size_t lks_dataset_column_count(const lks_dataset *dataset)
{
    return dataset ? dataset->schema.child_count : 0;
}

const lks_field *lks_dataset_fields(const lks_dataset *dataset)
{
    return dataset ? dataset->described.children : NULL;
}

lks_status lks_dataset_find_column(const lks_dataset *dataset, const char *name, size_t *column,
                                   lks_error *error)
{
    TRY_GIVEN(dataset, error);
    TRY_GIVEN(name, error);
    TRY_GIVEN(column, error);
    const field *found;
    TRY(field_find_child(&dataset->schema, name, &found, error));
    if (!found)
        return fail_unknown_column(&dataset->schema, name, error);
    *column = (size_t)(found - dataset->schema.children);
    return LKS_OK;
}

static lks_status check_same_columns(const field *ours, const field *theirs, lks_error *error)
{
    if (ours->child_count != theirs->child_count)
        return FAIL(error, LKS_ERROR_SCHEMA, "%zu columns cannot be merged into %zu",
                    theirs->child_count, ours->child_count);
    for (size_t i = 0; i < ours->child_count; i++) {
        const field *a = &ours->children[i], *b = &theirs->children[i];
        if (strcmp(a->name, b->name) != 0 || !field_same_type(a, b))
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "column \"%s\", %s, cannot be merged into column \"%s\", %s", b->name,
                        field_type_name(b).text, a->name, field_type_name(a).text);
    }
    return LKS_OK;
}

/* `excused` of the nulls lie within a struct that is null. */
static lks_status check_nulls(const field *column, const vector *values, size_t excused,
                              lks_error *error)
{
    if (!column->nullable && values->field->nullable && values->null_count > excused)
        return FAIL(error, LKS_ERROR_SCHEMA, "\"%s\" is not nullable, and nulls would be merged in",
                    column->name);
    size_t within_nulls = column->type == TYPE_STRUCT ? MAX(values->null_count, excused) : 0;
    for (size_t i = 0; i < column->child_count; i++)
        TRY(check_nulls(&column->children[i], &values->children[i], within_nulls, error));
    return LKS_OK;
}

/* Only a small chunk joins the last one, and never that one itself, whose buffers could move. */
static lks_status merge_chunk(lks_dataset *self, batch from, bool may_join, lks_error *error)
{
    for (size_t i = 0; i < from.column_count; i++)
        TRY(check_nulls(&self->schema.children[i], &from.columns[i], 0, error));
    if (may_join && from.row_count <= APPEND_ROWS) {
        batch *tail;
        TRY(dataset_tail(self, &tail, error));
        return batch_append_range(tail, &from, 0, from.row_count, error);
    }
    batch copy;
    lks_status status = dataset_new_batch(self, &copy, error);
    if (status == LKS_OK)
        status = batch_append_range(&copy, &from, 0, from.row_count, error);
    if (status == LKS_OK)
        status = dataset_push(self, &copy, error);
    batch_free(&copy);
    return status;
}

lks_status lks_dataset_merge(lks_dataset *dataset, const lks_dataset *other, lks_error *error)
{
    TRY_GIVEN(dataset, error);
    TRY_GIVEN(other, error);
    TRY(check_same_columns(&dataset->schema, &other->schema, error));
    size_t row_count = lks_dataset_row_count(dataset), chunk_count = other->chunk_count;
    lks_status status = LKS_OK;
    for (size_t i = 0; status == LKS_OK && i < chunk_count; i++)
        status = merge_chunk(dataset, other->chunks[i].rows, dataset != other, error);
    return dataset_undo_on_failure(dataset, row_count, status);
}

static lks_status append_structs(lks_dataset *self, const binding *root, const uint8_t *rows,
                                 size_t count, region *scratch, lks_error *error)
{
    for (size_t first = 0; first < count; first += APPEND_ROWS) {
        size_t taken = MIN(count - first, (size_t)APPEND_ROWS);
        batch *tail;
        TRY(dataset_tail(self, &tail, error));
        TRY(structs_write(root, rows + first * root->size, taken, tail->columns, scratch, error));
        tail->row_count += taken;
    }
    return LKS_OK;
}

lks_status lks_dataset_add_rows(lks_dataset *dataset, const void *rows, const lks_mapping *mapping,
                                size_t count, lks_error *error)
{
    TRY_GIVEN(dataset, error);
    TRY_GIVEN_ARRAY(rows, count, error);
    size_t row_count = lks_dataset_row_count(dataset);
    arena memory = {0};
    region scratch = {0};
    binding root;
    bind_request request = {{dataset->registry, &memory, error}, .for_writing = true};
    lks_status status = bind_mapping(&request, mapping, &dataset->schema, &root);
    if (status == LKS_OK)
        status = append_structs(dataset, &root, rows, count, &scratch, error);
    region_free(&scratch);
    arena_free(&memory);
    return dataset_undo_on_failure(dataset, row_count, status);
}

lks_status lks_dataset_array(const lks_dataset *dataset, const char *column, void **array,
                             const lks_c_type *type, lks_error *error)
{
    TRY_GIVEN(array, error);
    *array = NULL;
    TRY_GIVEN(dataset, error);
    arena memory = {0};
    binding root;
    array_builder builder = {.root = &root, .context = dataset->context};
    bind_request request = {.maker = {dataset->registry, &memory, error}};
    lks_status status = bind_for_reading(request, column, &dataset->schema, &type, &root);
    if (status == LKS_OK)
        status = array_reserve(&builder, lks_dataset_row_count(dataset), error);
    for (size_t i = 0; status == LKS_OK && i < dataset->chunk_count; i++)
        status = array_append(&builder, &dataset->chunks[i].rows, error);
    *array = status == LKS_OK ? array_finish(&builder, type, &memory) : NULL;
    array_builder_free(&builder);
    arena_free(&memory);
    return status;
}

static size_t find_entry(const lks_dataset *self, const char *key)
{
    size_t index = 0;
    while (index < self->metadata_count && strcmp(self->metadata[index].key, key) != 0)
        index++;
    return index;
}

static void remove_entry(lks_dataset *self, size_t index)
{
    lks_key_value *entry = &self->metadata[index];
    free((char *)entry->key);
    memmove(entry, entry + 1, (--self->metadata_count - index) * sizeof *entry);
}

lks_status lks_dataset_set_metadata(lks_dataset *dataset, const char *key, const char *text,
                                    lks_error *error)
{
    TRY_GIVEN(dataset, error);
    if (!key)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a metadata entry needs a key");
    size_t index = find_entry(dataset, key), count = dataset->metadata_count;
    if (!text) {
        if (index < count)
            remove_entry(dataset, index);
        return LKS_OK;
    }
    lks_key_value *entries = realloc(dataset->metadata, (count + 1) * sizeof *entries);
    TRY_ALLOC(entries, error);
    dataset->metadata = entries;
    size_t key_size = strlen(key) + 1, text_size = strlen(text) + 1;
    char *copy = malloc(key_size + text_size);
    TRY_ALLOC(copy, error);
    lks_key_value entry = {memcpy(copy, key, key_size), memcpy(copy + key_size, text, text_size)};
    if (index < count)
        free((char *)entries[index].key);
    entries[index] = entry;
    dataset->metadata_count += index == count;
    return LKS_OK;
}

const char *lks_dataset_metadata(const lks_dataset *dataset, const char *key)
{
    if (!dataset || !key)
        return NULL;
    size_t index = find_entry(dataset, key);
    return index < dataset->metadata_count ? dataset->metadata[index].value : NULL;
}

const lks_key_value *lks_dataset_metadata_entries(const lks_dataset *dataset, size_t *count)
{
    if (count)
        *count = dataset ? dataset->metadata_count : 0;
    return dataset && count ? dataset->metadata : NULL;
}
