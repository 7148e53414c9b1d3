/* The operators on numbers. Integers are worked on as int64, or as decimals where a uint64 takes
 * part; both kinds are exact or fail. With a float among them, all are floats. */
#include "column/wide.h"
#include "expr/bind/binder.h"

#include <math.h>

typedef enum {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    QUOTIENT,
    REMAINDER,
    AND,
    OR,
    XOR,
    LEFT,
    RIGHT
} arithmetic;

DEFINE_PAIR_MAPPER(map_integers, int64_t)
DEFINE_PAIR_MAPPER(map_decimals, int128)
DEFINE_PAIR_MAPPER(map_doubles, double)
DEFINE_PAIR_MAPPER(map_floats, float)

#define OPERATION(name, type, works, result)            \
    ALWAYS_INLINE bool name(type a, type b, type(*out)) \
    {                                                   \
        bool has_result = (works);                      \
        *out = has_result ? (result) : 0;               \
        return has_result;                              \
    }

ALWAYS_INLINE bool add_integers(int64_t a, int64_t b, int64_t *out)
{
    return !ADD_OVERFLOWS(a, b, out);
}

ALWAYS_INLINE bool subtract_integers(int64_t a, int64_t b, int64_t *out)
{
    return !SUB_OVERFLOWS(a, b, out);
}

ALWAYS_INLINE bool multiply_integers(int64_t a, int64_t b, int64_t *out)
{
    return !MUL_OVERFLOWS(a, b, out);
}

OPERATION(divide_integers, int64_t, b != 0 && (a != INT64_MIN || b != -1), a / b)
OPERATION(remain_integers, int64_t, b != 0, b == -1 ? 0 : a % b)
OPERATION(and_bits, int64_t, true, a &b)
OPERATION(or_bits, int64_t, true, a | b)
OPERATION(xor_bits, int64_t, true, a ^ b)
OPERATION(shift_left, int64_t, a >= 0 && b >= 0 && b < 64 && a <= INT64_MAX >> b, a << b)
OPERATION(shift_right, int64_t, true, b >= 0 && b < 64 ? a >> b : 0)

ALWAYS_INLINE bool fits_decimal(int128 number)
{
    const uint128 largest =
        (uint128)UINT64_C(10000000000000000000) * UINT64_C(10000000000000000000) - 1;
    return (uint128)number + largest <= 2 * largest;
}

ALWAYS_INLINE bool add_decimals(int128 a, int128 b, int128 *out)
{
    return !ADD_OVERFLOWS(a, b, out) && fits_decimal(*out);
}

ALWAYS_INLINE bool subtract_decimals(int128 a, int128 b, int128 *out)
{
    return !SUB_OVERFLOWS(a, b, out) && fits_decimal(*out);
}

static bool multiply_wide(int128 a, int128 b, int128 *out)
{
    uint128 x = a < 0 ? -(uint128)a : (uint128)a;
    uint128 y = b < 0 ? -(uint128)b : (uint128)b;
    uint128 size;
    if (MUL_OVERFLOWS(x, y, &size) || size >> 127)
        return false;
    *out = (a < 0) != (b < 0) ? -(int128)size : (int128)size;
    return fits_decimal(*out);
}

ALWAYS_INLINE bool multiply_decimals(int128 a, int128 b, int128 *out)
{
    *out = (int128)(int64_t)a * (int64_t)b;
    return LIKELY(a == (int64_t)a && b == (int64_t)b) || multiply_wide(a, b, out);
}

OPERATION(divide_decimals, int128, b != 0 && fits_decimal(a), a / b)
OPERATION(remain_decimals, int128, b != 0, b == -1 ? 0 : a % b)

