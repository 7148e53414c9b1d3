/* Functions of numbers. Outside its domain, a function of floats gives NaN or an infinity. */
#include "column/wide.h"
#include "expr/bind/binder.h"

#include <math.h>

#define PI 3.14159265358979323846

static double degrees(double angle)
{
    return angle * (180 / PI);
}

static double radians(double angle)
{
    return angle * (PI / 180);
}

typedef enum { NEAREST, DOWN, UP, TOWARDS_ZERO } rounding;

/* The first four are in the order of `rounding`. */
// clang-format off
#define REAL_FUNCTIONS(EACH)                                                                   \
    EACH(round) EACH(floor) EACH(ceil) EACH(trunc) EACH(fabs) EACH(sqrt) EACH(cbrt) EACH(exp)  \
    EACH(log) EACH(log2) EACH(log10) EACH(sin) EACH(cos) EACH(tan) EACH(asin) EACH(acos)       \
    EACH(atan) EACH(degrees) EACH(radians)
// clang-format on
#define NUMBERED(name) REAL_##name,
enum { REAL_FUNCTIONS(NUMBERED) };

static lks_status map_reals(kernel_call *call)
{
    const double *in = &ARGUMENT_AT(double, call, 0, 0);
    double *out = &RESULT_AT(double, call, 0);
    size_t count = call->count;
#define LOOP(name)                         \
    case REAL_##name:                      \
        for (size_t i = 0; i < count; i++) \
            out[i] = name(in[i]);          \
        break;
    switch (call->node->setting) {
        REAL_FUNCTIONS(LOOP)
    default:
        break;
    }
    return LKS_OK;
}

static lks_status power(kernel_call *call, size_t row)
{
    RESULT_AT(double, call, row) =
        pow(ARGUMENT_AT(double, call, 0, row), ARGUMENT_AT(double, call, 1, row));
    return LKS_OK;
}

static lks_status angle(kernel_call *call, size_t row)
{
    RESULT_AT(double, call, row) =
        atan2(ARGUMENT_AT(double, call, 0, row), ARGUMENT_AT(double, call, 1, row));
    return LKS_OK;
}

static lks_status classify(kernel_call *call, size_t row)
{
    double real = ARGUMENT_AT(double, call, 0, row);
    int kind = isnan(real) ? FP_NAN : isinf(real) ? FP_INFINITE : FP_NORMAL;
    bit_set(call->result->values.data, row, kind == call->node->setting);
    return LKS_OK;
}

static lks_status sign(kernel_call *call, size_t row)
{
    double real = ARGUMENT_AT(double, call, 0, row);
    RESULT_AT(int8_t, call, row) = (int8_t)((real > 0) - (real < 0));
    return LKS_OK;
}

/* To the digits of the second argument, which may be negative. */
static lks_status round_real(kernel_call *call, size_t row)
{
    double real = ARGUMENT_AT(double, call, 0, row);
    int64_t digits = ARGUMENT_AT(int64_t, call, 1, row);
    double factor = digits >= -22 && digits <= 22
                        ? (double)power_of_ten((int)(digits < 0 ? -digits : digits))
                        : pow(10, fabs((double)digits));
    double scaled = digits < 0 ? real / factor : real * factor;
    /* A half may be only what the product was rounded up to, as 2.675 is really a little less. */
    bool is_half = digits > 0 && fabs(scaled - trunc(scaled)) == 0.5;
    bool falls_short = is_half && fma(fabs(real), factor, -fabs(scaled)) < 0;
    scaled = call->node->setting == NEAREST && !falls_short ? round(scaled) : trunc(scaled);
    scaled = digits < 0 ? scaled * factor : scaled / factor;
    RESULT_AT(double, call, row) = isfinite(scaled)               ? scaled
                                   : digits < 0 && isfinite(real) ? 0
                                                                  : real;
    return LKS_OK;
}

/* The second argument is a constant. */
static lks_status round_decimal(kernel_call *call, size_t row)
{
    int128 number = ARGUMENT_AT(int128, call, 0, row);
    int64_t digits = MAX(ARGUMENT_AT(int64_t, call, 1, row), -2 * MAX_DECIMAL128_DIGITS);
    int64_t dropped = call->arguments[0].values->field->scale - digits;
    int128 unit = power_of_ten((int)MIN(dropped, MAX_DECIMAL128_DIGITS));
    int128 kept = number == (int64_t)number && unit == (int64_t)unit
                      ? (int64_t)number / (int64_t)unit
                      : number / unit;
    int128 rest = number - kept * unit;
    int64_t how = call->node->setting;
    if (how == NEAREST && dropped <= MAX_DECIMAL128_DIGITS)
        kept += (rest >= unit / 2) - (rest <= -unit / 2);
    kept += (how == UP && rest > 0) - (how == DOWN && rest < 0);
    int256 result = wide_from(kept);
    if (digits < 0 && (!wide_scale_up(result, (int)-digits, &result) ||
                       !wide_fits_digits(result, MAX_DECIMAL128_DIGITS)))
        return fail_overflow(call, row);
    RESULT_AT(int128, call, row) = (int128)result.low;
    return LKS_OK;
}

static const function whole_reals = {"round", .all_rows = map_reals, .direction = rises_with_first};
static const function rounded_reals = {"round", .each_row = round_real};
static const function rounded_decimals = {"round", .each_row = round_decimal,
                                          .direction = rises_with_first, .may_fail = true};

