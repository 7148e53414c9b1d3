/* As many rows as fill a core's cache are copied, in the order of their partitions, into a *run*.
 * Fewer are first gathered. A partition is read by joining its slices of all the runs. One file
 * serves all the partitions: each *chunk* in it holds rows of one, after a link to that one's chunk
 * before. So spilled rows leave nothing in memory. */
#include "operator/aggregate/partitioned_rows.h"

#include "operator/aggregate/key_hash.h"
#include "operator/batches.h"
#include "operator/spill.h"

#include <errno.h>
#include <stdlib.h>

enum { RUN_ROWS = 1 << 16, READ_BYTES = 128 << 10 };

typedef struct partitioned_run {
    batch rows;
    size_t row_bytes;
    uint32_t starts[PARTITION_COUNT + 1];
} partitioned_run;

static partitioned_run *runs_of(const partitioned_rows *rows)
{
    return (partitioned_run *)rows->runs.data;
}

/* The bits above these choose a slot in the partition's table. */
static size_t partition_of(uint64_t hash)
{
    return (uint8_t)(hash >> 24);
}

/* One loop finds the rows' places and another fills them. As one, each store would hold up the
 * next row's load. */
static void sort_picks(const uint64_t *hashes, size_t first, size_t count, uint32_t *next,
                       uint32_t *picks)
{
    uint32_t places[BLOCK_ROWS];
    for (size_t done = 0; done < count; done += BLOCK_ROWS) {
        const size_t rows = MIN(BLOCK_ROWS, count - done);
        for (size_t i = 0; i < rows; i++)
            places[i] = next[partition_of(hashes[done + i])]++;
        for (size_t i = 0; i < rows; i++)
            picks[places[i]] = (uint32_t)(first + done + i);
    }
}

lks_status partition_index_build(partition_index *index, const vector *const *keys,
                                 size_t key_count, size_t first, size_t count, uint64_t seed,
                                 lks_error *error)
{
    TRY(buffer_reserve(&index->picks, keys[0]->memory, count * sizeof(uint32_t), 0, error));
    TRY(buffer_reserve(&index->hashes, keys[0]->memory, count * sizeof(uint64_t), 0, error));
    uint64_t *hashes = (uint64_t *)index->hashes.data;
    TRY(key_hash_rows(keys, key_count, first, count, seed, hashes, error));
    uint32_t next[PARTITION_COUNT] = {0};
    for (size_t row = 0; row < count; row++)
        next[partition_of(hashes[row])]++;
    for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
        index->starts[partition + 1] = index->starts[partition] + next[partition];
        next[partition] = index->starts[partition];
    }
    sort_picks(hashes, first, count, next, (uint32_t *)index->picks.data);
    return LKS_OK;
}

void partition_index_free(partition_index *index)
{
    buffer_free(&index->picks);
    buffer_free(&index->hashes);
}

static void free_runs(partitioned_rows *rows)
{
    for (size_t i = 0; i < rows->run_count; i++)
        batch_free(&runs_of(rows)[i].rows);
    rows->run_count = rows->held_rows = rows->held_bytes = 0;
}

void partitioned_rows_free(partitioned_rows *rows)
{
    free_runs(rows);
    batch_free(&rows->pending);
    buffer_free(&rows->runs);
}

static lks_status start_pending(partitioned_rows *rows, const unpartitioned_rows *from,
                                lks_error *error)
{
    static const field word = {.name = "position", .type = TYPE_UINT64};
    TRY(batch_allocate(&rows->pending, from->column_count + 2, error));
    vector *columns = rows->pending.columns;
    bool keeps_hashes = false;
    for (size_t i = 0; i < from->column_count; i++) {
        if (from->columns[i])
            TRY(vector_init(&columns[i], from->columns[i]->field, rows->context, error));
        keeps_hashes |= i < rows->key_count && !type_fits_word(columns[i].field->type);
    }
    if (from->keeps_positions)
        TRY(vector_init(&columns[from->column_count], &word, rows->context, error));
    if (keeps_hashes)
        TRY(vector_init(&columns[from->column_count + 1], &word, rows->context, error));
    return LKS_OK;
}

