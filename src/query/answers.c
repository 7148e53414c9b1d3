/* The operators whose answer is one value. */
#include "column/value_public.h"
#include "expr/syntax/parser.h"
#include "query/plan.h"

#include <stdlib.h>

/* Closes the run. */
static lks_status count_up_to(query_run *run, uint64_t most, uint64_t *count, lks_error *error)
{
    run->counts_only = true;
    run->spec.limit = MIN(run->spec.limit, most);
    lks_status status = query_run_drain(run, count, error);
    query_run_close(run);
    if (status != LKS_OK)
        *count = 0;
    return status;
}

lks_status lks_query_count(lks_query *query, uint64_t *count, lks_error *error)
{
    TRY_GIVEN(count, error);
    query_run *run;
    *count = 0;
    TRY(query_run_new(&run, query, error));
    return count_up_to(run, NO_LIMIT, count, error);
}

lks_status lks_query_any(lks_query *query, bool *answer, lks_error *error)
{
    TRY_GIVEN(answer, error);
    query_run *run;
    uint64_t count;
    *answer = false;
    TRY(query_run_new(&run, query, error));
    TRY(count_up_to(run, 1, &count, error));
    *answer = count > 0;
    return LKS_OK;
}

lks_status query_run_keep_filters_only(query_run *run, const char *what, lks_error *error)
{
    query_spec *spec = &run->spec;
    if (spec->group_by.count || spec->having.count || spec->distinct || spec->offset ||
        spec->limit != NO_LIMIT)
        return FAIL(error, LKS_ERROR_QUERY,
                    "%s takes a query without group by, having, distinct, limit or offset", what);
    spec->select = spec->order_by = (text_list){0};
    spec->keeps_some = false;
    return LKS_OK;
}

/* `prepared` says whether `test` could be made. Closes the run. */
static lks_status holds_for_all(query_run *run, lks_status prepared, const expression *test,
                                bool *answer, lks_error *error)
{
    lks_status status = prepared;
    if (status == LKS_OK)
        status = query_run_keep_filters_only(run, "all", error);
    if (status == LKS_OK)
        status = filter_not_true(test, &run->memory, &test, error);
    if (status == LKS_OK)
        status = filter_and(run->spec.filter, test, &run->memory, &run->spec.filter, error);
    if (status != LKS_OK) {
        query_run_close(run);
        return status;
    }
    uint64_t failures;
    TRY(count_up_to(run, 1, &failures, error));
    *answer = failures == 0;
    return LKS_OK;
}

lks_status lks_query_all(lks_query *query, const lks_filter *test, bool *answer, lks_error *error)
{
    TRY_GIVEN(answer, error);
    query_run *run;
    const expression *copy = NULL;
    *answer = false;
    TRY(query_run_new(&run, query, error));
    lks_status status = expression_of_filter(test, &run->memory, &copy, error);
    return holds_for_all(run, status, copy, answer, error);
}

lks_status lks_query_all_text(lks_query *query, const char *test, const lks_value *params,
                              size_t param_count, bool *answer, lks_error *error)
{
    TRY_GIVEN(answer, error);
    query_run *run;
    const expression *filter = NULL;
    *answer = false;
    if (!test)
        return FAIL(error, LKS_ERROR_ARGUMENT, "all was given NULL");
    TRY(query_run_new(&run, query, error));
    const parse_options options = {.params = params, .param_count = param_count};
    lks_status status = filter_parse(test, &options, &run->memory, &filter, error);
    return holds_for_all(run, status, filter, answer, error);
}

/* The value and its bytes are one allocation. */
static lks_status copy_out(const vector *values, lks_value **result, lks_error *error)
{
    value scalar = vector_get(values, 0);
    size_t size = scalar.kind == VALUE_BYTES ? scalar.bytes.size : 0;
    lks_value *copy = calloc(1, sizeof *copy + size + 1);
    TRY_ALLOC(copy, error);
    if (size)
        memcpy(copy + 1, scalar.bytes.data, size);
    if (scalar.kind == VALUE_BYTES)
        scalar.bytes.data = (const uint8_t *)(copy + 1);
    if (scalar.kind != VALUE_NULL && !value_to_public(values->field, &scalar, copy)) {
        free(copy);
        return FAIL(error, LKS_ERROR_OVERFLOW,
                    "the result needs more than the 128 bits of lks_decimal; take it as Arrow");
    }
    *result = copy;
    return LKS_OK;
}

static lks_status find_aggregate(query_run *run, const char **text, lks_value **result,
                                 lks_error *error)
{
    TRY(query_run_keep_filters_only(run, "an aggregate", error));
    run->spec.select = (text_list){text, 1};
    TRY(query_run_plan(run, NULL, error));
    if (!run->shape.is_grouped || run->shape.result.child_count != 1)
        return FAIL(error, LKS_ERROR_QUERY, "\"%s\" is not one aggregate, such as sum(price)",
                    *text);
    batch rows;
    TRY(query_run_next(run, &rows, error));
    lks_status status = copy_out(rows.columns, result, error);
    batch_free(&rows);
    return status;
}

lks_status lks_query_aggregate(lks_query *query, const char *text, lks_value **result,
                               lks_error *error)
{
    TRY_GIVEN(result, error);
    query_run *run;
    *result = NULL;
    if (!text)
        return FAIL(error, LKS_ERROR_ARGUMENT, "aggregate was given NULL");
    TRY(query_run_new(&run, query, error));
    lks_status status = find_aggregate(run, &text, result, error);
    query_run_close(run);
    return status;
}
