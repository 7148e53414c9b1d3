/* Conversion of single values. It defines what fits; cast_vector.c only does it faster. */
#include "column/cast.h"

#include "column/wide.h"
#include "text/calendar.h"
#include "text/utf8.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Types convert within a family only. */
typedef enum { FAMILY_NONE, FAMILY_NUMBER, FAMILY_INSTANT, FAMILY_TIME, FAMILY_BYTES } type_family;

static type_family family_of(type_id type)
{
    if (type >= TYPE_INT8 && type <= TYPE_DECIMAL256)
        return FAMILY_NUMBER;
    if (type == TYPE_DATE || type == TYPE_TIMESTAMP)
        return FAMILY_INSTANT;
    if (type == TYPE_TIME32 || type == TYPE_TIME64)
        return FAMILY_TIME;
    return type >= TYPE_STRING && type <= TYPE_UUID ? FAMILY_BYTES : FAMILY_NONE;
}

static bool bytes_are_convertible(const field *from, const field *to)
{
    if (!type_is_variable(from->type) && !type_is_variable(to->type))
        return field_width(from) == field_width(to);
    /* The text of a UUID is not its bytes. */
    return !(from->type == TYPE_UUID && to->type == TYPE_STRING) &&
           !(from->type == TYPE_STRING && to->type == TYPE_UUID);
}

bool cast_is_possible(const field *from, const field *to)
{
    if (from->type == TYPE_CONFLICT || to->type == TYPE_CONFLICT)
        return false;
    if (from->type == TYPE_NULL)
        return true;
    type_family family = family_of(from->type);
    if (family == FAMILY_NONE)
        return from->type == TYPE_DURATION ? to->type == TYPE_DURATION : field_same_type(from, to);
    return family == family_of(to->type) &&
           (family != FAMILY_BYTES || bytes_are_convertible(from, to));
}

static int scale_of(const field *column)
{
    return type_is_decimal(column->type) ? column->scale : 0;
}

static bool integer_fits(int128 number, const field *to)
{
    unsigned bits = 8 * (unsigned)field_width(to);
    int128 lowest = type_is_unsigned(to->type) ? 0 : -((int128)1 << (bits - 1));
    return number >= lowest && number < lowest + ((int128)1 << bits);
}

static bool real_to_unscaled(double real, int scale, int256 *result)
{
    if (!isfinite(real))
        return false;
    int exponent;
    int64_t mantissa = (int64_t)ldexp(frexp(real, &exponent), DBL_MANT_DIG);
    exponent = mantissa == 0 ? 0 : exponent - DBL_MANT_DIG;
    for (; exponent < 0 && mantissa % 2 == 0; exponent++)
        mantissa /= 2;
    /* Halving is multiplying by five and moving the point. */
    *result = wide_from(mantissa);
    for (int i = 0; i < abs(exponent); i++) {
        if (!wide_multiply(*result, exponent < 0 ? 5 : 2, result))
            return false;
    }
    return wide_rescale(*result, MAX(-exponent, 0), scale, result);
}

static bool number_to_real(const value *scalar, const field *from, const field *to, double *real)
{
    if (scalar->kind == VALUE_REAL) {
        *real = scalar->real;
    } else {
        int256 back;
        *real = wide_to_double(wide_of_value(scalar), scale_of(from));
        if (!real_to_unscaled(*real, scale_of(from), &back) ||
            wide_compare(back, wide_of_value(scalar)) != 0)
            return false;
    }
    if (to->type == TYPE_FLOAT64 || !isfinite(*real))
        return true;
    if (to->type == TYPE_FLOAT16)
        return half_to_double(half_from_double(*real)) == *real;
    return fabs(*real) <= FLT_MAX && (float)*real == *real;
}

static bool cast_number(const value *scalar, const field *from, const field *to, value *result)
{
    if (type_is_float(to->type)) {
        result->kind = VALUE_REAL;
        return number_to_real(scalar, from, to, &result->real);
    }
    int256 number;
    if (scalar->kind == VALUE_REAL
            ? !real_to_unscaled(scalar->real, scale_of(to), &number)
            : !wide_rescale(wide_of_value(scalar), scale_of(from), scale_of(to), &number))
        return false;
    *result = value_of_wide(value_kind_of(to->type), number);
    if (type_is_decimal(to->type))
        return wide_fits_digits(number, to->precision);
    int128 narrow;
    return wide_narrow(number, &narrow) && integer_fits(narrow, to);
}

int64_t cast_nanos_per_unit(const field *column)
{
    if (column->type == TYPE_DATE)
        return (int64_t)SECONDS_PER_DAY * NANOS_PER_SECOND;
    return NANOS_PER_SECOND / units_per_second(column->unit);
}

static bool cast_temporal(const value *scalar, const field *from, const field *to, value *result)
{
    int128 nanos = scalar->integer * cast_nanos_per_unit(from);
    *result = (value){.kind = VALUE_INTEGER, .integer = nanos / cast_nanos_per_unit(to)};
    return nanos % cast_nanos_per_unit(to) == 0 && integer_fits(result->integer, to);
}

static bool bytes_fit(lks_bytes bytes, const field *from, const field *to)
{
    if (to->type == TYPE_STRING && from->type != TYPE_STRING)
        return utf8_is_valid(bytes);
    return type_is_variable(to->type) || bytes.size == field_width(to);
}

bool value_cast(const value *scalar, const field *from, const field *to, value *result)
{
    value given = *scalar;
    *result = given;
    if (given.kind == VALUE_NULL || field_same_type(from, to))
        return true;
    if (!cast_is_possible(from, to))
        return false;
    if (given.kind == VALUE_BYTES)
        return bytes_fit(given.bytes, from, to);
    if (family_of(from->type) == FAMILY_NUMBER)
        return cast_number(&given, from, to, result);
    return cast_temporal(&given, from, to, result);
}
