/* The types of literals, and the type that several values have in common. */
#include "column/value_public.h"
#include "column/wide.h"
#include "expr/bind/binder.h"

field field_of_type(const field *column)
{
    bool has_unit = column->type >= TYPE_TIME32 && column->type <= TYPE_DURATION;
    return (field){.name = "",
                   .type = column->type,
                   .nullable = true,
                   .is_json = column->is_json,
                   .is_variant = column->is_variant,
                   .precision = column->precision,
                   .scale = column->scale,
                   .byte_width = column->byte_width,
                   .unit = has_unit ? column->unit : 0,
                   .timezone = column->timezone,
                   .children = column->children,
                   .child_count = column->child_count};
}

field decimal_holding(const field *number)
{
    static const int digits[] = {[TYPE_BOOL] = 1,   [TYPE_INT8] = 3,    [TYPE_INT16] = 5,
                                 [TYPE_INT32] = 10, [TYPE_INT64] = 19,  [TYPE_UINT8] = 3,
                                 [TYPE_UINT16] = 5, [TYPE_UINT32] = 10, [TYPE_UINT64] = 20};
    bool is_decimal = type_is_decimal(number->type);
    return (field){.type = TYPE_DECIMAL128,
                   .precision = is_decimal ? number->precision : digits[number->type],
                   .scale = is_decimal ? number->scale : 0};
}

static field type_of_decimal(const lks_decimal *number)
{
    int256 unscaled = wide_from((int128)((uint128)number->high << 64 | number->low));
    int precision = MAX(number->scale + 1, 1);
    while (precision <= MAX_DECIMAL128_DIGITS && !wide_fits_digits(unscaled, precision))
        precision++;
    if (number->scale < 0 || precision > MAX_DECIMAL128_DIGITS)
        return (field){.type = TYPE_FLOAT64};
    return (field){.type = TYPE_DECIMAL128, .precision = precision, .scale = number->scale};
}

static field type_of_literal(const lks_value *literal, bool is_float)
{
    static const type_id types[] = {[LKS_VALUE_BOOL] = TYPE_BOOL,
                                    [LKS_VALUE_INT] = TYPE_INT64,
                                    [LKS_VALUE_UINT] = TYPE_UINT64,
                                    [LKS_VALUE_DOUBLE] = TYPE_FLOAT64,
                                    [LKS_VALUE_STRING] = TYPE_STRING,
                                    [LKS_VALUE_BYTES] = TYPE_BINARY,
                                    [LKS_VALUE_DATE] = TYPE_DATE,
                                    [LKS_VALUE_TIME] = TYPE_TIME64,
                                    [LKS_VALUE_TIMESTAMP] = TYPE_TIMESTAMP,
                                    [LKS_VALUE_UUID] = TYPE_UUID,
                                    [LKS_VALUE_LOCAL_TIMESTAMP] = TYPE_TIMESTAMP,
                                    [LKS_VALUE_DURATION] = TYPE_DURATION};
    if (is_float)
        return (field){.type = TYPE_FLOAT64};
    if (literal->kind == LKS_VALUE_DECIMAL)
        return type_of_decimal(&literal->as.decimal);
    if (literal->kind == LKS_VALUE_INT && literal->as.integer == (int32_t)literal->as.integer)
        return (field){.type = TYPE_INT32};
    bool has_nanos = (literal->kind == LKS_VALUE_TIME && literal->as.time.nanos % 1000) ||
                     (literal->kind == LKS_VALUE_DURATION && literal->as.duration.nanos % 1000) ||
                     (types[literal->kind] == TYPE_TIMESTAMP && literal->as.timestamp.nanos % 1000);
    return (field){.type = types[literal->kind],
                   .unit = has_nanos ? UNIT_NANO : UNIT_MICRO,
                   .timezone = literal->kind == LKS_VALUE_TIMESTAMP ? "UTC" : NULL};
}

static lks_status bind_list_literal(binder *self, const lks_value_list *list,
                                    const bound_expression **result)
{
    if (list->count > MAX_TREE_NODES)
        return FAIL(self->error, LKS_ERROR_LIMIT, "a list outside IN has more than %d values",
                    MAX_TREE_NODES);
    const bound_expression **items = ARENA_NEW(self->memory, const bound_expression *, list->count);
    TRY_ALLOC(items, self->error);
    for (size_t i = 0; i < list->count; i++)
        TRY(bind_literal(self, &list->items[i], false, &items[i]));
    return bind_call(self, "list_value", items, list->count, result);
}

