#include "record/dataset/dataset.h"

#include <stdlib.h>

/* Appending fills large chunks. One is cut into small ones when a row within it first changes. */
enum { LARGE_CHUNK_ROWS = 65536, SMALL_CHUNK_ROWS = 1024 };
#define LARGE_CHUNK_BYTES (64 * MIB)

size_t lks_dataset_row_count(const lks_dataset *dataset)
{
    if (!dataset || dataset->chunk_count == 0)
        return 0;
    const dataset_chunk *last = &dataset->chunks[dataset->chunk_count - 1];
    return last->first_row + last->rows.row_count;
}

lks_status dataset_new_batch(const lks_dataset *self, batch *rows, lks_error *error)
{
    return batch_init(rows, self->schema.children, self->schema.child_count, self->context, error);
}

static lks_status reserve_chunks(lks_dataset *self, size_t more, lks_error *error)
{
    if (self->chunk_count + more <= self->chunk_capacity)
        return LKS_OK;
    size_t capacity = 2 * (self->chunk_count + more);
    dataset_chunk *chunks = realloc(self->chunks, capacity * sizeof *chunks);
    TRY_ALLOC(chunks, error);
    self->chunks = chunks;
    self->chunk_capacity = capacity;
    return LKS_OK;
}

lks_status dataset_push(lks_dataset *self, batch *rows, lks_error *error)
{
    lks_status status = reserve_chunks(self, 1, error);
    if (status != LKS_OK) {
        batch_free(rows);
        return status;
    }
    self->chunks[self->chunk_count] = (dataset_chunk){*rows, lks_dataset_row_count(self)};
    self->chunk_count++;
    *rows = (batch){0};
    return LKS_OK;
}

lks_status dataset_tail(lks_dataset *self, batch **rows, lks_error *error)
{
    *rows = self->chunk_count > 0 ? &self->chunks[self->chunk_count - 1].rows : NULL;
    if (*rows && (*rows)->row_count < LARGE_CHUNK_ROWS && batch_memory(*rows) < LARGE_CHUNK_BYTES)
        return LKS_OK;
    batch empty;
    lks_status status = dataset_new_batch(self, &empty, error);
    if (status != LKS_OK) {
        batch_free(&empty);
        return status;
    }
    TRY(dataset_push(self, &empty, error));
    *rows = &self->chunks[self->chunk_count - 1].rows;
    return LKS_OK;
}

lks_status dataset_undo_on_failure(lks_dataset *self, size_t row_count, lks_status status)
{
    while (status != LKS_OK && self->chunk_count > 0) {
        dataset_chunk *last = &self->chunks[self->chunk_count - 1];
        if (last->first_row < row_count) {
            batch_truncate(&last->rows, row_count - last->first_row);
            break;
        }
        batch_free(&last->rows);
        self->chunk_count--;
    }
    return status;
}

size_t dataset_find_chunk(const lks_dataset *self, size_t row)
{
    size_t low = 0, high = self->chunk_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (self->chunks[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Puts `count` chunks in place of the one at `index`. There must be room. */
static void replace_chunk(lks_dataset *self, size_t index, const dataset_chunk *pieces,
                          size_t count)
{
    dataset_chunk *at = &self->chunks[index];
    batch_free(&at->rows);
    if (count != 1)
        memmove(at + count, at + 1, (self->chunk_count - index - 1) * sizeof *at);
    memcpy(at, pieces, count * sizeof *at);
    self->chunk_count += count - 1;
}

static lks_status cut_pieces(lks_dataset *self, const dataset_chunk *whole, dataset_chunk *pieces,
                             size_t count, lks_error *error)
{
    for (size_t i = 0; i < count; i++) {
        size_t first = whole->rows.row_count * i / count;
        size_t end = whole->rows.row_count * (i + 1) / count;
        pieces[i].first_row = whole->first_row + first;
        TRY(dataset_new_batch(self, &pieces[i].rows, error));
        TRY(batch_append_range(&pieces[i].rows, &whole->rows, first, end - first, error));
    }
    return reserve_chunks(self, count, error);
}

static lks_status make_small(lks_dataset *self, size_t index, lks_error *error)
{
    size_t rows = self->chunks[index].rows.row_count;
    if (rows <= SMALL_CHUNK_ROWS)
        return LKS_OK;
    size_t count = rows / (SMALL_CHUNK_ROWS / 2);
    dataset_chunk *pieces = calloc(count, sizeof *pieces);
    TRY_ALLOC(pieces, error);
    lks_status status = cut_pieces(self, &self->chunks[index], pieces, count, error);
    if (status == LKS_OK)
        replace_chunk(self, index, pieces, count);
    for (size_t i = 0; status != LKS_OK && i < count; i++)
        batch_free(&pieces[i].rows);
    free(pieces);
    return status;
}

static lks_status rebuild(const lks_dataset *self, const batch *old, size_t row, size_t removed,
                          const batch *added, batch *rows, lks_error *error)
{
    TRY(dataset_new_batch(self, rows, error));
    TRY(batch_append_range(rows, old, 0, row, error));
    if (added)
        TRY(batch_append_range(rows, added, 0, added->row_count, error));
    return batch_append_range(rows, old, row + removed, old->row_count - row - removed, error);
}

lks_status dataset_splice(lks_dataset *self, size_t row, size_t removed, const batch *added,
                          lks_error *error)
{
    TRY(make_small(self, dataset_find_chunk(self, row), error));
    size_t index = dataset_find_chunk(self, row);
    const dataset_chunk *old = &self->chunks[index];
    dataset_chunk changed = {.first_row = old->first_row};
    lks_status status =
        rebuild(self, &old->rows, row - old->first_row, removed, added, &changed.rows, error);
    if (status != LKS_OK || changed.rows.row_count == 0)
        batch_free(&changed.rows);
    TRY(status);
    size_t growth = changed.rows.row_count - old->rows.row_count; /* wraps around when negative */
    for (size_t i = index + 1; growth != 0 && i < self->chunk_count; i++)
        self->chunks[i].first_row += growth;
    replace_chunk(self, index, &changed, changed.rows.row_count > 0);
    return LKS_OK;
}