/* The bytes of some rows' strings, once they are not coded. */
static size_t string_bytes(const vector *values, size_t first, size_t count)
{
    if (!type_is_variable(values->field->type))
        return 0;
    if (!values->dictionary)
        return (size_t)(vector_offsets(values)[first + count] - vector_offsets(values)[first]);
    const int32_t *offsets = vector_offsets(&values->dictionary->entries);
    const uint32_t *codes = vector_codes(values) + first;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (size_t)(offsets[codes[i] + 1] - offsets[codes[i]]);
    if (values->null_count == 0 || values->null_count == values->length)
        return values->null_count ? 0 : size;
    /* A null has the first entry's code, and none of its bytes. */
    size_t nulls = count - values->kernels->count_bits(values->validity.data, first, count);
    return size - nulls * (size_t)(offsets[1] - offsets[0]);
}

static size_t range_bytes(const unpartitioned_rows *from, size_t first, size_t count)
{
    size_t size = from->keeps_positions * sizeof(uint64_t) * count;
    for (size_t i = 0; i < from->column_count; i++) {
        const vector *values = from->columns[i];
        if (values && values->child_count)
            size += vector_memory(values) / values->length * count;
        else if (values)
            size += MAX(field_width(values->field), 4) * count + string_bytes(values, first, count);
    }
    return size;
}

/* Returns where `count` more words of a column that is present go, or NULL. */
static uint64_t *more_words(vector *values, size_t count, lks_status *status, lks_error *error)
{
    if (!values->field || (*status = vector_reserve(values, count, error)) != LKS_OK)
        return NULL;
    values->length += count;
    return (uint64_t *)values->values.data + values->length - count;
}

static lks_status fill_run(batch *run, const unpartitioned_rows *from, const partition_index *index,
                           lks_error *error)
{
    const uint32_t *picks = (const uint32_t *)index->picks.data;
    const size_t count = run->row_count = from->end - from->first;
    for (size_t i = 0; i < from->column_count; i++) {
        if (!from->columns[i])
            continue;
        size_t size = string_bytes(from->columns[i], from->first, count);
        if (size)
            TRY(vector_reserve_bytes(&run->columns[i], size + count, error));
        TRY(vector_append_picks(&run->columns[i], from->columns[i], picks, count, error));
        vector_shrink(&run->columns[i]);
    }
    lks_status status = LKS_OK;
    vector *last = &run->columns[run->column_count - 1];
    uint64_t *positions =
        from->keeps_positions ? more_words(last - 1, count, &status, error) : NULL;
    for (size_t i = 0; positions && i < count; i++)
        positions[i] = from->position + picks[i];
    TRY(status);
    uint64_t *hashes = more_words(last, count, &status, error);
    for (size_t i = 0; hashes && i < count; i++)
        hashes[i] = ((const uint64_t *)index->hashes.data)[picks[i] - from->first];
    return status;
}

static lks_status add_run(partitioned_rows *rows, const unpartitioned_rows *from, lks_error *error)
{
    const size_t had = rows->run_count * sizeof(partitioned_run), count = from->end - from->first;
    TRY(buffer_reserve(&rows->runs, rows->context->memory, had + sizeof(partitioned_run), had,
                       error));
    partitioned_run *run = &runs_of(rows)[rows->run_count++];
    TRY(batch_init_like(&run->rows, &rows->pending, rows->context, error));
    partition_index index = {0};
    lks_status status = partition_index_build(&index, from->columns, rows->key_count, from->first,
                                              count, rows->seed, error);
    if (status == LKS_OK)
        status = fill_run(&run->rows, from, &index, error);
    partition_index_free(&index);
    memcpy(run->starts, index.starts, sizeof run->starts);
    size_t bytes = batch_memory(&run->rows);
    run->row_bytes = bytes / count;
    rows->held_rows += count;
    rows->held_bytes += bytes + sizeof *run;
    return status;
}

