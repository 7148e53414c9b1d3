/* Rows that wait for their row group to fill. */
#include "writer/state.h"

#include "base/bytes.h"
#include "table/partition.h"

#include <assert.h>
#include <stdlib.h>

enum {
    PIECE_ROWS = 1024, /* fewer are copied together, so that pieces are worth their overhead */
    COPY_ROWS = 1 << 16,
    WORTH_THREADS = 8192,
    MOST_OPEN_FILES = 64,
    MOST_OPEN_UPLOADS = 16 /* each holds a part in memory */
};
#define PIECE_SIZE (256 * KIB)

lks_status source_append(vector *values, const incoming_rows *source, size_t column,
                         lks_error *error)
{
    lks_status status =
        source->rows ? vector_append_range(values, &source->rows->columns[column],
                                           source->slice.first, source->slice.count, error)
                     : arrow_import_append(values, arrow_slice_child(source->slice, column), error);
    return error_prefix(error, status, "column \"%s\"", values->field->name);
}

static size_t source_size(const lks_writer *writer, const incoming_rows *source)
{
    if (source->rows)
        return batch_memory(source->rows) / source->rows->row_count * source->slice.count;
    return arrow_import_size(&writer->given, source->slice);
}

size_t source_fit(const lks_writer *writer, incoming_rows *source, size_t most)
{
    size_t *count = &source->slice.count;
    size_t size = source_size(writer, source);
    for (; size > most + most / 16 && *count > 1; size = source_size(writer, source))
        *count = MAX((size_t)((uint128)*count * most / size), 1);
    return size;
}

lks_status partition_find(partition_set *all, const char *folder, partition **found,
                          lks_error *error)
{
    assert(all->folders.count == all->count);
    uint32_t number = text_index_find(&all->folders, str_of(folder));
    if (number == TEXT_NOT_FOUND) {
        partition *added = ARENA_NEW(&all->memory, partition, 1);
        TRY_ALLOC(added, error);
        TRY_ALLOC(added->folder = arena_string(&all->memory, folder), error);
        size_t count = all->folders.count;
        TRY_PUSH(&all->memory, all->by_folder, count, added, error);
        TRY_PUSH(&all->memory, all->items, all->count, added, error);
        TRY(text_index_add(&all->folders, str_of(added->folder), NULL, &number, error));
    }
    *found = all->by_folder[number];
    assert(strcmp((*found)->folder, folder) == 0);
    return LKS_OK;
}

void partitions_clear(partition_set *all)
{
    for (size_t i = 0; i < all->count; i++) {
        output_group_free_rows(&all->items[i]->waiting);
        batch_free(&all->items[i]->tail);
    }
    text_index_free(&all->folders);
    arena_free(&all->memory);
    *all = (partition_set){0};
}

static lks_status add_piece(partition *part, row_piece piece, lks_error *error)
{
    output_group *group = &part->waiting;
    if (group->piece_count == part->piece_capacity) {
        size_t capacity = 2 * part->piece_capacity + 1;
        row_piece *pieces = realloc(group->pieces, capacity * sizeof *pieces);
        TRY_ALLOC(pieces, error);
        group->pieces = pieces;
        part->piece_capacity = capacity;
    }
    group->pieces[group->piece_count++] = piece;
    return LKS_OK;
}

lks_status partition_seal_tail(partition *part, lks_error *error)
{
    if (part->tail.row_count == 0)
        return LKS_OK;
    TRY(add_piece(part, (row_piece){.rows = part->tail}, error));
    part->tail = (batch){0};
    part->tail_size = 0;
    return LKS_OK;
}

static lks_status start_file(lks_writer *writer, partition *part, lks_error *error)
{
    committer *place = writer->destination;
    new_file file = {.access = place->access};
    part->group_count = part->size_given = 0;
    part->size_due = writer->file_size;
    TRY(removal_limit_access(&writer->old_rows, part->folder, &file.access, error));
    TRY(place->operations->add_file(place, (file_place){.folder = part->folder}, &file.path,
                                    &file.number, error));
    return pipeline_add_file(writer->pipeline, &file, &part->file, error);
}

static void drop_waiting(partition_set *all, partition *part)
{
    all->size_waiting -= part->waiting.size;
    output_group_free_rows(&part->waiting);
    batch_free(&part->tail);
    *part = (partition){.folder = part->folder};
}

