/* CAST and TRY_CAST, which binding also puts wherever a type has to change. The conversions that
 * arithmetic needs have loops of their own; the others go through cast_value. */
#include "expr/function/cast.h"

#include "column/value_text.h"
#include "column/wide.h"
#include "expr/function/time_setting.h"
#include "expr/function/variant.h"

static bool is_small_integer(type_id type)
{
    return type >= TYPE_INT8 && type <= TYPE_UINT32;
}

/* Whether a number's every value has a place in the other type, so that no row needs a test. */
static bool always_fits(const field *from, const field *to)
{
    bool is_exact = is_small_integer(from->type) || from->type == TYPE_DECIMAL128;
    if (to->type == TYPE_FLOAT64)
        return is_exact || from->type == TYPE_FLOAT32;
    if (to->type == TYPE_INT64)
        return is_small_integer(from->type);
    if (!is_exact || to->type != TYPE_DECIMAL128)
        return false;
    field held = decimal_holding(from);
    return held.scale >= 0 && to->scale >= held.scale &&
           to->precision - to->scale >= held.precision - held.scale;
}

#define CONVERT(from_type, to_type, result)                        \
    do {                                                           \
        const from_type *in = &ARGUMENT_AT(from_type, call, 0, 0); \
        to_type(*restrict out) = &RESULT_AT(to_type, call, 0);     \
        for (size_t i = 0, count = call->count; i < count; i++) {  \
            const from_type number = in[i];                        \
            out[i] = (result);                                     \
        }                                                          \
    } while (0)

#define CONVERT_INTEGERS(to_type, result)   \
    switch (from->type) {                   \
    case TYPE_INT8:                         \
        CONVERT(int8_t, to_type, result);   \
        break;                              \
    case TYPE_INT16:                        \
        CONVERT(int16_t, to_type, result);  \
        break;                              \
    case TYPE_INT32:                        \
        CONVERT(int32_t, to_type, result);  \
        break;                              \
    case TYPE_UINT8:                        \
        CONVERT(uint8_t, to_type, result);  \
        break;                              \
    case TYPE_UINT16:                       \
        CONVERT(uint16_t, to_type, result); \
        break;                              \
    case TYPE_UINT32:                       \
        CONVERT(uint32_t, to_type, result); \
        break;                              \
    default:                                \
        CONVERT(int64_t, to_type, result);  \
    }

/* Where both are exact as doubles, one division rounds correctly. */
ALWAYS_INLINE double decimal_to_double(int128 number, int scale, double divisor)
{
    const int64_t most = INT64_C(1) << 53;
    if (LIKELY(divisor > 0 && number >= -most && number <= most))
        return (double)(int64_t)number / divisor;
    return wide_to_double(wide_from(number), scale);
}

static lks_status widen_numbers(kernel_call *call)
{
    const field *from = call->arguments[0].values->field;
    const field *to = call->node->type;
    int scale = from->type == TYPE_DECIMAL128 ? from->scale : 0;
    if (to->type == TYPE_INT64) {
        CONVERT_INTEGERS(int64_t, (int64_t)number)
    } else if (to->type == TYPE_DECIMAL128) {
        uint128 factor = (uint128)power_of_ten(to->scale - scale);
        if (from->type == TYPE_DECIMAL128)
            CONVERT(uint128, uint128, number * factor);
        else
            CONVERT_INTEGERS(uint128, (uint128)(int64_t)number * factor)
    } else if (from->type == TYPE_DECIMAL128) {
        double divisor = scale >= 0 && scale <= 22 ? (double)power_of_ten(scale) : 0;
        CONVERT(int128, double, decimal_to_double(number, scale, divisor));
    } else if (from->type == TYPE_FLOAT32) {
        CONVERT(float, double, number);
    } else {
        CONVERT_INTEGERS(double, (double)number)
    }
    return LKS_OK;
}

static lks_status cast_row(kernel_call *call, size_t row)
{
    const field *from = call->arguments[0].values->field;
    const field *to = call->node->type;
    value scalar = value_at(call, 0, row);
    if (to->type == TYPE_STRING && from->type != TYPE_STRING) {
        call->scratch.size = 0;
        cast_to_text(&call->scratch, from, &scalar);
        return call->scratch.failed ? FAIL_MEMORY(call->error)
                                    : add_text(call, text_view(&call->scratch), call->scratch.size);
    }
    uint8_t scratch[16];
    value result;
    cast_outcome outcome = cast_value(from, &scalar, to, scratch, &result);
    if (outcome == CAST_INVALID)
        return fail_row(call, row, LKS_ERROR_QUERY,
                        "it is no such value; TRY_CAST would give null");
    if (outcome == CAST_OUT_OF_RANGE)
        return fail_row(call, row, LKS_ERROR_OVERFLOW,
                        "it is out of range; TRY_CAST would give null");
    return give_value(call, row, &result);
}

static int direction(const bound_expression *call, size_t argument)
{
    type_id from = call->arguments[argument]->type->type;
    type_id to = call->type->type;
    return (type_is_number(from) && type_is_number(to)) ||
           (from <= TYPE_DURATION && (to == TYPE_TIMESTAMP || to == TYPE_DURATION));
}

const function cast_function = {"cast", .each_row = cast_row, .direction = direction,
                                .may_fail = true};
static const function widening = {"cast", .all_rows = widen_numbers, .direction = direction};

static bool can_cast(type_id from, type_id to)
{
    if (from > TYPE_UUID || to > TYPE_UUID || to == TYPE_NULL || to == TYPE_FLOAT16 ||
        to == TYPE_TIME32)
        return false;
    if (from == TYPE_STRING || to == TYPE_STRING)
        return true;
    if (from <= TYPE_DECIMAL256)
        return to <= TYPE_DECIMAL256;
    if (from == TYPE_DATE || from == TYPE_TIMESTAMP)
        return to == TYPE_DATE || to == TYPE_TIMESTAMP || (to == TYPE_TIME64 && from != TYPE_DATE);
    if (from <= TYPE_TIME64)
        return to == TYPE_TIME64;
    return from <= TYPE_INTERVAL ? to == TYPE_DURATION || to == TYPE_INTERVAL : to >= TYPE_BINARY;
}

lks_status bind_cast(binder *self, const bound_expression **node, const field *type, bool is_try)
{
    const field *from = (*node)->type;
    const field to = field_of_type(type);
    if (field_same_type(from, &to) && (from->is_json || !to.is_json))
        return LKS_OK;
    if (from->type == TYPE_NULL)
        return bind_constant(self, &to, (value){.kind = VALUE_NULL}, node);
    if (to.is_json && field_is_variant(from))
        return bind_resolved(&(call_binding){self, &variant_cast_function,
                                             &(const bound_expression *){*node}, 1, to,
                                             .is_try = is_try},
                             node);
    if (!can_cast(from->type, to.type))
        return FAIL(self->error, LKS_ERROR_QUERY, "%s cannot be converted to %s",
                    field_type_name(from).text, field_type_name(&to).text);
    if (self->options->clock.zone && !from->timezone != !to.timezone)
        return bind_cast_in_zone(self, node, &to, is_try);
    if (from->type == TYPE_TIMESTAMP && to.type == TYPE_DATE && !is_try)
        return bind_truncation(self, node, LKS_PERIOD_DAY, true);
    const bound_expression *argument = *node;
    bool is_widening = always_fits(from, &to);
    call_binding call = {self, is_widening ? &widening : &cast_function, &argument, 1,
                         to,   .is_try = is_try && !is_widening};
    return bind_resolved(&call, node);
}
