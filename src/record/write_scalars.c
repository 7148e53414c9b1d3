/* The loops that take a block of one member's values out of structs. A member may be unaligned. */
#include "record/write.h"

#include "column/value_public.h"
#include "column/wide.h"
#include "text/calendar.h"
#include "text/utf8.h"

static lks_status fail_misfit(const binding *bound, lks_value given, const char *advice,
                              lks_error *error)
{
    text_builder text = {0};
    public_value_add_text(&text, &given);
    lks_status status = FAIL_AT(bound, error, "%s does not fit %s%s", text_view(&text),
                                field_type_name(bound->column).text, advice);
    text_free(&text);
    return status;
}

static void take_bools(write_block block)
{
    uint8_t *bits = block.values->values.data;
    size_t first = block.values->length;
    for (size_t i = 0; i < block.count; i++)
        bit_set(bits, first + i, (!block.live || block.live[i]) && block.from[i * block.stride]);
}

static void take_plain(write_block block, size_t size, uint8_t *to)
{
    if (block.live && size == 8) {
        for (size_t i = 0; i < block.count; i++)
            store_u64(to + i * 8, load_u64(block.from + i * block.stride) * block.live[i]);
    } else if (block.live && size == 4) {
        for (size_t i = 0; i < block.count; i++)
            store_u32(to + i * 4, load_u32(block.from + i * block.stride) * block.live[i]);
    } else {
        copy_strided(to, size, block.from, block.stride, size, block.count);
        for (size_t i = 0; block.live && i < block.count; i++) {
            if (!block.live[i])
                memset(to + i * size, 0, size);
        }
    }
}

static bool is_known_scale(int32_t scale)
{
    return scale >= -MAX_DECIMAL256_DIGITS && scale <= MAX_DECIMAL256_DIGITS;
}

static bool rescale(int128 *number, int32_t from_scale, int32_t to_scale)
{
    int256 moved;
    return is_known_scale(from_scale) &&
           wide_rescale(wide_from(*number), from_scale, to_scale, &moved) &&
           wide_narrow(moved, number);
}

static lks_status fail_decimal(const binding *bound, const uint8_t *from, lks_error *error)
{
    lks_value given = {.kind = LKS_VALUE_DECIMAL};
    memcpy(&given.as.decimal, from, sizeof given.as.decimal);
    if (!is_known_scale(given.as.decimal.scale))
        return FAIL_AT(bound, error, "a decimal cannot have the scale %d", given.as.decimal.scale);
    return fail_misfit(bound, given, "", error);
}

/* Takes a block whose decimals all have the column's scale and fit 64 bits, or returns false. */
ALWAYS_INLINE bool take_usual_decimals(const field *type, write_block block, uint8_t *to,
                                       bool has_dead_rows)
{
    uint64_t largest = (uint64_t)power_of_ten(MIN(type->precision, 18)) - 1, overflows = 0;
    uint32_t scale = (uint32_t)type->scale;
    for (size_t i = 0; i < block.count; i++, block.from += block.stride) {
        uint64_t mask = has_dead_rows ? -(uint64_t)block.live[i] : UINT64_MAX;
        uint64_t low = load_u64(block.from) & mask, high = load_u64(block.from + 8) & mask;
        overflows |= (load_u32(block.from + offsetof(lks_decimal, scale)) ^ scale) & mask;
        overflows |= (high + (low >> 63)) | (low + largest > 2 * largest);
        store_u64(to + i * sizeof(int128), low);
        store_u64(to + i * sizeof(int128) + 8, high);
    }
    return overflows == 0;
}

static lks_status take_decimals(const binding *bound, write_block block, uint8_t *to)
{
    const field *type = &bound->natural;
    if (block.live ? take_usual_decimals(type, block, to, true)
                   : take_usual_decimals(type, block, to, false))
        return LKS_OK;
    uint128 largest = (uint128)power_of_ten(type->precision) - 1;
    for (size_t i = 0; i < block.count; i++, block.from += block.stride) {
        if (block.live && !block.live[i])
            continue;
        int128 number;
        memcpy(&number, block.from, sizeof number);
        int32_t scale = (int32_t)load_u32(block.from + offsetof(lks_decimal, scale));
        if ((scale != type->scale && !rescale(&number, scale, type->scale)) ||
            (uint128)number + largest > 2 * largest)
            return fail_decimal(bound, block.from, block.error);
        memcpy(to + i * sizeof number, &number, sizeof number);
    }
    return LKS_OK;
}

