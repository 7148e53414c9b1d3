#include "lakesift/row_writer.h"

#include "column/names.h"
#include "record/write.h"
#include "writer/folder_names.h"

#include <stdlib.h>

/* The pending rows go to the writer once they are this many, or have grown past this size. */
enum { FLUSH_ROWS = 4096 };
#define FLUSH_BYTES (4 * MIB)

struct lks_row_writer {
    lks_writer *writer;
    const lks_registry *registry;
    field schema;
    arena memory;

    const lks_mapping *mapping; /* the latest, which `root` is bound to */
    binding root;
    arena binding_memory;
    region scratch;

    batch pending; /* its vectors are longer than its row count while columns are uneven */
    size_t pending_capacity;
    bool is_uneven;
    uint64_t flushed_rows;
    folder_checker folders;
};

static lks_status open_writer(lks_row_writer *self, const char *uri,
                              const lks_write_options *options, lks_error *error)
{
    TRY(writer_open(&self->writer, uri, &self->schema, options, error));
    return batch_init(&self->pending, self->schema.children, self->schema.child_count,
                      writer_context(self->writer), error);
}

static lks_status bind_rows(lks_row_writer *self, const lks_mapping *mapping, lks_error *error)
{
    if (mapping && mapping == self->mapping)
        return LKS_OK;
    self->mapping = NULL;
    arena_reset(&self->binding_memory);
    bind_request request = {{self->registry, &self->binding_memory, error}, .for_writing = true};
    TRY(bind_mapping(&request, mapping, &self->schema, &self->root));
    self->mapping = mapping;
    return LKS_OK;
}

static lks_status apply_flags(const lks_mapping *mapping, arena *memory, lks_write_options *options,
                              lks_error *error)
{
    const char **partitions = NULL, **blooms = NULL;
    size_t partition_count = 0, bloom_count = 0;
    for (size_t i = 0; i < mapping->member_count; i++) {
        const lks_member *member = &mapping->members[i];
        if (member->is_partition)
            TRY_PUSH(memory, partitions, partition_count, member_column(member), error);
        else if (member->indexed)
            TRY_PUSH(memory, blooms, bloom_count, member_column(member), error);
    }
    if (!options->partition_by) {
        options->partition_by = partitions;
        options->partition_by_count = partition_count;
    }
    if (!options->bloom) {
        options->bloom = blooms;
        options->bloom_count = bloom_count;
    }
    return LKS_OK;
}

static lks_status open_for_mapping(lks_row_writer *self, const char *uri,
                                   const lks_mapping *mapping, const lks_write_options *options,
                                   lks_error *error)
{
    lks_write_options chosen = options ? *options : (lks_write_options){0};
    TRY(schema_from_mapping(&(schema_maker){self->registry, &self->memory, error}, mapping,
                            &self->schema));
    TRY(bind_rows(self, mapping, error));
    TRY(apply_flags(mapping, &self->memory, &chosen, error));
    return open_writer(self, uri, &chosen, error);
}

static lks_status close_on_failure(lks_row_writer **writer, lks_status status)
{
    if (status != LKS_OK) {
        lks_row_writer_close(*writer);
        *writer = NULL;
    }
    return status;
}

lks_status lks_row_writer_open(lks_row_writer **writer, const char *uri, const lks_mapping *mapping,
                               const lks_registry *registry, const lks_write_options *options,
                               lks_error *error)
{
    TRY_GIVEN(writer, error);
    TRY_ALLOC(*writer = calloc(1, sizeof **writer), error);
    (*writer)->registry = registry;
    return close_on_failure(writer, open_for_mapping(*writer, uri, mapping, options, error));
}

