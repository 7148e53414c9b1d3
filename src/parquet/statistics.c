/* Stored statistics become bounds that the rest of the library may believe without a second
 * thought. What is implausible, or known to be wrong for its writer, is dropped. What a writer may
 * have cut short is widened. */
#include "parquet/statistics.h"

#include "kernel/kernels.h"
#include "parquet/stored_value.h"
#include "parquet/writer_faults.h"
#include "text/utf8.h"

#include <math.h>

void statistics_read(thrift *in, raw_statistics *statistics)
{
    lks_bytes *texts[] = {NULL, &statistics->legacy_max, &statistics->legacy_min, NULL,
                          NULL, &statistics->max,        &statistics->min};
    for (thrift_field member = {0}; thrift_next_field(in, &member);) {
        if ((size_t)member.id < COUNT_OF(texts) && texts[member.id] && member.type == THRIFT_BINARY)
            *texts[member.id] = thrift_binary(in, member.type);
        else if (member.id == 3 || member.id == 9)
            *(member.id == 3 ? &statistics->null_count : &statistics->nan_count) =
                thrift_optional_integer(in, member.type, COUNT_UNKNOWN);
        else if ((member.id == 7 || member.id == 8) && thrift_is_bool(member.type))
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
        return utf8_is_valid(bound->bytes);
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

/* Writers in Java, JavaScript and C# may compare and cut text as UTF-16. That agrees with UTF-8
 * only below U+E000, and half a surrogate pair becomes U+FFFD. */
static lks_bytes before_utf16_differs(lks_bytes text)
{
    enum { FIRST_BYTE_OF_U_E000 = 0xee };
    size_t size = 0;
    while (size < text.size && text.data[size] < FIRST_BYTE_OF_U_E000)
        size++;
    return (lks_bytes){text.data, size};
}

/* A bound for every value that starts with `prefix`. Null if there is none, or no memory. */
static value above_prefix(const parquet_leaf *leaf, lks_bytes prefix, arena *memory)
{
    bool is_text = leaf->field->type == TYPE_STRING;
    if (is_text)
        prefix = before_utf16_differs(prefix);
    while (prefix.size > 0 && prefix.data[prefix.size - 1] == UINT8_MAX)
        prefix.size--;
    uint8_t *raised = is_text || prefix.size > 0 ? arena_array(memory, prefix.size + 1, 1) : NULL;
    if (!raised)
        return (value){.kind = VALUE_NULL};
    memcpy(raised, prefix.data, prefix.size);
    if (is_text)
        raised[prefix.size++] = OPEN_ENDED;
    else
        raised[prefix.size - 1]++;
    return (value){.kind = VALUE_BYTES, .bytes = {raised, prefix.size}};
}

static bool may_be_cut(const parquet_leaf *leaf, const value *bound, bool is_exact_value)
{
    return bound->kind == VALUE_BYTES && !is_exact_value &&
           (leaf->width == 0 || bound->bytes.size < leaf->width);
}

/* The format wants a maximum that is cut to be rounded up, but hyparquet and parquet-go have left
 * the bare prefix, which lies below the values that it stands for. */
static void allow_for_cuts(bounds *known, const parquet_leaf *leaf, const raw_statistics *raw,
                           arena *memory)
{
    /* A number that has lost bytes is just another number. */
    if (type_is_decimal(leaf->field->type) && leaf->physical == PHYSICAL_BYTE_ARRAY &&
        (raw->min_is_exact != 1 || raw->max_is_exact != 1)) {
        known->min = known->max = (value){.kind = VALUE_NULL};
        known->min_is_exact = known->max_is_exact = false;
    }
    if (leaf->field->type == TYPE_STRING && may_be_cut(leaf, &known->min, known->min_is_exact))
        known->min.bytes = before_utf16_differs(known->min.bytes);
    if (may_be_cut(leaf, &known->max, known->max_is_exact))
        known->max = above_prefix(leaf, known->max.bytes, memory);
}

bounds statistics_bounds(const parquet_footer *footer, const column_chunk *chunk,
                         const raw_statistics *raw, uint64_t value_count, arena *memory)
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
    if (leaf->physical >= PHYSICAL_BYTE_ARRAY && !writer_keeps_bounds_true(footer))
        allow_for_cuts(&known, leaf, raw, memory);
    return known;
}
