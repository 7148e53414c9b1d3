/* Building an array of structs that owns all that they point to, as lks_array_free expects. */
#ifndef LKS_RECORD_ARRAY_H
#define LKS_RECORD_ARRAY_H

#include "record/read.h"

/* Set the first three members and zero the rest. */
typedef struct array_builder {
    const binding *root;
    lks_context *context; /* whose threads convert the rows */
    bool takes_buffers;   /* the batches are outside the budget, and about to be freed */
    struct array_header *header;
    struct taken_buffer *taken;
    size_t count, capacity;
    struct_reader *readers; /* one for each thread */
} array_builder;

lks_status array_reserve(array_builder *array, size_t rows, lks_error *error);
lks_status array_append(array_builder *array, const batch *rows, lks_error *error);

/* Gives up the rows, or NULL if there are none. They take over `memory`, which may hold `type`. */
void *array_finish(array_builder *array, const lks_c_type *type, arena *memory);

/* Accepts a finished builder. */
void array_builder_free(array_builder *array);

#endif
