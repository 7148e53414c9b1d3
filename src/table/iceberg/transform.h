/* Partition specs. A file's partition value is a *transform* of a source column, and so says
 * something of that column: it gives bounds, which the one evaluator then judges as it does any
 * others. A bucket gives no range, but answers as a bloom filter does. */
#ifndef LKS_TABLE_ICEBERG_TRANSFORM_H
#define LKS_TABLE_ICEBERG_TRANSFORM_H

#include "column/value.h"

typedef enum {
    TRANSFORM_UNKNOWN, /* its values only tell partitions apart */
    TRANSFORM_VOID,
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR
} transform_kind;

typedef struct partition_field {
    int32_t id, source_id;
    transform_kind kind;
    int32_t parameter;   /* the buckets, or the width */
    const field *source; /* in any of the table's schemas; NULL for the first two kinds */
    size_t key;          /* its place among the snapshot's hidden keys, if it has a source */
    field type;          /* of its values, likewise */
} partition_field;

typedef struct partition_spec {
    int32_t id;
    partition_field *fields;
    size_t count;
} partition_spec;

/* Sets the kind, the parameter and the type. `source` is optional. A transform that does not suit
 * it is unknown. */
void transform_parse(lks_str text, const field *source, partition_field *result);

bool spec_is_partitioned(const partition_spec *spec);

/* Narrows `known`, which is of the source column, by the bounds of the field's own values. It may
 * then point into those and `memory`. */
lks_status transform_narrow(const partition_field *key, const bounds *values, arena *memory,
                            bounds *known, lks_error *error);

/* Leaves in `known` what either says. Of the two, only `known` may have `may_contain`. */
void bounds_narrow(bounds *known, const bounds *more);

/* Makes a bound that is above every value which starts with `*bound`; null if there is none. */
lks_status bound_above_prefix(const field *column, value *bound, arena *memory, lks_error *error);

#endif
