/* Finding rows in the table of functions, and the rows of aggregates. */
#include "column/names.h"
#include "expr/function/aggregate.h"
#include "expr/function/function.h"

const function aggregate_functions[] = {
    {"count", "?a", .variant = AGGREGATE_COUNT, .is_aggregate = true},
    {"sum", "a", .variant = AGGREGATE_SUM, .is_aggregate = true},
    {"avg mean", "a", .variant = AGGREGATE_AVG, .is_aggregate = true},
    {"min any_value", "a", .variant = AGGREGATE_MIN, .is_aggregate = true},
    {"max", "a", .variant = AGGREGATE_MAX, .is_aggregate = true},
    {"count_if countif", "b", .variant = AGGREGATE_SUM, .is_aggregate = true},
    {"bool_and", "b", .variant = AGGREGATE_MIN, .is_aggregate = true},
    {"bool_or", "b", .variant = AGGREGATE_MAX, .is_aggregate = true},
    {"approx_count_distinct", "a", .variant = AGGREGATE_COUNT_DISTINCT, .is_aggregate = true},
    {"arg_min argmin min_by", "aa", .variant = AGGREGATE_ARG_MIN, .is_aggregate = true},
    {"arg_max argmax max_by", "aa", .variant = AGGREGATE_ARG_MAX, .is_aggregate = true},
    {"median", "a", .variant = AGGREGATE_MEDIAN, .is_aggregate = true},
    {"quantile_cont", "an", .variant = AGGREGATE_QUANTILE_CONT, .is_aggregate = true},
    {"quantile_disc quantile approx_quantile", "an", .variant = AGGREGATE_QUANTILE_DISC,
     .is_aggregate = true},
    {"var_samp variance", "d", .variant = AGGREGATE_VAR_SAMP, .is_aggregate = true},
    {"var_pop", "d", .variant = AGGREGATE_VAR_POP, .is_aggregate = true},
    {"stddev_samp stddev", "d", .variant = AGGREGATE_STDDEV_SAMP, .is_aggregate = true},
    {"stddev_pop", "d", .variant = AGGREGATE_STDDEV_POP, .is_aggregate = true},
    {"covar_samp", "dd", .variant = AGGREGATE_COVAR_SAMP, .is_aggregate = true},
    {"covar_pop", "dd", .variant = AGGREGATE_COVAR_POP, .is_aggregate = true},
    {"corr", "dd", .variant = AGGREGATE_CORR, .is_aggregate = true},
    {0}};

static const function *const subjects[] = {
    aggregate_functions, arithmetic_functions, conditional_functions, maths_functions,
    text_functions,      time_functions,       time_part_functions,   time_span_functions,
    nested_functions,    json_functions,       regex_functions,       time_format_functions,
    time_zone_functions};

static const function *end_of(const function *row)
{
    while (row->names)
        row++;
    return row;
}

const function *function_next(const function *row)
{
    if (!row || row[1].names)
        return row ? row + 1 : subjects[0];
    for (size_t i = 0; i + 1 < COUNT_OF(subjects); i++) {
        if (end_of(subjects[i]) == row + 1)
            return subjects[i + 1];
    }
    return NULL;
}

static bool has_name(const function *row, const char *name, size_t size)
{
    for (const char *at = row->names; (at = strstr(at, name)); at++) {
        if ((at == row->names || at[-1] == ' ') && (at[size] == ' ' || !at[size]))
            return true;
    }
    return false;
}

const function *function_find(const char *name, const function *row)
{
    size_t size = strlen(name);
    do
        row = function_next(row);
    while (row && !has_name(row, name, size));
    return row;
}

static lks_status list_names(field *names, arena *memory, lks_error *error)
{
    for (const function *row = function_next(NULL); row; row = function_next(row)) {
        for (const char *at = row->names; *at; at += strspn(at, " ")) {
            field named = {.name = arena_copy(memory, at, strcspn(at, " "))};
            TRY_ALLOC(named.name, error);
            at += strlen(named.name);
            if (strlen(named.name) > 2)
                TRY_PUSH(memory, names->children, names->child_count, named, error);
        }
    }
    return LKS_OK;
}

lks_status fail_unknown_function(const char *name, lks_error *error)
{
    arena memory = {0};
    field names = {0};
    const char *nearest =
        list_names(&names, &memory, NULL) == LKS_OK ? field_nearest_name(&names, name) : NULL;
    error_format(error, LKS_ERROR_QUERY, "no function \"%.64s\"%s%s%s", name,
                 nearest ? "; did you mean \"" : "", nearest ? nearest : "", nearest ? "\"?" : "");
    arena_free(&memory);
    return LKS_ERROR_QUERY;
}

int rises_with_first(const bound_expression *call, size_t argument)
{
    (void)call;
    return argument == 0;
}
