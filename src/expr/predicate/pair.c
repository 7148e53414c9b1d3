#include "expr/predicate/pair.h"

#include "column/numeral.h"
#include "expr/predicate/set_matcher.h"
#include "expr/syntax/tree.h"
#include "kernel/compare.h"

#include <math.h>

/* Types of one family can be compared. */
static type_id family_of(type_id type)
{
    if (type_is_number(type))
        return TYPE_INT64;
    if (type_is_variable(type) || type == TYPE_FIXED_BINARY)
        return TYPE_BINARY;
    return type == TYPE_DATE ? TYPE_TIMESTAMP : type == TYPE_TIME32 ? TYPE_TIME64 : type;
}

bool types_are_comparable(const field *a, const field *b)
{
    return family_of(a->type) == family_of(b->type) && !type_is_nested(a->type);
}

static int scale_of(const field *column)
{
    return type_is_decimal(column->type) ? column->scale : 0;
}

static int compare_scaled(int256 a, int a_scale, int256 b, int b_scale)
{
    if (a_scale > b_scale)
        return -compare_scaled(b, b_scale, a, a_scale);
    int256 scaled;
    if (!wide_scale_up(a, b_scale - a_scale, &scaled))
        return a.high < 0 ? -1 : 1;
    return wide_compare(scaled, b);
}

static int compare_real(double real, int256 number, int scale)
{
    /* Rounding keeps order, so only a tie needs the float's every digit. */
    double rounded = wide_to_double(number, scale);
    if (real != rounded)
        return real < rounded ? -1 : 1;
    if (fabs(real) < 0x1p127 && real == trunc(real))
        return compare_scaled(wide_from((int128)real), 0, number, scale);
    numeral digits;
    numeral_of_real_in_full(&digits, real);
    value floor;
    placement place = numeral_place(&digits, scale, &(field){.type = TYPE_DECIMAL256}, &floor);
    if (place == PLACE_BELOW || place == PLACE_ABOVE)
        return place == PLACE_BELOW ? -1 : 1;
    int order = wide_compare(floor.wide, number);
    return order ? order : place == PLACE_AFTER;
}

int pair_compare(const column_pair *pair, const value *a, const value *b)
{
    const field *left = pair->columns[0], *right = pair->columns[1];
    if (a->kind == VALUE_BYTES || left->type == TYPE_BOOL ||
        (a->kind == VALUE_REAL && b->kind == VALUE_REAL))
        return collated_compare(pair->collation, a, b);
    if (a->kind == VALUE_REAL)
        return compare_real(a->real, wide_of_value(b), scale_of(right));
    if (b->kind == VALUE_REAL)
        return -compare_real(b->real, wide_of_value(a), scale_of(left));
    if (type_is_number(left->type))
        return compare_scaled(wide_of_value(a), scale_of(left), wide_of_value(b), scale_of(right));
    int128 first = a->integer * field_unit_nanos(left);
    int128 second = b->integer * field_unit_nanos(right);
    return (first > second) - (first < second);
}

bool bounds_are_one_value(const bounds *known, const field *column)
{
    if (known->min.kind == VALUE_NULL || known->max.kind == VALUE_NULL)
        return false;
    if (type_is_float(column->type) && !known->no_nans)
        return isnan(known->min.real);
    return value_compare(&known->min, &known->max) == 0;
}

/* The upper bound, with any NaN counted in. */
static value highest_of(const bounds *known, const field *column)
{
    if (type_is_float(column->type) && !known->no_nans)
        return (value){.kind = VALUE_REAL, .real = NAN};
    return known->max;
}

unsigned pair_possible_orders(const column_pair *pair, const bounds *a, const bounds *b)
{
    if (bounds_are_one_value(a, pair->columns[0]) && bounds_are_one_value(b, pair->columns[1]))
        return order_bit(pair_compare(pair, &a->min, &b->min));
    unsigned orders = ORDER_ANY;
    if (pair->collation)
        return orders;
    value a_max = highest_of(a, pair->columns[0]), b_max = highest_of(b, pair->columns[1]);
    if (a_max.kind != VALUE_NULL && b->min.kind != VALUE_NULL) {
        int order = pair_compare(pair, &a_max, &b->min);
        orders &= order < 0 ? ORDER_LESS : order == 0 ? ORDER_LESS | ORDER_EQUAL : ORDER_ANY;
    }
    if (a->min.kind != VALUE_NULL && b_max.kind != VALUE_NULL) {
        int order = pair_compare(pair, &a->min, &b_max);
        orders &= order > 0 ? ORDER_GREATER : order == 0 ? ORDER_GREATER | ORDER_EQUAL : ORDER_ANY;
    }
    return orders ? orders : ORDER_ANY;
}

