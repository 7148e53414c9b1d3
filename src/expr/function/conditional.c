/* Functions that choose among their arguments. */
#include "expr/bind/binder.h"

static lks_status negate(kernel_call *call)
{
    memcpy(call->result->values.data, call->arguments[0].values->values.data,
           bitmap_size(call->count));
    bitmap_invert(call->result->values.data, call->count);
    return LKS_OK;
}

static int falls(const bound_expression *call, size_t argument)
{
    return -rises_with_first(call, argument);
}

static lks_status resolve_coalesce(call_binding *call)
{
    TRY(bind_common_type(call->binder, call->arguments, call->count, &call->type));
    bound_expression node = {BOUND_COALESCE, &call->type, call->arguments,
                             .argument_count = call->count};
    return bind_node(call->binder, &node, NULL, &call->replacement);
}

/* The setting is 1 for the greatest, and -1 for the least. */
static lks_status extreme(kernel_call *call, size_t row)
{
    value best = {.kind = VALUE_NULL};
    for (size_t i = 0; i < call->node->argument_count; i++) {
        value other = value_at(call, i, row);
        if (other.kind != VALUE_NULL &&
            (best.kind == VALUE_NULL || value_compare(&other, &best) * call->node->setting > 0))
            best = other;
    }
    return give_value(call, row, &best);
}

static lks_status resolve_extreme(call_binding *call)
{
    TRY(bind_common_type(call->binder, call->arguments, call->count, &call->type));
    if (type_is_nested(call->type.type))
        return FAIL(call->binder->error, LKS_ERROR_QUERY, "values of %s have no order",
                    field_type_name(&call->type).text);
    if (call->type.type != TYPE_INTERVAL)
        return LKS_OK;
    for (size_t i = 0; i < call->count; i++)
        TRY(bind_cast_to(call->binder, &call->arguments[i], TYPE_DURATION));
    call->type = *call->arguments[0]->type;
    return LKS_OK;
}

const function conditional_functions[] = {
    {"not", "b", TYPE_BOOL, .all_rows = negate, .direction = falls},
    {"coalesce ifnull", "a*", .resolve = resolve_coalesce, .takes_nulls = true},
    {"nullif", "aa", .definition = "CASE WHEN ?1 = ?2 THEN NULL ELSE ?1 END"},
    {"if", "baa", .definition = "CASE WHEN ?1 THEN ?2 ELSE ?3 END"},
    {"greatest", "a*", .variant = 1, .each_row = extreme, .resolve = resolve_extreme,
     .takes_nulls = true},
    {"least", "a*", .variant = -1, .each_row = extreme, .resolve = resolve_extreme,
     .takes_nulls = true},
    {0}};
