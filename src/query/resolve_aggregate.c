#include "query/resolve_aggregate.h"

#include "query/binder.h"

static lks_status fail_argument(binder *self, const expression *call, size_t index,
                                const bound_expression *argument)
{
    const char *name = expression_name(call->arguments[index], self->options->schema, self->memory);
    return FAIL(self->error, LKS_ERROR_QUERY, "%s does not take column \"%s\", which is %s",
                strcmp(call->name, "count") == 0 ? "a distinct count" : call->name,
                name ? name : "", field_type_name(argument->type).text);
}

static bool is_number_or_null(type_id type)
{
    return type != TYPE_BOOL && type <= TYPE_DECIMAL256;
}

static lks_status convert_arguments(binder *self, const function *row, const expression *call,
                                    const bound_expression **arguments)
{
    for (size_t i = 0; i < 2 && arguments[i]; i++) {
        char letter = row->parameters[i];
        if (letter == 'd' && !is_number_or_null(arguments[i]->type->type))
            return fail_argument(self, call, i, arguments[i]);
        if (letter == 'b' || letter == 'd')
            TRY(bind_cast_to(self, &arguments[i], letter == 'b' ? TYPE_BOOL : TYPE_FLOAT64));
    }
    return LKS_OK;
}

/* An interval has no order of its own. */
static lks_status make_ordered(binder *self, const bound_expression **node)
{
    return (*node)->type->type == TYPE_INTERVAL ? bind_cast_to(self, node, TYPE_DURATION) : LKS_OK;
}

static lks_status read_fraction(binder *self, const expression *call, const bound_expression *node,
                                double *fraction)
{
    if (is_number_or_null(node->type->type))
        TRY(bind_cast_to(self, &node, TYPE_FLOAT64));
    if (node->kind != BOUND_CONSTANT || node->constant.kind != VALUE_REAL ||
        !(fabs(node->constant.real) <= 1))
        return FAIL(self->error, LKS_ERROR_QUERY,
                    "%s takes a constant fraction from -1 to 1, or a list of them", call->name);
    *fraction = node->constant.real;
    return LKS_OK;
}

static lks_status read_fractions(binder *self, const expression *call,
                                 const bound_expression *given, aggregate *result)
{
    bool is_list = given->kind == BOUND_CALL && given->argument_count > 0 &&
                   given->function == function_find("list_value", NULL);
    result->fraction_count = is_list ? given->argument_count : 1;
    double *fractions = ARENA_NEW(self->memory, double, result->fraction_count);
    TRY_ALLOC(result->fractions = fractions, self->error);
    for (size_t i = 0; i < result->fraction_count; i++)
        TRY(read_fraction(self, call, is_list ? given->arguments[i] : given, &fractions[i]));
    return LKS_OK;
}

/* Converts to a type that can hold what lies between two values. */
static lks_status make_continuous(binder *self, const bound_expression **node)
{
    field type = field_of_type((*node)->type);
    if (type.type == TYPE_DECIMAL256 || type.type == TYPE_FLOAT16)
        return bind_cast_to(self, node, TYPE_FLOAT64);
    if (type.type == TYPE_TIME32)
        return bind_cast_to(self, node, TYPE_TIME64);
    if (type.type == TYPE_DATE)
        return bind_cast_to(self, node, TYPE_TIMESTAMP);
    bool widens = type.type == TYPE_DURATION || type.type == TYPE_TIMESTAMP;
    if (!widens || type.unit >= UNIT_MICRO)
        return LKS_OK;
    type.unit = UNIT_MICRO;
    return bind_cast(self, node, &type, false);
}

static lks_status resolve_quantile(binder *self, const expression *call,
                                   const bound_expression *fractions, aggregate *result)
{
    static const double half = 0.5;
    TRY(make_ordered(self, &result->input));
    if (fractions) {
        TRY(read_fractions(self, call, fractions, result));
    } else {
        bool is_continuous =
            aggregate_result_type(AGGREGATE_QUANTILE_CONT, result->input->type, &(field){0});
        result->function = is_continuous ? AGGREGATE_QUANTILE_CONT : AGGREGATE_QUANTILE_DISC;
        result->fractions = &half;
        result->fraction_count = 1;
    }
    return result->function == AGGREGATE_QUANTILE_CONT ? make_continuous(self, &result->input)
                                                       : LKS_OK;
}

static lks_status resolve_type(binder *self, const expression *call, bool gives_list,
                               aggregate *result)
{
    const field *input = result->input ? result->input->type : &(field){.name = "*"};
    field *type = ARENA_NEW(self->memory, field, 2);
    TRY_ALLOC(result->result = type, self->error);
    if (!aggregate_result_type(result->function, input, type) ||
        (result->is_distinct && type_is_nested(input->type)))
        return fail_argument(self, call, 0, result->input);
    *type = field_of_type(type);
    if (gives_list) {
        type[1] = *type;
        type[1].name = "element";
        *type = (field){.type = TYPE_LIST, .children = type + 1, .child_count = 1};
    }
    type->nullable = result->function > AGGREGATE_COUNT_DISTINCT;
    TRY_ALLOC(type->name = expression_name(call, self->options->schema, self->memory), self->error);
    return LKS_OK;
}

lks_status resolve_aggregate(binder *self, const function *row, const expression *call,
                             const bound_expression **arguments, aggregate *result)
{
    aggregate_function kind =
        arguments[0] ? (aggregate_function)row->variant : AGGREGATE_COUNT_ROWS;
    if (call->is_distinct && kind == AGGREGATE_COUNT)
        kind = AGGREGATE_COUNT_DISTINCT;
    TRY(convert_arguments(self, row, call, arguments));
    *result = (aggregate){
        kind, arguments[0],
        .is_distinct = kind == AGGREGATE_COUNT_DISTINCT ||
                       (call->is_distinct && kind != AGGREGATE_MIN && kind != AGGREGATE_MAX)};
    bool is_quantile = aggregate_is_quantile(result);
    if (call->is_distinct && (!arguments[0] || (arguments[1] && !is_quantile)))
        return FAIL(self->error, LKS_ERROR_QUERY, "%s does not take DISTINCT", call->name);
    if (is_quantile) {
        TRY(resolve_quantile(self, call, arguments[1], result));
    } else if (arguments[1]) {
        if (type_is_nested(arguments[1]->type->type))
            return fail_argument(self, call, 1, arguments[1]);
        result->second = arguments[1];
        TRY(make_ordered(self, &result->second));
    }
    return resolve_type(self, call, arguments[1] && arguments[1]->type->type == TYPE_LIST, result);
}
