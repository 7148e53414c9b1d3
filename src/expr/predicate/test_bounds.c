/* Judging rows by their bounds. A leaf lists the answers that its rows may give. */
#include "expr/predicate/callback.h"
#include "expr/syntax/tree.h"

#include <math.h>

enum { MAY_FAIL = 1, MAY_PASS = 2, MAY_EITHER = 3 };

static unsigned outcome(bool passes)
{
    return passes ? MAY_PASS : MAY_FAIL;
}

static bool may_hold_point(const bounds *known, const value *point)
{
    if (point->kind != VALUE_REAL || (point->real != 0 && !isnan(point->real)))
        return known->may_contain(known->argument, point);
    /* Zero has two spellings. NaN has many, and is accounted for apart from the bounds. */
    return !isnan(point->real) &&
           (known->may_contain(known->argument, &(value){.kind = VALUE_REAL, .real = 0.0}) ||
            known->may_contain(known->argument, &(value){.kind = VALUE_REAL, .real = -0.0}));
}

static bool may_hold_any_point(const set_matcher *set, const bounds *known)
{
    size_t low = 0, high = known->min.kind == VALUE_NULL ? 0 : set->point_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (value_compare(&set->points[middle], &known->min) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < set->point_count; low++) {
        if (known->max.kind != VALUE_NULL && value_compare(&set->points[low], &known->max) > 0)
            return false;
        if (may_hold_point(known, &set->points[low]))
            return true;
    }
    return false;
}

static unsigned judge_set(const predicate *leaf, const bounds *known)
{
    const value_set *set = &leaf->test->set.values;
    if (set->count == 0)
        return outcome(set->starts_inside);
    if (set->collation)
        return bounds_are_one_value(known, set->column)
                   ? outcome(value_set_contains(set, &known->min))
                   : MAY_EITHER;

    bool is_float = type_is_float(set->column->type);
    const value *highest = known->max.kind != VALUE_NULL ? &known->max
                           : is_float ? &(value){.kind = VALUE_REAL, .real = INFINITY}
                                      : NULL;
    size_t first = known->min.kind == VALUE_NULL ? 0 : value_set_rank(set, &known->min);
    size_t last = highest ? value_set_rank(set, highest) : set->count;
    unsigned answers = first == last ? outcome(value_set_holds_rank(set, first)) : MAY_EITHER;
    if (answers == MAY_EITHER && leaf->tests_equality && known->may_contain &&
        !may_hold_any_point(&leaf->test->set, known))
        answers = MAY_FAIL;
    if (is_float && !known->no_nans)
        answers |= outcome(value_set_contains(set, &(value){.kind = VALUE_REAL, .real = NAN}));
    return answers;
}

/* Of the rows that hold no null. */
static unsigned judge_values(const predicate *leaf, const bounds *by_slot)
{
    const column_test *test = leaf->test;
    const bounds *known = &by_slot[test->slots[0]];
    if (test->kind == TEST_SET)
        return judge_set(leaf, known);
    if (test->kind == TEST_PATTERN)
        return bounds_are_one_value(known, test->columns[0])
                   ? outcome(pattern_matches(&test->like, known->min.bytes) != test->negated)
                   : MAY_EITHER;
    unsigned orders = pair_possible_orders(&test->pair, known, &by_slot[test->slots[1]]);
    return (orders & test->pair.orders ? MAY_PASS : 0) |
           (orders & ~test->pair.orders ? MAY_FAIL : 0);
}

static unsigned judge_computed(const column_test *test, const bounds *by_slot)
{
    arena memory = {0};
    bounds known = bound_bounds(test->computed, by_slot, &memory);
    arena_free(&memory);
    unsigned answers = known.all_nulls || !known.no_nulls ? outcome(test->matches_null) : 0;
    if (!known.all_nulls && (known.max.kind == VALUE_NULL || known.max.integer))
        answers |= outcome(!test->negated);
    if (!known.all_nulls && (known.min.kind == VALUE_NULL || !known.min.integer))
        answers |= outcome(test->negated);
    return answers;
}

static verdict verdict_of(unsigned answers)
{
    return answers == MAY_EITHER ? MATCHES_SOME : answers == MAY_PASS ? MATCHES_ALL : MATCHES_NONE;
}

static verdict judge_leaf(const predicate *leaf, const bounds *by_slot)
{
    const column_test *test = leaf->test;
    if (test->kind == TEST_CALLBACK)
        return callback_test_bounds(test, by_slot);
    if (test->kind == TEST_COMPUTED)
        return verdict_of(judge_computed(test, by_slot));
    bool all_nulls = false, no_nulls = true;
    for (size_t i = 0; i < test->column_count; i++) {
        all_nulls |= by_slot[test->slots[i]].all_nulls;
        no_nulls &= by_slot[test->slots[i]].no_nulls;
    }
    unsigned answers = all_nulls || !no_nulls ? outcome(test->matches_null) : 0;
    if (!all_nulls)
        answers |= judge_values(leaf, by_slot);
    return verdict_of(answers);
}

verdict predicate_test_bounds(const predicate *filter, const bounds *by_slot)
{
    if (filter->kind == PREDICATE_TEST)
        return judge_leaf(filter, by_slot);
    if (filter->kind == PREDICATE_UNKNOWN)
        return MATCHES_SOME;
    bool all = filter->kind == PREDICATE_AND || filter->kind == PREDICATE_TRUE;
    verdict result = all ? MATCHES_ALL : MATCHES_NONE, deciding = all ? MATCHES_NONE : MATCHES_ALL;
    for (size_t i = 0; i < filter->child_count && result != deciding; i++) {
        verdict part = predicate_test_bounds(filter->children[i], by_slot);
        result = all ? MIN(result, part) : MAX(result, part);
    }
    return result;
}

lks_status predicate_simplify(const predicate *filter, const bounds *by_slot, arena *memory,
                              const predicate **result, lks_error *error)
{
    *result = filter;
    if (filter->kind == PREDICATE_TEST) {
        verdict answer = judge_leaf(filter, by_slot);
        if (answer != MATCHES_SOME)
            *result = predicate_constant(answer == MATCHES_ALL);
    }
    const predicate **parts = NULL; /* made when the first child changes */
    for (size_t i = 0; i < filter->child_count; i++) {
        const predicate *part;
        TRY(predicate_simplify(filter->children[i], by_slot, memory, &part, error));
        if (part->kind == (filter->kind == PREDICATE_AND ? PREDICATE_FALSE : PREDICATE_TRUE)) {
            *result = part;
            return LKS_OK;
        }
        if (part != filter->children[i] && !parts) {
            parts = arena_copy(memory, (const void *)filter->children,
                               filter->child_count * sizeof(void *));
            TRY_ALLOC(parts, error);
        }
        if (parts)
            parts[i] = part;
    }
    return parts ? predicate_join(filter->kind, parts, filter->child_count, memory, result, error)
                 : LKS_OK;
}
