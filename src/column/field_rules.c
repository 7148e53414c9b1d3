#include "column/field_rules.h"

#include <assert.h>
#include <stdlib.h>

static int compare_ids(const void *left, const void *right)
{
    const field_rule *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

void field_rules_sort(field_rules *rules)
{
    if (rules->count > 1)
        qsort(rules->items, rules->count, sizeof *rules->items, compare_ids);
}

static field_rule *find_rule(const field_rules *rules, int32_t id)
{
    return rules->count == 0 ? NULL
                             : bsearch(&(field_rule){.id = id}, rules->items, rules->count,
                                       sizeof *rules->items, compare_ids);
}

const field_rule *field_rule_of(const field_rules *rules, const field *column)
{
    static const field_rule none = {0};
    if (!rules || !column->has_id)
        return &none;
    const field_rule *found = find_rule(rules, column->id);
    return found ? found : field_rule_of(rules->inherited, column);
}

const field *field_find_by_id(const field *parent, int32_t id)
{
    for (size_t i = 0; parent->type == TYPE_STRUCT && i < parent->child_count; i++) {
        const field *child = &parent->children[i];
        const field *found = child->has_id && child->id == id ? child : field_find_by_id(child, id);
        if (found)
            return found;
    }
    return NULL;
}

static bool holds_id(const field *column, int32_t id)
{
    return (column->has_id && column->id == id) || field_find_by_id(column, id);
}

/* Puts `constant` into `whole`, which is a value of `column`. */
static lks_status place_constant(nested_value *whole, const field *column,
                                 const struct field_constant *constant, const field_rules *rules,
                                 arena *memory, lks_error *error)
{
    bool is_null = constant->scalar.kind == VALUE_NULL;
    if (column->type != TYPE_STRUCT) {
        *whole = (nested_value){!is_null, .scalar = constant->scalar};
        return LKS_OK;
    }
    if (is_null && !whole->is_valid)
        return LKS_OK;
    assert(!whole->is_valid || whole->count == column->child_count);
    nested_value *items = ARENA_NEW(memory, nested_value, column->child_count);
    TRY_ALLOC(items, error);
    for (size_t i = 0; i < column->child_count; i++) {
        const field *child = &column->children[i];
        items[i] = whole->is_valid ? whole->items[i] : field_rule_of(rules, child)->initial;
        if (holds_id(child, constant->id))
            TRY(place_constant(&items[i], child, constant, rules, memory, error));
    }
    *whole = (nested_value){true, .items = items, .count = column->child_count};
    return LKS_OK;
}

static lks_status set_rule(field_rules *rules, field_rule rule, arena *memory, lks_error *error)
{
    field_rule *own = find_rule(rules, rule.id);
    if (own)
        *own = rule;
    else
        TRY_PUSH(memory, rules->items, rules->count, rule, error);
    field_rules_sort(rules);
    return LKS_OK;
}

/* Changes the rule of each field from `column` down to the constant's own. */
static lks_status add_constant(field_rules *rules, const field *column,
                               const struct field_constant *constant, arena *memory,
                               lks_error *error)
{
    for (size_t i = 0; column->type == TYPE_STRUCT && i < column->child_count; i++) {
        if (holds_id(&column->children[i], constant->id))
            TRY(add_constant(rules, &column->children[i], constant, memory, error));
    }
    field_rule rule = *field_rule_of(rules, column);
    rule.id = column->id;
    TRY(place_constant(&rule.initial, column, constant, rules, memory, error));
    return set_rule(rules, rule, memory, error);
}

lks_status field_rules_add_constants(field_rules *rules, const field *column,
                                     const field_constants *constants, arena *memory,
                                     lks_error *error)
{
    for (size_t i = 0; i < constants->count; i++) {
        const field *found = field_find_by_id(column, constants->items[i].id);
        if (found && !type_is_nested(found->type))
            TRY(add_constant(rules, column, &constants->items[i], memory, error));
    }
    return LKS_OK;
}

static lks_status append_run(vector *values, const nested_value *constant, size_t count,
                             lks_error *error);

static lks_status append_list(vector *values, const nested_value *list, lks_error *error)
{
    for (size_t i = 0; i < list->count; i++)
        TRY(append_run(values->children, &list->items[i], 1, error));
    if (values->children->length > VECTOR_MAX_SIZE)
        return FAIL(error, LKS_ERROR_LIMIT, "a batch has more than %zu items", VECTOR_MAX_SIZE);
    TRY(vector_reserve(values, 1, error));
    vector_offsets(values)[values->length + 1] = (int32_t)values->children->length;
    return vector_commit(values, 1, NULL, 0, error);
}

static lks_status append_run(vector *values, const nested_value *constant, size_t count,
                             lks_error *error)
{
    if (!constant->is_valid)
        return vector_append_nulls(values, count, error);
    if (!type_is_nested(values->field->type))
        return vector_append_repeated(values, &constant->scalar, count, error);
    if (values->field->type != TYPE_STRUCT) {
        for (size_t row = 0; row < count; row++)
            TRY(append_list(values, constant, error));
        return LKS_OK;
    }
    assert(constant->count == values->child_count);
    for (size_t i = 0; i < constant->count; i++)
        TRY(append_run(&values->children[i], &constant->items[i], count, error));
    return vector_commit(values, count, NULL, 0, error);
}

lks_status vector_append_nested(vector *values, const nested_value *constant, size_t count,
                                const vector *parent, size_t first, lks_error *error)
{
    if (!constant->is_valid || !parent || parent->null_count == 0)
        return append_run(values, constant, count, error);
    for (size_t begin = first, end = first; begin < first + count; begin = end) {
        bool is_valid = vector_is_valid(parent, begin);
        while (end < first + count && vector_is_valid(parent, end) == is_valid)
            end++;
        TRY(append_run(values, is_valid ? constant : &(nested_value){0}, end - begin, error));
    }
    return LKS_OK;
}