/* Most pairs are compared a block at a time, after widening both sides to one type. */
enum { BLOCK_ROWS = 64 };

typedef struct widening {
    enum { WIDEN_NOT, WIDEN_TO_INTEGERS, WIDEN_TO_DOUBLES, WIDEN_TO_STRINGS } to;
    int64_t factors[2];
} widening;

static bool is_exact_as_double(const field *column)
{
    type_id type = column->type;
    return type == TYPE_FLOAT32 || type == TYPE_FLOAT64 ||
           (type_is_signed(type) && field_width(column) <= 4);
}

static widening choose_widening(const column_pair *pair)
{
    const field *a = pair->columns[0], *b = pair->columns[1];
    if (type_is_variable(a->type) && type_is_variable(b->type) && !pair->collation)
        return (widening){.to = WIDEN_TO_STRINGS};
    if (type_is_float(a->type) || type_is_float(b->type))
        return (widening){
            is_exact_as_double(a) && is_exact_as_double(b) ? WIDEN_TO_DOUBLES : WIDEN_NOT, {1, 1}};
    widening result = {WIDEN_TO_INTEGERS, {1, 1}};
    int scale = MAX(scale_of(a), scale_of(b));
    for (size_t side = 0; side < 2; side++) {
        const field *column = pair->columns[side];
        int shift = scale - scale_of(column);
        if (value_kind_of(column->type) != VALUE_INTEGER || column->type == TYPE_BOOL ||
            shift > (field_width(column) > 8 ? 0 : 18))
            return (widening){.to = WIDEN_NOT};
        result.factors[side] =
            type_is_number(column->type) ? (int64_t)power_of_ten(shift) : field_unit_nanos(column);
    }
    return result;
}

#define WIDEN(type)                    \
    for (size_t i = 0; i < count; i++) \
    out[i] = ((const type *)values)[codes ? codes[first + i] : first + i]

static const void *values_of(const vector *column, const uint32_t **codes)
{
    *codes = column->dictionary ? (const uint32_t *)column->values.data : NULL;
    return (column->dictionary ? &column->dictionary->entries : column)->values.data;
}

static void widen_integers(const vector *column, size_t first, size_t count, int128 *out)
{
    const uint32_t *codes;
    const void *values = values_of(column, &codes);
    size_t width = field_width(column->field);
    if (width == 16) {
        WIDEN(int128);
    } else if (width == 8) {
        WIDEN(int64_t);
    } else if (width == 4) {
        WIDEN(int32_t);
    } else if (width == 2) {
        WIDEN(int16_t);
    } else {
        WIDEN(int8_t); // NOLINT(bugprone-signed-char-misuse,cert-str34-c): it is a number
    }
    for (size_t i = 0; type_is_unsigned(column->field->type) && i < count; i++)
        out[i] &= low_bits(8 * width);
}

static void widen_doubles(const vector *column, size_t first, size_t count, double *out)
{
    const uint32_t *codes;
    const void *values = values_of(column, &codes);
    if (column->field->type == TYPE_FLOAT64) {
        WIDEN(double);
    } else if (column->field->type == TYPE_FLOAT32) {
        WIDEN(float);
    } else {
        int128 integers[BLOCK_ROWS];
        widen_integers(column, first, count, integers);
        for (size_t i = 0; i < count; i++)
            out[i] = (int32_t)integers[i];
    }
}

static lks_bytes string_at(const vector *column, size_t row)
{
    const vector *plain = column->dictionary ? &column->dictionary->entries : column;
    return vector_bytes_at(plain, column->dictionary ? vector_codes(column)[row] : row);
}

/* Only strings that tie in their first eight bytes are compared in full. */
static int compare_strings(lks_bytes a, lks_bytes b)
{
    uint64_t first = a.size > 0 ? leading_key(a.data, a.size) : 0;
    uint64_t second = b.size > 0 ? leading_key(b.data, b.size) : 0;
    if (first != second)
        return (first > second) - (first < second);
    return value_compare(&(value){VALUE_BYTES, .bytes = a}, &(value){VALUE_BYTES, .bytes = b});
}

