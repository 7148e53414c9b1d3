#include "writer/row_rules.h"

#include "column/value_text.h"

/* A field of a null struct is null to a rule, whatever its own type allows. */
static void allow_nulls(field *column)
{
    column->nullable = true;
    column->origin = ORIGIN_DATA;
    for (size_t i = 0; column->type == TYPE_STRUCT && i < column->child_count; i++)
        allow_nulls(&column->children[i]);
}

static lks_status add_column(rule_checker *self, const field *column, lks_error *error)
{
    field copy;
    TRY(field_copy(&copy, column, &self->memory, error));
    allow_nulls(&copy);
    TRY_PUSH(&self->memory, self->schema.children, self->schema.child_count, copy, error);
    return LKS_OK;
}

lks_status rule_checker_init(rule_checker *self, const field *given, const field *table_schema,
                             lks_context *context, lks_error *error)
{
    *self = (rule_checker){context, .schema = {.name = "", .type = TYPE_STRUCT},
                           .given_count = given->child_count};
    for (size_t i = 0; i < given->child_count; i++)
        TRY(add_column(self, &given->children[i], error));
    TRY(field_with_index(given, &self->memory, &given, error));
    for (size_t i = 0; table_schema && i < table_schema->child_count; i++) {
        const field *found;
        TRY(field_find_child(given, table_schema->children[i].name, &found, error));
        if (!found)
            TRY(add_column(self, &table_schema->children[i], error));
    }
    TRY(batch_init(&self->rows, self->schema.children, self->schema.child_count, context, error));
    return evaluator_new(&self->tests, context, error);
}

lks_status rule_checker_add(rule_checker *self, row_rule rule, query_clock clock, lks_error *error)
{
    const expression *violations;
    bound_rule bound = {.name = arena_string(&self->memory, rule.name)};
    TRY_ALLOC(bound.name, error);
    TRY(filter_not_true(rule.test, &self->memory, &violations, error));
    lks_status status =
        predicate_bind(violations, &(bind_options){self->context, clock, .schema = &self->schema},
                       &self->columns, &self->memory, &bound.violations, error);
    TRY(error_prefix(error, status, "cannot check the rows against %s", rule.name));
    TRY_PUSH(&self->memory, self->rules, self->rule_count, bound, error);
    return LKS_OK;
}

static lks_status fail_row(const rule_checker *self, const bound_rule *rule,
                           const vector *const *by_slot, size_t row, lks_error *error)
{
    enum { SHOWN_SIZE = 300 };
    text_builder text = {0};
    for (size_t i = 0; i < rule->violations->slot_count; i++) {
        size_t slot = rule->violations->slots[i];
        const field *column = column_ref_field(&self->columns.items[slot]);
        if (type_is_nested(column->type))
            continue;
        value scalar = vector_get(by_slot[slot], row);
        text_format(&text, "%s%s = ", text.size > 0 ? ", " : " with ", column->name);
        value_add_display(&text, column, &scalar);
    }
    error_format(error, LKS_ERROR_SCHEMA, "a row%.*s does not pass %s", SHOWN_SIZE,
                 text_view(&text), rule->name);
    text_free(&text);
    return LKS_ERROR_SCHEMA;
}

static lks_status fill_slots(rule_checker *self, size_t count, column_filler fill,
                             const void *argument, const vector **by_slot, lks_error *error)
{
    batch_clear(&self->rows);
    for (size_t slot = 0; slot < self->columns.count; slot++) {
        const column_ref *column = &self->columns.items[slot];
        size_t index = (size_t)(column->path[0] - self->schema.children);
        vector *values = &self->rows.columns[index];
        if (values->length == 0)
            TRY(index < self->given_count ? fill(values, argument, index, error)
                                          : vector_append_nulls(values, count, error));
        for (size_t level = 1; level < column->depth; level++)
            values = &values->children[column->path[level] - column->path[level - 1]->children];
        by_slot[slot] = values;
    }
    return LKS_OK;
}

static lks_status check(rule_checker *self, size_t count, const vector *const *by_slot,
                        lks_error *error)
{
    TRY(buffer_reserve(&self->matches, self->context->memory, bitmap_size(count), 0, error));
    uint8_t *matches = self->matches.data;
    for (const bound_rule *rule = self->rules; rule < self->rules + self->rule_count; rule++) {
        TRY(predicate_test_rows(rule->violations, by_slot, count, self->tests, matches, error));
        if (self->rows.columns->kernels->count_bits(matches, 0, count) == 0)
            continue;
        size_t row = 0;
        while (!bit_get(matches, row))
            row++;
        return fail_row(self, rule, by_slot, row, error);
    }
    return LKS_OK;
}

lks_status rule_checker_run(rule_checker *self, size_t count, column_filler fill,
                            const void *argument, lks_error *error)
{
    arena scratch = {0};
    const vector **by_slot = ARENA_NEW(&scratch, const vector *, self->columns.count);
    TRY_ALLOC(by_slot, error);
    lks_status status = fill_slots(self, count, fill, argument, by_slot, error);
    if (status == LKS_OK)
        status = check(self, count, by_slot, error);
    arena_free(&scratch);
    return status;
}

void rule_checker_free(rule_checker *self)
{
    if (self->tests)
        evaluator_free(self->tests);
    batch_free(&self->rows);
    buffer_free(&self->matches);
    arena_free(&self->memory);
    *self = (rule_checker){0};
}
