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

const field_rule *field_rule_of(const field_rules *rules, const field *column)
{
    static const field_rule none = {0};
    if (!rules || rules->count == 0 || !column->has_id)
        return &none;
    const field_rule *found = bsearch(&(field_rule){.id = column->id}, rules->items, rules->count,
                                      sizeof *rules->items, compare_ids);
    return found ? found : &none;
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