#define REAL_OPERATIONS(type)                             \
    OPERATION(add_##type, type, true, a + b)              \
    OPERATION(subtract_##type, type, true, a - b)         \
    OPERATION(multiply_##type, type, true, (a) * (b))     \
    OPERATION(divide_##type, type, true, a / b)           \
    OPERATION(divide_checked_##type, type, b != 0, a / b) \
    OPERATION(remain_##type, type, true, (type)fmod((double)a, (double)b))
REAL_OPERATIONS(double)
REAL_OPERATIONS(float)

static lks_status explain(kernel_call *call, size_t row)
{
    value divisor = value_at(call, 1, row);
    bool divides = call->node->setting == QUOTIENT || call->node->setting == REMAINDER;
    if (divides && (divisor.kind == VALUE_REAL || divisor.integer == 0))
        return fail_row(call, row, LKS_ERROR_QUERY,
                        "division by zero; nullif(x, 0) makes that null");
    return fail_overflow(call, row);
}

static lks_status run_on_integers(kernel_call *call)
{
    switch (call->node->setting) {
    case ADD:
        return map_integers(call, add_integers, explain);
    case SUBTRACT:
        return map_integers(call, subtract_integers, explain);
    case MULTIPLY:
        return map_integers(call, multiply_integers, explain);
    case QUOTIENT:
        return map_integers(call, divide_integers, explain);
    case REMAINDER:
        return map_integers(call, remain_integers, explain);
    case AND:
        return map_integers(call, and_bits, explain);
    case OR:
        return map_integers(call, or_bits, explain);
    case XOR:
        return map_integers(call, xor_bits, explain);
    default:
        return call->node->setting == LEFT ? map_integers(call, shift_left, explain)
                                           : map_integers(call, shift_right, explain);
    }
}

static lks_status run_on_decimals(kernel_call *call)
{
    switch (call->node->setting) {
    case ADD:
        return map_decimals(call, add_decimals, explain);
    case SUBTRACT:
        return map_decimals(call, subtract_decimals, explain);
    case MULTIPLY:
        return map_decimals(call, multiply_decimals, explain);
    case QUOTIENT:
        return map_decimals(call, divide_decimals, explain);
    default:
        return map_decimals(call, remain_decimals, explain);
    }
}

#define RUN_ON_REALS(type)                                              \
    static lks_status run_on_##type##s(kernel_call *call)               \
    {                                                                   \
        switch (call->node->setting) {                                  \
        case ADD:                                                       \
            return map_##type##s(call, add_##type, explain);            \
        case SUBTRACT:                                                  \
            return map_##type##s(call, subtract_##type, explain);       \
        case MULTIPLY:                                                  \
            return map_##type##s(call, multiply_##type, explain);       \
        case DIVIDE:                                                    \
            return map_##type##s(call, divide_##type, explain);         \
        case QUOTIENT:                                                  \
            return map_##type##s(call, divide_checked_##type, explain); \
        default:                                                        \
            return map_##type##s(call, remain_##type, explain);         \
        }                                                               \
    }
RUN_ON_REALS(double)
RUN_ON_REALS(float)

static lks_status run(kernel_call *call)
{
    type_id type = call->node->type->type;
    if (type_is_float(type))
        return (type == TYPE_FLOAT64 ? run_on_doubles : run_on_floats)(call);
    return (type == TYPE_INT64 ? run_on_integers : run_on_decimals)(call);
}

static lks_status resolve_decimals(call_binding *call)
{
    field sides[] = {decimal_holding(call->arguments[0]->type),
                     decimal_holding(call->arguments[1]->type)};
    int scale = MAX(sides[0].scale, sides[1].scale);
    int whole_digits =
        MAX(sides[0].precision - sides[0].scale, sides[1].precision - sides[1].scale);
    int precision = whole_digits + scale + (call->setting <= SUBTRACT);
    if (call->setting == MULTIPLY) {
        scale = sides[0].scale + sides[1].scale;
        precision = sides[0].precision + sides[1].precision;
    }
    if (scale > MAX_DECIMAL128_DIGITS)
        return FAIL(call->binder->error, LKS_ERROR_QUERY,
                    "the result would have more than 38 digits after its point; CAST a side to "
                    "DOUBLE, or to a decimal with fewer");
    call->type = (field){.type = TYPE_DECIMAL128,
                         .precision = MIN(precision, MAX_DECIMAL128_DIGITS),
                         .scale = scale};
    for (size_t i = 0; i < 2; i++) {
        int more = call->setting == MULTIPLY ? 0 : scale - sides[i].scale;
        sides[i].scale += more;
        sides[i].precision = MIN(sides[i].precision + more, MAX_DECIMAL128_DIGITS);
        TRY(bind_cast(call->binder, &call->arguments[i], &sides[i], false));
    }
    return LKS_OK;
}

static lks_status resolve(call_binding *call)
{
    type_id a = call->arguments[0]->type->type;
    type_id b = call->arguments[1]->type->type;
    bool has_decimal = type_is_decimal(a) || type_is_decimal(b);
    if (type_is_float(a) || type_is_float(b))
        call->type.type = a == TYPE_FLOAT64 || b == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32;
    else if (call->setting == DIVIDE || (call->setting == QUOTIENT && has_decimal))
        call->type.type = TYPE_FLOAT64;
    else if (has_decimal || a == TYPE_UINT64 || b == TYPE_UINT64)
        return resolve_decimals(call);
    else
        call->type.type = TYPE_INT64;
    TRY(bind_cast_to(call->binder, &call->arguments[0], call->type.type));
    return bind_cast_to(call->binder, &call->arguments[1], call->type.type);
}

/* Of a constant that is finite; else 0. */
static int sign_of(const bound_expression *node)
{
    const value *number = &node->constant;
    if (node->kind != BOUND_CONSTANT)
        return 0;
    if (number->kind == VALUE_REAL)
        return isfinite(number->real) ? (number->real > 0) - (number->real < 0) : 0;
    return (number->integer > 0) - (number->integer < 0);
}

static int direction(const bound_expression *call, size_t argument)
{
    if (call->setting <= SUBTRACT)
        return call->setting == SUBTRACT && argument == 1 ? -1 : 1;
    return call->setting == MULTIPLY || argument == 0 ? sign_of(call->arguments[1 - argument]) : 0;
}

static lks_status resolve_negation(call_binding *call)
{
    const bound_expression *factors[] = {call->arguments[0], NULL};
    TRY(bind_constant(call->binder, &(field){.type = TYPE_DECIMAL128, .precision = 1},
                      (value){VALUE_INTEGER, .integer = -1}, &factors[1]));
    if (!type_is_decimal(factors[0]->type->type))
        TRY(bind_cast_to(call->binder, &factors[1], TYPE_INT8));
    return bind_call(call->binder, "*", factors, 2, &call->replacement);
}

#define ON_NUMBERS(names, operation, ...)                                                     \
    {                                                                                         \
        names, "nn", .variant = (operation), .all_rows = run, .resolve = resolve, __VA_ARGS__ \
    }
#define ON_BITS(names, operation, ...)                                   \
    {                                                                    \
        names, "ii", TYPE_INT64, operation, .all_rows = run, __VA_ARGS__ \
    }

const function arithmetic_functions[] = {
    ON_NUMBERS("+", ADD, .direction = direction, .may_fail = true),
    ON_NUMBERS("-", SUBTRACT, .direction = direction, .may_fail = true),
    ON_NUMBERS("*", MULTIPLY, .direction = direction, .may_fail = true),
    ON_NUMBERS("/", DIVIDE, .direction = direction),
    ON_NUMBERS("//", QUOTIENT, .direction = direction, .may_fail = true),
    ON_NUMBERS("% mod", REMAINDER, .may_fail = true),
    {"-", "n", .resolve = resolve_negation},
    ON_BITS("&", AND, .may_fail = false),
    ON_BITS("|", OR, .may_fail = false),
    ON_BITS("xor", XOR, .may_fail = false),
    ON_BITS("<<", LEFT, .may_fail = true),
    ON_BITS(">>", RIGHT, .may_fail = false),
    {0}};
