/* From a condition to a predicate over a table's columns. NOT is pushed into the leaves. */
#include "column/value_public.h"
#include "expr/bind/test.h"
#include "expr/predicate/column_test.h"

typedef struct filter_binder {
    binder base;
    column_set *columns;
    bool met_unknown; /* in the present leaf: a column that the schema does not have yet */
} filter_binder;

static lks_status bind_column(binder *self, const expression *node, const bound_expression **result)
{
    filter_binder *state = CONTAINER_OF(self, filter_binder, base);
    bool allow_unknown = self->options->allow_unknown;
    column_ref found;
    size_t slot;
    TRY(operand_resolve(&node->column, self->options->schema,
                        allow_unknown || node->column.allow_missing, self->memory, &found,
                        self->error));
    if (found.depth == 0) {
        state->met_unknown |= allow_unknown;
        return bind_literal(self, &(lks_value){0}, false, result);
    }
    TRY(field_check_readable(column_ref_field(&found), self->error));
    TRY(column_set_add(state->columns, found, self->memory, &slot, self->error));
    return bind_input(self, slot, column_ref_field(&found), result);
}

typedef struct input_list {
    size_t *slots;
    const field **fields;
    size_t count;
} input_list;

static void add_input(void *argument, const bound_expression *input)
{
    input_list *list = argument;
    for (size_t i = 0; i < list->count; i++) {
        if (list->slots[i] == input->input)
            return;
    }
    list->slots[list->count] = input->input;
    list->fields[list->count++] = input->type;
}

static void count_input(void *count, const bound_expression *input)
{
    (void)input;
    ++*(size_t *)count;
}

static lks_status start_list(binder *self, size_t room, input_list *list)
{
    *list = (input_list){ARENA_NEW(self->memory, size_t, room),
                         ARENA_NEW(self->memory, const field *, room), 0};
    return list->slots && list->fields ? LKS_OK : FAIL_MEMORY(self->error);
}

/* A leaf for a boolean value. */
static lks_status yield_value(binder *self, const bound_expression *answer, goal wanted,
                              const predicate **result)
{
    value known = {VALUE_INTEGER, .integer = !wanted.is_false};
    if (answer->kind == BOUND_INPUT) {
        value_set set = {.column = answer->type};
        TRY(value_set_compare(&set, ORDER_EQUAL, PLACE_EXACT, &known, self->memory, self->error));
        return predicate_of_set(answer->input, &set, wanted.or_null, self->memory, result,
                                self->error);
    }
    /* A constant that fails is left to the rows, since perhaps none will reach it. */
    if (!answer->reads_input && bound_fold(answer, self->memory, &known, NULL) == LKS_OK) {
        *result = predicate_constant(known.kind == VALUE_NULL ? wanted.or_null
                                                              : known.integer != wanted.is_false);
        return LKS_OK;
    }
    size_t mentions = 0;
    input_list inputs;
    bound_visit_inputs(answer, count_input, &mentions);
    TRY(start_list(self, mentions, &inputs));
    bound_visit_inputs(answer, add_input, &inputs);
    column_test test = {TEST_COMPUTED, wanted.or_null, wanted.is_false,   inputs.slots,
                        inputs.fields, inputs.count,   .computed = answer};
    return predicate_of_test(&test, self->memory, result, self->error);
}

static lks_status bind_callback(filter_binder *state, const expression *node, goal wanted,
                                const predicate **result)
{
    binder *self = &state->base;
    input_list inputs;
    TRY(start_list(self, node->argument_count, &inputs));
    for (; inputs.count < node->argument_count; inputs.count++) {
        const bound_expression *column;
        TRY(bind_expression(self, node->arguments[inputs.count], &column));
        inputs.slots[inputs.count] = column->input;
        inputs.fields[inputs.count] = column->type;
    }
    column_test call = {TEST_CALLBACK, false,        wanted.is_false,           inputs.slots,
                        inputs.fields, inputs.count, .callback = node->callback};
    return predicate_of_test(&call, self->memory, result, self->error);
}

