#include "column/value_public.h"
#include "expr/column_test.h"
#include "expr/term.h"

typedef struct binder {
    const bind_options *options;
    column_set *columns;
    arena *memory;
    lks_error *error;
} binder;

/* The rows that a bound node is to pass: those of which the filter is true, or else false, and
 * perhaps those of which it is null. */
typedef struct goal {
    bool is_false, or_null;
} goal;

typedef enum { COLUMN_FOUND, COLUMN_ALL_NULL, COLUMN_UNKNOWN } column_state;

typedef struct bound_column {
    column_state state;
    const field *field;
    size_t slot;
    lks_period truncate;
    const lks_collation *collation;
} bound_column;

/* A leaf on its way to being bound. */
typedef struct leaf {
    binder *state;
    const lks_filter *node;
    bound_column column;
    goal wanted;
} leaf;

enum { AT_COLUMN = -1, AT_OTHER = -2 };

/* Makes a failure point at a part of the leaf: a value's index, AT_COLUMN or AT_OTHER. */
static lks_status blame(const leaf *test, ptrdiff_t part, lks_status status)
{
    const struct lks_filter_source *source = test->node->source;
    if (status == LKS_OK || !source)
        return status;
    size_t offset = part == AT_COLUMN  ? source->column_at
                    : part == AT_OTHER ? source->other_at
                                       : source->values_at[part];
    error_point_at(test->state->error, status, source->text, offset);
    return status;
}

static lks_status yield_constant(bool truth, const predicate **result)
{
    *result = predicate_constant(truth);
    return LKS_OK;
}

static lks_status yield_unknown(const predicate **result)
{
    static const predicate unknown = {PREDICATE_UNKNOWN, .is_pure = true};
    *result = &unknown;
    return LKS_OK;
}

static const lks_collation *collation_of(const leaf *test, const field *column)
{
    if (!type_is_variable(column->type) && column->type != TYPE_FIXED_BINARY)
        return NULL;
    if (test->node->ignore_case)
        return lks_collation_ignore_case();
    if (test->node->collation || column->collation)
        return test->node->collation ? test->node->collation : column->collation;
    bool any_case = test->state->options->partitions_ignore_case &&
                    column->origin == ORIGIN_PARTITION && column->type == TYPE_STRING;
    return any_case ? lks_collation_ignore_case() : NULL;
}

static lks_status bind_column(const leaf *test, const lks_operand *operand, bound_column *result)
{
    binder *state = test->state;
    bool allow_unknown = state->options->allow_unknown;
    column_ref found;
    TRY(operand_resolve(operand, state->options->schema, allow_unknown || operand->allow_missing,
                        state->memory, &found, state->error));
    *result = (bound_column){.state = allow_unknown ? COLUMN_UNKNOWN : COLUMN_ALL_NULL};
    if (found.depth == 0)
        return LKS_OK;

    const field *column = column_ref_field(&found);
    TRY(field_check_readable(column, state->error));
    if (operand->truncate && column->type != TYPE_DATE && column->type != TYPE_TIMESTAMP &&
        column->type != TYPE_NULL)
        return FAIL(state->error, LKS_ERROR_QUERY,
                    "column \"%s\" is %s; date and date_trunc need a date or a timestamp",
                    column->name, field_type_name(column).text);
    *result = (bound_column){column->type == TYPE_NULL ? COLUMN_ALL_NULL : COLUMN_FOUND, column, 0,
                             operand->truncate, collation_of(test, column)};
    return column_set_add(state->columns, found, state->memory, &result->slot, state->error);
}

static value_set empty_set(const leaf *test)
{
    return (value_set){test->column.field, .collation = test->column.collation};
}

/* `set` holds the values of which the leaf is true. */
static lks_status yield_set(const leaf *test, value_set *set, const predicate **result)
{
    if (test->column.truncate)
        value_set_untruncate(set, test->column.truncate);
    set->starts_inside ^= test->wanted.is_false;
    return predicate_of_set(test->column.slot, set, test->wanted.or_null, test->state->memory,
                            result, test->state->error);
}

