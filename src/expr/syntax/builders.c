/* The public functions that build filters on the heap. */
#include "column/value_public.h"
#include "expr/syntax/tree.h"

#include <stdlib.h>

typedef struct owned_filter {
    lks_filter root;
    arena memory;
    const lks_filter **parts; /* the root's children, while more can be added */
} owned_filter;

static owned_filter *owner_of(lks_filter *filter)
{
    return CONTAINER_OF(filter, owned_filter, root);
}

void lks_filter_free(lks_filter *filter)
{
    if (!filter)
        return;
    arena_free(&owner_of(filter)->memory);
    free(owner_of(filter));
}

static lks_status keep_name(const char **name, arena *memory, lks_error *error)
{
    if (*name)
        TRY_ALLOC(*name = arena_string(memory, *name), error);
    return LKS_OK;
}

static lks_status keep_operand(lks_operand *column, arena *memory, lks_error *error)
{
    const char **path = NULL;
    if (column->path && column->depth > 0)
        TRY_ALLOC(path = ARENA_NEW(memory, const char *, column->depth), error);
    for (size_t i = 0; path && i < column->depth; i++) {
        path[i] = column->path[i];
        TRY(keep_name(&path[i], memory, error));
    }
    column->path = path;
    TRY(keep_name(&column->partition_type, memory, error));
    return keep_name(&column->name, memory, error);
}

/* Has a builder's leaf point to copies of its names and values. A query checks its shape. */
static lks_status keep_leaf(lks_filter *leaf, arena *memory, lks_error *error)
{
    lks_filter_callback *callback = &leaf->callback;
    if (leaf->problem)
        return FAIL(error, LKS_ERROR_ARGUMENT, "%s", leaf->problem);
    if (leaf->value_count > MAX_LIST_VALUES)
        return FAIL(error, LKS_ERROR_LIMIT, "a list has more than %d values", MAX_LIST_VALUES);
    bool is_inline = !leaf->values && leaf->value_count <= COUNT_OF(leaf->inline_values);
    lks_value given = {LKS_VALUE_LIST, .as.list = {is_inline ? leaf->inline_values : leaf->values,
                                                   leaf->value_count}};
    lks_value copy;
    TRY(public_value_copy(&copy, &given, memory, error));
    leaf->values = copy.as.list.items;
    const char **columns = ARENA_NEW(memory, const char *, callback->column_count);
    TRY_ALLOC(columns, error);
    for (size_t i = 0; callback->columns && i < callback->column_count; i++) {
        columns[i] = callback->columns[i];
        TRY(keep_name(&columns[i], memory, error));
    }
    callback->columns = columns;
    TRY(keep_operand(&leaf->column, memory, error));
    return keep_operand(&leaf->other, memory, error);
}

/* A misuse becomes a filter that reports it. */
static lks_filter *own(const lks_filter *leaf)
{
    owned_filter *owner = calloc(1, sizeof *owner);
    if (!owner)
        return NULL;
    lks_filter copy = *leaf;
    lks_error error;
    lks_status status = keep_leaf(&copy, &owner->memory, &error);
    if (status == LKS_OK)
        owner->root = copy;
    else if (status != LKS_ERROR_MEMORY)
        owner->root.problem = arena_string(&owner->memory, error.message);
    if (status == LKS_OK || owner->root.problem)
        return &owner->root;
    lks_filter_free(&owner->root);
    return NULL;
}

static lks_filter *own_test(const char *column, lks_filter_kind kind, const lks_value *values,
                            size_t count)
{
    return own(&(lks_filter){kind, .column.name = column, .values = values, .value_count = count,
                             .problem = count && !values ? "a filter's value is NULL" : NULL});
}

static lks_filter *own_text_test(const char *column, lks_filter_kind kind, const char *text)
{
    lks_value string = {LKS_VALUE_STRING, .as.string = {text, text ? strlen(text) : 0}};
    return own_test(column, kind, text ? &string : NULL, 1);
}

static lks_filter *own_misuse(const char *problem)
{
    return own(&(lks_filter){.problem = problem});
}

lks_filter *lks_filter_compare(const char *column, lks_filter_kind kind, const lks_value *literal)
{
    if (!kind_is_comparison(kind))
        return own_misuse("lks_filter_compare takes one of LKS_FILTER_EQ to LKS_FILTER_GE");
    return own_test(column, kind, literal, 1);
}

lks_filter *lks_filter_compare_columns(const char *column, lks_filter_kind kind, const char *other)
{
    if (!kind_is_comparison(kind))
        return own_misuse("lks_filter_compare_columns takes one of LKS_FILTER_EQ to LKS_FILTER_GE");
    return own(&(lks_filter){kind, .column.name = column, .other.name = other});
}