/* Whether the test can run on columns as they are stored. If so, gives it their slots. */
static bool takes_slots(prepared_test *test)
{
    test_side *sides = test->sides;
    bool is_pair = test_is_pair(test);
    if (!is_pair && bound_truncation(sides[0].bound) &&
        sides[0].bound->arguments[0]->kind == BOUND_INPUT) {
        test->truncate = bound_truncation(sides[0].bound);
        sides[0].bound = sides[0].bound->arguments[0];
    }
    sides[0].slot = sides[0].bound->input;
    sides[1].slot = is_pair ? sides[1].bound->input : 0;
    return sides[0].bound->kind == BOUND_INPUT && (!is_pair || sides[1].bound->kind == BOUND_INPUT);
}

static lks_status bind_leaf(filter_binder *state, const expression *node, goal wanted,
                            const expression **split, const predicate **result)
{
    binder *self = &state->base;
    const bound_expression *answer;
    if (node->kind == EXPRESSION_CALLBACK)
        return bind_callback(state, node, wanted, result);
    if (node->kind < EXPRESSION_COMPARE) {
        TRY(bind_condition(self, node, &answer));
        return yield_value(self, answer, wanted, result);
    }
    const expression *subject = node->arguments[0];
    if (node->kind >= EXPRESSION_LIKE && subject->kind == EXPRESSION_LITERAL)
        return FAIL(self->error, LKS_ERROR_QUERY,
                    "expected a column, but found %s; a column's name takes double quotes",
                    public_value_excerpt(&subject->literal).text);
    prepared_test test;
    TRY(test_prepare(self, node, &test, split));
    if (*split || state->met_unknown)
        return LKS_OK;
    if (takes_slots(&test))
        return test_predicate(&test, wanted, result);
    TRY(test_value(&test, &answer));
    return yield_value(self, answer, wanted, result);
}

/* Kept out of line, so that the frames of a deep filter stay small. */
__attribute__((noinline)) static lks_status bind_known_leaf(filter_binder *state,
                                                            const expression *node, goal wanted,
                                                            const expression **split,
                                                            const predicate **result)
{
    static const predicate unknown = {PREDICATE_UNKNOWN, .is_pure = true};
    state->met_unknown = false;
    state->base.written = node;
    lks_status status = bind_leaf(state, node, wanted, split, result);
    if (!state->met_unknown || status == LKS_ERROR_MEMORY || *split)
        return expression_blame(node, status, state->base.error);
    *result = &unknown;
    return LKS_OK;
}

static lks_status bind_filter(filter_binder *state, const expression *node, goal wanted,
                              const predicate **result)
{
    binder *self = &state->base;
    if (node->kind == EXPRESSION_NOT)
        return bind_filter(state, node->arguments[0], (goal){!wanted.is_false, wanted.or_null},
                           result);
    if (node->kind == EXPRESSION_IS_TRUE)
        return bind_filter(state, node->arguments[0], (goal){wanted.is_false, wanted.is_false},
                           result);
    if (node->kind != EXPRESSION_AND && node->kind != EXPRESSION_OR) {
        const expression *split = NULL;
        TRY(bind_known_leaf(state, node, wanted, &split, result));
        return split ? bind_filter(state, split, wanted, result) : LKS_OK;
    }
    const predicate **parts = ARENA_NEW(self->memory, const predicate *, node->argument_count);
    TRY_ALLOC(parts, self->error);
    for (size_t i = 0; i < node->argument_count; i++)
        TRY(bind_filter(state, node->arguments[i], wanted, &parts[i]));
    bool all = (node->kind == EXPRESSION_AND) != wanted.is_false;
    return predicate_combine(all ? PREDICATE_AND : PREDICATE_OR, parts, node->argument_count,
                             self->memory, result, self->error);
}

lks_status predicate_bind(const expression *filter, const bind_options *options,
                          column_set *columns, arena *memory, const predicate **result,
                          lks_error *error)
{
    filter_binder state = {{options, memory, error, .bind_column = bind_column},
                           .columns = columns};
    *result = predicate_constant(true);
    return filter ? bind_filter(&state, filter, (goal){0}, result) : LKS_OK;
}
