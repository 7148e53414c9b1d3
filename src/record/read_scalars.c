/* The loops that put a block of one column's values into structs. A member may be unaligned. */
#include "record/read.h"

#include "text/calendar.h"

static void read_bools(const read_block *block)
{
    const vector *values = block->values;
    const uint8_t *bits = (values->dictionary ? &values->dictionary->entries : values)->values.data;
    const uint32_t *codes = values->dictionary ? vector_codes(values) : NULL;
    for (size_t i = 0, row = block->first; i < block->count; i++, row++)
        block->to[i * block->stride] =
            bit_get(bits, codes ? codes[row] : row) && (!block->live || block->live[i]);
}

/* The block's values as the column stores them, with zeros in the rows that are not live. */
static const uint8_t *stored_values(const read_block *block, size_t width, value_block *room)
{
    const vector *values = block->values;
    if (!values->dictionary)
        return values->values.data + block->first * width;
    values->kernels->gather(room->bytes, values->dictionary->entries.values.data, width,
                            vector_codes(values) + block->first, block->count);
    for (size_t i = 0; block->live && i < block->count; i++) {
        if (!block->live[i])
            memset(room->bytes + i * width, 0, width);
    }
    return room->bytes;
}

static void put_decimals(read_block block, const uint8_t *from, int32_t scale)
{
    for (size_t i = 0; i < block.count; i++, block.to += block.stride) {
        memcpy(block.to, from + i * sizeof(int128), sizeof(int128));
        memcpy(block.to + offsetof(lks_decimal, scale), &scale, sizeof scale);
    }
}

static lks_status put_times(const binding *bound, read_block block, const uint8_t *from)
{
    int64_t factor = NANOS_PER_SECOND / units_per_second(bound->natural.unit);
    for (size_t i = 0; i < block.count; i++, block.to += block.stride) {
        int64_t ticks = (int64_t)load_u64(from + i * 8), nanos;
        if (MUL_OVERFLOWS(ticks, factor, &nanos))
            return FAIL_AT(bound, block.error, "the time %lld does not fit lks_time",
                           (long long)ticks);
        store_u64(block.to, (uint64_t)nanos);
    }
    return LKS_OK;
}

/* Serves lks_timestamp and lks_duration, which are laid out alike. */
ALWAYS_INLINE void split_seconds(read_block block, const uint8_t *from, int64_t per_second)
{
    for (size_t i = 0; i < block.count; i++, block.to += block.stride) {
        int64_t ticks = (int64_t)load_u64(from + i * 8);
        int64_t seconds = ticks / per_second, rest = ticks % per_second;
        store_u64(block.to, (uint64_t)(seconds - (rest < 0)));
        store_u32(
            block.to + offsetof(lks_timestamp, nanos),
            (uint32_t)((rest + (rest < 0 ? per_second : 0)) * (NANOS_PER_SECOND / per_second)));
    }
}

static void put_seconds(const read_block *block, const uint8_t *from, time_unit unit)
{
    if (unit == UNIT_MICRO)
        split_seconds(*block, from, 1000000);
    else if (unit == UNIT_NANO)
        split_seconds(*block, from, NANOS_PER_SECOND);
    else if (unit == UNIT_MILLI)
        split_seconds(*block, from, 1000);
    else
        split_seconds(*block, from, 1);
}

lks_status read_fixed(const binding *bound, const read_block *block)
{
    if (bound->kind == LKS_C_BOOL) {
        read_bools(block);
        return LKS_OK;
    }
    value_block gathered, converted;
    const uint8_t *from = stored_values(block, field_width(bound->column), &gathered);
    if (bound->needs_cast) {
        TRY(binding_cast(bound, block->values->kernels, bound->column, from, &bound->natural,
                         converted.bytes, block->count, block->error));
        from = converted.bytes;
    }
    if (bound->kind == LKS_C_TIME)
        return put_times(bound, *block, from);
    if (bound->kind == LKS_C_DECIMAL)
        put_decimals(*block, from, bound->natural.scale);
    else if (bound->kind == LKS_C_TIMESTAMP || bound->kind == LKS_C_DURATION)
        put_seconds(block, from, bound->natural.unit);
    else
        copy_strided(block->to, block->stride, from, bound->size, bound->size, block->count);
    return LKS_OK;
}

/* Where a block's strings are: row or entry i lies at `bytes + offset(i) - origin`. */
typedef struct text_source {
    const uint8_t *bytes;
    size_t origin;
    const int32_t *offsets; /* NULL for a fixed width */
    size_t width;
    const uint32_t *codes; /* of the block's rows, if they are coded */
} text_source;

