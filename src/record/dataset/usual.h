/* Shortcuts for the dynamic values that need no conversion, which most are. Each returns false, and
 * changes nothing that counts, for whatever else it meets: the general code then decides. */
#ifndef LKS_RECORD_DATASET_USUAL_H
#define LKS_RECORD_DATASET_USUAL_H

#include "column/vector.h"
#include "column/wide.h"
#include "text/calendar.h"

/* Only where there is room already. */
ALWAYS_INLINE bool put_slot(vector *values, const void *from, size_t width)
{
    if ((values->length + 1) * width > values->values.capacity)
        return false;
    memcpy(values->values.data + values->length * width, from, width);
    return true;
}

static inline bool put_usual_text(vector *values, lks_str text)
{
    if ((values->length + 2) * sizeof(int32_t) > values->values.capacity)
        return false;
    int32_t *offsets = vector_offsets(values) + values->length;
    size_t used = (size_t)offsets[0];
    if (text.size == 0 || text.size > MIN(values->bytes.capacity, VECTOR_MAX_SIZE) - used)
        return false;
    offsets[1] = (int32_t)(used + text.size);
    uint8_t *copy = values->bytes.data + used;
    uint8_t seen = 0;
    if (text.size > 8)
        return values->kernels->is_ascii(memcpy(copy, text.data, text.size), text.size);
    for (size_t i = 0; i < text.size; i++)
        seen |= copy[i] = (uint8_t)text.data[i];
    return seen < 0x80;
}

static inline bool put_usual_decimal(vector *values, const lks_decimal *number)
{
    uint64_t largest = (uint64_t)power_of_ten(MIN(values->field->precision, 18)) - 1;
    uint64_t halves[] = {number->low, (uint64_t)number->high};
    return number->scale == values->field->scale && halves[1] + (halves[0] >> 63) == 0 &&
           halves[0] + largest <= 2 * largest && put_slot(values, halves, sizeof halves);
}

static inline bool put_usual_timestamp(vector *values, const lks_timestamp *moment)
{
    int64_t per_second = units_per_second(values->field->unit), ticks;
    int32_t tick = NANOS_PER_SECOND / (int32_t)per_second;
    return moment->nanos >= 0 && moment->nanos % tick == 0 &&
           !MUL_OVERFLOWS(moment->seconds, per_second, &ticks) &&
           !ADD_OVERFLOWS(ticks, moment->nanos / tick, &ticks) && put_slot(values, &ticks, 8);
}

static inline bool put_usual(vector *values, const lks_value *given)
{
    switch (values->field->type) {
    case TYPE_INT32:
        return given->kind == LKS_VALUE_INT && given->as.integer == (int32_t)given->as.integer &&
               put_slot(values, &(int32_t){(int32_t)given->as.integer}, 4);
    case TYPE_INT64:
        return given->kind == LKS_VALUE_INT && put_slot(values, &given->as.integer, 8);
    case TYPE_FLOAT64:
        return given->kind == LKS_VALUE_DOUBLE && put_slot(values, &given->as.real, 8);
    case TYPE_DATE:
        return given->kind == LKS_VALUE_DATE && put_slot(values, &given->as.date.days, 4);
    case TYPE_DECIMAL128:
        return given->kind == LKS_VALUE_DECIMAL && put_usual_decimal(values, &given->as.decimal);
    case TYPE_TIMESTAMP:
        return given->kind == LKS_VALUE_TIMESTAMP &&
               put_usual_timestamp(values, &given->as.timestamp);
    case TYPE_STRING:
        return given->kind == LKS_VALUE_STRING && put_usual_text(values, given->as.string);
    default:
        return false;
    }
}

static inline bool append_usual(vector *values, const lks_value *given)
{
    bool has_nulls = values->null_count > 0;
    if ((has_nulls && values->length / 8 >= values->validity.capacity) ||
        values->length == VECTOR_MAX_SIZE || !put_usual(values, given))
        return false;
    if (has_nulls)
        bit_set(values->validity.data, values->length, true);
    values->length++;
    return true;
}

static inline lks_timestamp timestamp_of(int64_t ticks, time_unit unit)
{
    int64_t per_second = units_per_second(unit);
    int64_t rest = ticks % per_second;
    return (lks_timestamp){ticks / per_second - (rest < 0),
                           (int32_t)(rest + (rest < 0 ? per_second : 0)) *
                               (NANOS_PER_SECOND / (int32_t)per_second)};
}

/* A string is copied to `memory`. */
static inline bool get_usual(const vector *values, size_t row, arena *memory, lks_value *result)
{
    const uint8_t *slots = values->values.data;
    if (values->dictionary || !vector_is_valid(values, row))
        return false;
    switch (values->field->type) {
    case TYPE_INT32:
        *result = (lks_value){LKS_VALUE_INT, .as.integer = (int32_t)load_u32(slots + 4 * row)};
        return true;
    case TYPE_INT64:
        *result = (lks_value){LKS_VALUE_INT, .as.integer = (int64_t)load_u64(slots + 8 * row)};
        return true;
    case TYPE_FLOAT64:
        *result = (lks_value){LKS_VALUE_DOUBLE, .as.real = ((const double *)slots)[row]};
        return true;
    case TYPE_DATE:
        *result = (lks_value){LKS_VALUE_DATE, .as.date = {(int32_t)load_u32(slots + 4 * row)}};
        return true;
    case TYPE_DECIMAL128:
        *result =
            (lks_value){LKS_VALUE_DECIMAL, .as.decimal = {load_u64(slots + 16 * row),
                                                          (int64_t)load_u64(slots + 16 * row + 8),
                                                          values->field->scale}};
        return true;
    case TYPE_TIMESTAMP:
        *result = (lks_value){
            LKS_VALUE_TIMESTAMP,
            .as.timestamp = timestamp_of((int64_t)load_u64(slots + 8 * row), values->field->unit)};
        return true;
    case TYPE_STRING: {
        lks_bytes text = vector_bytes_at(values, row);
        *result = (lks_value){LKS_VALUE_STRING,
                              .as.string = {arena_copy(memory, text.data, text.size), text.size}};
        return result->as.string.data != NULL;
    }
    default:
        return false;
    }
}

#endif