lks_filter *lks_filter_between(const char *column, const lks_value *low, const lks_value *high)
{
    return own_test(column, LKS_FILTER_BETWEEN, low && high ? (lks_value[]){*low, *high} : NULL, 2);
}

lks_filter *lks_filter_in(const char *column, const lks_value *values, size_t count)
{
    return own_test(column, LKS_FILTER_IN, values, count);
}

lks_filter *lks_filter_is_null(const char *column)
{
    return own_test(column, LKS_FILTER_IS_NULL, NULL, 0);
}

lks_filter *lks_filter_like(const char *column, const char *pattern)
{
    return own_text_test(column, LKS_FILTER_LIKE, pattern);
}

lks_filter *lks_filter_starts_with(const char *column, const char *prefix)
{
    return own_text_test(column, LKS_FILTER_STARTS_WITH, prefix);
}

lks_filter *lks_filter_call(const lks_filter_callback *callback)
{
    return own(&(lks_filter){LKS_FILTER_CALLBACK,
                             .callback = callback ? *callback : (lks_filter_callback){0}});
}

lks_filter *lks_filter_ignore_case(lks_filter *filter)
{
    if (filter && filter->child_count > 0)
        filter->problem = "lks_filter_ignore_case takes one test; apply it before AND, OR and NOT";
    else if (filter)
        filter->ignore_case = true;
    return filter;
}

static lks_status add_part(owned_filter *owner, const lks_filter *part)
{
    const lks_filter *copy = arena_copy(&owner->memory, part, sizeof *part);
    TRY_ALLOC(copy, NULL);
    TRY_PUSH(&owner->memory, owner->parts, owner->root.child_count, copy, NULL);
    owner->root.children = owner->parts;
    return LKS_OK;
}

/* Puts the root under a new one of this kind. */
static lks_status push_down(owned_filter *owner, lks_filter_kind kind)
{
    lks_filter child = owner->root;
    owner->root = (lks_filter){.kind = kind};
    owner->parts = NULL;
    return add_part(owner, &child);
}

/* Copying a small filter frees its arena, so a long chain takes no more memory than its parts. */
static lks_status add_owned(owned_filter *owner, lks_filter *part)
{
    lks_filter copy = *part;
    if (part->child_count == 0 && !part->problem)
        TRY(keep_leaf(&copy, &owner->memory, NULL));
    else
        arena_absorb(&owner->memory, &owner_of(part)->memory);
    return add_part(owner, &copy);
}

/* A chain of one kind stays one level deep, from whichever end it grows. */
static lks_filter *join(lks_filter_kind kind, lks_filter *a, lks_filter *b)
{
    if (a && b && a->kind != kind && b->kind == kind)
        return join(kind, b, a);
    bool joined = a && b && (a->kind == kind || push_down(owner_of(a), kind) == LKS_OK) &&
                  (a == b || add_owned(owner_of(a), b) == LKS_OK);
    if (a != b)
        lks_filter_free(b);
    if (!joined)
        lks_filter_free(a);
    return joined ? a : NULL;
}

/* `*room` is how many more nodes there may be, which also ends a tree that holds itself. */
static lks_filter *copy_tree(const lks_filter *from, int depth, size_t *room)
{
    if (!from)
        return NULL;
    if (depth > MAX_TREE_DEPTH || *room == 0)
        return own_misuse("the filter is nested too deeply, or has too many parts");
    --*room;
    lks_filter root = *from;
    root.children = NULL;
    root.child_count = 0;
    lks_filter *copy = own(&root);
    for (size_t i = 0; copy && !copy->problem && i < from->child_count; i++) {
        lks_filter *child = copy_tree(from->children ? from->children[i] : NULL, depth + 1, room);
        if (!child || add_owned(owner_of(copy), child) != LKS_OK) {
            lks_filter_free(copy);
            copy = NULL;
        } else if (child->problem) {
            copy->problem = child->problem; /* its memory is now the copy's */
        }
        lks_filter_free(child);
    }
    return copy;
}

lks_filter *lks_filter_copy(const lks_filter *filter)
{
    return copy_tree(filter, 0, &(size_t){MAX_TREE_NODES});
}

lks_filter *lks_filter_and(lks_filter *a, lks_filter *b)
{
    return join(LKS_FILTER_AND, a, b);
}

lks_filter *lks_filter_or(lks_filter *a, lks_filter *b)
{
    return join(LKS_FILTER_OR, a, b);
}

lks_filter *lks_filter_not(lks_filter *filter)
{
    if (!filter || push_down(owner_of(filter), LKS_FILTER_NOT) == LKS_OK)
        return filter;
    lks_filter_free(filter);
    return NULL;
}
