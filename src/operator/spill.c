#include "operator/spill.h"

#include "operator/batches.h"

#include <errno.h>

typedef struct vector_header {
    size_t length, null_count;
    size_t sizes[3]; /* of the validity, values and bytes that follow */
} vector_header;

lks_status fail_spill(const char *action, lks_error *error)
{
    return FAIL(error, LKS_ERROR_IO,
                "cannot %s a temporary file: %s; set TMPDIR to a folder with more room, "
                "or raise the memory limit",
                action, errno ? strerror(errno) : "it was cut short");
}

static vector_header header_of(const vector *values)
{
    type_id type = values->field->type;
    size_t length = values->length;
    vector_header header = {
        length, values->null_count, {0, length * field_width(values->field), 0}};
    if (values->null_count && type != TYPE_NULL)
        header.sizes[0] = divide_up(length, 8);
    if (type == TYPE_BOOL)
        header.sizes[1] = divide_up(length, 8);
    if (type_is_variable(type) || type == TYPE_LIST || type == TYPE_MAP)
        header.sizes[1] = (length + 1) * sizeof(int32_t);
    if (type_is_variable(type))
        header.sizes[2] = (size_t)vector_offsets(values)[length];
    return header;
}

static bool write_vector(FILE *file, const vector *values)
{
    vector_header header = header_of(values);
    const buffer *parts[] = {&values->validity, &values->values, &values->bytes};
    bool is_written = fwrite(&header, sizeof header, 1, file) == 1;
    for (size_t i = 0; is_written && i < COUNT_OF(parts); i++)
        is_written = header.sizes[i] == 0 || fwrite(parts[i]->data, header.sizes[i], 1, file) == 1;
    for (size_t i = 0; is_written && i < values->child_count; i++)
        is_written = write_vector(file, &values->children[i]);
    return is_written;
}

lks_status spill_write_columns(FILE *file, const batch *rows, lks_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        if (rows->columns[i].field && !write_vector(file, &rows->columns[i]))
            return fail_spill("write", error);
    }
    return LKS_OK;
}

lks_status spill_write(spilled_run *run, const batch *rows, lks_error *error)
{
    if (!run->file)
        TRY(os_temporary_file(&run->file, error));
    TRY(spill_write_columns(run->file, rows, error));
    run->batch_count++;
    return LKS_OK;
}

void spill_close(spilled_run *run)
{
    if (run->file)
        (void)fclose(run->file);
    *run = (spilled_run){0};
}

static lks_status read_vector(FILE *file, vector *values, lks_error *error)
{
    vector_header header;
    buffer *parts[] = {&values->validity, &values->values, &values->bytes};
    errno = 0;
    if (fread(&header, sizeof header, 1, file) != 1)
        return fail_spill("read", error);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (header.sizes[i] == 0)
            continue;
        TRY(buffer_reserve(parts[i], values->memory, header.sizes[i], 0, error));
        if (fread(parts[i]->data, header.sizes[i], 1, file) != 1)
            return fail_spill("read", error);
    }
    values->length = header.length;
    values->null_count = header.null_count;
    for (size_t i = 0; i < values->child_count; i++)
        TRY(read_vector(file, &values->children[i], error));
    return LKS_OK;
}

lks_status spill_read_columns(FILE *file, batch *rows, lks_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        if (rows->columns[i].field)
            TRY(read_vector(file, &rows->columns[i], error));
    }
    rows->row_count = rows->columns[0].length;
    return LKS_OK;
}

static lks_status read_block(spilled_run *run, batch *rows, lks_error *error)
{
    TRY(spill_read_columns(run->file, rows, error));
    if (--run->batch_count == 0)
        spill_close(run);
    return LKS_OK;
}

lks_status merge_start(run_merge *merge, spilled_run *runs, size_t count, const batch *model,
                       lks_error *error)
{
    merge->count = count;
    for (size_t i = 0; i < count; i++) {
        merge->runs[i] = runs[i];
        merge->ranges[i] = (row_range){0};
        runs[i] = (spilled_run){0};
    }
    for (size_t i = 0; i < count; i++) {
        if (fflush(merge->runs[i].file) != 0 || fseek(merge->runs[i].file, 0, SEEK_SET) != 0)
            return fail_spill("write", error);
        TRY(batch_init_like(&merge->blocks[i], model, merge->sorted.setting->context, error));
    }
    return LKS_OK;
}

static int compare_to_last(const run_merge *merge, size_t run, size_t row, size_t other)
{
    const batch *block = &merge->blocks[other];
    return rows_compare(merge->sorted.order, &merge->blocks[run], row, block, block->row_count - 1);
}

/* The end of the rows of `run` that come no later than the last in the block of `cutoff`. */
static size_t end_of_safe_rows(const run_merge *merge, size_t run, size_t cutoff)
{
    size_t low = merge->ranges[run].begin, high = merge->blocks[run].row_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = compare_to_last(merge, run, middle, cutoff);
        if (order < 0 || (order == 0 && run <= cutoff))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* No unread row can precede the earliest of the blocks' last rows: all up to it are sorted. */
static lks_status start_round(run_merge *merge, lks_error *error)
{
    size_t cutoff = SIZE_MAX;
    for (size_t i = 0; i < merge->count; i++) {
        batch *block = &merge->blocks[i];
        merge->ranges[i].begin = merge->ranges[i].end;
        if (merge->ranges[i].begin == block->row_count && merge->runs[i].batch_count) {
            TRY(read_block(&merge->runs[i], block, error));
            merge->ranges[i].begin = 0;
        }
        if (merge->runs[i].batch_count &&
            (cutoff == SIZE_MAX || compare_to_last(merge, i, block->row_count - 1, cutoff) < 0))
            cutoff = i;
    }
    for (size_t i = 0; i < merge->count; i++)
        merge->ranges[i].end =
            cutoff == SIZE_MAX ? merge->blocks[i].row_count : end_of_safe_rows(merge, i, cutoff);
    return ordering_start(&merge->sorted, merge->blocks, merge->ranges, merge->count, NO_LIMIT,
                          error);
}

lks_status merge_next(run_merge *merge, batch *rows, lks_error *error)
{
    TRY(ordering_next(&merge->sorted, rows, error));
    if (rows->row_count)
        return LKS_OK;
    TRY(start_round(merge, error));
    return ordering_next(&merge->sorted, rows, error);
}

void merge_free(run_merge *merge)
{
    ordering_free(&merge->sorted);
    for (size_t i = 0; i < merge->count; i++) {
        spill_close(&merge->runs[i]);
        batch_free(&merge->blocks[i]);
    }
    merge->count = 0;
}