/* Past the limit on open files, each row group of a further partition becomes a file of its own. */
static lks_status submit(lks_writer *writer, partition *part, bool ends_file, lks_error *error)
{
    partition_set *all = &writer->partitions;
    committer *place = writer->destination;
    if (writer->old_rows.is_dry_run) {
        drop_waiting(all, part);
        return LKS_OK;
    }
    if (!part->file) {
        TRY(start_file(writer, part, error));
        size_t most = place->target.store->costs.has_latency ? MOST_OPEN_UPLOADS : MOST_OPEN_FILES;
        ends_file |= ++all->open_files > most;
    }
    part->size_given += part->waiting.size;
    part->group_count += part->waiting.row_count > 0;
    lks_bytes metadata;
    output_file *file = part->file;
    if (ends_file) {
        if (place->operations->before_publishing)
            TRY(place->operations->before_publishing(place, error));
        TRY(writer_encode_metadata(writer, part->group_count <= 1, &metadata, error));
        part->file = NULL;
        all->open_files--;
    }
    TRY(partition_seal_tail(part, error));
    all->size_waiting -= part->waiting.size;
    part->piece_capacity = 0;
    return pipeline_submit(writer->pipeline, file, &part->waiting, ends_file ? &metadata : NULL,
                           error);
}

/* How well rows compress shows only once they are written. So whenever a file may be full, its rows
 * are waited for, which takes two or three times and gives the same files in every run. */
static lks_status submit_and_measure(lks_writer *writer, partition *part, lks_error *error)
{
    TRY(submit(writer, part, false, error));
    if (!part->file || writer->file_size == 0 || part->size_given < part->size_due)
        return LKS_OK;
    TRY(pipeline_drain(writer->pipeline, error));
    uint64_t size = pipeline_file_size(part->file);
    if (size >= writer->file_size - writer->file_size / 8)
        return submit(writer, part, true, error);
    part->size_due =
        (uint64_t)MIN((uint128)part->size_given * writer->file_size / size, UINT64_MAX);
    return LKS_OK;
}

static lks_status count_rows(lks_writer *writer, partition *part, size_t rows, size_t size,
                             lks_error *error)
{
    part->waiting.row_count += rows;
    part->waiting.size += size;
    writer->partitions.size_waiting += size;
    bool is_full = part->waiting.row_count >= writer->group_rows ||
                   part->waiting.size >= writer->group_size - writer->group_size / 16;
    return is_full ? submit_and_measure(writer, part, error) : LKS_OK;
}

lks_status partition_note_rows(lks_writer *writer, partition *part, size_t rows, lks_error *error)
{
    part->tail.row_count += rows;
    size_t size = batch_memory(&part->tail) - part->tail_size;
    part->tail_size += size;
    if (part->tail.row_count >= PIECE_ROWS)
        TRY(partition_seal_tail(part, error));
    return count_rows(writer, part, rows, size, error);
}

static lks_status copy_rows(lks_writer *writer, partition *part, const incoming_rows *source,
                            lks_error *error)
{
    const field *schema = &writer->schema;
    if (!part->tail.columns)
        TRY(batch_init(&part->tail, schema->children, schema->child_count, writer->context, error));
    for (size_t i = 0; i < schema->child_count; i++)
        TRY(source_append(&part->tail.columns[i], source, i, error));
    return partition_note_rows(writer, part, source->slice.count, error);
}

static bool is_coded(const vector *values)
{
    for (size_t i = 0; i < values->child_count; i++) {
        if (is_coded(&values->children[i]))
            return true;
    }
    return values->dictionary != NULL;
}

typedef struct shredding {
    lks_writer *writer;
    output_group *group;
    const incoming_rows *source;
} shredding;

static lks_status shred_column(lks_writer *writer, output_group *group, const column_plan *column,
                               const incoming_rows *source, lks_error *error)
{
    vector *own = &writer->columns.columns[column->index];
    const vector *values = source->rows ? &source->rows->columns[column->index] : own;
    span rows = {0, source->slice.count};
    if (!source->rows) {
        TRY(arrow_import_borrow(own, arrow_slice_child(source->slice, column->index), error));
    } else if (is_coded(values)) {
        vector_clear(own);
        TRY(vector_append_range(own, values, source->slice.first, rows.count, error));
        values = own;
    } else {
        rows.first = source->slice.first;
    }
    for (size_t i = 0; i < column->leaf_count; i++)
        TRY(leaf_data_add(&group->leaves[column->first_leaf + i], values, rows, error));
    return LKS_OK;
}

static lks_status shred_task(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const shredding *self = argument;
    const column_plan *column = &self->writer->plan.columns[index];
    return error_prefix(error, shred_column(self->writer, self->group, column, self->source, error),
                        "column \"%s\"", self->writer->schema.children[column->index].name);
}

