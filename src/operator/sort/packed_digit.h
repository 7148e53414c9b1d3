/* The leading digits of several keys as one word. That is made while the rows are still in order,
 * and saves fetching each later digit from wherever its row lies. */
#ifndef LKS_OPERATOR_SORT_PACKED_DIGIT_H
#define LKS_OPERATOR_SORT_PACKED_DIGIT_H

#include "operator/sort/row_order.h"
#include "operator/source.h"

enum { MAX_PACKED_PARTS = 8 };

/* It gives `bits` bits: (digit - low) >> dropped_bits. */
typedef struct packed_part {
    digit_place place;
    uint64_t low;
    unsigned bits, dropped_bits;
} packed_part;

typedef struct packed_digit {
    packed_part parts[MAX_PACKED_PARTS];
    size_t part_count;
    digit_place after; /* orders the rows whose words are equal */
} packed_digit;

/* Sets the entries' words; or, where packing gains nothing, leaves `packed` with no parts.
 * `has_nulls` tells of each key. */
lks_status packed_digit_load(packed_digit *packed, const row_order *order, const bool *has_nulls,
                             const batch *batches, sort_entry *entries, size_t count,
                             const operator_setting *setting, lks_error *error);

#endif
