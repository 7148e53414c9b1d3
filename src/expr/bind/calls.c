/* Choosing the row of the table that a call means, and converting its arguments to suit it. */
#include "column/value_text.h"
#include "expr/bind/binder.h"
#include "expr/function/time_setting.h"
#include "expr/syntax/parser.h"

#define TYPES(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))
#define ONE_TYPE(type) TYPES(type, type)
#define NUMBERS TYPES(TYPE_INT8, TYPE_DECIMAL256)
#define AS_IT_IS TYPE_CONFLICT

typedef struct parameter {
    char letter;
    const char *description;
    uint64_t accepted;
    type_id converted_to;
    type_id string_as; /* what a constant string or a null is taken for, if not the above */
} parameter;

static const parameter *parameter_for(char letter)
{
    static const parameter kinds[] = {
        {'b', "boolean", ONE_TYPE(TYPE_BOOL), TYPE_BOOL, TYPE_BOOL},
        {'i', "integer", TYPES(TYPE_INT8, TYPE_UINT64), TYPE_INT64, TYPE_INT64},
        {'d', "number", NUMBERS, TYPE_FLOAT64, TYPE_FLOAT64},
        {'n', "number", NUMBERS, AS_IT_IS, TYPE_FLOAT64},
        {'s', "string", ONE_TYPE(TYPE_STRING), AS_IT_IS, TYPE_STRING},
        {'c', "constant string", 0, AS_IT_IS, TYPE_STRING},
        {'x', "value", TYPES(TYPE_BOOL, TYPE_UUID), TYPE_STRING, TYPE_STRING},
        {'y', "binary", TYPES(TYPE_BINARY, TYPE_FIXED_BINARY), TYPE_BINARY, TYPE_BINARY},
        {'t', "date or timestamp", ONE_TYPE(TYPE_DATE) | ONE_TYPE(TYPE_TIMESTAMP), AS_IT_IS,
         TYPE_TIMESTAMP},
        {'h', "time", TYPES(TYPE_TIME32, TYPE_TIME64), AS_IT_IS, TYPE_TIME64},
        {'v', "interval", TYPES(TYPE_DURATION, TYPE_INTERVAL), TYPE_INTERVAL, TYPE_INTERVAL},
        {'u', "duration", ONE_TYPE(TYPE_DURATION), AS_IT_IS, TYPE_DURATION},
        {'l', "list", ONE_TYPE(TYPE_LIST), AS_IT_IS, AS_IT_IS},
        {'m', "map", ONE_TYPE(TYPE_MAP), AS_IT_IS, AS_IT_IS},
        {'r', "struct", ONE_TYPE(TYPE_STRUCT), AS_IT_IS, AS_IT_IS},
        {'a', "value", UINT64_MAX, AS_IT_IS, AS_IT_IS}};
    const parameter *kind = kinds;
    while (kind->letter != letter && kind->letter != 'a')
        kind++;
    return kind;
}

/* The parameter for that argument, or NULL if there are fewer. */
static const parameter *parameter_at(const function *row, size_t index)
{
    for (const char *at = row->parameters; *at; at++) {
        if (*at == '*')
            return parameter_for(at[-1]);
        if (*at != '?' && index-- == 0)
            return parameter_for(*at);
    }
    return NULL;
}

static bool takes_count(const function *row, size_t count)
{
    return count >= strcspn(row->parameters, "?*") && (count == 0 || parameter_at(row, count - 1));
}

/* With `converts`, a constant string suits any parameter that it can be converted to. */
static bool suits(binder *self, const parameter *kind, const bound_expression *argument,
                  bool converts)
{
    if (argument->type->type == TYPE_NULL || kind->accepted >> argument->type->type & 1)
        return true;
    if (!bound_is_string_constant(argument) || kind->string_as == AS_IT_IS)
        return false;
    if (kind->string_as == TYPE_STRING || !converts)
        return kind->string_as == TYPE_STRING;
    return bind_cast_to(self, &argument, kind->string_as) == LKS_OK &&
           argument->kind == BOUND_CONSTANT;
}