static lks_status place_literal(const leaf *test, size_t index, placement *place, value *result)
{
    const lks_value *literal = &test->node->values[index];
    const field *column = test->column.field;
    lks_error *error = test->state->error;
    uint8_t scratch[16];
    *result = (value){.kind = VALUE_NULL};
    *place = value_place_public(column, literal, scratch, result);
    if (*place != PLACE_INVALID)
        return value_keep(result, test->state->memory, error);
    if (literal->kind == LKS_VALUE_BOOL && test->node->source &&
        test->node->source->values_at[index] == test->node->source->column_at)
        return blame(test, AT_COLUMN,
                     FAIL(error, LKS_ERROR_QUERY,
                          "column \"%s\" is %s, not bool, so it must be compared with something",
                          column->name, field_type_name(column).text));
    return blame(test, (ptrdiff_t)index, fail_unsuitable_literal(literal, column, error));
}

static lks_status bind_comparison(const leaf *test, lks_filter_kind kind, size_t index,
                                  const predicate **result)
{
    if (test->node->values[index].kind == LKS_VALUE_NULL)
        return yield_constant(test->wanted.or_null, result);
    placement place;
    value literal;
    value_set set = empty_set(test);
    TRY(place_literal(test, index, &place, &literal));
    TRY(value_set_compare(&set, comparison_orders(kind), place, &literal, test->state->memory,
                          test->state->error));
    return yield_set(test, &set, result);
}

/* Both parts must be true for the leaf to be. */
static lks_status yield_both(const leaf *test, const predicate *const parts[2],
                             const predicate **result)
{
    return predicate_combine(test->wanted.is_false ? PREDICATE_OR : PREDICATE_AND, parts, 2,
                             test->state->memory, result, test->state->error);
}

static lks_status bind_between(const leaf *test, const predicate **result)
{
    const predicate *ends[2];
    TRY(bind_comparison(test, LKS_FILTER_GE, 0, &ends[0]));
    TRY(bind_comparison(test, LKS_FILTER_LE, 1, &ends[1]));
    return yield_both(test, ends, result);
}

static lks_status bind_in(const leaf *test, const predicate **result)
{
    binder *state = test->state;
    value *points = ARENA_NEW(state->memory, value, test->node->value_count);
    TRY_ALLOC(points, state->error);
    size_t count = 0;
    bool has_null = false;
    for (size_t i = 0; i < test->node->value_count; i++) {
        placement place = PLACE_INVALID;
        if (test->node->values[i].kind == LKS_VALUE_NULL)
            has_null = true;
        else
            TRY(place_literal(test, i, &place, &points[count]));
        count += place == PLACE_EXACT;
    }
    /* With a NULL in the list, IN is true or null, and never false. */
    if (has_null && test->wanted.is_false != test->wanted.or_null)
        return yield_constant(test->wanted.or_null, result);
    value_set set = empty_set(test);
    TRY(value_set_of_points(&set, points, count, state->memory, state->error));
    return yield_set(test, &set, result);
}

static lks_status compile_pattern(const leaf *test, pattern *result)
{
    const lks_filter *node = test->node;
    const field *column = test->column.field;
    lks_error *error = test->state->error;
    if (!type_is_variable(column->type) && column->type != TYPE_FIXED_BINARY)
        return blame(test, AT_COLUMN,
                     FAIL(error, LKS_ERROR_QUERY, "column \"%s\" is %s; a pattern needs a string",
                          column->name, field_type_name(column).text));
    value texts[2] = {0};
    placement place;
    for (size_t i = 0; i < node->value_count; i++)
        TRY(place_literal(test, i, &place, &texts[i]));
    pattern_syntax syntax = {texts[1].bytes, node->kind == LKS_FILTER_STARTS_WITH,
                             column->type == TYPE_STRING,
                             test->column.collation == lks_collation_ignore_case()};
    return blame(test, (ptrdiff_t)node->value_count - 1,
                 pattern_compile(result, texts[0].bytes, &syntax, test->state->memory, error));
}

