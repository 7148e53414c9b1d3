/* Turning a footer's flat list of elements into a tree, by the format's rules for lists and maps,
 * old forms included. */
#include "parquet/schema.h"

#include "parquet/arrow_metadata.h"
#include "parquet/schema_element.h"
#include "parquet/type_hints.h"
#include "text/utf8.h"

#include <stdlib.h>

enum { MAX_ELEMENTS = 1000000, SMALLEST_ELEMENT = 3, ORDER_OF_TYPE = 1, ORDER_IEEE_754 = 2 };

typedef struct builder {
    parquet_schema *schema;
    thrift in;
    size_t unclaimed; /* elements that no parent has counted as its children yet */
    lks_error *error;
} builder;

/* Where in the tree an element stands. */
typedef struct tree_position {
    const char *path;
    uint8_t depth, definition, repeats, exists_at;
} tree_position;

static lks_status fail_schema(builder *tree)
{
    return FAIL_CORRUPT(tree->error, "its schema is damaged");
}

static bool is_name(lks_bytes name)
{
    return name.size == 0 ||
           (!memchr(name.data, 0, name.size) && utf8_valid_prefix(name) == name.size);
}

/* Reads the next element, and moves `at` from its parent to it. */
static lks_status descend(builder *tree, schema_element *element, tree_position *at,
                          const char **name)
{
    arena *memory = &tree->schema->memory;
    schema_element_read(&tree->in, element);
    if (tree->in.failed || element->child_count > tree->unclaimed ||
        (size_t)element->repetition > REPETITION_REPEATED)
        return fail_schema(tree);
    if (!is_name(element->name))
        return FAIL_CORRUPT(tree->error, "a column's name is not valid UTF-8 text");
    if (++at->depth > MAX_SCHEMA_DEPTH)
        return FAIL(tree->error, LKS_ERROR_LIMIT, "its schema is nested more than %d levels deep",
                    MAX_SCHEMA_DEPTH);
    tree->unclaimed -= element->child_count;
    TRY_ALLOC(*name = arena_copy(memory, element->name.data, element->name.size), tree->error);
    at->path = at->path ? arena_format(memory, "%.400s.%s", at->path, *name) : *name;
    TRY_ALLOC(at->path, tree->error);
    return LKS_OK;
}

static tree_position repeated(tree_position at)
{
    at.repeats++;
    at.exists_at = ++at.definition;
    return at;
}

static void start_node(builder *tree, field *column, parquet_node *node, tree_position at)
{
    *node = (parquet_node){.field = column,
                           .first_leaf = (uint32_t)tree->schema->leaf_count,
                           .repeats = at.repeats,
                           .exists_at = at.exists_at,
                           .defined_at = at.definition};
}

static lks_status add_children(builder *tree, field *column, parquet_node *node, type_id type,
                               size_t count)
{
    column->type = type;
    column->child_count = count;
    TRY_ALLOC(column->children = ARENA_NEW(&tree->schema->memory, field, count), tree->error);
    TRY_ALLOC(node->children = ARENA_NEW(&tree->schema->memory, parquet_node, count), tree->error);
    return LKS_OK;
}

static lks_status build_field(builder *tree, tree_position at, field *column, parquet_node *node);
static lks_status build_content(builder *tree, const schema_element *element, tree_position at,
                                field *column, parquet_node *node);

static lks_status build_struct(builder *tree, size_t count, tree_position at, field *column,
                               parquet_node *node)
{
    TRY(add_children(tree, column, node, TYPE_STRUCT, count));
    for (size_t i = 0; i < count; i++)
        TRY(build_field(tree, at, &column->children[i], &node->children[i]));
    return LKS_OK;
}

static schema_element peek(const builder *tree)
{
    thrift ahead = tree->in;
    schema_element element;
    schema_element_read(&ahead, &element);
    return element;
}

/* Whether the repeated group of a list is a mere wrapper around the element. */
static bool wraps_element(const builder *tree, const schema_element *group, const char *name,
                          lks_bytes list_name)
{
    bool is_tuple = strncmp(name, (const char *)list_name.data, list_name.size) == 0 &&
                    group->name.size == list_name.size + strlen("_tuple") &&
                    strcmp(name + list_name.size, "_tuple") == 0;
    return group->child_count == 1 && !is_tuple && strcmp(name, "array") != 0 &&
           peek(tree).repetition != REPETITION_REPEATED;
}

/* A group annotated as a list or a map, with one repeated child. A map without values is the list
 * of its keys. */
static lks_status build_collection(builder *tree, const schema_element *outer, tree_position at,
                                   field *column, parquet_node *node)
{
    schema_element inner;
    const char *name;
    TRY(descend(tree, &inner, &at, &name));
    at = repeated(at);
    bool is_map = outer->logical == LOGICAL_MAP && inner.child_count == 2;
    TRY(add_children(tree, column, node, is_map ? TYPE_MAP : TYPE_LIST, 1));
    if (outer->logical == LOGICAL_MAP ? inner.child_count == 1
                                      : wraps_element(tree, &inner, name, outer->name))
        return build_field(tree, at, column->children, node->children);

    column->children->name = is_map ? "entries" : name;
    column->children->has_id = inner.has_id;
    column->children->id = inner.id;
    if (inner.logical == LOGICAL_MAP && inner.child_count != 1)
        inner.logical = LOGICAL_NONE; /* MAP_KEY_VALUE, where it belongs */
    TRY(build_content(tree, &inner, at, column->children, node->children));
    if (is_map) {
        column->children->children[0].name = "key";
        column->children->children[1].name = "value";
    }
    return LKS_OK;
}

