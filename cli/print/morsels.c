#include "print/morsels.h"

#include "progress.h"

#include <stdatomic.h>

/* A wide table gets larger morsels, so that each column still has a run of rows to work on. */
enum { MORSEL_BYTES = 192 << 10, MORSEL_BYTES_PER_COLUMN = 512 };

typedef struct shared_batch {
    struct ArrowArray array;
    atomic_size_t users;
} shared_batch;

static void batch_release(shared_batch *batch)
{
    if (batch && atomic_fetch_sub(&batch->users, 1) == 1) {
        batch->array.release(&batch->array);
        free(batch);
    }
}

static lks_status stream_failure(struct ArrowArrayStream *stream, int code, lks_error *error)
{
    if (lks_stream_error(stream, error) != LKS_OK)
        return error->status;
    return FAIL(error, LKS_ERROR_IO, "%s", strerror(code));
}

lks_status morsels_open(morsel_stream *input, struct ArrowArrayStream *stream,
                        const print_options *options, lks_error *error)
{
    *input = (morsel_stream){.stream = stream};
    int code = stream->get_schema(stream, &input->schema);
    if (code != 0)
        return stream_failure(stream, code, error);
    return column_open(&input->shape, &input->schema, options, error);
}

void morsels_close(morsel_stream *input)
{
    batch_release(input->batch);
    column_free(&input->shape);
    if (input->schema.release)
        input->schema.release(&input->schema);
    input->stream->release(input->stream);
}

/* Leaves no batch at the end of the stream. */
static lks_status next_batch(morsel_stream *input, lks_error *error)
{
    batch_release(input->batch);
    input->batch = NULL;
    input->next_row = 0;

    struct ArrowArray array;
    int code = input->stream->get_next(input->stream, &array);
    if (code != 0)
        return stream_failure(input->stream, code, error);
    if (!array.release)
        return LKS_OK;
    input->batch = malloc(sizeof *input->batch);
    if (!input->batch) {
        array.release(&array);
        return FAIL_MEMORY(error);
    }
    input->batch->array = array;
    atomic_init(&input->batch->users, 1);
    return LKS_OK;
}

lks_status morsels_next(morsel_stream *input, morsel *result, lks_error *error)
{
    *result = (morsel){0};
    while (!input->batch || input->next_row == (size_t)input->batch->array.length) {
        TRY(next_batch(input, error));
        if (!input->batch)
            return LKS_OK;
    }
    const struct ArrowArray *array = &input->batch->array;
    array_slice rest = {array, (size_t)array->offset + input->next_row,
                        (size_t)array->length - input->next_row};
    size_t wanted = MORSEL_BYTES + MORSEL_BYTES_PER_COLUMN * input->shape.child_count;
    array_slice rows = column_leading_rows(&input->shape, rest, wanted);
    *result = (morsel){input->batch, rows,
                       rows.count == 1 && column_estimate(&input->shape, rows) > 4 * wanted};
    atomic_fetch_add(&input->batch->users, 1);
    input->next_row += result->rows.count;
    input->rows_taken += result->rows.count;
    return LKS_OK;
}

void morsel_release(morsel *part)
{
    batch_release(part->batch);
    *part = (morsel){0};
}

/* Gives LKS_ERROR_CANCELLED if it runs out of time. */
static lks_status skip_the_rest(morsel_stream *input, lks_error *error)
{
    while (input->batch) {
        input->rows_taken += (uint64_t)input->batch->array.length - input->next_row;
        input->next_row = (size_t)input->batch->array.length;
        if (!progress_update(0, 0, ""))
            return LKS_ERROR_CANCELLED;
        TRY(next_batch(input, error));
    }
    return LKS_OK;
}

/* Reading on is quick for a small or finished result, and a count for one that metadata answers. */
lks_status morsels_count(morsel_stream *input, const print_options *options, uint64_t *count,
                         bool *is_exact, lks_error *error)
{
    enum { READING_MS = 100, COUNTING_MS = 400 };
    progress_give_up_after(options->reads_all ? 0 : options->count_rows ? READING_MS : COUNTING_MS);
    lks_status status = skip_the_rest(input, error);
    *count = input->rows_taken;
    *is_exact = status == LKS_OK;
    uint64_t counted;
    progress_give_up_after(COUNTING_MS);
    if (status == LKS_ERROR_CANCELLED && options->count_rows &&
        (*is_exact = options->count_rows(options->argument, &counted)))
        *count = counted;
    progress_give_up_after(0);
    return status == LKS_ERROR_CANCELLED ? LKS_OK : status;
}

lks_status print_stream(struct ArrowArrayStream *stream, const print_options *options,
                        lks_error *error)
{
    morsel_stream input;
    lks_status status = morsels_open(&input, stream, options, error);
    if (status == LKS_OK)
        status = options->format == FORMAT_TABLE ? print_table(&input, options, error)
                                                 : print_lines(&input, options, error);
    if (options->row_count)
        *options->row_count += input.rows_taken;
    morsels_close(&input);
    return status;
}
