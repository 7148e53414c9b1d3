/* Making the nodes of a bound filter. */
#include "expr/predicate/column_test.h"
#include "expr/syntax/tree.h"

#include <stdlib.h>

const predicate *predicate_constant(bool truth)
{
    static const predicate constants[] = {{PREDICATE_FALSE, .is_pure = true},
                                          {PREDICATE_TRUE, .is_pure = true}};
    return &constants[truth];
}

typedef struct slot_list {
    size_t *items;
    size_t end; /* above them all */
} slot_list;

/* Slots are numbered as a filter names them, so a new one is mostly above the rest. */
static lks_status add_slots(predicate *node, slot_list *slots, const size_t *more, size_t count,
                            arena *memory, lks_error *error)
{
    for (size_t i = 0; i < count; i++) {
        size_t left = more[i] < slots->end ? node->slot_count : 0;
        while (left > 0 && slots->items[left - 1] != more[i])
            left--;
        if (left == 0)
            TRY_PUSH(memory, slots->items, node->slot_count, more[i], error);
        slots->end = MAX(slots->end, more[i] + 1);
    }
    node->slots = slots->items;
    return LKS_OK;
}

lks_status predicate_of_test(const column_test *test, arena *memory, const predicate **result,
                             lks_error *error)
{
    predicate *leaf = ARENA_NEW(memory, predicate, 1);
    column_test *copy = arena_copy(memory, test, sizeof *test);
    if (!leaf || !copy)
        return FAIL_MEMORY(error);
    copy->slots = arena_copy(memory, test->slots, test->column_count * sizeof(size_t));
    copy->columns =
        arena_copy(memory, (const void *)test->columns, test->column_count * sizeof(void *));
    if (!copy->slots || !copy->columns)
        return FAIL_MEMORY(error);

    *leaf = (predicate){PREDICATE_TEST, .is_computed = test->kind == TEST_COMPUTED, .test = copy};
    leaf->may_fail = leaf->is_computed && test->computed->may_fail;
    leaf->is_pure = test->kind != TEST_CALLBACK && !leaf->may_fail;
    leaf->tests_equality =
        test->kind == TEST_SET && test->set.point_count > 0 && !test->set.values.starts_inside;
    *result = leaf;
    slot_list slots = {0};
    return add_slots(leaf, &slots, test->slots, test->column_count, memory, error);
}

lks_status predicate_of_set(size_t slot, const value_set *set, bool matches_null, arena *memory,
                            const predicate **result, lks_error *error)
{
    if (set->count == 0 && set->starts_inside == matches_null) {
        *result = predicate_constant(matches_null);
        return LKS_OK;
    }
    column_test test = {TEST_SET, matches_null, .slots = &slot, .columns = &set->column,
                        .column_count = 1};
    TRY(set_matcher_init(&test.set, set, memory, error));
    return predicate_of_test(&test, memory, result, error);
}

lks_status predicate_compare(size_t slot, const field *column, lks_filter_kind kind,
                             const value *scalar, arena *memory, const predicate **result,
                             lks_error *error)
{
    value literal = *scalar;
    value_set set = {column, .collation = literal.kind == VALUE_BYTES ? column->collation : NULL};
    TRY(value_keep(&literal, memory, error));
    TRY(value_set_compare(&set, comparison_orders(kind), PLACE_EXACT, &literal, memory, error));
    return predicate_of_set(slot, &set, false, memory, result, error);
}

lks_status predicate_is_null(size_t slot, const field *column, bool is_null, arena *memory,
                             const predicate **result, lks_error *error)
{
    return predicate_of_set(slot, &(value_set){column, .starts_inside = !is_null}, is_null, memory,
                            result, error);
}

typedef struct node_list {
    const predicate **items;
    size_t count;
} node_list;

/* Lists the parts without constants, and with the children of those of the same kind. Sets
 * `*decided` when a constant settles the answer. */
static lks_status flatten(predicate_kind kind, const predicate *const *parts, size_t count,
                          arena *memory, node_list *list, bool *decided, lks_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const predicate *part = parts[i];
        if (part->kind == kind)
            TRY(flatten(kind, part->children, part->child_count, memory, list, decided, error));
        else if (part->kind == PREDICATE_TRUE || part->kind == PREDICATE_FALSE)
            *decided |= (part->kind == PREDICATE_TRUE) == (kind == PREDICATE_OR);
        else
            TRY_PUSH(memory, list->items, list->count, part, error);
    }
    return LKS_OK;
}