/* The literal at the start of a pattern becomes a range, which bounds and indexes can serve. */
static lks_status bind_pattern(const leaf *test, const predicate **result)
{
    binder *state = test->state;
    for (size_t i = 0; i < test->node->value_count; i++) {
        if (test->node->values[i].kind == LKS_VALUE_NULL)
            return yield_constant(test->wanted.or_null, result);
    }
    column_test rest = {TEST_PATTERN,       test->wanted.or_null, test->wanted.is_false,
                        &test->column.slot, &test->column.field,  .column_count = 1};
    TRY(compile_pattern(test, &rest.like));
    value head = {.kind = VALUE_BYTES};
    pattern_shape shape = pattern_head(&rest.like, &head.bytes);
    bool any_case = rest.like.ignore_case;
    if ((any_case && shape != PATTERN_EXACT) || (shape == PATTERN_OTHER && head.bytes.size == 0))
        return predicate_of_test(&rest, state->memory, result, state->error);

    value_set set = {test->column.field, .collation = any_case ? test->column.collation : NULL};
    TRY(shape == PATTERN_EXACT
            ? value_set_of_points(&set, &head, 1, state->memory, state->error)
            : value_set_of_prefix(&set, head.bytes, state->memory, state->error));
    if (shape != PATTERN_OTHER)
        return yield_set(test, &set, result);
    const predicate *parts[2];
    TRY(yield_set(test, &set, &parts[0]));
    TRY(predicate_of_test(&rest, state->memory, &parts[1], state->error));
    return yield_both(test, parts, result);
}

/* A name on the right of a comparison is often text that lacks its single quotes. */
static lks_status bind_other(const leaf *test, bound_column *other)
{
    lks_error *error = test->state->error;
    lks_status status = bind_column(test, &test->node->other, other);
    const field *column = test->column.field;
    if (status == LKS_ERROR_QUERY && error && test->node->source && column &&
        column->type == TYPE_STRING) {
        lks_error cause = *error;
        error_format(error, status, "%.900s (for text, use single quotes)", cause.message);
    }
    return blame(test, AT_OTHER, status);
}

static lks_status bind_pair(const leaf *test, const predicate **result)
{
    bound_column first = test->column, second;
    TRY(bind_other(test, &second));
    if (first.state == COLUMN_UNKNOWN || second.state == COLUMN_UNKNOWN)
        return yield_unknown(result);
    if (first.state == COLUMN_ALL_NULL || second.state == COLUMN_ALL_NULL)
        return yield_constant(test->wanted.or_null, result);
    lks_error *error = test->state->error;
    if (!types_are_comparable(first.field, second.field))
        return blame(test, AT_OTHER,
                     FAIL(error, LKS_ERROR_QUERY,
                          "column \"%s\" is %s, and cannot be compared with \"%s\", which is %s",
                          first.field->name, field_type_name(first.field).text, second.field->name,
                          field_type_name(second.field).text));
    size_t slots[] = {first.slot, second.slot};
    column_test pair = {TEST_PAIR, test->wanted.or_null, .slots = slots, .column_count = 2};
    pair.pair = (column_pair){{first.field, second.field},
                              {first.truncate, second.truncate},
                              first.collation ? first.collation : second.collation,
                              comparison_orders(test->node->kind) ^
                                  (test->wanted.is_false ? ORDER_ANY : 0)};
    pair.columns = pair.pair.columns;
    return predicate_of_test(&pair, test->state->memory, result, error);
}

