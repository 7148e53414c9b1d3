#include "parquet/read/projection.h"

#include "column/cast.h"
#include "parquet/thrift.h"

typedef struct descent {
    projector *finder;
    projection *result;
    path_step steps[2 * MAX_SCHEMA_DEPTH + 2];
    size_t built; /* the steps that an earlier leaf builds */
    lks_error *error;
} descent;

static const char *stored_name(const field *column)
{
    return column->stored_name ? column->stored_name : column->name;
}

static bool sibling_spells(const field *parent, const char *name)
{
    for (size_t i = 0; parent && i < parent->child_count; i++) {
        if (strcmp(stored_name(&parent->children[i]), name) == 0)
            return true;
    }
    return false;
}

/* The only child whose name differs from the wanted one by case alone. */
static lks_status find_in_any_case(const parquet_node *stored, const field *wanted,
                                   const field *parent, const parquet_node **found,
                                   lks_error *error)
{
    for (size_t i = 0; i < stored->field->child_count; i++) {
        const char *name = stored->field->children[i].name;
        if (!names_match_any_case(name, stored_name(wanted)) || sibling_spells(parent, name))
            continue;
        if (*found)
            return FAIL(error, LKS_ERROR_SCHEMA, "column \"%s\" could be \"%s\" or \"%s\" here",
                        wanted->name, (*found)->field->name, name);
        *found = &stored->children[i];
    }
    return LKS_OK;
}

/* Whether `parent` is a plain variant whose values this file keeps partly in `typed_value`. */
static bool is_shredded(const parquet_node *stored, const field *parent)
{
    return parent && parent->child_count == 2 && sibling_spells(parent, "metadata") &&
           sibling_spells(parent, "value") && sibling_spells(stored->field, "typed_value");
}

lks_status project_child(const projector *finder, const parquet_node *stored, const field *wanted,
                         const field *parent, size_t *hint, const parquet_node **found,
                         lks_error *error)
{
    if (stored != &finder->schema->tree && is_shredded(stored, parent))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "the variant column \"%s\" is shredded here, which lakesift cannot undo",
                    parent->name);
    bool by_id = finder->match_by_id && wanted->has_id;
    bool has_ids = false;
    size_t count = stored->field->child_count;
    /* Of columns that share a name, each is found at its own place. */
    size_t place =
        parent ? ((uintptr_t)wanted - (uintptr_t)parent->children) / sizeof *wanted : count;
    if (place < count && strcmp(stored->field->children[place].name, stored_name(wanted)) == 0)
        *hint = place;
    for (size_t tried = 0, i = *hint; tried < count; tried++, i++) {
        i = i < count ? i : 0;
        const field *child = &stored->field->children[i];
        has_ids |= child->has_id;
        if (by_id ? child->has_id && child->id == wanted->id
                  : strcmp(child->name, stored_name(wanted)) == 0) {
            *found = &stored->children[i];
            *hint = i + 1;
            return LKS_OK;
        }
    }
    *found = NULL;
    if (by_id && !has_ids && stored == &finder->schema->tree)
        return FAIL(error, LKS_ERROR_SCHEMA,
                    "the table maps columns by id, but this file has no field ids");
    return by_id ? LKS_OK : find_in_any_case(stored, wanted, parent, found, error);
}

static lks_status fail_mismatch(const descent *path, const parquet_node *stored,
                                const field *target)
{
    return FAIL(path->error, LKS_ERROR_SCHEMA, "column \"%s\" is %s here, but %s in the table",
                target->name, field_type_name(stored->field).text, field_type_name(target).text);
}

static lks_status add_leaf(descent *path, size_t depth, const parquet_node *stored,
                           const field *target)
{
    arena *memory = path->finder->memory;
    path_step *steps = arena_copy(memory, path->steps, depth * sizeof *steps);
    TRY_ALLOC(steps, path->error);
    for (size_t i = 0; i < depth; i++)
        steps[i].is_built = i >= path->built;
    path->built = depth;
    leaf_projection leaf = {stored->first_leaf, steps, depth, target,
                            target && !field_same_type(stored->field, target)};
    if (leaf.needs_cast && !cast_is_possible(stored->field, target))
        return fail_mismatch(path, stored, target);
    TRY_PUSH(memory, path->result->leaves, path->result->leaf_count, leaf, path->error);
    return LKS_OK;
}

