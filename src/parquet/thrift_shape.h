/* Skipping a struct by its likeness to an earlier one. A column's entries in successive row groups
 * mostly have the same fields, of the same lengths, and comparing bytes is far quicker than walking
 * them. */
#ifndef LKS_PARQUET_THRIFT_SHAPE_H
#define LKS_PARQUET_THRIFT_SHAPE_H

#include "parquet/thrift.h"

enum { LARGEST_SHAPE = 240 };

/* Only `model` and `credit` need be zeroed. */
typedef struct thrift_shape {
    const uint8_t *model;
    uint32_t size;
    int32_t credit;              /* falls with each miss, until new models are not worth making */
    uint8_t mask[LARGEST_SHAPE]; /* the bits of the model that decide where it ends */
} thrift_shape;

/* Does what thrift_skip does for a struct. The bytes of earlier calls must still be there. */
void thrift_skip_shaped(thrift *in, thrift_shape *shape);

#endif
