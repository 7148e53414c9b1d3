#include "expr/predicate/value_set.h"

#include "column/numeral.h"
#include "expr/syntax/tree.h"

#include <stdlib.h>

/* A run of consecutive integers is listed as points while runs are this short on average. */
enum { POINTS_PER_RUN = 8 };

static int compare_cuts(const lks_collation *collation, const cut *a, const cut *b)
{
    int order = collated_compare(collation, &a->at, &b->at);
    return order ? order : a->after - b->after;
}

static lks_status reserve_cuts(value_set *set, size_t count, arena *memory, lks_error *error)
{
    set->starts_inside = false;
    set->count = 0;
    set->cuts = ARENA_NEW(memory, cut, count);
    TRY_ALLOC(set->cuts, error);
    return LKS_OK;
}

/* Adds a cut that is not before the last one. Two in the same place undo each other. */
static void push_cut(value_set *set, const cut *next)
{
    if (set->count > 0 && compare_cuts(set->collation, &set->cuts[set->count - 1], next) == 0)
        set->count--;
    else
        set->cuts[set->count++] = *next;
}

/* Adds the cut before or after something that falls at `place`. */
static void add_cut(value_set *set, placement place, const value *at, bool after)
{
    if (place == PLACE_ABOVE)
        return;
    if (place == PLACE_BELOW) {
        set->starts_inside = !set->starts_inside;
        return;
    }
    cut next = {*at, after || place == PLACE_AFTER};
    if (next.after && (at->kind == VALUE_INTEGER || at->kind == VALUE_WIDE)) {
        int256 successor;
        next.after = false;
        if (!wide_add(wide_of_value(at), wide_from(1), &successor) ||
            place_integer(successor, false, set->column, &next.at) != PLACE_EXACT)
            return;
    }
    push_cut(set, &next);
}

lks_status value_set_compare(value_set *set, unsigned orders, placement place, const value *literal,
                             arena *memory, lks_error *error)
{
    TRY(reserve_cuts(set, 2, memory, error));
    bool less = orders & ORDER_LESS, equal = orders & ORDER_EQUAL, greater = orders & ORDER_GREATER;
    set->starts_inside = less;
    if (less != equal)
        add_cut(set, place, literal, false);
    if (equal != greater)
        add_cut(set, place, literal, true);
    return LKS_OK;
}

/* Something to sort, with what a comparer without an argument needs. */
typedef struct sort_item {
    const value *at;
    const lks_collation *collation;
    bool after;
    int change; /* in how many sets hold the values from here on */
} sort_item;

static int compare_items(const void *first, const void *second)
{
    const sort_item *a = first, *b = second;
    int order = collated_compare(a->collation, a->at, b->at);
    return order ? order : a->after - b->after;
}

lks_status value_set_of_points(value_set *set, value *points, size_t count, arena *memory,
                               lks_error *error)
{
    TRY(reserve_cuts(set, 2 * count, memory, error));
    sort_item *items = calloc(count + 1, sizeof *items);
    TRY_ALLOC(items, error);
    for (size_t i = 0; i < count; i++)
        items[i] = (sort_item){.at = &points[i], .collation = set->collation};
    qsort(items, count, sizeof *items, compare_items);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_items(&items[i - 1], &items[i]) == 0)
            continue;
        add_cut(set, PLACE_EXACT, items[i].at, false);
        add_cut(set, PLACE_EXACT, items[i].at, true);
    }
    free(items);
    return LKS_OK;
}

lks_status value_set_of_prefix(value_set *set, lks_bytes prefix, arena *memory, lks_error *error)
{
    set->collation = NULL;
    TRY(reserve_cuts(set, 2, memory, error));
    add_cut(set, prefix.size ? PLACE_EXACT : PLACE_BELOW, &(value){VALUE_BYTES, .bytes = prefix},
            false);
    size_t size = prefix.size;
    while (size > 0 && prefix.data[size - 1] == UINT8_MAX)
        size--;
    if (size == 0)
        return LKS_OK;
    uint8_t *beyond = arena_copy(memory, prefix.data, size);
    TRY_ALLOC(beyond, error);
    beyond[size - 1]++;
    add_cut(set, PLACE_EXACT, &(value){VALUE_BYTES, .bytes = {beyond, size}}, false);
    return LKS_OK;
}