lks_status partitioned_rows_sort(partitioned_rows *rows, lks_error *error)
{
    batch *pending = &rows->pending;
    if (pending->row_count == 0)
        return LKS_OK;
    const vector **columns = batch_column_list(pending);
    TRY_ALLOC(columns, error);
    /* Their positions are a column like any other. */
    unpartitioned_rows all = {columns, pending->column_count - 1, .end = pending->row_count};
    lks_status status = add_run(rows, &all, error);
    free((void *)columns);
    batch_clear(pending);
    rows->pending_bytes = 0;
    return status;
}

static lks_status add_to_pending(batch *pending, const unpartitioned_rows *from, lks_error *error)
{
    const size_t count = from->end - from->first;
    for (size_t i = 0; i < from->column_count; i++) {
        if (from->columns[i])
            TRY(vector_append_range(&pending->columns[i], from->columns[i], from->first, count,
                                    error));
    }
    lks_status status = LKS_OK;
    uint64_t *positions = more_words(&pending->columns[from->column_count], count, &status, error);
    for (size_t i = 0; positions && i < count; i++)
        positions[i] = from->position + from->first + i;
    pending->row_count += count;
    return status;
}

static bool is_worth_a_run(const partitioned_rows *rows, size_t count, size_t bytes)
{
    return count >= RUN_ROWS / 2 || bytes >= rows->run_bytes / 2;
}

lks_status partitioned_rows_add(partitioned_rows *rows, unpartitioned_rows *from, lks_error *error)
{
    if (!rows->pending.columns)
        TRY(start_pending(rows, from, error));
    unpartitioned_rows taken = *from;
    const size_t end = MIN(from->end, from->first + RUN_ROWS);
    size_t bytes = 0;
    for (size_t count; from->first < end && bytes < rows->run_bytes; from->first += count) {
        count = MIN(BLOCK_ROWS, end - from->first);
        bytes += range_bytes(from, from->first, count);
    }
    taken.end = from->first;
    bool is_direct = is_worth_a_run(rows, taken.end - taken.first, bytes);
    for (size_t k = 0; k < rows->key_count; k++) {
        const dictionary *coded = from->columns[k]->dictionary;
        is_direct &= !coded || coded->entries.length <= taken.end - taken.first;
    }
    if (is_direct)
        return add_run(rows, &taken, error);
    TRY(add_to_pending(&rows->pending, &taken, error));
    rows->pending_bytes += bytes;
    return is_worth_a_run(rows, rows->pending.row_count, rows->pending_bytes)
               ? partitioned_rows_sort(rows, error)
               : LKS_OK;
}

static lks_status pass_on(batch *joined, const partition_reader *reader, lks_error *error)
{
    TRY(monitor_check(reader->watch, error));
    if (joined->row_count)
        TRY(reader->take(reader->argument, joined, error));
    batch_clear(joined);
    return LKS_OK;
}

static void fetch_bytes(const uint8_t *data, size_t first, size_t end)
{
    enum { LINE = 64, MOST = 16 << 10 };
    for (size_t at = first; at < MIN(end, first + MOST); at += LINE)
        __builtin_prefetch(data + at);
}

/* Slices are too short for the processor to fetch them ahead by itself. Strings take two steps. */
static void fetch_slice(const partitioned_run *run, partition_span span, bool has_offsets)
{
    const size_t first = run->starts[span.first], end = run->starts[span.first + span.count];
    for (size_t i = 0; i < run->rows.column_count; i++) {
        const vector *values = &run->rows.columns[i];
        bool is_text = values->field && type_is_variable(values->field->type);
        size_t width = is_text ? sizeof(int32_t) : values->field ? field_width(values->field) : 0;
        if (!has_offsets)
            fetch_bytes(values->values.data, first * width, (end + 1) * width);
        else if (is_text)
            fetch_bytes(values->bytes.data, (size_t)vector_offsets(values)[first],
                        (size_t)vector_offsets(values)[end]);
    }
}

