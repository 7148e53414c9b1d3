#include "query/binder.h"

/* `star` may be NULL. */
static lks_status add_all_columns(shape_binder *state, const item *star, lks_error *error)
{
    const field *schema = state->base.options->schema;
    arena *memory = state->base.memory;
    item_list *list = &state->select;
    const field **paths = ARENA_NEW(memory, const field *, schema->child_count);
    bool *is_excluded = ARENA_NEW(memory, bool, schema->child_count);
    if (!paths || !is_excluded)
        return FAIL_MEMORY(error);
    for (size_t i = 0; star && i < star->excluded_count; i++) {
        const expression *name = star->excluded[i];
        column_ref column;
        lks_status status = operand_resolve(&name->column, schema, false, memory, &column, error);
        if (status == LKS_OK && column.depth > 1)
            status = FAIL(error, LKS_ERROR_QUERY, "EXCLUDE takes whole columns");
        TRY(expression_blame(name, status, error));
        is_excluded[column.path[0] - schema->children] = true;
    }
    for (size_t i = 0; i < schema->child_count; i++) {
        paths[i] = &schema->children[i];
        item entry = {.column = {&paths[i], 1}, .name = paths[i]->name};
        if (paths[i]->origin != ORIGIN_FILE_PATH && !is_excluded[i])
            TRY_PUSH(memory, list->items, list->count, entry, error);
    }
    return LKS_OK;
}

/* `#2` is the second of the columns that a star gives. */
static lks_status add_column_at(shape_binder *state, const item *written, lks_error *error)
{
    const field *schema = state->base.options->schema, *column = NULL;
    size_t count = 0;
    for (size_t i = 0; !column && i < schema->child_count; i++) {
        if (schema->children[i].origin != ORIGIN_FILE_PATH && ++count == written->position)
            column = &schema->children[i];
    }
    if (!column)
        return FAIL(error, LKS_ERROR_QUERY, "there is no column #%zu: the table has %zu",
                    written->position, count);
    item entry = {
        .column = {arena_copy(state->base.memory, (const void *)&column, sizeof column), 1},
        .alias = written->alias,
        .name = written->alias ? written->alias : column->name};
    TRY_ALLOC(entry.column.path, error);
    state->shape->uses_positions = true;
    TRY_PUSH(state->base.memory, state->select.items, state->select.count, entry, error);
    return LKS_OK;
}

static lks_status read_select_list(shape_binder *state, lks_error *error)
{
    item_list written, *select = &state->select;
    TRY(items_parse(&state->spec->select, CLAUSE_SELECT, state->base.options->schema,
                    state->base.memory, &written, error));
    for (size_t i = 0; i < written.count; i++) {
        item *entry = &written.items[i];
        if (entry->is_star) {
            TRY(add_all_columns(state, entry, error));
        } else if (entry->position) {
            TRY(add_column_at(state, entry, error));
        } else {
            TRY(item_resolve(entry, state->base.options->schema, state->base.memory, error));
            TRY_PUSH(state->base.memory, select->items, select->count, *entry, error);
        }
    }
    return LKS_OK;
}

static bool give_same_values(const item *a, const item *b)
{
    if (a->column.depth > 0 && b->column.depth > 0)
        return column_ref_field(&a->column) == column_ref_field(&b->column);
    return !a->alias && !b->alias;
}

lks_status select_names(const shape_binder *state, const field **result, lks_error *error)
{
    const item_list *list = &state->select;
    field all = {.children = ARENA_NEW(state->base.memory, field, list->count), list->count};
    field kept = {.type = TYPE_STRUCT,
                  .children = ARENA_NEW(state->base.memory, field, list->count)};
    if (!all.children || !kept.children)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < list->count; i++)
        all.children[i] = (field){.name = list->items[i].name, .id = (int32_t)i};
    child_index names = {.parent = &all, .memory = state->base.memory};
    for (size_t i = 0; i < list->count; i++) {
        size_t first = child_index_first(&names, (child_search){.name = list->items[i].name});
        if (first == i || !give_same_values(&list->items[first], &list->items[i]))
            kept.children[kept.child_count++] = all.children[i];
    }
    return field_with_index(&kept, state->base.memory, result, error);
}

/* The select item that a number or a bare name stands for, if any. As in SQL, ordering prefers an
 * alias to a column of the same name, and grouping the column. */