lks_status bind_literal(binder *self, const lks_value *literal, bool is_float,
                        const bound_expression **result)
{
    if (literal->kind == LKS_VALUE_LIST)
        return bind_list_literal(self, &literal->as.list, result);
    field type = type_of_literal(literal, is_float);
    uint8_t scratch[16];
    value constant = {.kind = VALUE_NULL};
    if (literal->kind != LKS_VALUE_NULL &&
        (value_place_public(&type, literal, scratch, &constant) != PLACE_EXACT ||
         !value_fits(&type, &constant)))
        return fail_unsuitable_literal(literal, &type, self->error);
    TRY(value_keep(&constant, self->memory, self->error));
    return bind_constant(self, &type, constant, result);
}

static field common_number(const field *a, const field *b)
{
    if (type_is_float(a->type) || type_is_float(b->type))
        return (field){.type = a->type == TYPE_FLOAT64 || b->type == TYPE_FLOAT64 ? TYPE_FLOAT64
                                                                                  : TYPE_FLOAT32};
    bool has_decimal = type_is_decimal(a->type) || type_is_decimal(b->type);
    if (a->type == TYPE_BOOL || b->type == TYPE_BOOL)
        return a->type == TYPE_BOOL ? *b : *a;
    if (!has_decimal && type_is_unsigned(a->type) == type_is_unsigned(b->type))
        return (field){.type = MAX(a->type, b->type)};
    if (!has_decimal && a->type != TYPE_UINT64 && b->type != TYPE_UINT64)
        return (field){.type = TYPE_INT64};
    field x = decimal_holding(a);
    field y = decimal_holding(b);
    bool is_wide = a->type == TYPE_DECIMAL256 || b->type == TYPE_DECIMAL256;
    int scale = MAX(x.scale, y.scale);
    int precision = MAX(x.precision - x.scale, y.precision - y.scale) + scale;
    return (field){.type = is_wide ? TYPE_DECIMAL256 : TYPE_DECIMAL128,
                   .precision =
                       MIN(precision, is_wide ? MAX_DECIMAL256_DIGITS : MAX_DECIMAL128_DIGITS),
                   .scale = scale};
}

static bool is_among(const field *type, type_id one, type_id other)
{
    return type->type == one || type->type == other;
}

/* Widens `*type` to hold `other` too, or returns false. */
static bool widen(field *type, const field *other)
{
    if (other->type == TYPE_NULL || field_same_type(type, other)) {
        type->is_json &= other->type == TYPE_NULL || other->is_json;
    } else if (type->type == TYPE_NULL) {
        *type = *other;
    } else if (type->type <= TYPE_DECIMAL256 && other->type <= TYPE_DECIMAL256) {
        *type = common_number(type, other);
    } else if (is_among(type, TYPE_DATE, TYPE_TIMESTAMP) &&
               is_among(other, TYPE_DATE, TYPE_TIMESTAMP)) {
        *type = (field){.type = TYPE_TIMESTAMP,
                        .unit = MAX(type->unit, other->unit),
                        .timezone = type->timezone ? type->timezone : other->timezone};
    } else if (is_among(type, TYPE_TIME32, TYPE_TIME64) &&
               is_among(other, TYPE_TIME32, TYPE_TIME64)) {
        *type = (field){.type = TYPE_TIME64, .unit = MAX(MAX(type->unit, other->unit), UNIT_MICRO)};
    } else if (is_among(type, TYPE_DURATION, TYPE_INTERVAL) &&
               is_among(other, TYPE_DURATION, TYPE_INTERVAL)) {
        *type =
            (field){.type = TYPE_DURATION, .unit = MAX(MAX(type->unit, other->unit), UNIT_MICRO)};
    } else if (is_among(type, TYPE_BINARY, TYPE_FIXED_BINARY) &&
               is_among(other, TYPE_BINARY, TYPE_FIXED_BINARY)) {
        *type = (field){.type = TYPE_BINARY};
    } else {
        return false;
    }
    return true;
}

lks_status bind_common_type(binder *self, const bound_expression **nodes, size_t count, field *type)
{
    *type = (field){.type = TYPE_NULL};
    /* A constant string takes the type of the others, if there are any. */
    for (size_t i = 0; i < 2 * count; i++) {
        const bound_expression *node = nodes[i % count];
        if (i == count && type->type != TYPE_NULL)
            break;
        if (bound_is_string_constant(node) == (i >= count) && !widen(type, node->type))
            return FAIL(self->error, LKS_ERROR_QUERY,
                        "%s and %s have no type in common; CAST one of them",
                        field_type_name(type).text, field_type_name(node->type).text);
    }
    *type = field_of_type(type);
    for (size_t i = 0; i < count; i++)
        TRY(bind_cast(self, &nodes[i], type, false));
    return LKS_OK;
}
