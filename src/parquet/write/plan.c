/* From a schema to the leaves that Parquet stores. */
#include "parquet/write/plan.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_INT32_DIGITS = 9, MAX_INT64_DIGITS = 18, INTERVAL_SIZE = 12, WIDEST_BOUNDS = 1024 };

static leaf_plan stored_as(physical_type physical, size_t width, sort_order order)
{
    return (leaf_plan){.physical = physical, .width = width, .order = order};
}

static leaf_plan decimal_leaf(int32_t precision)
{
    if (precision <= MAX_INT32_DIGITS)
        return stored_as(PHYSICAL_INT32, 4, SORT_SIGNED);
    if (precision <= MAX_INT64_DIGITS)
        return stored_as(PHYSICAL_INT64, 8, SORT_SIGNED);
    return stored_as(PHYSICAL_FIXED, (size_t)ceil((precision * log2(10) + 1) / 8),
                     SORT_SIGNED_BYTES);
}

leaf_plan leaf_plan_of(const field *column)
{
    size_t width = field_width(column);
    sort_order order = type_is_unsigned(column->type) ? SORT_UNSIGNED : SORT_SIGNED;
    switch (column->type) {
    case TYPE_BOOL:
        return stored_as(PHYSICAL_BOOLEAN, 1, SORT_UNSIGNED);
    case TYPE_FLOAT16:
        return stored_as(PHYSICAL_FIXED, width, SORT_FLOAT);
    case TYPE_FLOAT32:
        return stored_as(PHYSICAL_FLOAT, width, SORT_FLOAT);
    case TYPE_FLOAT64:
        return stored_as(PHYSICAL_DOUBLE, width, SORT_FLOAT);
    case TYPE_DECIMAL128:
    case TYPE_DECIMAL256:
        return decimal_leaf(column->precision);
    case TYPE_INTERVAL:
        return stored_as(PHYSICAL_FIXED, INTERVAL_SIZE, SORT_UNDEFINED);
    case TYPE_STRING:
    case TYPE_BINARY:
        return stored_as(PHYSICAL_BYTE_ARRAY, 0, SORT_BYTES);
    case TYPE_FIXED_BINARY:
    case TYPE_UUID:
        return stored_as(PHYSICAL_FIXED, width,
                         width > WIDEST_BOUNDS ? SORT_UNDEFINED : SORT_BYTES);
    default:
        return width == 8 ? stored_as(PHYSICAL_INT64, 8, order)
                          : stored_as(PHYSICAL_INT32, 4, order);
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static lks_status check_members(const field *parent, arena *memory, lks_error *error)
{
    if (parent->child_count == 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "Parquet cannot hold a struct with no fields");
    const char **names = ARENA_NEW(memory, const char *, parent->child_count);
    TRY_ALLOC(names, error);
    for (size_t i = 0; i < parent->child_count; i++)
        names[i] = parent->children[i].name;
    qsort((void *)names, parent->child_count, sizeof *names, compare_names);
    for (size_t i = 1; i < parent->child_count; i++) {
        if (strcmp(names[i - 1], names[i]) == 0)
            return FAIL(error, LKS_ERROR_SCHEMA, "the name \"%s\" is used twice; rename one",
                        names[i]);
    }
    return LKS_OK;
}

/* Changes one field, and the names of its children, to what Parquet requires. */
static lks_status conform(field *column, arena *memory, lks_error *error)
{
    if (column->type == TYPE_STRUCT)
        return check_members(column, memory, error);
    if (type_is_decimal(column->type) && (column->scale < 0 || column->scale > column->precision))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "Parquet cannot hold %s: the scale must be from 0 to the precision",
                    field_type_name(column).text);
    column->nullable |= column->type == TYPE_NULL;
    if ((column->type == TYPE_TIMESTAMP || column->type == TYPE_TIME32) &&
        column->unit == UNIT_SECOND)
        column->unit = UNIT_MILLI;
    if (column->type == TYPE_LIST)
        column->children->name = "element";
    if (column->type == TYPE_MAP) {
        field *entries = column->children;
        if (entries->children[0].type == TYPE_NULL)
            return FAIL(error, LKS_ERROR_UNSUPPORTED, "a map's keys cannot have the type null");
        entries->name = "key_value";
        entries->children[0].name = "key";
        entries->children[1].name = "value";
        entries->nullable = entries->children[0].nullable = false;
    }
    return LKS_OK;
}

typedef struct plan_descent {
    write_plan *plan;
    arena *memory;
    const field *path[MAX_SCHEMA_DEPTH];
    size_t levels; /* above the present field in the file's schema, where a list takes two */
} plan_descent;

static lks_status add_leaf(plan_descent *walk, size_t depth, lks_error *error)
{
    leaf_plan leaf = leaf_plan_of(walk->path[depth - 1]);
    leaf.field = walk->path[depth - 1];
    leaf.depth = depth;
    leaf.path = ARENA_NEW(walk->memory, const field *, depth);
    TRY_ALLOC(leaf.path, error);
    for (size_t i = 0; i < depth; i++) {
        const field *step = leaf.path[i] = walk->path[i];
        bool repeats = step->type == TYPE_LIST || step->type == TYPE_MAP;
        leaf.max_definition += step->nullable + repeats;
        leaf.max_repetition += repeats;
    }
    TRY_PUSH(walk->memory, walk->plan->leaves, walk->plan->leaf_count, leaf, error);
    return LKS_OK;
}

static lks_status add_leaves(plan_descent *walk, field *column, size_t depth, lks_error *error)
{
    if (walk->levels >= MAX_SCHEMA_DEPTH)
        return FAIL(error, LKS_ERROR_LIMIT, "types are nested more than %d deep", MAX_SCHEMA_DEPTH);
    TRY(conform(column, walk->memory, error));
    walk->path[depth] = column;
    if (!type_is_nested(column->type))
        return add_leaf(walk, depth + 1, error);
    size_t levels = column->type == TYPE_LIST ? 2 : 1;
    walk->levels += levels;
    for (size_t i = 0; i < column->child_count; i++)
        TRY(add_leaves(walk, &column->children[i], depth + 1, error));
    walk->levels -= levels;
    return LKS_OK;
}

static lks_status add_columns(write_plan *plan, arena *memory, lks_error *error)
{
    plan_descent walk = {.plan = plan, .memory = memory};
    for (size_t i = 0; i < plan->stored.child_count; i++) {
        field *child = &plan->stored.children[i];
        if (child->origin == ORIGIN_PARTITION)
            continue;
        column_plan column = {.index = i, .first_leaf = plan->leaf_count};
        TRY(error_prefix(error, add_leaves(&walk, child, 0, error), "column \"%s\"", child->name));
        column.leaf_count = plan->leaf_count - column.first_leaf;
        TRY_PUSH(memory, plan->columns, plan->column_count, column, error);
    }
    return LKS_OK;
}

lks_status write_plan_init(write_plan *plan, const field *schema, const lks_write_options *options,
                           lks_context *context, arena *memory, lks_error *error)
{
    *plan = (write_plan){.context = context,
                         .kernels = kernels_for(cpu_tier_choose(context->portable_kernels)),
                         .schema = schema};
    TRY(field_check_readable(schema, error));
    TRY(field_copy(&plan->stored, schema, memory, error));
    TRY(add_columns(plan, memory, error));
    if (plan->column_count == 0)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a Parquet file needs at least one column%s",
                    schema->child_count > 0 ? " that is not a partition column" : "");
    TRY(check_members(&plan->stored, memory, error));
    return write_plan_configure(plan, options, memory, error);
}
