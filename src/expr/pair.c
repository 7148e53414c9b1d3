#include "expr/pair.h"

#include "column/numeral.h"
#include "expr/filter.h"
#include "expr/value_set.h"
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

static int128 nanos_of(const column_pair *pair, size_t side, const value *scalar)
{
    int128 nanos = scalar->integer * field_unit_nanos(pair->columns[side]);
    return pair->truncate[side] ? period_start(pair->truncate[side], nanos, false) : nanos;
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
    int128 first = nanos_of(pair, 0, a), second = nanos_of(pair, 1, b);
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

/* Rows of one type, with codes looked up in place. */
typedef struct fixed_rows {
    const void *values;
    const uint32_t *codes;
} fixed_rows;

static fixed_rows fixed_rows_of(const vector *column)
{
    if (!column->dictionary)
        return (fixed_rows){column->values.data, NULL};
    return (fixed_rows){column->dictionary->entries.values.data,
                        (const uint32_t *)column->values.data};
}

/* NaN, which compares with nothing, is made the greatest float. */
#define DEFINE_MATCH(name, type, is_nan)                                                      \
    static inline bool name##_passes(unsigned orders, fixed_rows a, fixed_rows b, size_t row) \
    {                                                                                         \
        type x = ((const type *)a.values)[a.codes ? a.codes[row] : row];                      \
        type y = ((const type *)b.values)[b.codes ? b.codes[row] : row];                      \
        int order = (x > y) - (x < y) + (is_nan(x) != 0) - (is_nan(y) != 0);                  \
        return orders >> (order + 1) & 1;                                                     \
    }                                                                                         \
    static void name(unsigned orders, fixed_rows a, fixed_rows b, size_t count, uint8_t *out) \
    {                                                                                         \
        FILL_BITS(out, count, name##_passes(orders, a, b, i))                                 \
    }

#define NEVER(number) 0
DEFINE_MATCH(match_int32, int32_t, NEVER)
DEFINE_MATCH(match_int64, int64_t, NEVER)
DEFINE_MATCH(match_int128, int128, NEVER)
DEFINE_MATCH(match_float, float, isnan)
DEFINE_MATCH(match_double, double, isnan)

typedef void (*fixed_matcher)(unsigned orders, fixed_rows a, fixed_rows b, size_t count,
                              uint8_t *out);

static fixed_matcher choose_fixed_matcher(const column_pair *pair)
{
    const field *column = pair->columns[0], *other = pair->columns[1];
    if (column->type != other->type || scale_of(column) != scale_of(other) ||
        column->unit != other->unit || pair->truncate[0] || pair->truncate[1])
        return NULL;
    size_t width = field_width(column);
    if (type_is_float(column->type))
        return width == 4 ? match_float : width == 8 ? match_double : NULL;
    if (value_kind_of(column->type) != VALUE_INTEGER || type_is_unsigned(column->type))
        return NULL;
    return width == 4 ? match_int32 : width == 8 ? match_int64 : width == 16 ? match_int128 : NULL;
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
    fixed_matcher match = choose_fixed_matcher(pair);
    if (match) {
        match(pair->orders, fixed_rows_of(a), fixed_rows_of(b), count, matches);
        return;
    }
    FILL_BITS(matches, count, row_passes(pair, a, b, i))
}
