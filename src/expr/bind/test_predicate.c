/* From a test to a predicate. Most become a set of intervals in the subject's own type. */
#include "column/numeral.h"
#include "column/value_public.h"
#include "expr/bind/test.h"
#include "expr/function/time_setting.h"
#include "expr/predicate/column_test.h"
#include "expr/syntax/lexer.h"

typedef struct leaf {
    const prepared_test *test;
    const field *column; /* the subject's type */
    const lks_collation *collation;
    goal wanted;
    arena *memory;
    lks_error *error;
} leaf;

static lks_status yield_constant(bool truth, const predicate **result)
{
    *result = predicate_constant(truth);
    return LKS_OK;
}

static const lks_collation *collation_of(const prepared_test *test, const field *column)
{
    if (!type_is_variable(column->type) && column->type != TYPE_FIXED_BINARY)
        return NULL;
    if (test->node->ignore_case)
        return lks_collation_ignore_case();
    if (test->node->collation || column->collation)
        return test->node->collation ? test->node->collation : column->collation;
    bool any_case = test->binder->options->partitions_ignore_case &&
                    column->origin == ORIGIN_PARTITION && column->type == TYPE_STRING;
    return any_case ? lks_collation_ignore_case() : NULL;
}

/* A side's type, with a name for a message. */
static field described(const leaf *self, size_t index)
{
    const test_side *side = &self->test->sides[index];
    field named = *side->bound->type;
    const char *name =
        *named.name ? named.name : expression_name(side->written, NULL, self->memory);
    named.name = name ? name : "";
    return named;
}

static const lks_value *literal_at(const leaf *self, size_t index)
{
    const expression *node = self->test->node;
    return node->kind == EXPRESSION_IN ? &node->values[index]
                                       : &self->test->sides[1 + index].literal;
}

static lks_status blame_literal(const leaf *self, size_t index, lks_status status)
{
    const expression *node = self->test->node;
    if (node->kind != EXPRESSION_IN)
        return expression_blame(self->test->sides[1 + index].written, status, self->error);
    return node->text ? error_point_at(self->error, status, node->text, node->value_offsets[index])
                      : status;
}

/* `set` holds the values of which the leaf is true. */
static lks_status yield_set(const leaf *self, value_set *set, const predicate **result)
{
    if (self->test->truncate)
        value_set_untruncate(set, self->test->truncate);
    set->starts_inside ^= self->wanted.is_false;
    return predicate_of_set(self->test->sides[0].slot, set, self->wanted.or_null, self->memory,
                            result, self->error);
}

/* Whether it is a number other than zero, which would need a unit to be a span. */
static bool is_bare_number(const lks_value *literal)
{
    if (literal->kind != LKS_VALUE_STRING)
        return literal->kind >= LKS_VALUE_INT && literal->kind <= LKS_VALUE_DECIMAL &&
               (literal->kind != LKS_VALUE_INT || literal->as.integer != 0);
    text_reader input = text_reader_of(literal->as.string);
    numeral number;
    return numeral_take(&input, &number) && input.at == input.end;
}

static lks_status place_literal(const leaf *self, size_t index, placement *place, value *result)
{
    const lks_value *literal = literal_at(self, index);
    uint8_t scratch[16];
    *result = (value){.kind = VALUE_NULL};
    if (self->column->type == TYPE_DURATION && self->test->sides[0].bound->kind != BOUND_INPUT &&
        is_bare_number(literal))
        return blame_literal(self, index,
                             FAIL(self->error, LKS_ERROR_QUERY,
                                  "%s has no unit; write an interval, such as INTERVAL 30 SECOND",
                                  public_value_excerpt(literal).text));
    const time_zone *zone = self->column->timezone ? self->test->binder->options->clock.zone : NULL;
    *place = zone ? place_instant_in_zone(self->column, literal, zone, result) : PLACE_INVALID;
    if (*place == PLACE_INVALID)
        *place = value_place_public(self->column, literal, scratch, result);
    if (*place != PLACE_INVALID)
        return value_keep(result, self->memory, self->error);
    if (self->test->sides[0].written->kind == EXPRESSION_LITERAL)
        return FAIL(self->error, LKS_ERROR_QUERY,
                    "%s cannot be compared with %s; a column's name takes double quotes",
                    public_value_excerpt(&self->test->sides[0].literal).text,
                    public_value_excerpt(literal).text);
    field named = described(self, 0);
    return blame_literal(self, index, fail_unsuitable_literal(literal, &named, self->error));
}

static lks_status bind_comparison(const leaf *self, unsigned orders, size_t index,
                                  const predicate **result)
{
    if (literal_at(self, index)->kind == LKS_VALUE_NULL)
        return yield_constant(self->wanted.or_null, result);
    placement place;
    value literal;
    value_set set = {self->column, .collation = self->collation};
    TRY(place_literal(self, index, &place, &literal));
    TRY(value_set_compare(&set, orders, place, &literal, self->memory, self->error));
    return yield_set(self, &set, result);
}

/* Both parts must be true for the leaf to be. */
static lks_status yield_both(const leaf *self, const predicate *const parts[2],
                             const predicate **result)
{
    return predicate_combine(self->wanted.is_false ? PREDICATE_OR : PREDICATE_AND, parts, 2,
                             self->memory, result, self->error);
}

static lks_status bind_between(const leaf *self, const predicate **result)
{
    const predicate *ends[2];
    TRY(bind_comparison(self, ORDER_GREATER | ORDER_EQUAL, 0, &ends[0]));
    TRY(bind_comparison(self, ORDER_LESS | ORDER_EQUAL, 1, &ends[1]));
    return yield_both(self, ends, result);
}