static lks_status build_leaf(builder *tree, const schema_element *element, tree_position at,
                             field *column)
{
    parquet_leaf *leaf = &tree->schema->leaves[tree->schema->leaf_count++];
    *leaf = (parquet_leaf){
        .path = at.path, .max_definition = at.definition, .max_repetition = at.repeats};
    return schema_element_type(element, column, leaf, tree->error);
}

/* Builds what an element holds, once its own repetition is part of `at`. */
static lks_status build_content(builder *tree, const schema_element *element, tree_position at,
                                field *column, parquet_node *node)
{
    bool is_annotated = element->logical == LOGICAL_LIST || element->logical == LOGICAL_MAP;
    start_node(tree, column, node, at);
    if (element->child_count == 0 && element->has_physical)
        TRY(build_leaf(tree, element, at, column));
    else if (is_annotated && element->child_count == 1 &&
             peek(tree).repetition == REPETITION_REPEATED)
        TRY(build_collection(tree, element, at, column, node));
    else
        TRY(build_struct(tree, element->child_count, at, column, node));
    node->leaf_count = (uint32_t)tree->schema->leaf_count - node->first_leaf;
    column->is_variant = column->type == TYPE_STRUCT && element->logical == LOGICAL_VARIANT;
    return schema_element_annotation(element, node, &tree->schema->memory, tree->error);
}

static lks_status build_field(builder *tree, tree_position at, field *column, parquet_node *node)
{
    schema_element element;
    TRY(descend(tree, &element, &at, &column->name));
    column->has_id = element.has_id;
    column->id = element.id;
    column->nullable = element.repetition == REPETITION_OPTIONAL;
    at.definition += column->nullable;
    if (element.repetition != REPETITION_REPEATED)
        return build_content(tree, &element, at, column, node);

    start_node(tree, column, node, at);
    TRY(add_children(tree, column, node, TYPE_LIST, 1));
    column->children->name = column->name;
    TRY(build_content(tree, &element, repeated(at), column->children, node->children));
    node->leaf_count = node->children->leaf_count;
    return LKS_OK;
}

static void apply_column_orders(parquet_schema *schema, lks_bytes orders)
{
    if (orders.size == 0)
        return;
    thrift in = thrift_over(orders);
    size_t count = thrift_struct_list(&in, THRIFT_LIST);
    for (size_t i = 0; i < MIN(count, schema->leaf_count); i++) {
        int order = thrift_union_id(&in, THRIFT_STRUCT);
        parquet_leaf *leaf = &schema->leaves[i];
        leaf->has_order &=
            order == ORDER_OF_TYPE || (order == ORDER_IEEE_754 && type_is_float(leaf->field->type));
    }
}

static lks_status build_schema(parquet_schema *schema, const schema_parts *parts, lks_error *error)
{
    builder tree = {.schema = schema, .in = thrift_over(parts->elements), .error = error};
    size_t count = thrift_struct_list(&tree.in, THRIFT_LIST);
    schema_element root;
    schema_element_read(&tree.in, &root);
    if (tree.in.failed || root.child_count >= count ||
        count > parts->elements.size / SMALLEST_ELEMENT)
        return fail_schema(&tree);
    if (count > MAX_ELEMENTS)
        return FAIL(error, LKS_ERROR_LIMIT, "its schema has %zu elements; the limit is %d", count,
                    MAX_ELEMENTS);
    tree.unclaimed = count - 1 - root.child_count;
    TRY_ALLOC(schema->leaves = ARENA_NEW(&schema->memory, parquet_leaf, count), error);
    schema->root.name = "";
    schema->tree.field = &schema->root;
    TRY(build_struct(&tree, root.child_count, (tree_position){0}, &schema->root, &schema->tree));
    if (tree.unclaimed > 0)
        return fail_schema(&tree);
    schema->tree.leaf_count = (uint32_t)schema->leaf_count;
    apply_column_orders(schema, parts->column_orders);
    TRY(type_hints_apply(parts, schema, error));
    if (parts->arrow_schema.size == 0)
        return LKS_OK;
    return arrow_metadata_apply(parts->arrow_schema, &schema->root, &schema->memory, error);
}

static void destroy_schema(shared *head)
{
    parquet_schema *schema = CONTAINER_OF(head, parquet_schema, head);
    if (schema->budget)
        memory_refund(schema->budget, schema->memory.size);
    arena_free(&schema->memory);
    free(schema);
}

lks_status parquet_schema_parse(const schema_parts *parts, memory_pool *budget,
                                parquet_schema **result, lks_error *error)
{
    parquet_schema *schema = calloc(1, sizeof *schema);
    TRY_ALLOC(schema, error);
    shared_init(&schema->head, destroy_schema);
    lks_status status = build_schema(schema, parts, error);
    if (status == LKS_OK)
        status = memory_charge(budget, schema->memory.size, error);
    if (status != LKS_OK) {
        destroy_schema(&schema->head);
        return status;
    }
    schema->budget = budget;
    *result = schema;
    return LKS_OK;
}
