#include "expr/predicate/callback.h"

#include "column/value_public.h"

#include <math.h>
#include <stdlib.h>

static lks_value public_bound(const field *column, const value *bound)
{
    lks_value result = {.kind = LKS_VALUE_NULL};
    if (bound->kind != VALUE_REAL || !isnan(bound->real))
        value_to_public(column, bound, &result);
    return result;
}

verdict callback_test_bounds(const column_test *test, const bounds *by_slot)
{
    /* Without memory there is no verdict, and the rows are tested. */
    lks_bounds *given =
        test->callback.test_bounds ? calloc(test->column_count, sizeof *given) : NULL;
    if (!given)
        return MATCHES_SOME;
    for (size_t i = 0; i < test->column_count; i++) {
        const bounds *known = &by_slot[test->slots[i]];
        const field *column = test->columns[i];
        given[i] = (lks_bounds){.min = public_bound(column, &known->min),
                                .max = public_bound(column, &known->max),
                                .may_have_nulls = !known->no_nulls,
                                .may_have_nans = type_is_float(column->type) && !known->no_nans,
                                .all_nulls = known->all_nulls};
    }
    lks_verdict answer = test->callback.test_bounds(test->callback.argument, given);
    free(given);
    if (answer != LKS_MATCHES_NONE && answer != LKS_MATCHES_ALL)
        return MATCHES_SOME;
    return (answer == LKS_MATCHES_ALL) != test->negated ? MATCHES_ALL : MATCHES_NONE;
}

static lks_status call_on_rows(const column_test *test, const vector *const *by_slot, size_t count,
                               lks_value *given, arena *nested, uint8_t *matches, lks_error *error)
{
    memset(matches, 0, bitmap_size(count));
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < test->column_count; i++)
            TRY(vector_get_public(by_slot[test->slots[i]], row, nested, &given[i], error));
        bit_set(matches, row,
                test->callback.test_row(test->callback.argument, given) != test->negated);
        if (nested->blocks)
            arena_reset(nested);
    }
    return LKS_OK;
}

lks_status callback_test_rows(const column_test *test, const vector *const *by_slot, size_t count,
                              uint8_t *matches, lks_error *error)
{
    lks_value *given = calloc(test->column_count, sizeof *given);
    TRY_ALLOC(given, error);
    arena nested = {0};
    lks_status status = call_on_rows(test, by_slot, count, given, &nested, matches, error);
    arena_free(&nested);
    free(given);
    return status;
}
