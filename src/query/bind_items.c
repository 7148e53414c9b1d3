/* From resolved items to the scan's outputs, group keys and aggregates. Every item is first bound
 * to the outputs, with each aggregate as one more input. Under a grouping, the keys and aggregates
 * in it are then replaced by the groups' columns, and any output that is left is a mistake. */
#include "query/binder.h"
#include "query/resolve_aggregate.h"

static lks_status add_output(shape_binder *state, size_t slot, size_t *output, lks_error *error)
{
    query_shape *shape = state->shape;
    *output = shape->output_count;
    TRY_PUSH(state->base.memory, shape->outputs, shape->output_count, (scan_output){.slot = slot},
             error);
    return LKS_OK;
}

/* Takes constant time, for tables with thousands of columns. */
static lks_status output_of_whole_column(shape_binder *state, column_ref column, size_t *output,
                                         lks_error *error)
{
    column_set *columns = &state->shape->columns;
    size_t *known =
        &state->output_of_column[column.path[0] - state->base.options->schema->children];
    if (*known) {
        *output = *known - 1;
        return LKS_OK;
    }
    size_t slot = state->shape->filter_column_count > 0
                      ? column_set_find(columns, column.path[0], state->base.memory)
                      : columns->count;
    if (slot == columns->count)
        TRY_PUSH(state->base.memory, columns->items, columns->count, column, error);
    TRY(add_output(state, slot, output, error));
    *known = *output + 1;
    return LKS_OK;
}