static lks_status find_selected(const shape_binder *state, const item *entry, clause kind,
                                const field *names, const item **selected, lks_error *error)
{
    *selected = NULL;
    if (entry->ordinal == SIZE_MAX)
        return FAIL(error, LKS_ERROR_QUERY, "columns are numbered from 1");
    if (entry->ordinal > state->select.count)
        return FAIL(error, LKS_ERROR_QUERY, "there is no column number %zu: the result has %zu",
                    entry->ordinal, state->select.count);
    if (entry->ordinal)
        *selected = &state->select.items[entry->ordinal - 1];
    if (entry->value->kind != EXPRESSION_COLUMN || entry->value->column.depth != 1)
        return LKS_OK;
    const field *column = NULL, *named;
    TRY(field_find_child(names, entry->value->column.path[0], &named, error));
    const item *match = named ? &state->select.items[named->id] : NULL;
    if (match && (kind == CLAUSE_GROUP_BY || !match->alias))
        TRY(field_find_child(state->base.options->schema, entry->value->column.path[0], &column,
                             error));
    *selected = column ? NULL : match;
    return LKS_OK;
}

static bool item_has_aggregate(const item *entry)
{
    return entry->value && expression_has_aggregate(entry->value);
}

static lks_status add_selected(shape_binder *state, const item *selected, const item *written,
                               item_list *list, lks_error *error)
{
    item key = *selected;
    key.descending = written->descending;
    key.nulls_first = written->nulls_first;
    TRY_PUSH(state->base.memory, list->items, list->count, key, error);
    return LKS_OK;
}

/* Grouping by ALL is by the items that have no aggregate. */
static lks_status add_all_selected(shape_binder *state, const item *written, clause kind,
                                   item_list *list, lks_error *error)
{
    for (size_t i = 0; i < state->select.count; i++) {
        const item *selected = &state->select.items[i];
        bool is_literal = selected->value && selected->value->kind == EXPRESSION_LITERAL;
        if (kind == CLAUSE_ORDER_BY || !(is_literal || item_has_aggregate(selected)))
            TRY(add_selected(state, selected, written, list, error));
    }
    return LKS_OK;
}

static lks_status read_keys(shape_binder *state, const text_list *texts, clause kind,
                            item_list *list, lks_error *error)
{
    if (texts->count == 0)
        return LKS_OK;
    const field *schema = state->base.options->schema;
    const field *names;
    item_list written;
    TRY(select_names(state, &names, error));
    TRY(items_parse(texts, kind, schema, state->base.memory, &written, error));
    for (item *entry = written.items; entry < written.items + written.count; entry++) {
        const item *selected;
        TRY(find_selected(state, entry, kind, names, &selected, error));
        if (!selected)
            TRY(item_resolve(entry, schema, state->base.memory, error));
        if (!selected && entry->is_all && entry->column.depth == 0)
            TRY(add_all_selected(state, entry, kind, list, error));
        else
            TRY(add_selected(state, selected ? selected : entry, entry, list, error));
    }
    return LKS_OK;
}

/* The columns of the result: each is one of the select items, or NO_COLUMN when it is missing. */
typedef struct choice {
    const wanted_column *wanted; /* NULL when the result is the select list as it is */
    size_t *items;
    size_t count;
} choice;

static lks_status start_choice(shape_binder *state, const run_options *options, choice *chosen,
                               lks_error *error)
{
    const text_list *keep = &state->spec->keep;
    *chosen = (choice){.wanted = options->columns, .count = options->column_count};
    if (chosen->count == 0)
        chosen->wanted = NULL;
    if (!chosen->wanted && state->spec->keeps_some) {
        wanted_column *kept = ARENA_NEW(state->base.memory, wanted_column, keep->count);
        TRY_ALLOC(kept, error);
        for (size_t i = 0; i < keep->count; i++)
            kept[i].name = keep->items[i];
        *chosen = (choice){.wanted = kept, .count = keep->count};
    }
    chosen->items = ARENA_NEW(state->base.memory, size_t, chosen->count);
    TRY_ALLOC(chosen->items, error);
    return LKS_OK;
}

static lks_status select_wanted(shape_binder *state, choice *chosen, lks_error *error)
{
    for (size_t i = 0; i < chosen->count; i++) {
        const wanted_column *wanted = &chosen->wanted[i];
        item entry = {.shape = wanted->shape};
        TRY(operand_resolve(&(lks_operand){.name = wanted->name}, state->base.options->schema,
                            wanted->allow_missing, state->base.memory, &entry.column, error));
        chosen->items[i] = entry.column.depth ? state->select.count : NO_COLUMN;
        if (entry.column.depth == 0)
            continue;
        TRY(item_resolve(&entry, state->base.options->schema, state->base.memory, error));
        TRY_PUSH(state->base.memory, state->select.items, state->select.count, entry, error);
    }
    return LKS_OK;
}

