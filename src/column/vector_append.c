/* Copying values between vectors. */
#include "column/vector.h"

#include "kernel/short_copy.h"

#include <assert.h>

/* The rows that the slower paths take at a time, with their working arrays on the stack. */
enum { BLOCK = 512, BLOCK_ROOM = BLOCK + BUFFER_SLACK };

static uint8_t *values_end(const vector *values)
{
    return values->values.data + values->length * field_width(values->field);
}

ALWAYS_INLINE lks_status write_strings_by(vector *values, const vector *from, const uint32_t *picks,
                                          size_t count, size_t step, lks_error *error)
{
    enum { AHEAD = 16 }; /* long strings seldom fit the nearer caches */
    const uint32_t *sources = (const uint32_t *)vector_offsets(from);
    const uint8_t *source_bytes = from->bytes.data;
    int32_t *ends = vector_offsets(values) + values->length + 1;
    size_t used = (size_t)ends[-1];
    size_t room = MIN(values->bytes.capacity, VECTOR_MAX_SIZE);
    uint8_t *bytes = values->bytes.data;
    for (size_t i = 0; i < count; i++) {
        if (step >= 64 && i + AHEAD < count) {
            __builtin_prefetch(source_bytes + sources[picks[i + AHEAD]]);
            __builtin_prefetch(source_bytes + sources[picks[i + AHEAD] + 1]);
        }
        size_t pick = picks[i];
        size_t size = sources[pick + 1] - sources[pick];
        if (UNLIKELY(used + size > room)) {
            TRY(vector_grow_bytes(values, used, size, error));
            room = MIN(values->bytes.capacity, VECTOR_MAX_SIZE);
            bytes = values->bytes.data;
        }
        short_copy(bytes + used, source_bytes + sources[pick], size, step);
        used += size;
        ends[i] = (int32_t)used;
    }
    return LKS_OK;
}

static lks_status write_strings(vector *values, const vector *from, const uint32_t *picks,
                                size_t count, lks_error *error)
{
    size_t average = (size_t)vector_offsets(from)[from->length] / from->length;
    size_t used = (size_t)vector_offsets(values)[values->length];
    size_t guess = MIN(MIN(average + 1, 64) * count, VECTOR_MAX_SIZE - used);
    TRY(vector_grow_bytes(values, used, guess, error));
    if (!from->bytes.pool) { /* borrowed or absent, so without slack */
        vector exact = *from;
        exact.bytes.data = from->bytes.data ? from->bytes.data : values->bytes.data;
        return write_strings_by(values, &exact, picks, count, 0, error);
    }
    if (average <= 9)
        return write_strings_by(values, from, picks, count, 16, error);
    if (average <= 20)
        return write_strings_by(values, from, picks, count, 32, error);
    if (average <= 48)
        return write_strings_by(values, from, picks, count, 64, error);
    return write_strings_by(values, from, picks, count, 128, error);
}

lks_status vector_write_picks(vector *values, const vector *from, const uint32_t *picks,
                              size_t count, lks_error *error)
{
    assert(!from->dictionary && !type_is_nested(values->field->type));
    TRY(vector_reserve(values, count, error));
    size_t width = field_width(values->field);
    if (count > 0 && type_is_variable(values->field->type))
        return write_strings(values, from, picks, count, error);
    if (values->field->type == TYPE_BOOL)
        bitmap_gather(values->values.data, values->length, from->values.data, 0, picks, count);
    else if (width > 0)
        values->kernels->gather(values_end(values), from->values.data, width, picks, count);
    return LKS_OK;
}

/* As bytes, in blocks from the end, so that no bit is overwritten before it has moved. */
static void spread_bits(vector *values, size_t present, const uint8_t *validity, size_t rows)
{
    const kernels *tier = values->kernels;
    uint8_t *bits = values->values.data;
    uint8_t packed[BLOCK / 8 + BUFFER_SLACK];
    uint8_t bytes[BLOCK_ROOM];
    for (size_t end = round_up(rows, BLOCK); end > 0; end -= BLOCK) {
        size_t first = end - BLOCK;
        size_t count = MIN(rows - first, (size_t)BLOCK);
        size_t valid = tier->count_bits(validity, first, count);
        present -= valid;
        bitmap_copy(packed, 0, bits, values->length + present, valid);
        bitmap_to_bytes(bytes, packed, 0, valid);
        tier->spread(bytes, 1, valid, validity + first / 8, count);
        tier->levels_between(packed, bytes, count, 1, 1);
        bitmap_overwrite(bits, values->length + first, packed, count);
    }
}

