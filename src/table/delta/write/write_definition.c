/* Fits the rows' columns to the table's, by name in any letter case. */
#include "table/delta/write/write_definition.h"

typedef struct fitter {
    const write_intent *intent;
    arena *memory;
    lks_error *error;
} fitter;

static lks_status fit(const fitter *self, const field *given, const field *column, field *result);

static lks_status check_may_lack(const fitter *self, const field *column)
{
    if (!column->nullable)
        return FAIL(self->error, LKS_ERROR_SCHEMA, "the rows lack \"%s\", which is NOT NULL",
                    column->name);
    if (self->intent->may_lack_columns || column->type == TYPE_NULL)
        return LKS_OK;
    return FAIL(self->error, LKS_ERROR_SCHEMA,
                "the rows lack the table's column \"%s\"; to leave it null, make the schema mode "
                "merge",
                column->name);
}

static lks_status fail_unknown(const fitter *self, const field *parent, const field *given)
{
    const char *nearest = field_nearest_name(parent, given->name);
    return FAIL(self->error, LKS_ERROR_SCHEMA,
                "the table has no column \"%s\"%s%s%s; to add it, make the schema mode merge",
                given->name, nearest ? " (it has \"" : "", nearest ? nearest : "",
                nearest ? "\")" : "");
}

static lks_status fail_twins(const fitter *self, const char *name)
{
    return FAIL(self->error, LKS_ERROR_SCHEMA,
                "two columns are called \"%s\" but for letter case, which Delta cannot tell apart; "
                "rename one",
                name);
}

/* A new table has the rows' own names, so finding each of them would not show twins. */
static lks_status check_no_twins(const fitter *self, const field *parent)
{
    child_index names = {.parent = parent, .key = KEY_NAME, .memory = self->memory};
    for (size_t i = 0; i < parent->child_count; i++) {
        child_search twin = {.name = parent->children[i].name, .in_any_case = true};
        if (child_index_first(&names, twin) != i)
            return fail_twins(self, twin.name);
    }
    return LKS_OK;
}

static lks_status fit_struct(const fitter *self, const field *given, const field *column,
                             field *result)
{
    const field *indexed;
    bool *is_given = ARENA_NEW(self->memory, bool, column->child_count);
    TRY_ALLOC(is_given, self->error);
    TRY(check_no_twins(self, given));
    TRY(field_with_index(column, self->memory, &indexed, self->error));
    for (size_t i = 0; i < given->child_count; i++) {
        const field *found;
        TRY(field_find_child(indexed, given->children[i].name, &found, self->error));
        if (!found)
            return fail_unknown(self, column, &given->children[i]);
        is_given[found - column->children] = true;
        TRY(fit(self, &given->children[i], found, &result->children[i]));
    }
    for (size_t i = 0; i < column->child_count; i++) {
        if (!is_given[i])
            TRY(check_may_lack(self, &column->children[i]));
    }
    return LKS_OK;
}

static lks_status fit_children(const fitter *self, const field *given, const field *column,
                               field *result, bool by_name)
{
    result->child_count = given->child_count;
    TRY_ALLOC(result->children = ARENA_NEW(self->memory, field, given->child_count), self->error);
    if (by_name)
        return fit_struct(self, given, column, result);
    for (size_t i = 0; i < given->child_count; i++) {
        const field *from = &given->children[i], *to = &column->children[i];
        result->children[i] = *to;
        TRY(given->type == TYPE_MAP ? fit_children(self, from, to, &result->children[i], false)
                                    : fit(self, from, to, &result->children[i]));
    }
    return LKS_OK;
}

static bool holds_void(const field *column)
{
    for (size_t i = 0; i < column->child_count; i++) {
        if (column->children[i].type == TYPE_NULL || holds_void(&column->children[i]))
            return true;
    }
    return false;
}

static lks_status fit(const fitter *self, const field *given, const field *column, field *result)
{
    *result = *column;
    if (given->type == TYPE_NULL)
        return LKS_OK;
    if (type_is_nested(given->type) && given->type == column->type)
        return error_prefix(self->error,
                            fit_children(self, given, column, result, given->type == TYPE_STRUCT),
                            "in \"%s\"", column->name);
    field stored = *given;
    if (!type_is_nested(given->type))
        TRY(delta_type_for(given, &stored, self->error));
    if (delta_type_widens(&stored, column))
        return LKS_OK;
    return FAIL(self->error, LKS_ERROR_SCHEMA,
                "\"%s\" is %s in the rows, but %s in the table; cast it", given->name,
                field_type_name(given).text, field_type_name(column).text);
}