static lks_status output_of_part(shape_binder *state, column_ref column, size_t *output,
                                 lks_error *error)
{
    size_t slot, known = state->shape->columns.count;
    TRY(column_set_add(&state->shape->columns, column, state->base.memory, &slot, error));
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

static lks_status bind_output(shape_binder *state, column_ref column, bool is_shaped,
                              const bound_expression **result)
{
    lks_error *error = state->base.error;
    size_t output;
    TRY(column.depth == 1 && !is_shaped ? output_of_whole_column(state, column, &output, error)
                                        : output_of_part(state, column, &output, error));
    return bind_input(&state->base, output, column_ref_field(&column), result);
}

/* In terms of the scan's outputs, and of aggregates. */
static lks_status bind_row_item(shape_binder *state, item *entry, const bound_expression **result)
{
    column_ref column = entry->column;
    if (column.depth == 0) {
        bool prefers_aliases = state->prefers_aliases;
        state->prefers_aliases &= !entry->alias;
        entry->is_binding = true;
        lks_status status = bind_expression(&state->base, entry->value, result);
        entry->is_binding = false;
        state->prefers_aliases = prefers_aliases;
        return status;
    }
    bool is_shaped = entry->shape && column_ref_field(&column)->type == TYPE_STRUCT;
    if (is_shaped)
        TRY(shaped_column(entry, state->base.memory, &column, state->base.error));
    return bind_output(state, column, is_shaped, result);
}

static bool is_key_column(const shape_binder *state, const column_ref *column)
{
    for (size_t i = 0; i < state->group_by.count; i++) {
        const column_ref *key = &state->group_by.items[i].column;
        if (key->depth > 0 && column_ref_field(key) == column_ref_field(column))
            return true;
    }
    return false;
}

static lks_status find_named_item(shape_binder *state, const lks_operand *name, item **result)
{
    const field *named = NULL;
    if (name->depth == 1 && !state->names)
        TRY(select_names(state, &state->names, state->base.error));
    if (name->depth == 1)
        TRY(field_find_child(state->names, name->path[0], &named, state->base.error));
    *result = named && !state->select.items[named->id].is_binding ? &state->select.items[named->id]
                                                                  : NULL;
    return LKS_OK;
}

/* A name is a column, or else an item of the select list. Among groups, an item comes before a
 * column that is not a key. */
static lks_status bind_name(binder *self, const expression *node, const bound_expression **result)
{
    shape_binder *state = CONTAINER_OF(self, shape_binder, base);
    const field *schema = self->options->schema;
    column_ref column;
    item *named = NULL;
    TRY(operand_resolve(&node->column, schema, true, self->memory, &column, self->error));
    if (column.depth == 0 || (state->prefers_aliases && !is_key_column(state, &column)))
        TRY(find_named_item(state, &node->column, &named));
    if (named)
        return bind_row_item(state, named, result);
    if (column.depth == 0 && node->column.allow_missing)
        return bind_literal(self, &(lks_value){0}, false, result);
    if (column.depth == 0)
        return operand_resolve(&node->column, schema, false, self->memory, &column, self->error);
    TRY(field_check_readable(column_ref_field(&column), self->error));
    return bind_output(state, column, false, result);
}

static lks_status bind_aggregate_input(shape_binder *state, const expression *argument,
                                       const bound_expression **result)
{
    const shape_binder before = *state;
    state->base.bind_aggregate = NULL;
    state->prefers_aliases = false;
    lks_status status = bind_expression(&state->base, argument, result);
    state->base.bind_aggregate = before.base.bind_aggregate;
    state->prefers_aliases = before.prefers_aliases;
    return status;
}

static bool is_same_aggregate(const aggregate *a, const aggregate *b)
{
    return a->function == b->function && a->is_distinct == b->is_distinct && a->input == b->input &&
           a->second == b->second && a->result->type == b->result->type &&
           a->fraction_count == b->fraction_count &&
           (!a->fractions ||
            memcmp(a->fractions, b->fractions, a->fraction_count * sizeof(double)) == 0);
}

static lks_status add_aggregate(shape_binder *state, const function *row, const expression *call,
                                const bound_expression **arguments, const bound_expression **result)
{
    binder *self = &state->base;
    aggregation *grouping = &state->shape->grouping;
    aggregate wanted;
    TRY(resolve_aggregate(self, row, call, arguments, &wanted));
    size_t index = 0;
    while (index < grouping->aggregate_count &&
           !is_same_aggregate(&grouping->aggregates[index], &wanted))
        index++;
    if (index == grouping->aggregate_count)
        TRY_PUSH(self->memory, grouping->aggregates, grouping->aggregate_count, wanted,
                 self->error);
    return bind_input(self, FIRST_AGGREGATE + index, grouping->aggregates[index].result, result);
}

/* Finds `x` and `c` if the call is sum(x + c) or sum(x - c), for integers that are both so small
 * that their own totals fit. Otherwise it leaves `sides` NULL. */
static lks_status find_shifted_sum(shape_binder *state, const expression *call,
                                   const bound_expression **sides)
{
    enum { LARGEST_SHIFT = 1 << 20 };
    if (strcmp(call->name, "sum") != 0 || call->is_distinct)
        return LKS_OK;
    const expression *term = call->arguments[0];
    if (term->kind != EXPRESSION_CALL || term->argument_count != 2 ||
        (strcmp(term->name, "+") != 0 && strcmp(term->name, "-") != 0) ||
        term->arguments[0]->kind != EXPRESSION_COLUMN ||
        term->arguments[1]->kind != EXPRESSION_LITERAL)
        return LKS_OK;
    const bound_expression *x, *c;
    TRY(bind_aggregate_input(state, term->arguments[0], &x));
    TRY(bind_aggregate_input(state, term->arguments[1], &c));
    if (type_is_signed(x->type->type) && x->type->type != TYPE_INT64 &&
        type_is_signed(c->type->type) && c->constant.kind == VALUE_INTEGER &&
        c->constant.integer >= -LARGEST_SHIFT && c->constant.integer <= LARGEST_SHIFT) {
        sides[0] = x;
        sides[1] = c;
    }
    return LKS_OK;
}

/* As sum(x) + c * count(x), so that any number of them take one pass over `x`. */
static lks_status bind_shifted_sum(shape_binder *state, const function *sum, const expression *call,
                                   const bound_expression **sides, const bound_expression **result)
{
    const bound_expression *x[2] = {sides[0]}, *terms[2];
    TRY(add_aggregate(state, sum, call, x, &terms[0]));
    TRY(add_aggregate(state, function_find("count", NULL), call, x, &sides[0]));
    TRY(bind_call(&state->base, "*", sides, 2, &terms[1]));
    return bind_call(&state->base, call->arguments[0]->name, terms, 2, result);
}

static lks_status bind_aggregate(binder *self, const function *row, const expression *call,
                                 const bound_expression **result)
{
    shape_binder *state = CONTAINER_OF(self, shape_binder, base);
    const bound_expression *arguments[2] = {0};
    TRY(find_shifted_sum(state, call, arguments));
    if (arguments[0])
        return bind_shifted_sum(state, row, call, arguments, result);
    for (size_t i = 0; i < call->argument_count; i++)
        TRY(bind_aggregate_input(state, call->arguments[i], &arguments[i]));
    return add_aggregate(state, row, call, arguments, result);
}

binder shape_base_binder(const bind_options *options, arena *memory, lks_error *error)
{
    return (binder){options, memory, error, bind_name, .bind_aggregate = bind_aggregate};
}

static size_t find_key(const aggregation *grouping, const bound_expression *wanted)
{
    size_t index = 0;
    while (index < grouping->key_count && grouping->keys[index] != wanted)
        index++;
    return index;
}

static void note_aggregate(void *has_one, const bound_expression *input)
{
    *(bool *)has_one |= input->input >= FIRST_AGGREGATE;
}

typedef struct dependence {
    const aggregation *grouping;
    bool has_input, has_other_input;
} dependence;

/* Floats that one group holds may differ, as 0.0 and -0.0 do. */
static void note_dependence(void *argument, const bound_expression *input)
{
    dependence *found = argument;
    found->has_input = true;
    found->has_other_input |= type_is_float(input->type->type) ||
                              find_key(found->grouping, input) == found->grouping->key_count;
}

/* A key that follows from other keys splits no group, so it is worked out once for each. A float
 * stays, since the grouping gives its zeros one sign. */
static void drop_dependent_keys(aggregation *grouping)
{
    for (size_t k = grouping->key_count; k-- > 0;) {
        dependence found = {.grouping = grouping};
        bound_visit_inputs(grouping->keys[k], note_dependence, &found);
        if (grouping->keys[k]->kind == BOUND_INPUT || found.has_other_input ||
            type_is_float(grouping->keys[k]->type->type) ||
            (!found.has_input && grouping->key_count == 1))
            continue;
        grouping->keys[k] = grouping->keys[--grouping->key_count];
    }
}

lks_status bind_group_keys(shape_binder *state, lks_error *error)
{
    aggregation *grouping = &state->shape->grouping;
    for (size_t i = 0; i < state->group_by.count; i++) {
        item *entry = &state->group_by.items[i];
        const bound_expression *key;
        bool has_aggregate = false;
        TRY(bind_row_item(state, entry, &key));
        bound_visit_inputs(key, note_aggregate, &has_aggregate);
        if (has_aggregate)
            return FAIL(error, LKS_ERROR_QUERY, "cannot group by the aggregate %s", entry->name);
        if (type_is_nested(key->type->type))
            return FAIL(error, LKS_ERROR_QUERY,
                        "cannot compare the values of \"%s\", which is %s; name a field within it, "
                        "or leave it out",
                        entry->name, field_type_name(key->type).text);
        if (find_key(grouping, key) == grouping->key_count)
            TRY_PUSH(state->base.memory, grouping->keys, grouping->key_count, key, error);
    }
    drop_dependent_keys(grouping);
    return LKS_OK;
}

typedef struct regrouping {
    shape_binder *state;
    const item *entry; /* NULL in having */
} regrouping;

static lks_status fail_ungrouped(const regrouping *self, const bound_expression *input,
                                 lks_error *error)
{
    const query_spec *spec = self->state->spec;
    const item *entry = self->entry;
    if (!entry)
        return FAIL(error, LKS_ERROR_QUERY,
                    "in having, \"%s\" must be a group key or inside an aggregate; to filter rows, "
                    "use where",
                    input->type->name);
    if (spec->distinct && spec->group_by.count == 0 &&
        !self->state->shape->grouping.aggregate_count)
        return FAIL(error, LKS_ERROR_QUERY, "with distinct, \"%s\" must be selected to order by it",
                    entry->name);
    error_format(error, LKS_ERROR_QUERY,
                 "\"%s\" must be in the group-by list, or inside an aggregate",
                 entry->column.depth ? entry->name : input->type->name);
    return expression_blame(entry->value, LKS_ERROR_QUERY, error);
}

/* Puts the groups' columns in place of keys and aggregates. */
static lks_status read_from_groups(void *argument, const bound_expression *node,
                                   const bound_expression **replacement, lks_error *error)
{
    const regrouping *self = argument;
    const aggregation *grouping = &self->state->shape->grouping;
    size_t column = find_key(grouping, node);
    if (node->kind == BOUND_INPUT && node->input >= FIRST_AGGREGATE)
        column += node->input - FIRST_AGGREGATE;
    else if (column == grouping->key_count)
        return node->kind == BOUND_INPUT ? fail_ungrouped(self, node, error) : LKS_OK;
    TRY_ALLOC(*replacement = bound_input(column, node->type, self->state->base.memory), error);
    return LKS_OK;
}

lks_status bind_item(shape_binder *state, item *entry, const bound_expression **result,
                     lks_error *error)
{
    TRY(bind_row_item(state, entry, result));
    if (!state->shape->is_grouped)
        return LKS_OK;
    return bound_rewrite(*result, read_from_groups, &(regrouping){state, entry}, state->base.memory,
                         result, error);
}

lks_status bind_having(shape_binder *state, lks_error *error)
{
    const text_list *texts = &state->spec->having;
    arena *memory = state->base.memory;
    const expression *all = NULL;
    for (size_t i = 0; i < texts->count; i++) {
        const expression *filter;
        TRY(filter_parse(texts->items[i], NULL, memory, &filter, error));
        TRY(filter_and(all, filter, memory, &all, error));
    }
    if (!all)
        return LKS_OK;
    const bound_expression **having = &state->shape->having;
    TRY(bind_condition(&state->base, all, having));
    return bound_rewrite(*having, read_from_groups, &(regrouping){state, NULL}, memory, having,
                         error);
}

lks_status bind_row_numbers(shape_binder *state, lks_error *error)
{
    static const field row_number = {
        .name = "position", .type = TYPE_UINT64, .origin = ORIGIN_ROW_NUMBER};
    size_t output;
    return output_of_part(state, (column_ref){(const field *[]){&row_number}, 1}, &output, error);
}