static lks_status bind_in(const leaf *self, const predicate **result)
{
    const expression *node = self->test->node;
    value *points = ARENA_NEW(self->memory, value, node->value_count);
    TRY_ALLOC(points, self->error);
    size_t count = 0;
    bool has_null = false;
    for (size_t i = 0; i < node->value_count; i++) {
        placement place = PLACE_INVALID;
        if (node->values[i].kind == LKS_VALUE_NULL)
            has_null = true;
        else
            TRY(place_literal(self, i, &place, &points[count]));
        count += place == PLACE_EXACT;
    }
    /* With a NULL in the list, IN is true or null, and never false. */
    if (has_null && self->wanted.is_false != self->wanted.or_null)
        return yield_constant(self->wanted.or_null, result);
    value_set set = {self->column, .collation = self->collation};
    TRY(value_set_of_points(&set, points, count, self->memory, self->error));
    return yield_set(self, &set, result);
}

static lks_status compile_pattern(const leaf *self, pattern *result)
{
    const expression *node = self->test->node;
    const field *column = self->column;
    if (!type_is_variable(column->type) && column->type != TYPE_FIXED_BINARY)
        return FAIL(self->error, LKS_ERROR_QUERY, "column \"%s\" is %s; a pattern needs a string",
                    described(self, 0).name, field_type_name(column).text);
    value texts[2] = {0};
    placement place;
    for (size_t i = 0; i + 1 < node->argument_count; i++)
        TRY(place_literal(self, i, &place, &texts[i]));
    pattern_syntax syntax = {texts[1].bytes, node->kind == EXPRESSION_STARTS_WITH,
                             column->type == TYPE_STRING,
                             self->collation == lks_collation_ignore_case()};
    return blame_literal(
        self, node->argument_count - 2,
        pattern_compile(result, texts[0].bytes, &syntax, self->memory, self->error));
}

/* The literal at the start of a pattern becomes a range, which bounds and indexes can serve. */
static lks_status bind_pattern(const leaf *self, const predicate **result)
{
    for (size_t i = 0; i + 1 < self->test->node->argument_count; i++) {
        if (literal_at(self, i)->kind == LKS_VALUE_NULL)
            return yield_constant(self->wanted.or_null, result);
    }
    column_test rest = {TEST_PATTERN,          self->wanted.or_null,
                        self->wanted.is_false, &self->test->sides[0].slot,
                        &self->column,         .column_count = 1};
    TRY(compile_pattern(self, &rest.like));
    value head = {.kind = VALUE_BYTES};
    pattern_shape shape = pattern_head(&rest.like, &head.bytes);
    bool any_case = rest.like.ignore_case;
    if ((any_case && shape != PATTERN_EXACT) || (shape == PATTERN_OTHER && head.bytes.size == 0))
        return predicate_of_test(&rest, self->memory, result, self->error);

    value_set set = {self->column, .collation = any_case ? self->collation : NULL};
    TRY(shape == PATTERN_EXACT ? value_set_of_points(&set, &head, 1, self->memory, self->error)
                               : value_set_of_prefix(&set, head.bytes, self->memory, self->error));
    if (shape != PATTERN_OTHER)
        return yield_set(self, &set, result);
    const predicate *parts[2];
    TRY(yield_set(self, &set, &parts[0]));
    TRY(predicate_of_test(&rest, self->memory, &parts[1], self->error));
    return yield_both(self, parts, result);
}

static lks_status bind_pair(const leaf *self, const predicate **result)
{
    const prepared_test *test = self->test;
    const field *other = test->sides[1].bound->type;
    if (other->type == TYPE_NULL)
        return yield_constant(self->wanted.or_null, result);
    if (!types_are_comparable(self->column, other))
        return blame_literal(
            self, 0,
            FAIL(self->error, LKS_ERROR_QUERY,
                 "column \"%s\" is %s, and cannot be compared with \"%s\", which is %s",
                 described(self, 0).name, field_type_name(self->column).text,
                 described(self, 1).name, field_type_name(other).text));
    size_t slots[] = {test->sides[0].slot, test->sides[1].slot};
    column_test pair = {TEST_PAIR, self->wanted.or_null, .slots = slots, .column_count = 2};
    pair.pair = (column_pair){{self->column, other},
                              self->collation ? self->collation : collation_of(test, other),
                              test->orders ^ (self->wanted.is_false ? ORDER_ANY : 0)};
    pair.columns = pair.pair.columns;
    return predicate_of_test(&pair, self->memory, result, self->error);
}

lks_status test_predicate(const prepared_test *test, goal wanted, const predicate **result)
{
    const expression *node = test->node;
    const field *column = test->sides[0].bound->type;
    const leaf self = {test,
                       column,
                       collation_of(test, column),
                       wanted,
                       test->binder->memory,
                       test->binder->error};
    bool all_null = column->type == TYPE_NULL;
    if (node->kind == EXPRESSION_IS_NULL)
        return all_null ? yield_constant(!wanted.is_false, result)
                        : predicate_is_null(test->sides[0].slot, column, !wanted.is_false,
                                            self.memory, result, self.error);
    if (node->kind == EXPRESSION_IN && node->value_count == 0)
        return yield_constant(wanted.is_false, result);
    if (all_null)
        return yield_constant(wanted.or_null, result);
    if (node->kind == EXPRESSION_BETWEEN)
        return bind_between(&self, result);
    if (node->kind == EXPRESSION_IN)
        return bind_in(&self, result);
    if (node->kind != EXPRESSION_COMPARE)
        return bind_pattern(&self, result);
    return test_is_pair(test) ? bind_pair(&self, result)
                              : bind_comparison(&self, test->orders, 0, result);
}
