/* Making batches out of other batches. Free a result even when the call fails. A column that is a
 * zeroed vector stays so. */
#ifndef LKS_OPERATOR_BATCHES_H
#define LKS_OPERATOR_BATCHES_H

#include "column/vector.h"

/* Gives a zeroed batch `count` zeroed vectors. */
lks_status batch_allocate(batch *rows, size_t count, lks_error *error);

/* An empty batch with the columns of `model`. */
lks_status batch_init_like(batch *rows, const batch *model, lks_context *context, lks_error *error);

/* A pointer to each column, or NULL for one that is zeroed. Free the array; it is NULL if there is
 * no memory. */
const vector **batch_column_list(const batch *rows);

lks_status batch_append_picks(batch *rows, const batch *from, const uint32_t *picks, size_t count,
                              lks_error *error);
lks_status batch_append_range(batch *rows, const batch *from, size_t first, size_t count,
                              lks_error *error);

/* These two replace `rows` by some of its rows. */
lks_status batch_keep_picks(batch *rows, const uint32_t *picks, size_t count, lks_context *context,
                            lks_error *error);
lks_status batch_keep_range(batch *rows, size_t first, size_t count, lks_context *context,
                            lks_error *error);

static inline batch batch_take(batch *rows)
{
    batch taken = *rows;
    *rows = (batch){0};
    return taken;
}

static inline vector vector_take(vector *values)
{
    vector taken = *values;
    *values = (vector){0};
    return taken;
}

/* A growing array of batches that it owns. A zeroed list is empty. */
typedef struct batch_list {
    batch *items;
    size_t count, capacity;
    size_t rows, bytes;
} batch_list;

/* Takes over `rows` on success. */
lks_status batch_list_add(batch_list *list, batch *rows, lks_error *error);
void batch_list_free(batch_list *list);

#endif