lks_status vector_commit_spread(vector *values, size_t rows, size_t present,
                                const uint8_t *validity, lks_error *error)
{
    assert(present <= rows);
    if (present == rows)
        return vector_commit(values, rows, NULL, 0, error);
    size_t width = field_width(values->field);
    if (values->dictionary)
        values->kernels->spread(vector_codes(values) + values->length, 4, present, validity, rows);
    else if (type_is_variable(values->field->type))
        values->kernels->spread_offsets(vector_offsets(values) + values->length, present, validity,
                                        rows);
    else if (values->field->type == TYPE_BOOL)
        spread_bits(values, present, validity, rows);
    else if (width > 0)
        values->kernels->spread(values_end(values), width, present, validity, rows);
    return vector_commit(values, rows, validity, 0, error);
}

/* Appends up to BLOCK entries, with nulls where `validity` says so. */
static lks_status append_entries(vector *values, const vector *entries, const uint32_t *codes,
                                 const uint8_t *validity, size_t count, lks_error *error)
{
    uint32_t valid_codes[BLOCK_ROOM];
    size_t present = count;
    if (validity) {
        present = values->kernels->positions(valid_codes, validity, count, 0);
        values->kernels->gather(valid_codes, codes, sizeof *codes, valid_codes, present);
    }
    TRY(vector_write_picks(values, entries, validity ? valid_codes : codes, present, error));
    return vector_commit_spread(values, count, present, validity, error);
}

/* Takes rows `first + picks[i]`, or with no picks `first + i`. */
static lks_status append_coded(vector *values, const vector *from, size_t first,
                               const uint32_t *picks, size_t count, lks_error *error)
{
    uint32_t picked[BLOCK_ROOM];
    uint8_t validity[BLOCK / 8 + BUFFER_SLACK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t rows = MIN(count - done, (size_t)BLOCK);
        if (picks)
            values->kernels->gather(picked, vector_codes(from), 4, picks + done, rows);
        if (from->null_count > 0 && picks)
            bitmap_gather(validity, 0, from->validity.data, 0, picks + done, rows);
        else if (from->null_count > 0)
            bitmap_copy(validity, 0, from->validity.data, first + done, rows);
        TRY(append_entries(values, &from->dictionary->entries,
                           picks ? picked : vector_codes(from) + first + done,
                           from->null_count > 0 ? validity : NULL, rows, error));
    }
    return LKS_OK;
}

/* Writes the offsets and contents of strings, binary, lists or maps. */
static lks_status write_offset_range(vector *values, const vector *from, size_t first, size_t count,
                                     lks_error *error)
{
    const int32_t *sources = vector_offsets(from) + first;
    int32_t *offsets = vector_offsets(values) + values->length;
    size_t size = (size_t)(sources[count] - sources[0]);
    if (values->child_count > 0) {
        TRY(vector_append_range(values->children, from->children, (size_t)sources[0], size, error));
    } else if (size > 0) {
        TRY(vector_reserve_bytes(values, size, error));
        memcpy(values->bytes.data + offsets[0], from->bytes.data + sources[0], size);
    }
    int32_t shift = offsets[0] - sources[0];
    for (size_t i = 1; i <= count; i++)
        offsets[i] = sources[i] + shift;
    return LKS_OK;
}

lks_status vector_append_range(vector *values, const vector *from, size_t first, size_t count,
                               lks_error *error)
{
    type_id type = values->field->type;
    size_t width = field_width(values->field);
    if (count == 0)
        return LKS_OK;
    assert(!values->dictionary);
    TRY(vector_reserve(values, count, error));
    if (from->dictionary)
        return append_coded(values, from, first, NULL, count, error);
    if (type == TYPE_STRUCT) {
        for (size_t i = 0; i < values->child_count; i++)
            TRY(vector_append_range(&values->children[i], &from->children[i], first, count, error));
    } else if (type_is_nested(type) || type_is_variable(type)) {
        TRY(write_offset_range(values, from, first, count, error));
    } else if (type == TYPE_BOOL) {
        bitmap_copy(values->values.data, values->length, from->values.data, first, count);
    } else if (width > 0) {
        memcpy(values_end(values), from->values.data + first * width, count * width);
    }
    bool has_nulls = from->null_count > 0 && type != TYPE_NULL;
    return vector_commit(values, count, has_nulls ? from->validity.data : NULL, first, error);
}

static lks_status write_list_picks(vector *values, const vector *from, const uint32_t *picks,
                                   size_t count, lks_error *error)
{
    const int32_t *sources = vector_offsets(from);
    int32_t *ends = vector_offsets(values) + values->length + 1;
    vector *items = values->children;
    uint32_t item_picks[BLOCK_ROOM];
    size_t pending = 0;
    for (size_t i = 0; i < count; i++) {
        for (int32_t item = sources[picks[i]]; item < sources[picks[i] + 1]; item++) {
            item_picks[pending++] = (uint32_t)item;
            if (pending == BLOCK) {
                TRY(vector_append_picks(items, from->children, item_picks, pending, error));
                pending = 0;
            }
        }
        ends[i] = (int32_t)(items->length + pending);
    }
    return vector_append_picks(items, from->children, item_picks, pending, error);
}