static const char *advice_on_unit(bool is_too_fine)
{
    return is_too_fine ? "; round it, or give the column a finer unit" : "";
}

static lks_status take_times(const binding *bound, write_block block, uint8_t *to)
{
    int64_t tick = NANOS_PER_SECOND / units_per_second(bound->natural.unit);
    for (size_t i = 0; i < block.count; i++, block.from += block.stride) {
        int64_t nanos = !block.live || block.live[i] ? (int64_t)load_u64(block.from) : 0;
        if (nanos < 0 || nanos > (int64_t)SECONDS_PER_DAY * NANOS_PER_SECOND)
            return FAIL_AT(bound, block.error, "%lld ns after midnight is not a time of day",
                           (long long)nanos);
        if (nanos % tick != 0)
            return fail_misfit(bound, (lks_value){LKS_VALUE_TIME, .as.time = {nanos}},
                               advice_on_unit(true), block.error);
        store_u64(to + i * 8, (uint64_t)(nanos / tick));
    }
    return LKS_OK;
}

static lks_status fail_seconds(const binding *bound, int64_t seconds, uint32_t nanos,
                               bool is_too_fine, lks_error *error)
{
    if (nanos >= NANOS_PER_SECOND)
        return FAIL_AT(bound, error, "nanos must be from 0 to 999,999,999, not %d", (int32_t)nanos);
    if (bound->kind == LKS_C_DURATION)
        return FAIL_AT(bound, error, "%lld s and %u ns do not fit %s%s", (long long)seconds, nanos,
                       field_type_name(bound->column).text, advice_on_unit(is_too_fine));
    lks_value given = {LKS_VALUE_TIMESTAMP, .as.timestamp = {seconds, (int32_t)nanos}};
    return fail_misfit(bound, given, advice_on_unit(is_too_fine), error);
}

/* Serves lks_timestamp and lks_duration, which are laid out alike. */
ALWAYS_INLINE lks_status join_seconds(const binding *bound, write_block block, uint8_t *to,
                                      uint32_t per_second)
{
    uint32_t tick = NANOS_PER_SECOND / per_second;
    for (size_t i = 0; i < block.count; i++, block.from += block.stride) {
        bool is_live = !block.live || block.live[i];
        int64_t seconds = is_live ? (int64_t)load_u64(block.from) : 0;
        uint32_t nanos = is_live ? load_u32(block.from + offsetof(lks_timestamp, nanos)) : 0;
        int128 ticks = (int128)seconds * per_second + nanos / tick;
        if (UNLIKELY(nanos >= NANOS_PER_SECOND || nanos % tick != 0 || ticks != (int64_t)ticks))
            return fail_seconds(bound, seconds, nanos, nanos % tick != 0, block.error);
        store_u64(to + i * 8, (uint64_t)ticks);
    }
    return LKS_OK;
}

static lks_status take_seconds(const binding *bound, const write_block *block, uint8_t *to)
{
    switch (bound->natural.unit) {
    case UNIT_MICRO:
        return join_seconds(bound, *block, to, 1000000);
    case UNIT_NANO:
        return join_seconds(bound, *block, to, NANOS_PER_SECOND);
    case UNIT_MILLI:
        return join_seconds(bound, *block, to, 1000);
    default:
        return join_seconds(bound, *block, to, 1);
    }
}

static lks_status take_natural(const binding *bound, const write_block *block, uint8_t *to)
{
    switch (bound->kind) {
    case LKS_C_DECIMAL:
        return take_decimals(bound, *block, to);
    case LKS_C_TIME:
        return take_times(bound, *block, to);
    case LKS_C_TIMESTAMP:
    case LKS_C_DURATION:
        return take_seconds(bound, block, to);
    default:
        take_plain(*block, bound->size, to);
        return LKS_OK;
    }
}

lks_status write_fixed(const binding *bound, const write_block *block)
{
    vector *values = block->values;
    TRY(vector_reserve(values, block->count, block->error));
    if (bound->kind == LKS_C_BOOL) {
        take_bools(*block);
        return LKS_OK;
    }
    uint8_t *to = values->values.data + values->length * field_width(bound->column);
    if (!bound->needs_cast)
        return take_natural(bound, block, to);
    value_block natural;
    TRY(take_natural(bound, block, natural.bytes));
    return binding_cast(bound, values->kernels, &bound->natural, natural.bytes, bound->column, to,
                        block->count, block->error);
}

