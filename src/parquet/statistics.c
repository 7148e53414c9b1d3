#include "parquet/statistics.h"

#include "kernel/kernels.h"
#include "parquet/stored_value.h"
#include "parquet/writer_faults.h"

#include <math.h>

void statistics_read(thrift *in, raw_statistics *statistics)
{
    lks_bytes *texts[] = {NULL, &statistics->legacy_max, &statistics->legacy_min, NULL,
                          NULL, &statistics->max,        &statistics->min};
    for (thrift_field member = {0}; thrift_next_field(in, &member);) {
        if ((size_t)member.id < COUNT_OF(texts) && texts[member.id])
            *texts[member.id] = thrift_binary(in, member.type);
        else if (member.id == 3 || member.id == 9)
            *(member.id == 3 ? &statistics->null_count : &statistics->nan_count) =
                thrift_integer(in, member.type);
        else if (member.id == 7 || member.id == 8)
            *(member.id == 7 ? &statistics->max_is_exact : &statistics->min_is_exact) =
                (int8_t)thrift_bool(in, member.type);
        else
            thrift_skip(in, member.type);
    }
}

/* The deprecated fields are in signed order, which is right only for signed numbers. */
static bool has_signed_order(const parquet_leaf *leaf)
{
    return leaf->physical < PHYSICAL_BYTE_ARRAY && !type_is_unsigned(leaf->field->type);
}

static bool is_nan(const value *bound)
{
    return bound->kind == VALUE_REAL && isnan(bound->real);
}

static bool is_exact(const value *bound, int8_t stated)
{
    if (bound->kind == VALUE_NULL || (bound->kind == VALUE_REAL && bound->real == 0))
        return false; /* the sign of a zero is not kept */
    return stated < 0 ? bound->kind != VALUE_BYTES : stated;
}

/* An exact bound may be given as an answer, so it must be one that the column could hold. */
static bool is_a_value(const parquet_leaf *leaf, const value *bound)
{
    if (leaf->field->type == TYPE_STRING)
        return kernels_for(TIER_PORTABLE)->is_utf8(bound->bytes.data, bound->bytes.size);
    return bound->kind != VALUE_BYTES || leaf->width == 0 || bound->bytes.size == leaf->width;
}

static void add_range(bounds *known, const parquet_leaf *leaf, const raw_statistics *raw)
{
    bool is_legacy = !raw->min.data && !raw->max.data && has_signed_order(leaf);
    lks_bytes stored_min = is_legacy ? raw->legacy_min : raw->min;
    lks_bytes stored_max = is_legacy ? raw->legacy_max : raw->max;
    value min = stored_value_read(leaf, stored_min);
    value max = stored_value_read(leaf, stored_max);
    bool has_min = min.kind != VALUE_NULL;
    bool has_max = max.kind != VALUE_NULL;
    /* One bad bound shows that the other is not to be trusted either. */
    if (is_nan(&min) || is_nan(&max) || (stored_min.data && !has_min) ||
        (stored_max.data && !has_max) || (has_min && has_max && value_compare(&min, &max) > 0))
        return;
    /* Writers that have no bound to give sometimes store an empty one. */
    if (max.kind == VALUE_BYTES && max.bytes.size == 0)
        return;
    known->min = min;
    known->max = max;
    known->min_is_exact = is_exact(&min, raw->min_is_exact) && is_a_value(leaf, &min);
    known->max_is_exact = is_exact(&max, raw->max_is_exact) && is_a_value(leaf, &max);
}

bounds statistics_bounds(const parquet_footer *footer, const column_chunk *chunk,
                         const raw_statistics *raw, uint64_t value_count)
{
    const parquet_leaf *leaf = chunk->leaf;
    bounds known = bounds_unknown();
    if (leaf->max_definition == 0)
        known.null_count = 0;
    else if (raw->null_count >= 0 && (uint64_t)raw->null_count <= value_count &&
             !writer_miscounts(footer, chunk, raw->null_count))
        known.null_count = raw->null_count;
    known.no_nulls = known.null_count == 0;
    known.all_nulls = known.null_count > 0 && (uint64_t)known.null_count == value_count;
    known.no_nans = raw->nan_count == 0;
    if (leaf->has_order && !known.all_nulls &&
        !writer_misorders(footer, chunk, raw != &chunk->statistics))
        add_range(&known, leaf, raw);
    return known;
}
