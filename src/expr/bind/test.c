#include "expr/bind/test.h"

#include "column/value_public.h"
#include "column/wide.h"
#include "expr/function/cast.h"
#include "expr/function/time_setting.h"

static bool is_constant(const test_side *side)
{
    return !side->bound || side->bound->kind == BOUND_CONSTANT;
}

/* Which side should give its type to the other: the higher. */
static int rank_of(const test_side *side)
{
    if (!is_constant(side))
        return 3;
    bool is_string = side->bound
                         ? side->bound->type->type == TYPE_STRING
                         : side->literal.kind == LKS_VALUE_STRING && !side->written->is_float;
    return is_string ? 1 : 2;
}

static bool is_span(const test_side *side)
{
    return side->bound &&
           (side->bound->type->type == TYPE_DURATION || side->bound->type->type == TYPE_INTERVAL);
}

/* A name on the right of a comparison is often text that lacks its single quotes. */
static lks_status bind_side(prepared_test *test, size_t index)
{
    binder *self = test->binder;
    test_side *side = &test->sides[index];
    *side = (test_side){.written = test->node->arguments[index]};
    if (side->written->kind == EXPRESSION_LITERAL) {
        side->literal = side->written->literal;
        return LKS_OK;
    }
    lks_status status = bind_expression(self, side->written, &side->bound);
    const bound_expression *subject = index > 0 ? test->sides[0].bound : NULL;
    if (status != LKS_ERROR_QUERY || !self->error || !subject ||
        subject->type->type != TYPE_STRING ||
        strncmp(self->error->message, "no column", strlen("no column")) != 0)
        return status;
    const char *cause = arena_string(self->memory, self->error->message);
    TRY_ALLOC(cause, self->error);
    int first_line = (int)strcspn(cause, "\n");
    return FAIL(self->error, status, "%.*s (for text, use single quotes)%s", first_line, cause,
                cause + first_line);
}

/* Intervals have no order of their own, so those that are worked out are compared as durations. */
static lks_status align_spans(prepared_test *test)
{
    test_side *subject = &test->sides[0];
    if (!is_span(subject) || test->node->kind == EXPRESSION_IS_NULL)
        return LKS_OK;
    bool keeps_intervals =
        subject->bound->kind == BOUND_INPUT && subject->bound->type->type == TYPE_INTERVAL &&
        !(is_span(&test->sides[1]) && test->sides[1].bound->type->type == TYPE_DURATION);
    for (size_t i = 0; !keeps_intervals && i < test->node->argument_count; i++) {
        test_side *side = &test->sides[i];
        if (!is_span(side) || side->bound->type->type != TYPE_INTERVAL)
            continue;
        calendar_interval span = {0};
        if (is_constant(side) && side->bound->constant.kind == VALUE_BYTES)
            memcpy(&span, side->bound->constant.bytes.data, sizeof span);
        field duration = {.type = TYPE_DURATION,
                          .unit = span.nanos % 1000 ? UNIT_NANO : UNIT_MICRO};
        TRY(bind_cast(test->binder, &side->bound, &duration, false));
    }
    return LKS_OK;
}

/* A bare number means the unit of a stored duration, but a span that is worked out has none. Text
 * that stands beside one is read as an interval. */
static lks_status read_as_spans(prepared_test *test)
{
    if (!is_span(&test->sides[0]) || test->sides[0].bound->kind == BOUND_INPUT)
        return LKS_OK;
    for (size_t i = 1; i < test->node->argument_count; i++) {
        test_side *side = &test->sides[i];
        const bound_expression *span;
        if (side->bound || side->literal.kind != LKS_VALUE_STRING)
            continue;
        TRY(bind_literal(test->binder, &side->literal, false, &span));
        TRY(bind_cast(test->binder, &span, &(field){.type = TYPE_INTERVAL}, true));
        side->bound = span->constant.kind == VALUE_NULL ? NULL : span;
    }
    return LKS_OK;
}

static bool is_stored(const test_side *side)
{
    return side->bound->kind == BOUND_INPUT && side->bound->input < FIRST_AGGREGATE;
}

/* Two stored columns compare exactly. A float that is worked out only approximates the decimal
 * beside it, as in `round(total / n, 2) = price`, so there the decimal becomes a float too. */
static lks_status align_numbers(prepared_test *test)
{
    test_side *sides = test->sides;
    if (test->node->kind != EXPRESSION_COMPARE || is_constant(&sides[1]) ||
        (is_stored(&sides[0]) && is_stored(&sides[1])))
        return LKS_OK;
    for (size_t i = 0; i < 2; i++) {
        type_id other = sides[1 - i].bound->type->type;
        if (type_is_decimal(sides[i].bound->type->type) && type_is_float(other))
            return bind_cast_to(test->binder, &sides[i].bound, MAX(other, TYPE_FLOAT32));
    }
    return LKS_OK;
}

/* A literal is left for the subject to place. */
static lks_status align_zones(prepared_test *test)
{
    const bound_expression *nodes[COUNT_OF(test->sides)];
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        nodes[i] = test->sides[i].bound;
    TRY(bind_as_instants(test->binder, nodes, COUNT_OF(nodes)));
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        test->sides[i].bound = nodes[i];
    return LKS_OK;
}

