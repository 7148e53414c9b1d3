/* The bytes of a deletion vector: an array of Roaring bitmaps. */
#ifndef LKS_TABLE_LISTED_ROARING_H
#define LKS_TABLE_LISTED_ROARING_H

#include "column/row_ranges.h"
#include "lakesift/value.h"

/* Decodes untrusted bytes, which must hold exactly `cardinality` rows. */
lks_status roaring_decode(lks_bytes bytes, uint64_t cardinality, arena *memory, row_ranges *rows,
                          lks_error *error);

#endif
