/* From resolved items to the scan's outputs, group keys and aggregates. */
#include "query/binder.h"

static lks_status add_output(binder *state, size_t slot, size_t *output, lks_error *error)
{
    query_shape *shape = state->shape;
    *output = shape->output_count;
    TRY_PUSH(state->memory, shape->outputs, shape->output_count, (scan_output){.slot = slot},
             error);
    return LKS_OK;
}

/* Takes constant time, for tables with thousands of columns. */
static lks_status output_of_whole_column(binder *state, column_ref column, size_t *output,
                                         lks_error *error)
{
    column_set *columns = &state->shape->columns;
    size_t *known = &state->output_of_column[column.path[0] - state->schema->children];
    if (*known) {
        *output = *known - 1;
        return LKS_OK;
    }
    size_t slot = state->shape->filter_column_count > 0
                      ? column_set_find(columns, column.path[0], state->memory)
                      : columns->count;
    if (slot == columns->count)
        TRY_PUSH(state->memory, columns->items, columns->count, column, error);
    TRY(add_output(state, slot, output, error));
    *known = *output + 1;
    return LKS_OK;
}

static lks_status output_of_part(binder *state, column_ref column, size_t *output, lks_error *error)
{
    size_t slot, known = state->shape->columns.count;
    TRY(column_set_add(&state->shape->columns, column, state->memory, &slot, error));
    for (*output = 0; slot < known && *output < state->shape->output_count; ++*output) {
        if (state->shape->outputs[*output].slot == slot)
            return LKS_OK;
    }
    return add_output(state, slot, output, error);
}

/* Drops the fields of a struct that `shape` does not name, unless it names none of them. */
static lks_status keep_shape(field *column, const field *shape, arena *memory, lks_error *error)
{
    if (column->type != TYPE_STRUCT || shape->child_count == 0)
        return LKS_OK;
    field *kept = ARENA_NEW(memory, field, column->child_count);
    TRY_ALLOC(kept, error);
    size_t count = 0;
    for (size_t i = 0; i < column->child_count; i++) {
        const field *wanted;
        TRY(field_find_child(shape, column->children[i].name, &wanted, error));
        if (!wanted)
            continue;
        kept[count] = column->children[i];
        TRY(keep_shape(&kept[count++], wanted, memory, error));
    }
    if (count) {
        column->children = kept;
        column->child_count = count;
    }
    return LKS_OK;
}

static lks_status shaped_column(const item *entry, arena *memory, column_ref *column,
                                lks_error *error)
{
    field *narrowed = arena_copy(memory, column_ref_field(column), sizeof(field));
    column->path = (const field **)arena_copy(memory, (const void *)column->path,
                                              column->depth * sizeof(void *));
    if (!narrowed || !column->path)
        return FAIL_MEMORY(error);
    column->path[column->depth - 1] = narrowed;
    return keep_shape(narrowed, entry->shape, memory, error);
}

static lks_status truncate_term(const item *entry, term *result, lks_error *error)
{
    static const field date = {.name = "date", .type = TYPE_DATE, .nullable = true};
    type_id type = result->source->type;
    if (entry->operand.truncate == LKS_PERIOD_NONE || type == TYPE_NULL)
        return LKS_OK;
    if (type != TYPE_DATE && type != TYPE_TIMESTAMP)
        return item_blame(entry,
                          FAIL(error, LKS_ERROR_QUERY,
                               "%s takes a date or a timestamp, but column \"%s\" is %s",
                               entry->as_date ? "date" : "date_trunc", result->source->name,
                               field_type_name(result->source).text),
                          error);
    if (type == TYPE_TIMESTAMP || entry->operand.truncate > LKS_PERIOD_DAY)
        result->period = entry->operand.truncate;
    if (type == TYPE_TIMESTAMP && entry->as_date)
        result->field = &date;
    return LKS_OK;
}

lks_status bind_input(binder *state, const item *entry, term *result, lks_error *error)
{
    column_ref column = entry->column;
    bool is_shaped = entry->shape && column_ref_field(&column)->type == TYPE_STRUCT;
    if (is_shaped)
        TRY(shaped_column(entry, state->memory, &column, error));
    size_t output;
    TRY(column.depth == 1 && !is_shaped ? output_of_whole_column(state, column, &output, error)
                                        : output_of_part(state, column, &output, error));
    *result = term_of_column(output, column_ref_field(&column));
    if (entry->function || entry->operand.truncate)
        TRY(field_check_readable(result->source, error));
    return truncate_term(entry, result, error);
}