static lks_status bind_callback(const leaf *test, const predicate **result)
{
    binder *state = test->state;
    const lks_filter_callback *callback = &test->node->callback;
    size_t count = callback->column_count;
    if (count == 0)
        return FAIL(state->error, LKS_ERROR_ARGUMENT, "a callback filter names no column");
    size_t *slots = ARENA_NEW(state->memory, size_t, count);
    const field **fields = ARENA_NEW(state->memory, const field *, count);
    if (!slots || !fields)
        return FAIL_MEMORY(state->error);
    for (size_t i = 0; i < count; i++) {
        bound_column column;
        TRY(bind_column(test, &(lks_operand){.name = callback->columns[i]}, &column));
        if (!column.field)
            return yield_unknown(result);
        slots[i] = column.slot;
        fields[i] = column.field;
    }
    column_test call = {TEST_CALLBACK, false, test->wanted.is_false, slots,
                        fields,        count, .callback = *callback};
    return predicate_of_test(&call, state->memory, result, state->error);
}

static lks_status bind_leaf(leaf *test, const predicate **result)
{
    const lks_filter *node = test->node;
    TRY(blame(test, AT_COLUMN, bind_column(test, &node->column, &test->column)));
    if (kind_is_comparison(node->kind) && node->value_count == 0)
        return bind_pair(test, result);
    if (test->column.state == COLUMN_UNKNOWN)
        return yield_unknown(result);
    bool all_null = test->column.state == COLUMN_ALL_NULL, is_false = test->wanted.is_false;
    if (node->kind == LKS_FILTER_IS_NULL)
        return all_null ? yield_constant(!is_false, result)
                        : predicate_is_null(test->column.slot, test->column.field, !is_false,
                                            test->state->memory, result, test->state->error);
    if (node->kind == LKS_FILTER_IN && node->value_count == 0)
        return yield_constant(is_false, result);
    if (all_null)
        return yield_constant(test->wanted.or_null, result);
    if (node->kind == LKS_FILTER_BETWEEN)
        return bind_between(test, result);
    if (node->kind == LKS_FILTER_IN)
        return bind_in(test, result);
    if (kind_is_comparison(node->kind))
        return bind_comparison(test, node->kind, 0, result);
    return bind_pattern(test, result);
}

static lks_status bind_node(binder *state, const lks_filter *node, goal wanted,
                            const predicate **result);

static lks_status bind_chain(binder *state, const lks_filter *node, goal wanted,
                             const predicate **result)
{
    const predicate **parts = ARENA_NEW(state->memory, const predicate *, node->child_count);
    TRY_ALLOC(parts, state->error);
    for (size_t i = 0; i < node->child_count; i++)
        TRY(bind_node(state, node->children[i], wanted, &parts[i]));
    bool all = (node->kind == LKS_FILTER_AND) != wanted.is_false;
    return predicate_combine(all ? PREDICATE_AND : PREDICATE_OR, parts, node->child_count,
                             state->memory, result, state->error);
}

/* Kept out of line, so that the frames of a deep filter stay small. */
__attribute__((noinline)) static lks_status bind_test(binder *state, const lks_filter *node,
                                                      goal wanted, const predicate **result)
{
    leaf test = {state, node, .wanted = wanted};
    return node->kind == LKS_FILTER_CALLBACK ? bind_callback(&test, result)
                                             : bind_leaf(&test, result);
}

static lks_status bind_node(binder *state, const lks_filter *node, goal wanted,
                            const predicate **result)
{
    switch (node->kind) {
    case LKS_FILTER_AND:
    case LKS_FILTER_OR:
        return bind_chain(state, node, wanted, result);
    case LKS_FILTER_NOT:
        return bind_node(state, node->children[0], (goal){!wanted.is_false, wanted.or_null},
                         result);
    case LKS_FILTER_IS_TRUE:
        return bind_node(state, node->children[0], (goal){wanted.is_false, wanted.is_false},
                         result);
    case LKS_FILTER_NULL:
        return yield_constant(wanted.or_null, result);
    default:
        return bind_test(state, node, wanted, result);
    }
}

lks_status predicate_bind(const lks_filter *filter, const bind_options *options,
                          column_set *columns, arena *memory, const predicate **result,
                          lks_error *error)
{
    if (!filter)
        return yield_constant(true, result);
    return bind_node(&(binder){options, columns, memory, error}, filter, (goal){0}, result);
}
