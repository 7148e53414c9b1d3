/* One entry of a footer's schema, and the type that it stands for. */
#ifndef LKS_PARQUET_SCHEMA_ELEMENT_H
#define LKS_PARQUET_SCHEMA_ELEMENT_H

#include "parquet/schema.h"
#include "parquet/thrift.h"

enum { MAX_FIXED_WIDTH = 16 << 20 };

/* A converted type is given as the logical type that replaced it. */
typedef struct schema_element {
    lks_bytes name;
    repetition repetition;
    size_t child_count;
    bool has_physical, has_id;
    physical_type physical;
    int32_t length, id;
    logical_type logical;
    lks_bytes encoded_logical; /* none if there is only a converted type */
    converted_type converted;
    int32_t precision, scale, bits;
    bool is_signed, is_utc;
    time_unit unit; /* UNIT_SECOND stands for one that is not known */
} schema_element;

void schema_element_read(thrift *in, schema_element *element);

/* Sets the type of `column`, and all of `leaf` that the element alone decides. */
lks_status schema_element_type(const schema_element *element, field *column, parquet_leaf *leaf,
                               lks_error *error);

/* Keeps with a built node what its element's logical type says beyond the type of its field. */
lks_status schema_element_annotation(const schema_element *element, parquet_node *node,
                                     arena *memory, lks_error *error);

#endif
