/* From vectors to structs. */
#ifndef LKS_RECORD_READ_H
#define LKS_RECORD_READ_H

#include "record/binding.h"

/* One thread's state. Zero it, and set what applies. */
typedef struct struct_reader {
    region memory; /* what the structs point to, besides the batch */
    region scratch;
    bool copies; /* the structs must not point into the batch */
    /* Optional, by column: where its bytes, or its dictionary's, will last without more copying. */
    const uint8_t *const *kept_bytes;
} struct_reader;

/* Fills the mapped members of `count` structs, from row `first` on. */
lks_status structs_read(struct_reader *reader, const binding *root, const batch *rows, size_t first,
                        size_t count, void *structs, lks_error *error);

void struct_reader_free(struct_reader *reader);

/* Up to a block of a vector's rows, and where they go. */
typedef struct read_block {
    struct_reader *reader;
    const vector *values;
    size_t first, count;
    uint8_t *to;
    size_t stride;
    const bool *live; /* which rows are not within a null; NULL is all. The others get zeros. */
    const uint8_t *kept_bytes;
    lks_error *error;
} read_block;

/* These two take rows that are null only where they are not live. */
lks_status read_fixed(const binding *bound, const read_block *block);
lks_status read_text(const binding *bound, const read_block *block);

#endif