static lks_status commit_picks(vector *values, const vector *from, const uint32_t *picks,
                               size_t count, lks_error *error)
{
    if (from->null_count == 0 || values->field->type == TYPE_NULL)
        return vector_commit(values, count, NULL, 0, error);
    TRY(vector_reserve_validity(values, count, error));
    uint8_t *validity = values->validity.data;
    bitmap_gather(validity, values->length, from->validity.data, 0, picks, count);
    values->null_count += count - values->kernels->count_bits(validity, values->length, count);
    values->length += count;
    return LKS_OK;
}

lks_status vector_append_picks(vector *values, const vector *from, const uint32_t *picks,
                               size_t count, lks_error *error)
{
    type_id type = values->field->type;
    if (count == 0)
        return LKS_OK;
    assert(!values->dictionary);
    TRY(vector_reserve(values, count, error));
    if (from->dictionary)
        return append_coded(values, from, 0, picks, count, error);
    if (type == TYPE_STRUCT) {
        for (size_t i = 0; i < values->child_count; i++)
            TRY(vector_append_picks(&values->children[i], &from->children[i], picks, count, error));
    } else if (type_is_nested(type)) {
        TRY(write_list_picks(values, from, picks, count, error));
    } else {
        TRY(vector_write_picks(values, from, picks, count, error));
    }
    return commit_picks(values, from, picks, count, error);
}

lks_status vector_append_keeping_codes(vector *values, const vector *from, const uint32_t *picks,
                                       size_t count, lks_error *error)
{
    if (from->dictionary && !values->dictionary && values->length == 0) {
        shared_retain(&from->dictionary->head);
        values->dictionary = from->dictionary;
    }
    if (!from->dictionary || from->dictionary != values->dictionary) {
        TRY(vector_flatten(values, error));
        return vector_append_picks(values, from, picks, count, error);
    }
    TRY(vector_reserve(values, count, error));
    values->kernels->gather(vector_codes(values) + values->length, vector_codes(from),
                            sizeof(uint32_t), picks, count);
    return commit_picks(values, from, picks, count, error);
}

lks_status vector_append_nulls(vector *values, size_t count, lks_error *error)
{
    type_id type = values->field->type;
    if (count == 0 || type == TYPE_NULL)
        return vector_commit(values, count, NULL, 0, error);
    TRY(vector_reserve(values, count, error));
    if (values->dictionary) {
        memset(vector_codes(values) + values->length, 0, count * sizeof(uint32_t));
    } else if (type == TYPE_STRUCT) {
        for (size_t i = 0; i < values->child_count; i++)
            TRY(vector_append_nulls(&values->children[i], count, error));
    } else if (type_is_nested(type) || type_is_variable(type)) {
        int32_t *offsets = vector_offsets(values) + values->length;
        int32_t end = offsets[0];
        for (size_t i = 1; i <= count; i++)
            offsets[i] = end;
    } else if (type == TYPE_BOOL) {
        bitmap_fill(values->values.data, values->length, count, false);
    } else {
        memset(values_end(values), 0, count * field_width(values->field));
    }
    TRY(vector_reserve_validity(values, count, error));
    bitmap_fill(values->validity.data, values->length, count, false);
    values->length += count;
    values->null_count += count;
    return LKS_OK;
}

/* Fills `total` bytes with copies of the first `size`, from a source that stays in cache. */
static void repeat_bytes(uint8_t *bytes, size_t size, size_t total)
{
    for (size_t filled = size; filled < total;) {
        size_t step = MIN(size, total - filled);
        memcpy(bytes + filled, bytes, step);
        filled += step;
        size = size < 8 * KIB ? filled : size;
    }
}

static lks_status write_repeated_string(vector *values, lks_bytes text, size_t count,
                                        lks_error *error)
{
    TRY(vector_reserve_bytes(values, MIN(text.size, VECTOR_MAX_SIZE + 1) * count, error));
    int32_t *offsets = vector_offsets(values) + values->length;
    int32_t end = offsets[0];
    if (text.size > 0)
        repeat_bytes(memcpy(values->bytes.data + end, text.data, text.size), text.size,
                     text.size * count);
    for (size_t i = 1; i <= count; i++) {
        end += (int32_t)text.size;
        offsets[i] = end;
    }
    return LKS_OK;
}

lks_status vector_append_repeated(vector *values, const value *scalar, size_t count,
                                  lks_error *error)
{
    if (count == 0 || scalar->kind == VALUE_NULL)
        return vector_append_nulls(values, count, error);
    assert(!values->dictionary);
    TRY(vector_reserve(values, count, error));
    size_t width = field_width(values->field);
    if (type_is_variable(values->field->type)) {
        TRY(write_repeated_string(values, scalar->bytes, count, error));
    } else if (values->field->type == TYPE_BOOL) {
        bitmap_fill(values->values.data, values->length, count, scalar->integer != 0);
    } else if (width > 0) {
        value_store(values->field, scalar, values_end(values));
        repeat_bytes(values_end(values), width, width * count);
    }
    return vector_commit(values, count, NULL, 0, error);
}