static lks_status project_node(descent *path, size_t depth, size_t child,
                               const parquet_node *stored, const field *target, bool by_position);

static lks_status project_children(descent *path, size_t depth, const parquet_node *stored,
                                   const field *target, bool by_position)
{
    size_t hint = 0;
    for (size_t i = 0; i < target->child_count; i++) {
        const parquet_node *found = i < stored->field->child_count ? &stored->children[i] : NULL;
        if (!by_position)
            TRY(project_child(path->finder, stored, &target->children[i], target, &hint, &found,
                              path->error));
        TRY(project_node(path, depth, i, found, &target->children[i], target->type == TYPE_MAP));
    }
    return LKS_OK;
}

static lks_status project_node(descent *path, size_t depth, size_t child,
                               const parquet_node *stored, const field *target, bool by_position)
{
    if (!stored || stored->leaf_count == 0 || stored->field->type == TYPE_NULL ||
        target->type == TYPE_NULL)
        return LKS_OK;
    /* A required field stays without nulls inside its column, as Arrow readers expect. */
    bool has_nulls = depth == 0 || stored->field->nullable;
    path->steps[depth] = (path_step){stored, child, false, has_nulls ? stored->defined_at : 0};
    path->built = MIN(path->built, depth);
    if (!type_is_nested(target->type) && !type_is_nested(stored->field->type))
        return add_leaf(path, depth + 1, stored, target);
    if (target->type != stored->field->type)
        return fail_mismatch(path, stored, target);
    size_t leaves_before = path->result->leaf_count;
    TRY(project_children(path, depth + 1, stored, target,
                         by_position || target->type != TYPE_STRUCT));
    return path->result->leaf_count > leaves_before ? LKS_OK
                                                    : add_leaf(path, depth + 1, stored, NULL);
}

lks_status project_column(projector *finder, const column_ref *column, projection *result,
                          lks_error *error)
{
    *result = (projection){.target = column_ref_field(column)};
    TRY(field_check_readable(result->target, error));
    descent path;
    path.finder = finder;
    path.result = result;
    path.built = 0;
    path.error = error;
    const parquet_node *stored = &finder->schema->tree;
    for (size_t i = 0; i < column->depth && stored && stored->field->type != TYPE_NULL; i++) {
        const field *parent = i > 0 ? column->path[i - 1] : finder->table_schema;
        if (stored->field->type != TYPE_STRUCT)
            return fail_mismatch(&path, stored, parent);
        TRY(project_child(finder, stored, column->path[i], parent,
                          i > 0 ? &(size_t){0} : &finder->hint, &stored, error));
    }
    return project_node(&path, 0, 0, stored, result->target, false);
}

static bool is_built(const projection *column, const size_t *children, size_t depth)
{
    for (size_t i = 0; i < column->leaf_count; i++) {
        const leaf_projection *leaf = &column->leaves[i];
        size_t same = 1;
        while (same < MIN(depth, leaf->step_count) && leaf->steps[same].child == children[same])
            same++;
        if (same == depth)
            return true;
    }
    return false;
}

static lks_status complete_node(const projection *column, size_t *children, size_t depth,
                                vector *values, size_t slots, lks_error *error)
{
    if (values->length < slots && !is_built(column, children, depth))
        return vector_append_nulls(values, slots - values->length, error);
    if (values->length != slots)
        return FAIL_CORRUPT(error, "its fields disagree on the number of values");
    if (values->field->type == TYPE_LIST || values->field->type == TYPE_MAP)
        slots = (size_t)vector_offsets(values)[values->length];
    for (size_t i = 0; i < values->child_count && depth <= (size_t)2 * MAX_SCHEMA_DEPTH; i++) {
        children[depth] = i;
        TRY(complete_node(column, children, depth + 1, &values->children[i], slots, error));
    }
    if (values->field->type == TYPE_MAP && values->children->children[0].null_count > 0)
        return FAIL_CORRUPT(error, "a map has a null key");
    return LKS_OK;
}

lks_status projection_complete(const projection *column, vector *values, size_t rows,
                               lks_error *error)
{
    size_t children[2 * MAX_SCHEMA_DEPTH + 2];
    return complete_node(column, children, 1, values, rows, error);
}
