/* Rows that wait for their row group to fill. */
#include "writer/state.h"

#include "table/partition.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    PIECE_ROWS = 1024, /* fewer are copied together, so that pieces are worth their overhead */
    COPY_ROWS = 8192,
    MOST_OPEN_FILES = 64,
    MOST_OPEN_UPLOADS = 16 /* each holds a part in memory */
};
#define PIECE_SIZE (256 * KIB)

lks_status source_append(vector *values, const row_source *source, size_t column, lks_error *error)
{
    lks_status status =
        source->rows ? vector_append_range(values, &source->rows->columns[column],
                                           source->slice.first, source->slice.count, error)
                     : arrow_import_append(values, arrow_slice_child(source->slice, column), error);
    return error_prefix(error, status, "column \"%s\"", values->field->name);
}

static size_t source_size(const lks_writer *writer, const row_source *source)
{
    if (source->rows)
        return batch_memory(source->rows) / source->rows->row_count * source->slice.count;
    return arrow_import_size(&writer->schema, source->slice);
}

size_t source_fit(const lks_writer *writer, row_source *source, size_t most)
{
    size_t *count = &source->slice.count;
    size_t size = source_size(writer, source);
    for (; size > most + most / 16 && *count > 1; size = source_size(writer, source))
        *count = MAX((size_t)((uint128)*count * most / size), 1);
    return size;
}

static partition **find_slot(const partition_set *all, const char *folder)
{
    size_t slot = XXH3_64bits(folder, strlen(folder)) & (all->slot_count - 1);
    while (all->slots[slot] && strcmp(all->slots[slot]->folder, folder) != 0)
        slot = (slot + 1) & (all->slot_count - 1);
    return &all->slots[slot];
}

lks_status partition_find(partition_set *all, const char *folder, partition **found,
                          lks_error *error)
{
    if (2 * all->count >= all->slot_count) {
        all->slot_count = MAX(4 * all->slot_count, 16);
        TRY_ALLOC(all->slots = ARENA_NEW(&all->memory, partition *, all->slot_count), error);
        for (size_t i = 0; i < all->count; i++)
            *find_slot(all, all->items[i]->folder) = all->items[i];
    }
    partition **slot = find_slot(all, folder);
    if (!*slot) {
        partition *added = ARENA_NEW(&all->memory, partition, 1);
        TRY_ALLOC(added, error);
        TRY_ALLOC(added->folder = arena_string(&all->memory, folder), error);
        TRY_PUSH(&all->memory, all->items, all->count, added, error);
        *slot = added;
    }
    *found = *slot;
    return LKS_OK;
}

void partitions_clear(partition_set *all)
{
    for (size_t i = 0; i < all->count; i++) {
        row_group_free_pieces(&all->items[i]->waiting);
        batch_free(&all->items[i]->tail);
    }
    arena_free(&all->memory);
    *all = (partition_set){0};
}

static lks_status add_piece(partition *part, row_piece piece, lks_error *error)
{
    row_group *group = &part->waiting;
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

/* Past the limit on open files, each row group of a further partition becomes a file of its own. */
static lks_status submit(lks_writer *writer, partition *part, bool ends_file, lks_error *error)
{
    partition_set *all = &writer->partitions;
    destination *place = &writer->place;
    if (!part->file) {
        const char *path;
        TRY(destination_add_file(place, part->folder, &path, error));
        bool replaces = !place->is_folder && place->mode == LKS_WRITE_OVERWRITE;
        TRY(pipeline_add_file(writer->pipeline, path, replaces, &part->file, error));
        size_t most = place->store->operations.is_remote ? MOST_OPEN_UPLOADS : MOST_OPEN_FILES;
        ends_file |= ++all->open_files > most;
    }
    lks_bytes metadata;
    output_file *file = part->file;
    if (ends_file) {
        TRY(writer_encode_metadata(writer, &metadata, error));
        part->file = NULL;
        all->open_files--;
    }
    TRY(partition_seal_tail(part, error));
    all->size_waiting -= part->waiting.size;
    part->piece_capacity = 0;
    return pipeline_submit(writer->pipeline, file, &part->waiting, ends_file ? &metadata : NULL,
                           error);
}

static lks_status count_rows(lks_writer *writer, partition *part, size_t rows, size_t size,
                             lks_error *error)
{
    part->waiting.row_count += rows;
    part->waiting.size += size;
    writer->partitions.size_waiting += size;
    bool is_full = part->waiting.row_count >= writer->group_rows ||
                   part->waiting.size >= writer->group_size - writer->group_size / 16;
    return is_full ? submit(writer, part, false, error) : LKS_OK;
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

static lks_status copy_rows(lks_writer *writer, partition *part, const row_source *source,
                            lks_error *error)
{
    const field *schema = &writer->schema;
    if (!part->tail.columns)
        TRY(batch_init(&part->tail, schema->children, schema->child_count, writer->context, error));
    for (size_t i = 0; i < schema->child_count; i++)
        TRY(source_append(&part->tail.columns[i], source, i, error));
    return partition_note_rows(writer, part, source->slice.count, error);
}

lks_status take_unpartitioned(lks_writer *writer, row_source *source, lks_error *error)
{
    partition *part;
    TRY(partition_find(&writer->partitions, "", &part, error));
    size_t *count = &source->slice.count;
    *count = MIN(*count, writer->group_rows - part->waiting.row_count);
    bool copies = source->rows || writer->copies_input;
    *count = copies ? MIN(*count, COPY_ROWS) : *count;
    size_t size = source_fit(writer, source, writer->group_size - part->waiting.size);
    if (copies || (source->slice.array->length < PIECE_ROWS && size < PIECE_SIZE))
        return copy_rows(writer, part, source, error);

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
        TRY(submit(writer, all->items[i], false, error));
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
    for (size_t i = 0; i < writer->place.key_count; i++) {
        text_add_string(&folder, i > 0 ? "/" : "");
        partition_add_folder_name(&folder, &writer->place.keys[i], &(value){.kind = VALUE_NULL});
    }
    partition *part = NULL;
    lks_status status = folder.failed
                            ? FAIL_MEMORY(error)
                            : partition_find(&writer->partitions, text_view(&folder), &part, error);
    text_free(&folder);
    return status == LKS_OK ? submit(writer, part, true, error) : status;
}