static lks_status find_wanted(shape_binder *state, choice *chosen, lks_error *error)
{
    const field *names;
    TRY(select_names(state, &names, error));
    for (size_t i = 0; i < chosen->count; i++) {
        const field *named;
        TRY(field_find_child(names, chosen->wanted[i].name, &named, error));
        if (!named && !chosen->wanted[i].allow_missing)
            return fail_unknown_column(names, chosen->wanted[i].name, error);
        chosen->items[i] = named ? (size_t)named->id : NO_COLUMN;
    }
    return LKS_OK;
}

static lks_status place_wanted(const shape_binder *state, choice *chosen, lks_error *error)
{
    for (size_t i = 0; i < chosen->count; i++) {
        size_t position = chosen->wanted[i].position;
        if (position > state->select.count && !chosen->wanted[i].allow_missing)
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "there is no column at position %zu: the result has %zu, counted from 0",
                        position - 1, state->select.count);
        chosen->items[i] = position > state->select.count ? NO_COLUMN : position - 1;
    }
    return LKS_OK;
}

static lks_status read_lists(shape_binder *state, choice *chosen, lks_error *error)
{
    const query_spec *spec = state->spec;
    bool has_list = spec->select.count > 0 || spec->group_by.count > 0;
    bool by_position = chosen->wanted && chosen->wanted->position;
    if (has_list)
        TRY(read_select_list(state, error));
    else
        TRY(chosen->wanted && !by_position ? select_wanted(state, chosen, error)
                                           : add_all_columns(state, NULL, error));
    TRY(read_keys(state, &spec->group_by, CLAUSE_GROUP_BY, &state->group_by, error));
    if (has_list && spec->select.count == 0)
        state->select = state->group_by;
    if (by_position)
        TRY(place_wanted(state, chosen, error));
    else if (has_list && chosen->wanted)
        TRY(find_wanted(state, chosen, error));
    return read_keys(state, &spec->order_by, CLAUSE_ORDER_BY, &state->order_by, error);
}

static bool has_aggregate(const item_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (item_has_aggregate(&list->items[i]))
            return true;
    }
    return false;
}

/* A distinct is a grouping, on all threads, unless a limit may end it early. */
static lks_status choose_grouping(shape_binder *state, lks_error *error)
{
    const query_spec *spec = state->spec;
    query_shape *shape = state->shape;
    shape->is_grouped = spec->group_by.count || spec->having.count ||
                        has_aggregate(&state->select) || has_aggregate(&state->order_by);
    shape->drops_repeats = spec->distinct;
    if (!spec->distinct || shape->is_grouped)
        return bind_group_keys(state, error);
    if (state->select.count == 0)
        return FAIL(error, LKS_ERROR_QUERY, "distinct needs a column");
    state->group_by = state->select;
    shape->is_grouped = spec->limit == NO_LIMIT || state->order_by.count > 0;
    shape->drops_repeats = !shape->is_grouped;
    return bind_group_keys(state, error);
}

static field result_field(const item *entry, const bound_expression *bound)
{
    field result = *bound->type;
    result.name = entry->name;
    result.stored_name = NULL;
    if (entry->column.depth == 0) {
        result = field_of_type(&result);
        result.name = entry->name;
        result.nullable =
            bound->type->nullable || (bound->kind == BOUND_INPUT && !item_has_aggregate(entry));
        return result;
    }
    result.nullable = false;
    for (size_t i = 0; i < entry->column.depth; i++) {
        result.nullable |= entry->column.path[i]->nullable;
        result.in_some_files |= entry->column.path[i]->in_some_files;
    }
    return result;
}

static lks_status add_term(shape_binder *state, const bound_expression *bound, lks_error *error)
{
    TRY_PUSH(state->base.memory, state->shape->terms, state->shape->term_count, bound, error);
    return LKS_OK;
}

static lks_status show_item(shape_binder *state, item *entry, lks_error *error)
{
    const bound_expression *bound;
    TRY(bind_item(state, entry, &bound, error));
    state->shape->shown_count++;
    return add_term(state, bound, error);
}