lks_status lks_row_writer_open_fields(lks_row_writer **writer, const char *uri,
                                      const lks_field *fields, size_t count,
                                      const lks_registry *registry,
                                      const lks_write_options *options, lks_error *error)
{
    TRY_GIVEN(writer, error);
    lks_row_writer *self = *writer = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    self->registry = registry;
    lks_status status = schema_from_fields(&(schema_maker){registry, &self->memory, error}, fields,
                                           count, &self->schema);
    return close_on_failure(writer,
                            status == LKS_OK ? open_writer(self, uri, options, error) : status);
}

static lks_status check_even(const lks_row_writer *self, lks_error *error)
{
    TRY(writer_check(self->writer, error));
    const vector *first = self->pending.columns;
    for (size_t i = 1; self->is_uneven && i < self->pending.column_count; i++) {
        if (first[i].length != first->length)
            return FAIL(
                error, LKS_ERROR_ARGUMENT,
                "column \"%s\" has %llu values, but column \"%s\" has %llu", first->field->name,
                (unsigned long long)(self->flushed_rows + first->length), first[i].field->name,
                (unsigned long long)(self->flushed_rows + first[i].length));
    }
    return LKS_OK;
}

static lks_status flush(lks_row_writer *self, lks_error *error)
{
    TRY(check_even(self, error));
    if (self->pending.row_count == 0)
        return LKS_OK;
    TRY(writer_write_batch(self->writer, &self->pending, error));
    self->flushed_rows += self->pending.row_count;
    batch_clear(&self->pending);
    self->pending_capacity = batch_memory(&self->pending);
    return LKS_OK;
}

static lks_status flush_if_full(lks_row_writer *self, lks_error *error)
{
    bool is_full = self->pending.row_count >= FLUSH_ROWS ||
                   batch_memory(&self->pending) > MAX(FLUSH_BYTES, self->pending_capacity);
    return is_full ? flush(self, error) : LKS_OK;
}

/* Adds all of the rows or none. */
static lks_status append_rows(lks_row_writer *self, const uint8_t *rows, size_t count,
                              lks_error *error)
{
    lks_status status =
        structs_write(&self->root, rows, count, self->pending.columns, &self->scratch, error);
    if (status == LKS_OK)
        status = folder_check_rows(&self->folders, self->writer, &self->pending,
                                   self->pending.row_count, count, error);
    if (status == LKS_OK)
        self->pending.row_count += count;
    else
        batch_truncate(&self->pending, self->pending.row_count);
    return status;
}

/* Finds the row that a block was refused for, or else gets by with less memory. */
static lks_status append_one_by_one(lks_row_writer *self, const uint8_t *rows, size_t first,
                                    size_t count, lks_error *error)
{
    for (size_t row = first; row < first + count; row++) {
        TRY(error_prefix(error, append_rows(self, rows + row * self->root.size, 1, error),
                         "row %zu", row));
        TRY(flush_if_full(self, error));
    }
    return LKS_OK;
}

lks_status lks_row_writer_add(lks_row_writer *writer, const void *rows, const lks_mapping *mapping,
                              size_t count, lks_error *error)
{
    TRY_GIVEN(writer, error);
    TRY_GIVEN_ARRAY(rows, count, error);
    TRY(check_even(writer, error));
    TRY(bind_rows(writer, mapping, error));
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        size_t taken = MIN(count - first, (size_t)BLOCK_ROWS);
        if (append_rows(writer, (const uint8_t *)rows + first * writer->root.size, taken, NULL))
            TRY(append_one_by_one(writer, rows, first, taken, error));
        TRY(flush_if_full(writer, error));
    }
    return LKS_OK;
}