static const function *choose_row(binder *self, const char *name,
                                  const bound_expression *const *arguments, size_t count)
{
    for (int converts = 0; converts < 2; converts++) {
        for (const function *row = function_find(name, NULL); row; row = function_find(name, row)) {
            bool fits = takes_count(row, count) && !row->definition && !row->is_aggregate;
            for (size_t i = 0; fits && i < count; i++)
                fits = suits(self, parameter_at(row, i), arguments[i], converts);
            if (fits)
                return row;
        }
    }
    return NULL;
}

static void add_forms(text_builder *text, const char *name)
{
    const char *between = "";
    for (const function *row = function_find(name, NULL); row; row = function_find(name, row)) {
        text_format(text, "%s(", between);
        for (const char *at = row->parameters; *at; at++) {
            bool is_first = at == row->parameters || (at == row->parameters + 1 && at[-1] == '?');
            if (*at == '?')
                text_add_string(text, "[");
            else
                text_format(text, "%s%s", is_first ? "" : ", ",
                            *at == '*' ? "..." : parameter_for(*at)->description);
        }
        text_add_string(text, strchr(row->parameters, '?') ? "])" : ")");
        between = " or ";
    }
}

/* `arguments` is NULL when only their number is wrong. */
static lks_status fail_no_form(binder *self, const char *name,
                               const bound_expression *const *arguments, size_t count)
{
    enum { MOST_SHOWN = 6 };
    text_builder text = {0};
    text_format(&text, "%s takes ", name);
    add_forms(&text, name);
    text_format(&text, arguments ? ", but was given (" : ", but was given %zu argument%s", count,
                count == 1 ? "" : "s");
    for (size_t i = 0; arguments && i < MIN(count, MOST_SHOWN); i++)
        text_format(&text, "%s%s", i ? ", " : "", field_type_name(arguments[i]->type).text);
    text_add(&text, ")", arguments != NULL);
    error_format(self->error, LKS_ERROR_QUERY, "%s", text_view(&text));
    text_free(&text);
    return LKS_ERROR_QUERY;
}

lks_status bind_resolved(call_binding *call, const bound_expression **result)
{
    field type = field_of_type(&call->type);
    bound_expression node = {BOUND_CALL,
                             &type,
                             call->arguments,
                             call->count,
                             .function = call->function,
                             .setting = call->setting,
                             .prepared = call->prepared,
                             .is_try = call->is_try};
    *result = call->replacement;
    return *result ? LKS_OK : bind_node(call->binder, &node, NULL, result);
}

lks_status bind_call(binder *self, const char *name, const bound_expression *const *arguments,
                     size_t count, const bound_expression **result)
{
    const function *row = choose_row(self, name, arguments, count);
    if (!row)
        return fail_no_form(self, name, arguments, count);
    call_binding call = {self,
                         row,
                         ARENA_NEW(self->memory, const bound_expression *, count + 2),
                         count,
                         {.type = row->result, .unit = UNIT_MICRO},
                         .setting = row->variant,
                         .given = arguments};
    TRY_ALLOC(call.arguments, self->error);
    for (size_t i = 0; i < count; i++) {
        const parameter *kind = parameter_at(row, i);
        const bound_expression **argument = &call.arguments[i];
        *argument = arguments[i];
        bool is_null = (*argument)->type->type == TYPE_NULL ||
                       ((*argument)->kind == BOUND_CONSTANT &&
                        (*argument)->constant.kind == VALUE_NULL && kind->letter == 'c');
        if (is_null && !row->takes_nulls)
            return bind_constant(self, &call.type, (value){.kind = VALUE_NULL}, result);
        type_id type =
            is_null || bound_is_string_constant(*argument) ? kind->string_as : kind->converted_to;
        if (type != AS_IT_IS && type != (*argument)->type->type)
            TRY(bind_cast_to(self, argument, type));
    }
    TRY(bind_arguments_in_zone(&call));
    if (row->resolve)
        TRY(row->resolve(&call));
    return bind_resolved(&call, result);
}