lks_status predicate_join(predicate_kind kind, const predicate *const *parts, size_t count,
                          arena *memory, const predicate **result, lks_error *error)
{
    node_list list = {0};
    bool decided = false;
    TRY(flatten(kind, parts, count, memory, &list, &decided, error));
    if (decided || list.count <= 1) {
        *result = decided || list.count == 0 ? predicate_constant(decided == (kind == PREDICATE_OR))
                                             : list.items[0];
        return LKS_OK;
    }
    predicate *node = ARENA_NEW(memory, predicate, 1);
    TRY_ALLOC(node, error);
    *node = (predicate){kind, list.items, list.count, .is_pure = true};
    slot_list slots = {0};
    for (size_t i = 0; i < list.count; i++) {
        const predicate *child = list.items[i];
        node->is_pure &= child->is_pure;
        node->may_fail |= child->may_fail;
        node->is_computed |= child->is_computed;
        node->tests_equality |= child->tests_equality;
        TRY(add_slots(node, &slots, child->slots, child->slot_count, memory, error));
    }
    *result = node;
    return LKS_OK;
}

static bool is_set(const predicate *node)
{
    return node->kind == PREDICATE_TEST && node->test->kind == TEST_SET;
}

/* A test of a set, and its place in a list. */
typedef struct set_place {
    size_t slot, place;
} set_place;

static int compare_set_places(const void *left, const void *right)
{
    const set_place *a = left, *b = right;
    return a->slot != b->slot ? (a->slot > b->slot) - (a->slot < b->slot)
                              : (a->place > b->place) - (a->place < b->place);
}

/* Merges the sets that test the same column in the same order as the one at `first` does. The
 * places up to `end` are sorted. The result takes that item's place, and the others' become NULL.
 */
static lks_status merge_sets(predicate_kind kind, node_list *list, const set_place *first,
                             const set_place *end, const value_set **sets, arena *memory,
                             lks_error *error)
{
    const column_test *model = list->items[first->place]->test;
    size_t count = 0, matching_null = 0;
    for (const set_place *each = first; each < end && each->slot == first->slot; each++) {
        const column_test *test = list->items[each->place] ? list->items[each->place]->test : NULL;
        if (!test || !collations_agree(test->set.values.collation, model->set.values.collation))
            continue;
        sets[count++] = &test->set.values;
        matching_null += test->matches_null;
        if (each > first)
            list->items[each->place] = NULL;
    }
    if (count == 1)
        return LKS_OK;
    size_t needed = kind == PREDICATE_AND ? count : 1;
    value_set merged = model->set.values;
    TRY(value_set_merge(&merged, sets, count, needed, memory, error));
    return predicate_of_set(model->slots[0], &merged, matching_null >= needed, memory,
                            &list->items[first->place], error);
}

lks_status predicate_combine(predicate_kind kind, const predicate *const *parts, size_t count,
                             arena *memory, const predicate **result, lks_error *error)
{
    node_list list = {0};
    bool decided = false;
    TRY(flatten(kind, parts, count, memory, &list, &decided, error));
    if (decided) {
        *result = predicate_constant(kind == PREDICATE_OR);
        return LKS_OK;
    }
    const value_set **sets = ARENA_NEW(memory, const value_set *, list.count);
    set_place *places = ARENA_NEW(memory, set_place, list.count);
    if (!sets || !places)
        return FAIL_MEMORY(error);
    size_t set_count = 0, kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (is_set(list.items[i]))
            places[set_count++] = (set_place){list.items[i]->test->slots[0], i};
    }
    qsort(places, set_count, sizeof *places, compare_set_places);
    for (size_t i = 0; i < set_count; i++) {
        if (list.items[places[i].place])
            TRY(merge_sets(kind, &list, &places[i], places + set_count, sets, memory, error));
    }
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i])
            list.items[kept++] = list.items[i];
    }
    return predicate_join(kind, list.items, kept, memory, result, error);
}