static lks_status join_slices(const partitioned_rows *rows, partition_span span, batch *joined,
                              const partition_reader *reader, lks_error *error)
{
    TRY(batch_init_like(joined, &rows->pending, rows->context, error));
    for (size_t i = 0; i < rows->run_count; i++) {
        const partitioned_run *run = &runs_of(rows)[i];
        for (size_t ahead = 1; ahead <= 2 && i + ahead < rows->run_count; ahead++)
            fetch_slice(run + ahead, span, ahead == 1);
        size_t first = run->starts[span.first];
        TRY(batch_append_range(joined, &run->rows, first,
                               run->starts[span.first + span.count] - first, error));
        if (joined->row_count * run->row_bytes >= MIN(READ_BYTES, rows->run_bytes))
            TRY(pass_on(joined, reader, error));
    }
    return pass_on(joined, reader, error);
}

lks_status partitioned_rows_read_held(const partitioned_rows *rows, partition_span span,
                                      const partition_reader *reader, lks_error *error)
{
    if (rows->run_count == 0)
        return LKS_OK;
    batch joined = {0};
    lks_status status = join_slices(rows, span, &joined, reader, error);
    batch_free(&joined);
    return status;
}

typedef struct chunk_writer {
    partitioned_rows *rows;
    size_t partition;
} chunk_writer;

/* The file is locked, and stands at its end. */
static lks_status write_chunk(void *argument, const batch *chunk, lks_error *error)
{
    const chunk_writer *writer = argument;
    partitioned_rows *rows = writer->rows;
    off_t *link = &rows->last_chunk[writer->partition], start = ftello(*rows->file);
    if (start < 0 || fwrite(link, sizeof *link, 1, *rows->file) != 1)
        return fail_spill("write", error);
    *link = start + 1;
    return spill_write_columns(*rows->file, chunk, error);
}

static lks_status write_chunks(partitioned_rows *rows, partition_span span, lks_error *error)
{
    if (fseeko(*rows->file, 0, SEEK_END) != 0)
        return fail_spill("write", error);
    const off_t start = ftello(*rows->file);
    for (size_t i = 0; i < span.count; i++) {
        chunk_writer writer = {rows, (span.first + i) % PARTITION_COUNT};
        TRY(partitioned_rows_read_held(rows, (partition_span){writer.partition, 1},
                                       &(partition_reader){write_chunk, &writer, NULL}, error));
    }
    rows->written_bytes += (size_t)(ftello(*rows->file) - start);
    return fflush(*rows->file) == 0 ? LKS_OK : fail_spill("write", error);
}

lks_status partitioned_rows_release(partitioned_rows *rows, partition_span spilled,
                                    lks_error *error)
{
    if (spilled.count > 0 && rows->run_count > 0) {
        if (!*rows->file)
            TRY(os_temporary_file(rows->file, error));
        os_lock_stream(*rows->file);
        lks_status status = write_chunks(rows, spilled, error);
        os_unlock_stream(*rows->file);
        TRY(status);
    }
    free_runs(rows);
    return LKS_OK;
}

/* Moves `*link` on to the chunk before. The file is locked. */
static lks_status read_chunk(FILE *file, off_t *link, batch *chunk, lks_error *error)
{
    errno = 0;
    if (fseeko(file, *link - 1, SEEK_SET) != 0 || fread(link, sizeof *link, 1, file) != 1)
        return fail_spill("read", error);
    return spill_read_columns(file, chunk, error);
}

static lks_status read_chunks(const partitioned_rows *rows, size_t partition, batch *chunk,
                              const partition_reader *reader, lks_error *error)
{
    FILE *file = *rows->file;
    TRY(batch_init_like(chunk, &rows->pending, rows->context, error));
    for (off_t link = rows->last_chunk[partition]; link > 0;) {
        os_lock_stream(file);
        lks_status status = read_chunk(file, &link, chunk, error);
        os_unlock_stream(file);
        TRY(status);
        TRY(pass_on(chunk, reader, error));
    }
    return LKS_OK;
}

lks_status partitioned_rows_read_spilled(const partitioned_rows *rows, size_t partition,
                                         const partition_reader *reader, lks_error *error)
{
    if (rows->last_chunk[partition] == 0)
        return LKS_OK;
    batch chunk = {0};
    lks_status status = read_chunks(rows, partition, &chunk, reader, error);
    batch_free(&chunk);
    return status;
}