static lks_bytes view_at(const write_block *block, size_t row)
{
    lks_bytes view;
    memcpy(&view, block->from + row * block->stride, sizeof view);
    view.size = !block->live || block->live[row] ? view.size : 0;
    return view;
}

static lks_status write_fixed_text(const binding *bound, const write_block *block)
{
    size_t width = field_width(bound->column);
    uint8_t *to = block->values->values.data + block->values->length * width;
    for (size_t i = 0; i < block->count; i++, to += width) {
        lks_bytes view = view_at(block, i);
        if (block->live && !block->live[i])
            memset(to, 0, width);
        else if (view.size == width)
            memcpy(to, view.data, width);
        else
            return FAIL_AT(bound, block->error, "%zu bytes do not fit %s, which takes %zu",
                           view.size, field_type_name(bound->column).text, width);
    }
    return LKS_OK;
}

/* Covers from one to two times `step` bytes with two moves, which overlap. */
ALWAYS_INLINE void copy_in_two(uint8_t *to, const uint8_t *from, size_t size, size_t step)
{
    memcpy(to, from, step);
    memcpy(to + size - step, from + size - step, step);
}

/* The same, from one to four times. */
ALWAYS_INLINE void copy_in_four(uint8_t *to, const uint8_t *from, size_t size, size_t step)
{
    size_t last = size - step, second = MIN(step, last), third = last - second;
    memcpy(to + second, from + second, step);
    memcpy(to + third, from + third, step);
    copy_in_two(to, from, size, step);
}

/* The caller's strings have no slack to read. Wide classes of size keep the branches predictable,
 * and `longest`, a constant, rules some out. */
ALWAYS_INLINE void copy_exactly(uint8_t *to, const uint8_t *from, size_t size, size_t longest)
{
    if (longest > 64 && size > 64)
        memcpy(to, from, size);
    else if (longest >= 16 && size >= 16)
        copy_in_four(to, from, size, 16);
    else if (longest > 8 && size >= 4)
        copy_in_four(to, from, size, 4);
    else if (longest >= 4 && size >= 4)
        copy_in_two(to, from, size, 4);
    else if (size > 0 && longest == 1)
        *to = *from;
    else if (size > 0)
        copy_in_four(to, from, size, 1);
}

ALWAYS_INLINE void copy_views(write_block block, int32_t *offsets, size_t longest)
{
    uint8_t *bytes = block.values->bytes.data;
    size_t end = (size_t)offsets[0];
    for (size_t i = 0; i < block.count; i++) {
        lks_bytes view = view_at(&block, i);
        copy_exactly(bytes + end, view.data, view.size, longest);
        end += view.size;
        offsets[i + 1] = (int32_t)end;
    }
}

/* The whole is valid, and no value starts within a character. */
static bool are_utf8(const vector *values, const int32_t *offsets, size_t count)
{
    const uint8_t *bytes = values->bytes.data;
    size_t size = (size_t)(offsets[count] - offsets[0]);
    if (values->kernels->is_ascii(bytes + offsets[0], size))
        return true;
    for (size_t i = 0; i < count && offsets[i] < offsets[count]; i++) {
        if (utf8_continues(bytes[offsets[i]]))
            return false;
    }
    return values->kernels->is_utf8(bytes + offsets[0], size);
}

lks_status write_text(const binding *bound, const write_block *given)
{
    const write_block block = *given;
    vector *values = block.values;
    TRY(vector_reserve(values, block.count, block.error));
    if (!type_is_variable(bound->column->type))
        return write_fixed_text(bound, given);
    size_t total = 0, size_bits = 0;
    for (size_t i = 0; i < block.count; i++) {
        lks_bytes view = view_at(&block, i);
        total += view.size;
        size_bits |= view.size;
        __builtin_prefetch(view.data);
    }
    /* With such a size the total may have wrapped around. */
    TRY(vector_reserve_bytes(values, size_bits > VECTOR_MAX_SIZE ? size_bits : total, block.error));

    int32_t *offsets = vector_offsets(values) + values->length;
    if (size_bits <= 1)
        copy_views(block, offsets, 1);
    else if (size_bits < 8)
        copy_views(block, offsets, 7);
    else
        copy_views(block, offsets, SIZE_MAX);
    if (bound->column->type == TYPE_STRING && !are_utf8(values, offsets, block.count))
        return FAIL_AT(bound, block.error, "a string is not UTF-8");
    return LKS_OK;
}