bool expression_has_aggregate(const expression *node)
{
    const function *row = node->kind == EXPRESSION_CALL ? function_find(node->name, NULL) : NULL;
    bool has_one = row && row->is_aggregate;
    for (size_t i = 0; !has_one && i < node->argument_count; i++)
        has_one = expression_has_aggregate(node->arguments[i]);
    return has_one;
}

/* Aggregates leave out nulls, so `f(x) FILTER (WHERE c)` is `f(CASE WHEN c THEN x END)`. */
static lks_status fold_filter(binder *self, const expression **call)
{
    static const expression every_row = {.literal = {LKS_VALUE_BOOL, .as.boolean = true}};
    expression plain = **call;
    size_t count = --plain.argument_count;
    const expression **arguments =
        arena_copy(self->memory, (const void *)plain.arguments, (count + 1) * sizeof(void *));
    TRY_ALLOC(arguments, self->error);
    const expression *parts[] = {arguments[count], count > 0 ? arguments[0] : &every_row};
    TRY(expression_make(&(expression){EXPRESSION_CASE, .arguments = parts, .argument_count = 2},
                        self->memory, &arguments[0], self->error));
    plain.arguments = arguments;
    plain.argument_count = MAX(count, 1);
    plain.has_filter = false;
    return expression_make(&plain, self->memory, call, self->error);
}

static lks_status bind_definition(binder *self, const function *row, const expression *call,
                                  const bound_expression **result)
{
    enum { COST_OF_PARSING = 32 };
    const expression *defined;
    self->visits += COST_OF_PARSING;
    if (call->is_distinct)
        return FAIL(self->error, LKS_ERROR_QUERY, "%s does not take DISTINCT", call->name);
    TRY(filter_parse(row->definition, &(parse_options){.macro_arguments = call->arguments},
                     self->memory, &defined, self->error));
    return bind_expression(self, defined, result);
}

/* A row that is chosen by the number of arguments alone, or NULL. */
static const function *find_unbound_row(const char *name, size_t count)
{
    const function *row = function_find(name, NULL);
    while (row && !((row->definition || row->is_aggregate) && takes_count(row, count)))
        row = function_find(name, row);
    return row;
}

static lks_status check_written_call(binder *self, const expression *call, const function *first)
{
    const field *column = NULL;
    if (strcmp(call->name, NOCASE_CALL) == 0)
        return FAIL(self->error, LKS_ERROR_QUERY,
                    "COLLATE NOCASE applies only to a comparison; elsewhere, use lower()");
    if (!first)
        return fail_unknown_function(call->name, self->error);
    if (first->is_aggregate && !self->bind_aggregate)
        return FAIL(self->error, LKS_ERROR_QUERY,
                    "the aggregate %s cannot stand here; to filter groups, use having", call->name);
    if (!first->is_aggregate && (call->is_distinct || call->has_filter))
        return FAIL(self->error, LKS_ERROR_QUERY, "only an aggregate takes DISTINCT or FILTER");
    if (strncmp(call->name, "current_", strlen("current_")) == 0)
        TRY(field_find_child(self->options->schema, call->name, &column, self->error));
    if (column)
        return FAIL(self->error, LKS_ERROR_QUERY,
                    "%s is also a column: put it in double quotes, or write now() or today()",
                    call->name);
    return LKS_OK;
}

lks_status bind_written_call(binder *self, const expression *call, const bound_expression **result)
{
    const function *first = function_find(call->name, NULL);
    TRY(check_written_call(self, call, first));
    size_t count = call->argument_count - call->has_filter;
    const function *row = find_unbound_row(call->name, count);
    if (!row && (first->is_aggregate || first->definition))
        return fail_no_form(self, call->name, NULL, count);
    if (call->has_filter)
        TRY(fold_filter(self, &call));
    if (row)
        return (row->definition ? bind_definition : self->bind_aggregate)(self, row, call, result);
    const bound_expression **arguments = ARENA_NEW(self->memory, const bound_expression *, count);
    TRY_ALLOC(arguments, self->error);
    for (size_t i = 0; i < count; i++)
        TRY(bind_expression(self, call->arguments[i], &arguments[i]));
    return bind_call(self, call->name, arguments, count, result);
}
