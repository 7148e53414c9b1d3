/* HAVING is a filter on a schema whose fields stand for the groups' columns: the select list's
 * names, the keys, and a name for each call in its text. A field's id is its column. */
#include "query/binder.h"

typedef struct having_binder {
    binder *state;
    field schema;
    const field *selected; /* see select_names */
} having_binder;

static field *child_named(const field *parent, const char *name)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        if (strcmp(parent->children[i].name, name) == 0)
            return &parent->children[i];
    }
    return NULL;
}

/* The first to take a name keeps it. */
static lks_status add_field(field *parent, const char *name, field type, arena *memory,
                            lks_error *error)
{
    type.name = name;
    type.nullable = true;
    type.origin = ORIGIN_DATA;
    if (!child_named(parent, name))
        TRY_PUSH(memory, parent->children, parent->child_count, type, error);
    return LKS_OK;
}

static lks_status add_item(having_binder *names, const item *entry, bool by_path, lks_error *error)
{
    arena *memory = names->state->memory;
    term bound;
    TRY(bind_item(names->state, entry, &bound, error));
    if (bound.period != LKS_PERIOD_NONE)
        return LKS_OK;
    field type = *bound.field, *parent = &names->schema;
    type.id = (int32_t)bound.column;
    for (size_t i = 0; by_path && i + 1 < entry->column.depth; i++) {
        const char *name = entry->column.path[i]->name;
        TRY(add_field(parent, name, (field){.type = TYPE_STRUCT}, memory, error));
        parent = child_named(parent, name);
        if (!parent || parent->type != TYPE_STRUCT)
            return LKS_OK;
    }
    return add_field(parent, by_path ? column_ref_field(&entry->column)->name : entry->name, type,
                     memory, error);
}

/* Leaves date() and date_trunc() of a key to the filter itself. */
static lks_status take_call(void *argument, lexer *tokens, const char **column, lks_error *error)
{
    having_binder *names = argument;
    binder *state = names->state;
    lexer ahead = *tokens;
    item entry;
    bool is_aggregate = lexer_at_aggregate(tokens);
    lks_error *report = is_aggregate ? error : NULL;
    lks_status status = item_parse(&ahead, &entry, report);
    if (status == LKS_OK)
        status = item_resolve(&entry, state->schema, state->memory, report);
    if (status == LKS_OK)
        status = add_item(names, &entry, false, report);
    if (status == LKS_OK && child_named(&names->schema, entry.name)) {
        *tokens = ahead;
        *column = entry.name;
    }
    if (status == LKS_ERROR_MEMORY)
        return FAIL_MEMORY(error);
    return is_aggregate ? status : LKS_OK;
}

static lks_status add_names(having_binder *names, lks_error *error)
{
    const binder *state = names->state;
    for (size_t i = 0; i < state->group_by.count; i++) {
        const item *key = &state->group_by.items[i];
        if (!key->operand.truncate)
            TRY(add_item(names, key, true, error));
        TRY(add_item(names, key, false, error));
    }
    for (size_t i = 0; i < state->select.count; i++)
        TRY(add_item(names, &state->select.items[i], false, error));
    return LKS_OK;
}

/* A column of the table that is not a key deserves better than "no such column". */
static lks_status check_name(void *argument, const lks_operand *operand, lks_error *error)
{
    const having_binder *names = argument;
    arena *memory = names->state->memory;
    column_ref column;
    TRY(operand_resolve(operand, &names->schema, true, memory, &column, error));
    const field *only; /* a name that two select items share is an error */
    if (column.depth == 1)
        TRY(field_find_child(names->selected, column.path[0]->name, &only, error));
    if (column.depth && column_ref_field(&column)->type != TYPE_STRUCT)
        return LKS_OK;
    if (operand_resolve(operand, names->state->schema, true, memory, &column, NULL) != LKS_OK ||
        column.depth == 0)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_QUERY,
                "in having, \"%s\" must be a group key or inside an aggregate; to filter rows, use "
                "where",
                column_ref_field(&column)->name);
}

lks_status bind_having(binder *state, lks_error *error)
{
    const text_list *texts = &state->spec->having;
    query_shape *shape = state->shape;
    if (texts->count == 0)
        return LKS_OK;
    having_binder names = {state, .schema = {.name = "", .type = TYPE_STRUCT}};
    TRY(select_names(state, &names.selected, error));
    TRY(add_names(&names, error));
    const parse_options parsing = {.on_call = take_call, .argument = &names};
    const lks_filter *all = NULL, *filter;
    for (size_t i = 0; i < texts->count; i++) {
        TRY(filter_parse(texts->items[i], &parsing, state->memory, &filter, error));
        TRY(filter_and(all, filter, state->memory, &all, error));
    }
    TRY(filter_visit_columns(all, check_name, &names, error));
    column_set columns = {0};
    TRY(predicate_bind(all, &(bind_options){.schema = &names.schema}, &columns, state->memory,
                       &shape->having, error));
    shape->having_columns = ARENA_NEW(state->memory, size_t, columns.count);
    TRY_ALLOC(shape->having_columns, error);
    shape->having_column_count = columns.count;
    for (size_t slot = 0; slot < columns.count; slot++)
        shape->having_columns[slot] = (size_t)column_ref_field(&columns.items[slot])->id;
    return LKS_OK;
}
