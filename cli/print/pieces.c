#include "print/pieces.h"

#include "progress.h"

#include <stdatomic.h>

/* A wide table gets larger pieces, so that each column still has a run of rows to work on. */
enum { PIECE_BYTES = 192 << 10, PIECE_BYTES_PER_COLUMN = 512 };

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

lks_status pieces_open(piece_stream *input, struct ArrowArrayStream *stream,
                       const print_options *options, lks_error *error)
{
    *input = (piece_stream){.stream = stream};
    int code = stream->get_schema(stream, &input->schema);
    if (code != 0)
        return stream_failure(stream, code, error);
    return column_open(&input->shape, &input->schema, options, error);
}

void pieces_close(piece_stream *input)
{
    batch_release(input->batch);
    column_free(&input->shape);
    if (input->schema.release)
        input->schema.release(&input->schema);
    input->stream->release(input->stream);
}

/* Leaves no batch at the end of the stream. */
static lks_status next_batch(piece_stream *input, lks_error *error)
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

lks_status pieces_next(piece_stream *input, piece *result, lks_error *error)
{
    *result = (piece){0};
    while (!input->batch || input->next_row == (size_t)input->batch->array.length) {
        TRY(next_batch(input, error));
        if (!input->batch)
            return LKS_OK;
    }
    const struct ArrowArray *array = &input->batch->array;
    array_slice rest = {array, (size_t)array->offset + input->next_row,
                        (size_t)array->length - input->next_row};
    size_t wanted = PIECE_BYTES + PIECE_BYTES_PER_COLUMN * input->shape.child_count;
    array_slice rows = column_leading_rows(&input->shape, rest, wanted);
    *result = (piece){input->batch, rows,
                      rows.count == 1 && column_estimate(&input->shape, rows) > 4 * wanted};
    atomic_fetch_add(&input->batch->users, 1);
    input->next_row += result->rows.count;
    input->rows_taken += result->rows.count;
    return LKS_OK;
}

void piece_release(piece *part)
{
    batch_release(part->batch);
    *part = (piece){0};
}

/* Gives LKS_ERROR_CANCELLED if it runs out of time. */
static lks_status skip_the_rest(piece_stream *input, lks_error *error)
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
lks_status pieces_count(piece_stream *input, const print_options *options, uint64_t *count,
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
    piece_stream input;
    lks_status status = pieces_open(&input, stream, options, error);
    if (status == LKS_OK)
        status = options->format == FORMAT_TABLE ? print_table(&input, options, error)
                                                 : print_lines(&input, options, error);
    if (options->row_count)
        *options->row_count += input.rows_taken;
    pieces_close(&input);
    return status;
}