/* Only the chosen items are shown, unless distinct has to compare them all. */
static lks_status bind_result(shape_binder *state, const choice *chosen, lks_error *error)
{
    query_shape *shape = state->shape;
    bool shows_all = !chosen->wanted || shape->drops_repeats, needs_picks = false;
    size_t count = chosen->wanted ? chosen->count : state->select.count;
    field *fields = ARENA_NEW(state->base.memory, field, count);
    const bound_expression **picks = ARENA_NEW(state->base.memory, const bound_expression *, count);
    shape->sources = ARENA_NEW(state->base.memory, column_ref, count);
    if (!fields || !picks || !shape->sources)
        return FAIL_MEMORY(error);
    for (size_t i = 0; shows_all && i < state->select.count; i++)
        TRY(show_item(state, &state->select.items[i], error));
    for (size_t i = 0; i < count; i++) {
        size_t index = chosen->wanted ? chosen->items[i] : i, shown = index;
        if (index == NO_COLUMN) {
            fields[i] = (field){.name = arena_string(state->base.memory, chosen->wanted[i].name),
                                .nullable = true,
                                .in_some_files = true};
            TRY_ALLOC(fields[i].name, error);
        } else {
            shown = shows_all ? index : shape->shown_count;
            item *entry = &state->select.items[index];
            if (!shows_all)
                TRY(show_item(state, entry, error));
            fields[i] = result_field(entry, shape->terms[shown]);
            if (!entry->shape)
                shape->sources[i] = entry->column;
        }
        picks[i] = shown == NO_COLUMN ? bound_null(&fields[i], state->base.memory)
                                      : bound_input(shown, &fields[i], state->base.memory);
        TRY_ALLOC(picks[i], error);
        needs_picks |= shown != i;
    }
    shape->picks = needs_picks || count != shape->shown_count ? picks : NULL;
    shape->result =
        (field){.name = "", .type = TYPE_STRUCT, .children = fields, .child_count = count};
    return LKS_OK;
}

static lks_status add_sort_key(shape_binder *state, const bound_expression *bound,
                               const item *entry, lks_error *error)
{
    query_shape *shape = state->shape;
    sort_key key = {0, entry && entry->descending, entry && entry->nulls_first};
    while (key.column < shape->term_count && !bound_is_same(shape->terms[key.column], bound))
        key.column++;
    if (key.column == shape->term_count) {
        if (entry && shape->drops_repeats)
            return FAIL(error, LKS_ERROR_QUERY,
                        "with distinct, \"%s\" must be selected to order by it", entry->name);
        TRY(add_term(state, bound, error));
    }
    TRY_PUSH(state->base.memory, shape->order, shape->order_count, key, error);
    return LKS_OK;
}

/* Whether the order has every key, so that no two groups tie, and no aggregate picks a first row.
 */
static bool needs_no_positions(const query_shape *shape)
{
    const aggregation *grouping = &shape->grouping;
    bool is_so = true;
    for (size_t k = 0; is_so && k < grouping->key_count; k++) {
        is_so = false;
        for (size_t i = 0; i < shape->order_count; i++) {
            const bound_expression *term = shape->terms[shape->order[i].column];
            is_so |= term->kind == BOUND_INPUT && term->input == k;
        }
    }
    for (size_t i = 0; i < grouping->aggregate_count; i++) {
        aggregate_function kind = grouping->aggregates[i].function;
        is_so &= kind != AGGREGATE_ARG_MIN && kind != AGGREGATE_ARG_MAX;
    }
    return is_so;
}

/* Groups that tie come in the order of their first rows. */
static lks_status bind_order(shape_binder *state, lks_error *error)
{
    static const field position = {.name = "position", .type = TYPE_UINT64};
    for (size_t i = 0; i < state->order_by.count; i++) {
        item *entry = &state->order_by.items[i];
        const bound_expression *bound;
        TRY(bind_item(state, entry, &bound, error));
        if (bound->type->type == TYPE_INTERVAL && entry->column.depth == 0)
            TRY(bind_cast_to(&state->base, &bound, TYPE_DURATION));
        if (type_is_nested(bound->type->type) || bound->type->type == TYPE_INTERVAL)
            return FAIL(error, LKS_ERROR_QUERY, "cannot order by \"%s\", which is %s", entry->name,
                        field_type_name(bound->type).text);
        TRY(add_sort_key(state, bound, entry, error));
    }
    aggregation *grouping = &state->shape->grouping;
    if (!state->shape->is_grouped || grouping->key_count == 0)
        return LKS_OK;
    grouping->is_unordered = needs_no_positions(state->shape);
    if (grouping->is_unordered)
        return LKS_OK;
    const bound_expression *first_row =
        bound_input(grouping->key_count + grouping->aggregate_count, &position, state->base.memory);
    TRY_ALLOC(first_row, error);
    return add_sort_key(state, first_row, NULL, error);
}