lks_status value_set_merge(value_set *set, const value_set *const *parts, size_t count,
                           size_t needed, arena *memory, lks_error *error)
{
    size_t total = 0, holders = 0;
    for (size_t i = 0; i < count; i++) {
        total += parts[i]->count;
        holders += parts[i]->starts_inside;
    }
    TRY(reserve_cuts(set, total, memory, error));
    sort_item *items = calloc(total + 1, sizeof *items), *next = items;
    TRY_ALLOC(items, error);
    for (size_t i = 0; i < count; i++) {
        for (size_t c = 0; c < parts[i]->count; c++)
            *next++ = (sort_item){&parts[i]->cuts[c].at, set->collation, parts[i]->cuts[c].after,
                                  value_set_holds_rank(parts[i], c) ? -1 : 1};
    }
    qsort(items, total, sizeof *items, compare_items);

    set->starts_inside = holders >= needed;
    for (size_t i = 0; i < total; i++) {
        holders += (size_t)items[i].change;
        if ((holders >= needed) != value_set_holds_rank(set, set->count))
            push_cut(set, &(cut){*items[i].at, items[i].after});
    }
    free(items);
    return LKS_OK;
}

/* The start of the period that holds a date or timestamp, or of the next, in nanoseconds. */
static int128 period_start(lks_period period, int128 nanos, bool next)
{
    int64_t length = period_nanos(period);
    if (length > 0)
        return (floor_divide_wide(nanos, length) + next) * length;
    int64_t day = (int64_t)floor_divide_wide(nanos, NANOS_PER_DAY);
    return (int128)NANOS_PER_DAY *
           (next ? period_next_day(period, day) : period_first_day(period, day));
}

void value_set_untruncate(value_set *set, lks_period period)
{
    size_t count = set->count;
    set->count = 0;
    for (size_t i = 0; i < count; i++) {
        /* The first period that starts at the cut or later is the one after the instant before. */
        int128 nanos = set->cuts[i].at.integer * field_unit_nanos(set->column);
        value start;
        placement place =
            place_nanos(period_start(period, nanos - 1, true), false, set->column, &start);
        add_cut(set, place, &start, false);
    }
}

size_t value_set_rank(const value_set *set, const value *scalar)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = collated_compare(set->collation, &set->cuts[middle].at, scalar);
        if (order < 0 || (order == 0 && !set->cuts[middle].after))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many values lie between two cuts, or `most` + 1 if that is more. */
static size_t count_between(const cut *from, const cut *to, size_t most)
{
    if (from->at.kind == VALUE_INTEGER)
        return (size_t)MIN((uint128)to->at.integer - (uint128)from->at.integer, most + 1);
    return value_compare(&from->at, &to->at) == 0 ? 1 : most + 1;
}

lks_status value_set_list_points(const value_set *set, arena *memory, const value **points,
                                 size_t *count, lks_error *error)
{
    *count = 0;
    if (set->collation || set->count == 0 || set->count % 2 == 1)
        return LKS_OK;
    size_t most = set->count / 2 * POINTS_PER_RUN, total = 0;
    for (size_t i = 0; i < set->count && total <= most; i += 2)
        total += count_between(&set->cuts[i], &set->cuts[i + 1], most);
    if (total > most)
        return LKS_OK;

    value *list = ARENA_NEW(memory, value, total);
    TRY_ALLOC(list, error);
    for (size_t i = 0; i < set->count; i += 2) {
        size_t run = count_between(&set->cuts[i], &set->cuts[i + 1], most);
        for (size_t step = 0; step < run; step++) {
            list[*count] = set->cuts[i].at;
            if (step > 0)
                list[*count].integer += (int128)step;
            ++*count;
        }
    }
    *points = list;
    return LKS_OK;
}