static text_source find_text(const binding *bound, const read_block *block)
{
    const vector *values = block->values;
    const vector *plain = values->dictionary ? &values->dictionary->entries : values;
    bool is_variable = type_is_variable(bound->column->type);
    const uint8_t *bytes = is_variable ? plain->bytes.data : plain->values.data;
    return (text_source){.bytes = bytes ? bytes : (const uint8_t *)"",
                         .offsets = is_variable ? vector_offsets(plain) : NULL,
                         .width = field_width(bound->column),
                         .codes = values->dictionary ? vector_codes(values) + block->first : NULL};
}

static size_t text_offset(const text_source *source, size_t index)
{
    return source->offsets ? (size_t)source->offsets[index] : index * source->width;
}

ALWAYS_INLINE void put_views_as(text_source source, read_block block, bool is_coded,
                                bool is_variable, bool has_dead_rows)
{
    for (size_t i = 0; i < block.count; i++, block.to += block.stride) {
        size_t index = is_coded ? source.codes[i] : block.first + i;
        size_t start = is_variable ? (size_t)source.offsets[index] : index * source.width;
        size_t size = is_variable ? (size_t)source.offsets[index + 1] - start : source.width;
        store_u64(block.to, (uintptr_t)(source.bytes + (start - source.origin)));
        store_u64(block.to + offsetof(lks_bytes, size),
                  has_dead_rows ? size * block.live[i] : size);
    }
}

static void put_views(const text_source *source, const read_block *block)
{
    if (source->offsets && !source->codes)
        put_views_as(*source, *block, false, true, false);
    else if (source->offsets && !block->live)
        put_views_as(*source, *block, true, true, false);
    else
        put_views_as(*source, *block, source->codes, source->offsets, block->live);
}

/* Copies the bytes of a block that is not coded in one piece. */
static lks_status keep_text(text_source *source, const read_block *block)
{
    source->origin = text_offset(source, block->first);
    size_t size = text_offset(source, block->first + block->count) - source->origin;
    uint8_t *copy = region_take(&block->reader->memory, 1, size);
    TRY_ALLOC(copy, block->error);
    source->bytes = memcpy(copy, source->bytes + source->origin, size);
    return LKS_OK;
}

static lks_status check_each(const binding *bound, const read_block *block, const lks_bytes *views)
{
    bool must_be_utf8 = bound->kind != LKS_C_BYTES && bound->column->type != TYPE_STRING;
    for (size_t i = 0; i < block->count; i++) {
        lks_bytes text = views[i];
        if (must_be_utf8 && text.size > 0 && !block->values->kernels->is_utf8(text.data, text.size))
            return FAIL_AT(bound, block->error, "a value is not UTF-8, and needs lks_bytes");
        if (bound->kind == LKS_C_CSTR && memchr(text.data, 0, text.size))
            return FAIL_AT(bound, block->error, "a value holds a NUL, and needs lks_str");
    }
    return LKS_OK;
}

/* Copies each value, with a NUL after it. */
static lks_status keep_each(const read_block *block, lks_bytes *views)
{
    size_t total = block->count;
    for (size_t i = 0; i < block->count; i++)
        total += views[i].size;
    uint8_t *copy = region_take(&block->reader->memory, 1, total);
    TRY_ALLOC(copy, block->error);
    for (size_t i = 0; i < block->count; i++) {
        views[i].data = memcpy(copy, views[i].data, views[i].size);
        copy += views[i].size;
        *copy++ = '\0';
    }
    return LKS_OK;
}

static lks_status read_text_one_by_one(const binding *bound, const text_source *source,
                                       const read_block *block)
{
    lks_bytes views[BLOCK_ROWS];
    read_block listed = *block;
    listed.to = (uint8_t *)views;
    listed.stride = sizeof *views;
    put_views(source, &listed);
    TRY(check_each(bound, block, views));
    if (block->reader->copies || bound->kind == LKS_C_CSTR)
        TRY(keep_each(block, views));
    for (size_t i = 0; bound->kind == LKS_C_CSTR && block->live && i < block->count; i++)
        views[i].data = block->live[i] ? views[i].data : NULL;
    copy_strided(block->to, block->stride, views, sizeof *views, bound->size, block->count);
    return LKS_OK;
}

lks_status read_text(const binding *bound, const read_block *block)
{
    text_source source = find_text(bound, block);
    bool copies = block->reader->copies;
    bool is_as_stored = bound->kind == LKS_C_BYTES ||
                        (bound->kind == LKS_C_STR && bound->column->type == TYPE_STRING);
    if (!is_as_stored || (copies && source.codes && !block->kept_bytes))
        return read_text_one_by_one(bound, &source, block);
    if (block->kept_bytes)
        source.bytes = block->kept_bytes;
    else if (copies)
        TRY(keep_text(&source, block));
    put_views(&source, block);
    return LKS_OK;
}