/* A group that is an eighth full will probably fill, and growing by steps would copy it again. */
static void expect_full_group(const lks_writer *writer, output_group *group, size_t rows,
                              size_t size)
{
    size_t enough_rows = writer->group_rows / 8, enough_size = writer->group_size / 8;
    if (group->row_count >= enough_rows || group->size >= enough_size ||
        (rows < enough_rows && size < enough_size))
        return;
    size_t fitting = (size_t)((uint128)rows * writer->group_size / MAX(size, 1));
    for (size_t i = 0; i < group->leaf_count; i++)
        leaf_data_expect(&group->leaves[i], MAX(MIN(fitting, writer->group_rows), rows),
                         writer->group_size);
}

/* Rows that must be copied anyway go straight to their leaves, while they are in the cache. */
static lks_status shred_rows(lks_writer *writer, partition *part, const incoming_rows *source,
                             lks_error *error)
{
    const write_plan *plan = &writer->plan;
    output_group *group = &part->waiting;
    TRY(output_group_make_leaves(group, plan, error));
    size_t width = source->slice.count >= WORTH_THREADS ? writer->context->thread_count : 1;
    lks_status status = parallel_for(writer->context->threads, plan->column_count, width,
                                     shred_task, &(shredding){writer, group, source}, NULL, error);
    TRY(store_blame(writer->destination->target.store, writer->destination->target.path, status,
                    error));
    size_t size = 0;
    for (size_t i = 0; i < group->leaf_count; i++)
        size += leaf_data_size(&group->leaves[i]);
    expect_full_group(writer, group, group->leaves->row_count, size);
    return count_rows(writer, part, source->slice.count, size - group->size, error);
}

lks_status take_unpartitioned(lks_writer *writer, incoming_rows *source, lks_error *error)
{
    partition *part;
    TRY(partition_find(&writer->partitions, "", &part, error));
    size_t *count = &source->slice.count;
    *count = MIN(*count, writer->group_rows - part->waiting.row_count);
    bool copies = source->rows || writer->copies_input;
    *count = copies ? MIN(*count, COPY_ROWS) : *count;
    size_t size = source_fit(writer, source, writer->group_size - part->waiting.size);
    if (copies || (source->slice.array->length < PIECE_ROWS && size < PIECE_SIZE)) {
        bool may_shred = part->waiting.piece_count == 0 && writer->plan.sorted_by_count == 0;
        return may_shred ? shred_rows(writer, part, source, error)
                         : copy_rows(writer, part, source, error);
    }

    TRY(partition_seal_tail(part, error));
    TRY(add_piece(part, (row_piece){.slice = source->slice, .owner = source->owner}, error));
    shared_retain(source->owner);
    return count_rows(writer, part, *count, size, error);
}

static int largest_first(const void *a, const void *b)
{
    const partition *first = *(partition *const *)a;
    const partition *second = *(partition *const *)b;
    if (first->waiting.size != second->waiting.size)
        return first->waiting.size > second->waiting.size ? -1 : 1;
    return strcmp(first->folder, second->folder);
}

lks_status partitions_relieve(lks_writer *writer, lks_error *error)
{
    partition_set *all = &writer->partitions;
    if (all->size_waiting <= writer->most_waiting)
        return LKS_OK;
    qsort((void *)all->items, all->count, sizeof(partition *), largest_first);
    for (size_t i = 0; all->size_waiting > writer->most_waiting / 4 * 3; i++)
        TRY(submit_and_measure(writer, all->items[i], error));
    return LKS_OK;
}

lks_status partitions_flush(lks_writer *writer, bool ends_files, lks_error *error)
{
    const partition_set *all = &writer->partitions;
    for (size_t i = 0; i < all->count; i++) {
        partition *part = all->items[i];
        if (part->waiting.row_count > 0 || (ends_files && part->file))
            TRY(submit(writer, part, ends_files, error));
    }
    return LKS_OK;
}

/* It goes in the partition of nulls, as some engines want every file at the same depth. */
lks_status partitions_add_empty_file(lks_writer *writer, lks_error *error)
{
    text_builder folder = {0};
    for (size_t i = 0; i < writer->written.key_count; i++) {
        text_add_string(&folder, i > 0 ? "/" : "");
        partition_add_folder_name(&folder, &writer->written.keys[i], &(value){.kind = VALUE_NULL});
    }
    partition *part = NULL;
    lks_status status = folder.failed
                            ? FAIL_MEMORY(error)
                            : partition_find(&writer->partitions, text_view(&folder), &part, error);
    text_free(&folder);
    return status == LKS_OK ? submit(writer, part, true, error) : status;
}