static size_t find_key(const aggregation *grouping, const term *wanted)
{
    size_t index = 0;
    while (index < grouping->key_count && !term_equals(&grouping->keys[index], wanted))
        index++;
    return index;
}

lks_status bind_group_keys(binder *state, lks_error *error)
{
    aggregation *grouping = &state->shape->grouping;
    for (size_t i = 0; i < state->group_by.count; i++) {
        const item *entry = &state->group_by.items[i];
        if (entry->function)
            return FAIL(error, LKS_ERROR_QUERY, "cannot group by the aggregate %s", entry->name);
        term key;
        TRY(bind_input(state, entry, &key, error));
        if (type_is_nested(key.field->type))
            return FAIL(error, LKS_ERROR_QUERY,
                        "cannot compare the values of \"%s\", which is %s; name a field within it, "
                        "or leave it out",
                        entry->name, field_type_name(key.field).text);
        if (find_key(grouping, &key) == grouping->key_count)
            TRY_PUSH(state->memory, grouping->keys, grouping->key_count, key, error);
    }
    return LKS_OK;
}

static lks_status add_aggregate(binder *state, const item *entry, aggregate wanted,
                                lks_error *error)
{
    aggregation *grouping = &state->shape->grouping;
    field *type = ARENA_NEW(state->memory, field, 1);
    TRY_ALLOC(type, error);
    if (!aggregate_result_type(wanted.function, wanted.input.field, type))
        return item_blame(
            entry,
            FAIL(error, LKS_ERROR_QUERY, "%s does not take column \"%s\", which is %s",
                 wanted.function == AGGREGATE_COUNT_DISTINCT ? "a distinct count"
                                                             : aggregate_name(wanted.function),
                 wanted.input.source->name, field_type_name(wanted.input.field).text),
            error);
    type->name = entry->name;
    wanted.result = type;
    TRY_PUSH(state->memory, grouping->aggregates, grouping->aggregate_count, wanted, error);
    return LKS_OK;
}

static lks_status bind_aggregate(binder *state, const item *entry, term *result, lks_error *error)
{
    static const field nothing = {.name = "*"};
    const aggregation *grouping = &state->shape->grouping;
    aggregate wanted = {.function = entry->function, .input = term_of_column(NO_COLUMN, &nothing)};
    if (entry->function != AGGREGATE_COUNT_ROWS)
        TRY(bind_input(state, entry, &wanted.input, error));
    size_t index = 0;
    while (index < grouping->aggregate_count &&
           (grouping->aggregates[index].function != wanted.function ||
            !term_equals(&grouping->aggregates[index].input, &wanted.input)))
        index++;
    if (index == grouping->aggregate_count)
        TRY(add_aggregate(state, entry, wanted, error));
    *result = term_of_column(grouping->key_count + index, grouping->aggregates[index].result);
    return LKS_OK;
}

lks_status bind_item(binder *state, const item *entry, term *result, lks_error *error)
{
    const aggregation *grouping = &state->shape->grouping;
    if (entry->function)
        return bind_aggregate(state, entry, result, error);
    TRY(bind_input(state, entry, result, error));
    if (!state->shape->is_grouped)
        return LKS_OK;
    size_t key = find_key(grouping, result);
    if (key < grouping->key_count) {
        *result = term_of_column(key, result->field);
        return LKS_OK;
    }
    term untruncated = term_of_column(result->column, result->source);
    result->column = find_key(grouping, &untruncated);
    if (result->column < grouping->key_count)
        return LKS_OK;
    if (state->spec->distinct && state->spec->group_by.count == 0 && !grouping->aggregate_count)
        return FAIL(error, LKS_ERROR_QUERY, "with distinct, \"%s\" must be selected to order by it",
                    entry->name);
    return item_blame(entry,
                      FAIL(error, LKS_ERROR_QUERY,
                           "\"%s\" must be in the group-by list, or inside an aggregate",
                           entry->name),
                      error);
}
