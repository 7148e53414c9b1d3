/* Bringing together the rows of a batch that have the same partition values. */
#ifndef LKS_WRITER_GROUPING_H
#define LKS_WRITER_GROUPING_H

#include "column/vector.h"

/* Zero it at first. It keeps its memory from one batch to the next. */
typedef struct grouping {
    size_t group_count;
    uint32_t *rows; /* group by group, each in its original order */
    uint32_t *ends; /* of each group in `rows` */
    buffer memory;
} grouping;

/* Groups by the bits of all the columns of `keys`, which are neither coded, nested nor borrowed. */
lks_status grouping_run(grouping *groups, const batch *keys, lks_error *error);
void grouping_free(grouping *groups);

#endif