/* Expressions and group keys take codes. What is shown as it is has them only if they are wanted.
 */
static void choose_codes(query_shape *shape, const query_spec *spec, const run_options *options)
{
    bool is_passed_on = !shape->is_grouped && !shape->order_count && !shape->drops_repeats;
    for (size_t i = 0; i < shape->output_count; i++) {
        type_id type = column_ref_field(&shape->columns.items[shape->outputs[i].slot])->type;
        shape->outputs[i].allow_codes =
            !type_is_nested(type) && (shape->is_grouped || is_passed_on);
    }
    for (size_t i = 0; is_passed_on && i < shape->term_count; i++) {
        const bound_expression *shown = shape->terms[i];
        bool is_wanted = options->allow_codes || (spec->strings != LKS_STRINGS_PLAIN &&
                                                  type_is_variable(shown->type->type));
        if (shown->kind == BOUND_INPUT && !is_wanted)
            shape->outputs[shown->input].allow_codes = false;
    }
    for (size_t i = 0; i < shape->grouping.aggregate_count; i++) {
        const aggregate *entry = &shape->grouping.aggregates[i];
        if (!aggregate_takes_codes(entry) && entry->input->kind == BOUND_INPUT)
            shape->outputs[entry->input->input].allow_codes = false;
    }
}

/* A scan with no outputs only counts, and gives far more rows at a time than could be made. */
static bool computes_from_nothing(const query_shape *shape)
{
    bool computes = shape->is_grouped ? shape->grouping.key_count > 0 : shape->term_count > 0;
    for (size_t i = 0; i < shape->grouping.aggregate_count; i++)
        computes |= shape->grouping.aggregates[i].input != NULL;
    return computes && shape->output_count == 0;
}

lks_status shape_bind(query_shape *shape, const query_spec *spec, const run_options *options,
                      bind_options binding, arena *memory, lks_error *error)
{
    *shape = (query_shape){0};
    TRY(field_with_index(binding.schema, memory, &binding.schema, error));
    TRY(predicate_bind(spec->filter, &binding, &shape->columns, memory, &shape->filter, error));
    shape->filter_column_count = shape->columns.count;

    shape_binder state = {shape_base_binder(&binding, memory, error), spec, .shape = shape};
    state.output_of_column = ARENA_NEW(memory, size_t, binding.schema->child_count);
    TRY_ALLOC(state.output_of_column, error);
    choice chosen;
    TRY(start_choice(&state, options, &chosen, error));
    TRY(read_lists(&state, &chosen, error));
    TRY(choose_grouping(&state, error));
    TRY(bind_result(&state, &chosen, error));
    state.prefers_aliases = shape->is_grouped;
    TRY(bind_having(&state, error));
    TRY(bind_order(&state, error));
    if (computes_from_nothing(shape))
        TRY(bind_row_numbers(&state, error));
    choose_codes(shape, spec, options);
    return LKS_OK;
}

row_use spec_row_use(const query_spec *spec, bool counts_result, arena *memory)
{
    item_list select;
    if (spec->select.count == 0 ||
        items_parse(&spec->select, CLAUSE_SELECT, NULL, memory, &select, NULL) != LKS_OK)
        select = (item_list){0};
    size_t counts = 0;
    for (size_t i = 0; i < select.count; i++) {
        const expression *call = select.items[i].value;
        bool is_count = call && call->kind == EXPRESSION_CALL && call->argument_count == 0 &&
                        strcmp(call->name, "count") == 0;
        counts += is_count;
        if (!is_count && item_has_aggregate(&select.items[i]))
            return USES_ROWS;
    }
    if (counts == 0 && !counts_result)
        return USES_ROWS;
    bool is_bare = !spec->group_by.count && !spec->having.count && !spec->order_by.count &&
                   !spec->keeps_some && !spec->distinct;
    return is_bare && (spec->select.count == 0 || (counts > 0 && counts == select.count))
               ? USES_ONE_COUNT
               : USES_ROW_COUNTS;
}
