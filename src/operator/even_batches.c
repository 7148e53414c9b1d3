#include "operator/even_batches.h"

#include "operator/batches.h"

typedef struct even_batches {
    row_source source;
    lks_context *context;
    uint64_t wanted;
    const bool *is_ready;
    bool has_ended;
    batch given; /* by the input; its first `taken` rows have been used */
    size_t taken;
    batch filling;
} even_batches;

static lks_status take_rows(even_batches *self, lks_error *error)
{
    const batch *given = &self->given;
    batch *filling = &self->filling;
    size_t count = (size_t)MIN(given->row_count - self->taken, self->wanted - filling->row_count);
    if (filling->row_count == 0)
        TRY(batch_init_like(filling, given, self->context, error));
    for (size_t i = 0; i < given->column_count; i++) {
        lks_status status = vector_append_range(&filling->columns[i], &given->columns[i],
                                                self->taken, count, error);
        if (status != LKS_OK)
            return error_prefix(error, status, "a batch of %llu rows",
                                (unsigned long long)self->wanted);
    }
    filling->row_count += count;
    self->taken += count;
    return LKS_OK;
}

static lks_status next_even(row_source *source, batch *rows, lks_error *error)
{
    even_batches *self = CONTAINER_OF(source, even_batches, source);
    while (self->filling.row_count < self->wanted && !self->has_ended) {
        if (self->taken < self->given.row_count) {
            TRY(take_rows(self, error));
            continue;
        }
        batch_free(&self->given);
        self->given = (batch){0};
        self->taken = 0;
        TRY(source->input->next(source->input, &self->given, error));
        if (self->given.row_count == 0 && !*self->is_ready)
            return LKS_OK;
        self->has_ended = self->given.row_count == 0;
    }
    *rows = batch_take(&self->filling);
    return LKS_OK;
}

static void close_even(row_source *source)
{
    even_batches *self = CONTAINER_OF(source, even_batches, source);
    batch_free(&self->given);
    batch_free(&self->filling);
}

lks_status source_even_batches(row_source **source, uint64_t rows, const bool *is_ready,
                               const operator_setting *setting, lks_error *error)
{
    even_batches *self = ARENA_NEW(setting->memory, even_batches, 1);
    TRY_ALLOC(self, error);
    *self = (even_batches){
        {next_even, close_even, *source}, setting->context, rows, is_ready, .has_ended = false};
    *source = &self->source;
    return LKS_OK;
}