/* The protocol keeps columns of the type `void` out of the files. */
static lks_status check_column(field *column, lks_error *error)
{
    if (holds_void(column))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "\"%s\" has a field of the type void, which lakesift cannot write",
                    column->name);
    if (column->origin == ORIGIN_PARTITION && column->type == TYPE_BINARY)
        return FAIL(
            error, LKS_ERROR_UNSUPPORTED,
            "Delta's engines do not agree on binary partition values; make \"%s\" a string, "
            "or do not partition by it",
            column->name);
    if (column->type == TYPE_NULL)
        column->origin = ORIGIN_PARTITION;
    return LKS_OK;
}

static lks_status fail_other_keys(const write_intent *intent, const json *metadata,
                                  lks_error *error)
{
    const json *first = json_first(json_get(metadata, "partitionColumns")), *name;
    for (name = first; name; name = name->next) {
        const field *given = NULL;
        TRY(field_find_child(&intent->columns, name->text.data, &given, error));
        if (!given || given->type == TYPE_NULL)
            return FAIL(error, LKS_ERROR_SCHEMA, "the table is partitioned by \"%.*s\", which %s",
                        STR_SHOWN(name->text),
                        given ? "has the type null in the rows; cast it" : "the rows lack");
    }
    text_builder text = {0};
    name = first;
    for (text_add_string(&text, name ? "" : "nothing"); name; name = name->next)
        text_format(&text, "\"%.*s\"%s", STR_SHOWN(name->text), name->next ? ", " : "");
    text_format(&text, ", and the new rows by %s", intent->keys.child_count ? "" : "nothing");
    for (size_t i = 0; i < intent->keys.child_count; i++)
        text_format(&text, "%s\"%s\"", i > 0 ? ", " : "", intent->keys.children[i].name);
    error_format(error, LKS_ERROR_SCHEMA, "the table is partitioned by %s", text_view(&text));
    text_free(&text);
    return LKS_ERROR_SCHEMA;
}

lks_status write_definition_make(const write_intent *intent, const log_head *head, arena *memory,
                                 write_definition *result, lks_error *error)
{
    if (head->metadata && !intent->may_repartition &&
        !keys_are_the_tables(&intent->keys, head->metadata))
        return fail_other_keys(intent, head->metadata, error);
    TRY(redefine_table(intent, head, memory, result, error));
    TRY(settings_read(result->protocol, result->metadata, &result->settings, error));
    TRY(definition_read(result->protocol, result->metadata, DEFINED_FOR_ADDING, memory,
                        &result->table, error));
    field *conformed = arena_copy(memory, result->table.schema, sizeof *conformed);
    TRY_ALLOC(result->conformed = conformed, error);
    /* A feature that is lacking is a better reason to give than the column that is. */
    TRY(settings_read_rules(result->metadata, &intent->columns, memory, &result->rules,
                            &result->rule_count, error));
    TRY(fit_children(&(fitter){intent, memory, error}, &intent->columns, result->table.schema,
                     conformed, true));
    for (size_t i = 0; i < conformed->child_count; i++)
        TRY(check_column(&conformed->children[i], error));
    return LKS_OK;
}

static bool is_stored_alike(const field *then, const field *now)
{
    if (strcmp(field_stored_name(then), field_stored_name(now)) != 0 || then->id != now->id ||
        (then->nullable && !now->nullable) || then->child_count != now->child_count)
        return false;
    for (size_t i = 0; i < then->child_count; i++) {
        if (!is_stored_alike(&then->children[i], &now->children[i]))
            return false;
    }
    return then->child_count > 0 ? then->type == now->type : field_same_type(then, now);
}

lks_status write_definition_check_still_holds(const write_definition *then,
                                              const write_definition *now, lks_error *error)
{
    for (size_t i = 0; i < now->conformed->child_count; i++) {
        if (!is_stored_alike(&then->conformed->children[i], &now->conformed->children[i]))
            return FAIL(error, LKS_ERROR_CHANGED, "column \"%s\" is defined otherwise now",
                        now->conformed->children[i].name);
    }
    for (size_t i = 0; i < now->rule_count; i++) {
        bool was_checked = false;
        for (size_t j = 0; j < then->rule_count; j++)
            was_checked |= strcmp(now->rules[i].name, then->rules[j].name) == 0;
        if (!was_checked)
            return FAIL(error, LKS_ERROR_CHANGED, "%s is new", now->rules[i].name);
    }
    return LKS_OK;
}