static lks_status append_column(lks_row_writer *self, const field *column, const void *values,
                                const lks_c_type *type, size_t count, lks_error *error)
{
    self->mapping = NULL;
    arena_reset(&self->binding_memory);
    bind_request request = {
        {self->registry, &self->binding_memory, error}, .for_writing = true, .is_one_column = true};
    lks_member member = {.name = column->name, .type.type = type};
    lks_mapping mapping = mapping_of_one(&member);
    field schema = {.name = "", .type = TYPE_STRUCT, .children = (field *)column, .child_count = 1};
    binding root;
    TRY(bind_mapping(&request, &mapping, &schema, &root));
    size_t index = (size_t)(column - self->schema.children);
    vector *target = &self->pending.columns[index];
    size_t length = target->length;
    lks_status status = structs_write(&root, values, count, target, &self->scratch, error);
    if (status == LKS_OK && writer_is_partitioned_by(self->writer, index))
        status =
            folder_check_rows(&self->folders, self->writer, &self->pending, length, count, error);
    if (status != LKS_OK)
        vector_truncate(target, length);
    return status;
}

lks_status lks_row_writer_add_column(lks_row_writer *writer, const char *column, const void *values,
                                     const lks_c_type *type, size_t count, lks_error *error)
{
    TRY_GIVEN(writer, error);
    TRY_GIVEN(column, error);
    TRY_GIVEN_ARRAY(values, count, error);
    const field *found;
    TRY(writer_check(writer->writer, error));
    TRY(field_find_child(&writer->schema, column, &found, error));
    if (!found)
        return fail_unknown_column(&writer->schema, column, error);
    TRY(append_column(writer, found, values, type, count, error));
    size_t shortest = SIZE_MAX, longest = 0;
    for (size_t i = 0; i < writer->pending.column_count; i++) {
        shortest = MIN(shortest, writer->pending.columns[i].length);
        longest = MAX(longest, writer->pending.columns[i].length);
    }
    writer->pending.row_count = shortest;
    writer->is_uneven = shortest != longest;
    return writer->is_uneven ? LKS_OK : flush_if_full(writer, error);
}

uint64_t lks_row_writer_count(const lks_row_writer *writer)
{
    return writer ? writer->flushed_rows + writer->pending.row_count : 0;
}

lks_status lks_row_writer_end_row_group(lks_row_writer *writer, lks_error *error)
{
    TRY_GIVEN(writer, error);
    TRY(flush(writer, error));
    return lks_writer_end_row_group(writer->writer, error);
}

lks_status lks_row_writer_set_metadata(lks_row_writer *writer, const char *key, const char *text,
                                       lks_error *error)
{
    TRY_GIVEN(writer, error);
    return lks_writer_set_metadata(writer->writer, key, text, error);
}

lks_status lks_row_writer_set_app_version(lks_row_writer *writer, int64_t version, lks_error *error)
{
    TRY_GIVEN(writer, error);
    return lks_writer_set_app_version(writer->writer, version, error);
}

void lks_row_writer_stats(lks_row_writer *writer, lks_write_stats *stats)
{
    lks_writer_stats(writer ? writer->writer : NULL, stats);
}

lks_status lks_row_writer_commit(lks_row_writer *writer, lks_error *error)
{
    TRY_GIVEN(writer, error);
    TRY(flush(writer, error));
    return lks_writer_commit(writer->writer, error);
}

lks_status lks_row_writer_finish(lks_row_writer *writer, lks_error *error)
{
    TRY_GIVEN(writer, error);
    TRY(flush(writer, error));
    return lks_writer_finish(writer->writer, error);
}

void lks_row_writer_close(lks_row_writer *writer)
{
    if (!writer || (writer->writer && writer_is_inherited(writer->writer)))
        return;
    batch_free(&writer->pending);
    lks_writer_close(writer->writer);
    region_free(&writer->scratch);
    arena_free(&writer->binding_memory);
    arena_free(&writer->memory);
    free(writer);
}

lks_status lks_write_rows(const char *uri, const void *rows, const lks_mapping *mapping,
                          size_t count, const lks_write_options *options, lks_error *error)
{
    lks_row_writer *writer;
    TRY(lks_row_writer_open(&writer, uri, mapping, NULL, options, error));
    lks_status status = lks_row_writer_add(writer, rows, mapping, count, error);
    if (status == LKS_OK)
        status = lks_row_writer_finish(writer, error);
    lks_row_writer_close(writer);
    return status;
}