/* Turns a constant into a literal, which the subject's type then places exactly. */
static lks_status make_literal(const prepared_test *test, test_side *side)
{
    const field *type = side->bound->type;
    const value *constant = &side->bound->constant;
    bool has_unit = is_span(side);
    if (has_unit && !is_span(&test->sides[0]))
        return LKS_OK;
    side->bound = NULL;
    side->literal = (lks_value){0};
    if (constant->kind == VALUE_NULL ||
        (!has_unit && value_to_public(type, constant, &side->literal)))
        return LKS_OK;
    text_builder text = {0};
    if (type->type == TYPE_DURATION)
        wide_add_text(&text, wide_from(constant->integer * field_unit_nanos(type)), 0);
    else
        value_add_text(&text, type, constant);
    text_add_string(&text, type->type == TYPE_DURATION ? " ns" : "");
    const char *kept = text.failed ? NULL : arena_string(test->binder->memory, text_view(&text));
    text_free(&text);
    TRY_ALLOC(kept, test->binder->error);
    side->literal = (lks_value){LKS_VALUE_STRING, .as.string = {kept, strlen(kept)}};
    return LKS_OK;
}

static lks_status split_between(binder *self, const expression *node, const expression **split)
{
    const expression *ends[2];
    for (size_t i = 0; i < 2; i++) {
        const expression *sides[] = {node->arguments[0], node->arguments[1 + i]};
        expression end = *node;
        end.kind = EXPRESSION_COMPARE;
        end.arguments = sides;
        end.argument_count = 2;
        end.orders = ORDER_EQUAL | (i == 0 ? ORDER_GREATER : ORDER_LESS);
        TRY(expression_make(&end, self->memory, &ends[i], self->error));
    }
    return expression_make(&(expression){EXPRESSION_AND, .arguments = ends, .argument_count = 2},
                           self->memory, split, self->error);
}

static void swap_sides(prepared_test *test)
{
    test_side first = test->sides[0];
    test->sides[0] = test->sides[1];
    test->sides[1] = first;
    test->orders = (test->orders & ORDER_EQUAL) | (test->orders & ORDER_LESS ? ORDER_GREATER : 0) |
                   (test->orders & ORDER_GREATER ? ORDER_LESS : 0);
}

lks_status test_prepare(binder *self, const expression *node, prepared_test *test,
                        const expression **split)
{
    *test =
        (prepared_test){self, node, .orders = node->kind == EXPRESSION_COMPARE ? node->orders : 0};
    *split = NULL;
    for (size_t i = 0; i < node->argument_count; i++)
        TRY(bind_side(test, i));
    test_side *subject = &test->sides[0];
    if (node->kind == EXPRESSION_BETWEEN &&
        (is_constant(subject) || !is_constant(&test->sides[1]) || !is_constant(&test->sides[2])))
        return split_between(self, node, split);
    if (node->kind == EXPRESSION_COMPARE && rank_of(&test->sides[1]) > rank_of(subject))
        swap_sides(test);
    if (!subject->bound)
        TRY(bind_literal(self, &subject->literal, subject->written->is_float, &subject->bound));
    TRY(read_as_spans(test));
    TRY(align_spans(test));
    TRY(align_numbers(test));
    TRY(align_zones(test));
    for (size_t i = 1; i < node->argument_count; i++) {
        test_side *side = &test->sides[i];
        if (side->bound && is_constant(side))
            TRY(make_literal(test, side));
        if (side->bound && node->kind != EXPRESSION_COMPARE)
            return expression_blame(side->written,
                                    FAIL(self->error, LKS_ERROR_QUERY, "expected a %s",
                                         node->kind == EXPRESSION_BETWEEN
                                             ? "value of the same type"
                                             : "string in single quotes"),
                                    self->error);
    }
    return LKS_OK;
}

static void add_literal(text_builder *detail, const lks_value *literal, bool *has_null)
{
    *has_null |= literal->kind == LKS_VALUE_NULL;
    text_format(detail, ",%d", literal->kind);
    public_value_add_text(detail, literal);
}

lks_status test_value(prepared_test *test, const bound_expression **result)
{
    const expression *node = test->node;
    const field boolean = field_of_type(&(field){.type = TYPE_BOOL});
    const bound_expression *arguments[] = {test->sides[0].bound, test->sides[1].bound};
    bound_expression made = {BOUND_TEST, &boolean, arguments, 1 + test_is_pair(test),
                             .setting = node->kind << 8 | test->orders << 1 | node->ignore_case};
    test->sides[0].slot = 0;
    test->sides[1].slot = 1;
    TRY(test_predicate(test, (goal){0}, &made.if_true));
    TRY(test_predicate(test, (goal){.is_false = true}, &made.if_false));
    text_builder detail = {0};
    text_format(&detail, "%p", (const void *)node->collation);
    for (size_t i = made.argument_count; i < node->argument_count; i++)
        add_literal(&detail, &test->sides[i].literal, &made.has_null_literal);
    for (size_t i = 0; node->kind == EXPRESSION_IN && i < node->value_count; i++)
        add_literal(&detail, &node->values[i], &made.has_null_literal);
    lks_status status = bind_node(test->binder, &made, &detail, result);
    text_free(&detail);
    return status;
}

lks_status bind_test_value(binder *self, const expression *node, const bound_expression **result)
{
    const expression *split;
    prepared_test *test = ARENA_NEW(self->memory, prepared_test, 1);
    TRY_ALLOC(test, self->error);
    TRY(test_prepare(self, node, test, &split));
    return split ? bind_expression(self, split, result) : test_value(test, result);
}