/* Marks the rows in which the first side is less, and those in which it is greater. */
static void compare_block(const widening *how, const vector *a, const vector *b, size_t first,
                          size_t count, uint64_t *less, uint64_t *greater)
{
    *less = *greater = 0;
    if (how->to == WIDEN_TO_STRINGS) {
        for (size_t i = 0; i < count; i++) {
            int order = compare_strings(string_at(a, first + i), string_at(b, first + i));
            *less |= (uint64_t)(order < 0) << i;
            *greater |= (uint64_t)(order > 0) << i;
        }
        return;
    }
    if (how->to == WIDEN_TO_DOUBLES) {
        double x[BLOCK_ROWS], y[BLOCK_ROWS];
        widen_doubles(a, first, count, x);
        widen_doubles(b, first, count, y);
        for (size_t i = 0; i < count; i++) {
            *less |= (uint64_t)(!(x[i] >= y[i]) & !isnan(x[i])) << i;
            *greater |= (uint64_t)(!(x[i] <= y[i]) & !isnan(y[i])) << i;
        }
        return;
    }
    int128 x[BLOCK_ROWS], y[BLOCK_ROWS];
    widen_integers(a, first, count, x);
    widen_integers(b, first, count, y);
    for (size_t i = 0; how->factors[0] != how->factors[1] && i < count; i++) {
        x[i] *= how->factors[0];
        y[i] *= how->factors[1];
    }
    for (size_t i = 0; i < count; i++) {
        *less |= (uint64_t)(x[i] < y[i]) << i;
        *greater |= (uint64_t)(x[i] > y[i]) << i;
    }
}

/* Signed integers of 4 or 8 bytes, on one scale, need no widening. */
static bool are_alike(const column_pair *pair, const widening *how)
{
    const field *a = pair->columns[0], *b = pair->columns[1];
    return how->to == WIDEN_TO_INTEGERS && how->factors[0] == how->factors[1] &&
           a->type == b->type && !type_is_unsigned(a->type) &&
           (field_width(a) == 4 || field_width(a) == 8);
}

static const void *plain_values(const vector *column, size_t first, size_t count, void *room)
{
    const uint32_t *codes;
    const uint8_t *values = values_of(column, &codes);
    size_t width = field_width(column->field);
    if (!codes)
        return values + first * width;
    column->kernels->gather(room, values, width, codes + first, count);
    return room;
}

#define FILL_SIGNS(type)                                                \
    for (size_t i = 0; i < rows; i++)                                   \
    signs[i] = (int8_t)((((const type *)x)[i] > ((const type *)y)[i]) - \
                        (((const type *)x)[i] < ((const type *)y)[i]))

/* Each row's order becomes -1, 0 or 1, and the orders that pass are a range of those. */
static void match_alike(unsigned orders, const vector *a, const vector *b, size_t count,
                        uint8_t *matches)
{
    enum { RUN_ROWS = 512 };
    bool inverted = orders == (ORDER_LESS | ORDER_GREATER);
    orders = inverted ? ORDER_EQUAL : orders;
    int low = __builtin_ctz(orders) - 1, high = (int)bits_needed(orders) - 2;
    for (size_t first = 0; first < count; first += RUN_ROWS) {
        size_t rows = MIN(count - first, RUN_ROWS);
        int64_t room[2][RUN_ROWS + BUFFER_SLACK / 8];
        int8_t signs[RUN_ROWS];
        const void *x = plain_values(a, first, rows, room[0]);
        const void *y = plain_values(b, first, rows, room[1]);
        if (field_width(a->field) == 4) {
            FILL_SIGNS(int32_t);
        } else {
            FILL_SIGNS(int64_t);
        }
        compare_kernels_for(a->kernels->tier)
            ->integers_between(matches + first / 8, signs, 1, rows, low, high);
    }
    if (inverted)
        bitmap_invert(matches, count);
}

static bool row_passes(const column_pair *pair, const vector *a, const vector *b, size_t row)
{
    value first = vector_get(a, row), second = vector_get(b, row);
    return first.kind != VALUE_NULL && second.kind != VALUE_NULL &&
           (pair->orders & order_bit(pair_compare(pair, &first, &second)));
}

void pair_match_rows(const column_pair *pair, const vector *a, const vector *b, size_t count,
                     uint8_t *matches)
{
    widening how = choose_widening(pair);
    if (are_alike(pair, &how)) {
        match_alike(pair->orders, a, b, count, matches);
        return;
    }
    if (how.to == WIDEN_NOT) {
        FILL_BITS(matches, count, row_passes(pair, a, b, i))
        return;
    }
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        uint64_t less, greater;
        compare_block(&how, a, b, first, MIN(count - first, BLOCK_ROWS), &less, &greater);
        store_u64(matches + first / 8, (pair->orders & ORDER_LESS ? less : 0) |
                                           (pair->orders & ORDER_GREATER ? greater : 0) |
                                           (pair->orders & ORDER_EQUAL ? ~(less | greater) : 0));
    }
}
