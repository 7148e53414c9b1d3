/* Whether a row group's matches are likely to be all over it. The filter is tried on made-up rows,
 * whose values are spread evenly between each column's bounds. It is only a guess, and decides
 * nothing but what is fetched ahead. */
#include "scan/group_plan.h"

/* One hit may be luck. Two are about one row in five hundred, which leaves no page without one. */
enum { TRIALS = 1024, LEAST_HITS = 2, LEAST_MATCHES = 16 };

/* The value at `share` of the way between two bounds. Text has none, and so is never a hit. */
static bounds point_between(const bounds *range, double share)
{
    value point = range->min;
    if (point.kind != range->max.kind)
        return bounds_unknown();
    if (point.kind == VALUE_INTEGER) {
        double width = (double)range->max.integer - (double)point.integer;
        if (width >= 0x1p100)
            return bounds_unknown();
        point.integer += (int128)((width + 1) * share);
    } else if (point.kind == VALUE_REAL) {
        point.real += (range->max.real - point.real) * share;
    } else {
        return bounds_unknown();
    }
    bool is_inside =
        value_compare(&point, &range->min) >= 0 && value_compare(&point, &range->max) <= 0;
    return is_inside ? bounds_of_constant(&point) : bounds_unknown();
}

/* Each column takes every one of TRIALS steps once, in an order of its own. */
static double share_at(size_t trial, size_t column)
{
    return ((double)(trial * (1 + 398 * column) % TRIALS) + 0.5) / TRIALS;
}

lks_status group_plan_expects_many(const group_plan *plan, arena *scratch, bool *result,
                                   lks_error *error)
{
    const predicate *filter = plan->filter;
    size_t slot_count = plan->file->setup->slot_count, hits = 0;
    *result = false;
    if (!filter->is_pure)
        return LKS_OK;
    bounds *ranges = ARENA_NEW(scratch, bounds, 2 * slot_count);
    TRY_ALLOC(ranges, error);
    bounds *row = ranges + slot_count;
    for (size_t i = 0; i < filter->slot_count; i++)
        TRY(file_plan_bounds(plan->file, plan->group->index, filter->slots[i], scratch,
                             &ranges[filter->slots[i]], error));

    double rows = (double)(plan->group->rows.end - plan->group->rows.begin);
    for (size_t trial = 0; trial < TRIALS && !*result; trial++) {
        for (size_t i = 0; i < filter->slot_count; i++)
            row[filter->slots[i]] = point_between(&ranges[filter->slots[i]], share_at(trial, i));
        hits += predicate_test_bounds(filter, row) == MATCHES_ALL;
        *result = hits >= LEAST_HITS && rows * (double)hits / TRIALS >= LEAST_MATCHES;
    }
    return LKS_OK;
}
