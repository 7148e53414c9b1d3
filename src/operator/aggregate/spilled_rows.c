/* Rows gather in memory. Each *flush* appends them to the file partition by partition, and notes
 * where each part begins, so one file serves all the partitions. */
#include "operator/aggregate/spilled_rows.h"

#include "operator/aggregate/grouper.h"
#include "operator/batches.h"
#include "operator/spill.h"

enum { NO_ROWS = -1 };

static void find_partitions(const batch *keys, uint8_t *partitions)
{
    uint64_t hashes[BLOCK_ROWS];
    for (size_t first = 0; first < keys->row_count; first += BLOCK_ROWS) {
        size_t count = MIN(BLOCK_ROWS, keys->row_count - first);
        grouper_hash_keys(keys, first, count, hashes);
        for (size_t i = 0; i < count; i++)
            partitions[first + i] = (uint8_t)((hashes[i] >> 32) * PARTITION_COUNT >> 32);
    }
}

lks_status partition_index_build(partition_index *index, const batch *keys, memory_pool *memory,
                                 lks_error *error)
{
    const size_t count = keys->row_count;
    buffer partitions = {0};
    TRY(buffer_reserve(&index->picks, memory, count * sizeof(uint32_t), 0, error));
    TRY(buffer_reserve(&partitions, memory, count, 0, error));
    find_partitions(keys, partitions.data);
    uint32_t next[PARTITION_COUNT] = {0}, *picks = (uint32_t *)index->picks.data;
    for (size_t row = 0; row < count; row++)
        next[partitions.data[row]]++;
    index->starts[0] = 0;
    for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
        index->starts[partition + 1] = index->starts[partition] + next[partition];
        next[partition] = index->starts[partition];
    }
    for (size_t row = 0; row < count; row++)
        picks[next[partitions.data[row]]++] = (uint32_t)row;
    buffer_free(&partitions);
    return LKS_OK;
}

/* Leaves `rows`, which may be zeroed, with the columns of `model` and no rows. */
static lks_status start_like(batch *rows, const batch *model, lks_context *context,
                             lks_error *error)
{
    if (!rows->columns)
        TRY(batch_allocate(rows, model->column_count, error));
    rows->row_count = 0;
    for (size_t i = 0; i < model->column_count; i++) {
        if (rows->columns[i].field)
            vector_clear(&rows->columns[i]);
        else if (model->columns[i].field)
            TRY(vector_init(&rows->columns[i], model->columns[i].field, context, error));
    }
    return LKS_OK;
}

static lks_status append_picks(batch *rows, const batch *from, const uint32_t *picks, size_t count,
                               lks_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        if (rows->columns[i].field)
            TRY(vector_append_picks(&rows->columns[i], &from->columns[i], picks, count, error));
    }
    rows->row_count += count;
    return LKS_OK;
}

lks_status sparse_batch_pick(batch *rows, const batch *from, const uint32_t *picks, size_t count,
                             lks_context *context, lks_error *error)
{
    TRY(start_like(rows, from, context, error));
    return append_picks(rows, from, picks, count, error);
}

static off_t *offsets_of(const spilled_rows *spill, size_t flush)
{
    return (off_t *)spill->offsets.data + flush * PARTITION_COUNT;
}

/* The file is locked. */
static lks_status write_parts(spilled_rows *spill, const partition_index *index, batch *part,
                              lks_error *error)
{
    FILE *file = *spill->file;
    off_t *offsets = offsets_of(spill, spill->flush_count);
    if (fseeko(file, 0, SEEK_END) != 0)
        return fail_spill("write", error);
    off_t start = ftello(file);
    for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
        size_t count;
        const uint32_t *picks = partition_picks(index, partition, &count);
        offsets[partition] = count ? ftello(file) : NO_ROWS;
        if (count == 0)
            continue;
        TRY(sparse_batch_pick(part, &spill->pending, picks, count, spill->context, error));
        TRY(spill_write_columns(file, part, error));
    }
    spill->written_bytes += (size_t)(ftello(file) - start);
    spill->flush_count++;
    return fflush(file) == 0 ? LKS_OK : fail_spill("write", error);
}

lks_status spilled_rows_flush(spilled_rows *spill, lks_error *error)
{
    if (spill->pending.row_count == 0)
        return LKS_OK;
    if (!*spill->file)
        TRY(os_temporary_file(spill->file, error));
    memory_pool *memory = spill->context->memory;
    const size_t size = PARTITION_COUNT * sizeof(off_t), had = spill->flush_count * size;
    TRY(buffer_reserve(&spill->offsets, memory, had + size, had, error));
    batch keys = spill->pending, part = {0};
    keys.column_count = spill->key_count;
    partition_index index = {0};
    lks_status status = partition_index_build(&index, &keys, memory, error);
    if (status == LKS_OK) {
        os_lock_stream(*spill->file);
        status = write_parts(spill, &index, &part, error);
        os_unlock_stream(*spill->file);
    }
    buffer_free(&index.picks);
    batch_free(&part);
    TRY(status);
    /* A new batch gives back the memory, and keeps the columns' types. */
    batch written = batch_take(&spill->pending);
    status = start_like(&spill->pending, &written, spill->context, error);
    batch_free(&written);
    return status;
}

lks_status spilled_rows_add(spilled_rows *spill, const batch *from, const uint32_t *picks,
                            size_t count, lks_error *error)
{
    if (!spill->pending.columns)
        TRY(start_like(&spill->pending, from, spill->context, error));
    TRY(append_picks(&spill->pending, from, picks, count, error));
    return batch_memory(&spill->pending) > spill->pending_limit ? spilled_rows_flush(spill, error)
                                                                : LKS_OK;
}

lks_status spilled_rows_read(const spilled_rows *spill, size_t flush, size_t partition, batch *rows,
                             lks_error *error)
{
    TRY(start_like(rows, &spill->pending, spill->context, error));
    off_t offset = offsets_of(spill, flush)[partition];
    if (offset == NO_ROWS)
        return LKS_OK;
    FILE *file = *spill->file;
    os_lock_stream(file);
    lks_status status = fseeko(file, offset, SEEK_SET) == 0 ? spill_read_columns(file, rows, error)
                                                            : fail_spill("read", error);
    os_unlock_stream(file);
    return status;
}

void spilled_rows_free(spilled_rows *spill)
{
    batch_free(&spill->pending);
    buffer_free(&spill->offsets);
    spill->flush_count = 0;
}