/* Binds the call as it stands, and converts its result. */
static lks_status give_as(call_binding *call, type_id type)
{
    const bound_expression *made;
    TRY(bind_resolved(call, &made));
    TRY(bind_cast_to(call->binder, &made, type));
    call->replacement = made;
    return LKS_OK;
}

static lks_status resolve_rounding(call_binding *call)
{
    const field *given = call->arguments[0]->type;
    bool has_digits = call->count > 1;
    if (type_is_float(given->type) || (has_digits && call->arguments[1]->kind != BOUND_CONSTANT)) {
        call->function = has_digits ? &rounded_reals : &whole_reals;
        call->type.type = TYPE_FLOAT64;
        TRY(bind_cast_to(call->binder, &call->arguments[0], TYPE_FLOAT64));
        return give_as(call, given->type == TYPE_FLOAT32 ? TYPE_FLOAT32 : TYPE_FLOAT64);
    }
    if (!has_digits)
        TRY(bind_constant(call->binder, &(field){.type = TYPE_INT64},
                          (value){.kind = VALUE_INTEGER}, &call->arguments[call->count++]));
    field decimal = decimal_holding(given);
    const value *digits = &call->arguments[1]->constant;
    if (digits->kind == VALUE_NULL)
        return bind_constant(call->binder, given, *digits, &call->replacement);
    if (digits->integer >= decimal.scale) {
        call->replacement = call->arguments[0];
        return LKS_OK;
    }
    decimal.precision = MIN(decimal.precision, MAX_DECIMAL128_DIGITS);
    TRY(bind_cast(call->binder, &call->arguments[0], &decimal, false));
    call->function = &rounded_decimals;
    call->type = (field){.type = TYPE_DECIMAL128,
                         .precision = MIN(decimal.precision + 1, MAX_DECIMAL128_DIGITS),
                         .scale = (int32_t)MAX(digits->integer, 0)};
    return type_is_signed(given->type) ? give_as(call, TYPE_INT64) : LKS_OK;
}

static lks_status absolute(kernel_call *call, size_t row)
{
    value number = value_at(call, 0, row);
    if (number.kind == VALUE_REAL)
        number.real = fabs(number.real);
    else if (number.integer == INT64_MIN && call->node->type->type == TYPE_INT64)
        return fail_overflow(call, row);
    else if (number.integer < 0)
        number.integer = (int128)(-(uint128)number.integer);
    return give_value(call, row, &number);
}

static lks_status resolve_absolute(call_binding *call)
{
    static const function on_doubles = {"abs", .all_rows = map_reals};
    call->type = *call->arguments[0]->type;
    if (type_is_signed(call->type.type))
        call->type.type = TYPE_INT64;
    if (call->type.type == TYPE_DECIMAL256)
        call->type = (field){.type = TYPE_DECIMAL128,
                             .precision = MAX_DECIMAL128_DIGITS,
                             .scale = MIN(call->type.scale, MAX_DECIMAL128_DIGITS)};
    if (call->type.type == TYPE_FLOAT64)
        call->function = &on_doubles;
    return bind_cast(call->binder, &call->arguments[0], &call->type, false);
}

#define ON_REALS(names, name, ...)                                                \
    {                                                                             \
        names, "d", TYPE_FLOAT64, REAL_##name, .all_rows = map_reals, __VA_ARGS__ \
    }
#define RISING .direction = rises_with_first

/* Only those that are rounded correctly count as monotone, since a library's others may dip. */
const function maths_functions[] = {
    {"abs", "n", .variant = REAL_fabs, .each_row = absolute, .resolve = resolve_absolute,
     .may_fail = true},
    {"sign", "d", TYPE_INT8, .each_row = sign},
    {"round", "n?i", .variant = NEAREST, .resolve = resolve_rounding},
    {"trunc", "n?i", .variant = TOWARDS_ZERO, .resolve = resolve_rounding},
    {"floor", "n", .variant = DOWN, .resolve = resolve_rounding},
    {"ceil ceiling", "n", .variant = UP, .resolve = resolve_rounding},
    ON_REALS("sqrt", sqrt, RISING),
    ON_REALS("degrees", degrees, RISING),
    ON_REALS("radians", radians, RISING),
    ON_REALS("cbrt", cbrt, ),
    ON_REALS("exp", exp, ),
    ON_REALS("ln", log, ),
    ON_REALS("log2", log2, ),
    ON_REALS("log10 log", log10, ),
    ON_REALS("sin", sin, ),
    ON_REALS("cos", cos, ),
    ON_REALS("tan", tan, ),
    ON_REALS("asin", asin, ),
    ON_REALS("acos", acos, ),
    ON_REALS("atan", atan, ),
    {"log", "dd", .definition = "log10(?2) / log10(?1)"},
    {"pi", "", .definition = "3.141592653589793e0"},
    {"pow power ^ **", "dd", TYPE_FLOAT64, .each_row = power},
    {"atan2", "dd", TYPE_FLOAT64, .each_row = angle},
    {"isnan", "d", TYPE_BOOL, FP_NAN, .each_row = classify},
    {"isinf", "d", TYPE_BOOL, FP_INFINITE, .each_row = classify},
    {"isfinite", "d", TYPE_BOOL, FP_NORMAL, .each_row = classify},
    {0}};
