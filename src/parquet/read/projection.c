#include "parquet/read/projection.h"

#include "column/cast.h"
#include "column/variant_type.h"
#include "parquet/stored_value.h"
#include "parquet/thrift.h"

typedef struct projection_descent {
    projector *finder;
    projection *result;
    path_step steps[2 * MAX_SCHEMA_DEPTH + 2];
    size_t built; /* the steps that an earlier leaf builds */
    lks_error *error;
} projection_descent;

child_matcher match_children(const parquet_node *stored, const field *wanted, arena *memory)
{
    return (child_matcher){
        stored, wanted,
        .stored_names = {.parent = stored->field, .key = KEY_NAME, .memory = memory},
        .stored_ids = {.parent = stored->field, .key = KEY_ID, .memory = memory},
        .wanted_names = {.parent = wanted, .key = KEY_STORED_NAME, .memory = memory}};
}

static bool has_child(child_index *children, const char *name)
{
    return children->parent &&
           child_index_first(children, (child_search){.name = name}) != NO_CHILD;
}

/* The place of `child` among the children of `parent`, if it is one of them. */
static size_t place_in(const field *parent, const field *child)
{
    size_t place = parent ? ((uintptr_t)child - (uintptr_t)parent->children) / sizeof *child : 0;
    return parent && place < parent->child_count ? place : NO_CHILD;
}

/* Files that share one schema lend its fields to the table, or at least their names. That tells
 * without a search which stored child `wanted` is. */
static size_t place_of_original(const child_matcher *pairs, const field *wanted)
{
    const field *stored = pairs->stored->field;
    size_t own = place_in(pairs->wanted, wanted);
    bool is_copy = own < stored->child_count && stored->children[own].name == wanted->name;
    return is_copy ? own : place_in(stored, wanted);
}

/* The only child whose name differs from the wanted one by case alone, and is no other's. */
static lks_status find_in_any_case(child_matcher *pairs, const field *wanted, size_t *found,
                                   lks_error *error)
{
    const field *stored = pairs->stored->field->children;
    child_search search = {.name = field_stored_name(wanted), .in_any_case = true};
    for (size_t i = child_index_first(&pairs->stored_names, search); i != NO_CHILD;
         i = child_index_next(&pairs->stored_names, search, i)) {
        if (has_child(&pairs->wanted_names, stored[i].name))
            continue;
        if (*found != NO_CHILD)
            return FAIL(error, LKS_ERROR_SCHEMA, "column \"%s\" could be \"%s\" or \"%s\" here",
                        wanted->name, stored[*found].name, stored[i].name);
        *found = i;
    }
    return LKS_OK;
}

/* Columns that share a name pair in their order. If the file has more of them than the table,
 * there is no telling which are meant. */
static lks_status find_by_name(child_matcher *pairs, const field *wanted, size_t *found,
                               lks_error *error)
{
    child_search search = {.name = field_stored_name(wanted)};
    size_t own = place_in(pairs->wanted, wanted);
    size_t stored = child_index_first(&pairs->stored_names, search);
    size_t namesake = own == NO_CHILD ? own : child_index_first(&pairs->wanted_names, search);
    *found = NO_CHILD;
    if (stored == NO_CHILD)
        return namesake == own ? find_in_any_case(pairs, wanted, found, error) : LKS_OK;
    for (;;) {
        *found = namesake == own ? stored : *found;
        stored = child_index_next(&pairs->stored_names, search, stored);
        if (stored == NO_CHILD)
            return LKS_OK;
        if (namesake != NO_CHILD)
            namesake = child_index_next(&pairs->wanted_names, search, namesake);
        if (namesake == NO_CHILD)
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "more columns are called \"%s\" here than in the table", wanted->name);
    }
}

static lks_status find_by_id(const projector *finder, child_matcher *pairs, const field *wanted,
                             size_t *found, lks_error *error)
{
    const field *stored = pairs->stored->field;
    *found = child_index_first(&pairs->stored_ids, (child_search){.id = wanted->id});
    const field_rule *rule = field_rule_of(finder->rules, wanted);
    for (size_t i = 0; i < rule->name_count && *found == NO_CHILD; i++) {
        size_t named =
            child_index_first(&pairs->stored_names, (child_search){.name = rule->names[i]});
        *found = named == NO_CHILD || stored->children[named].has_id ? NO_CHILD : named;
    }
    bool has_ids = *found != NO_CHILD || pairs->stored != &finder->schema->tree ||
                   (finder->rules && finder->rules->maps_names);
    for (size_t i = 0; i < stored->child_count && !has_ids; i++)
        has_ids = stored->children[i].has_id;
    return has_ids ? LKS_OK
                   : FAIL(error, LKS_ERROR_SCHEMA,
                          "the table maps columns by id, but this file has no field ids");
}

lks_status project_child(const projector *finder, child_matcher *pairs, const field *wanted,
                         const parquet_node **found, lks_error *error)
{
    size_t place = place_of_original(pairs, wanted);
    if (place == NO_CHILD)
        TRY(finder->match_by_id && wanted->has_id ? find_by_id(finder, pairs, wanted, &place, error)
                                                  : find_by_name(pairs, wanted, &place, error));
    *found = place == NO_CHILD ? NULL : &pairs->stored->children[place];
    return LKS_OK;
}

/* Completes `leaf` with the first `depth` steps. */
static lks_status add_leaf(projection_descent *path, size_t depth, leaf_projection leaf)
{
    arena *memory = path->finder->memory;
    path_step *steps = arena_copy(memory, path->steps, depth * sizeof *steps);
    TRY_ALLOC(steps, path->error);
    for (size_t i = 0; i < depth; i++)
        steps[i].is_built = i >= path->built;
    path->built = depth;
    leaf.steps = steps;
    leaf.step_count = depth;
    TRY_PUSH(memory, path->result->leaves, path->result->leaf_count, leaf, path->error);
    return LKS_OK;
}

/* Nulls fit any type, and the levels of one leaf show whether a field has anything else. */
static lks_status add_misfit(projection_descent *path, size_t depth, const parquet_node *stored,
                             const field *target)
{
    const char *message = arena_format(
        path->finder->memory, "column \"%s\" is %s here, but %s in the table", target->name,
        field_type_name(stored->field).text, field_type_name(target).text);
    TRY_ALLOC(message, path->error);
    return add_leaf(
        path, depth,
        (leaf_projection){.leaf = stored->first_leaf, .misfit = stored, .misfit_message = message});
}

static lks_status project_leaf(projection_descent *path, size_t depth, const parquet_node *stored,
                               const field *target)
{
    bool needs_cast = !stored_decodes_as(&path->finder->schema->leaves[stored->first_leaf], target);
    if (needs_cast && !cast_is_possible(stored->field, target))
        return add_misfit(path, depth, stored, target);
    return add_leaf(
        path, depth + 1,
        (leaf_projection){.leaf = stored->first_leaf, .target = target, .needs_cast = needs_cast});
}

static lks_status project_node(projection_descent *path, size_t depth, size_t child,
                               const parquet_node *stored, const field *target, bool by_position);

static lks_status project_children(projection_descent *path, size_t depth,
                                   const parquet_node *stored, const field *target,
                                   bool by_position)
{
    child_matcher pairs = match_children(stored, target, path->finder->memory);
    for (size_t i = 0; i < target->child_count; i++) {
        const parquet_node *found = i < stored->field->child_count ? &stored->children[i] : NULL;
        if (!by_position)
            TRY(project_child(path->finder, &pairs, &target->children[i], &found, path->error));
        TRY(project_node(path, depth, i, found, &target->children[i], target->type == TYPE_MAP));
    }
    return LKS_OK;
}

static lks_status project_node(projection_descent *path, size_t depth, size_t child,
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
        return project_leaf(path, depth, stored, target);
    if (target->type != stored->field->type)
        return add_misfit(path, depth, stored, target);
    size_t leaves_before = path->result->leaf_count;
    TRY(project_children(path, depth + 1, stored, target,
                         by_position || target->type != TYPE_STRUCT));
    return path->result->leaf_count > leaves_before
               ? LKS_OK
               : add_leaf(path, depth + 1, (leaf_projection){.leaf = stored->first_leaf});
}

static lks_status check_shredding(const field *stored, lks_error *error)
{
    return field_is_variant(stored) ? LKS_OK
                                    : FAIL(error, LKS_ERROR_SCHEMA,
                                           "column \"%s\" is a variant in the table, but %s here",
                                           stored->name, field_type_name(stored).text);
}

/* Gives each variant in `staged` that this file has shredded the file's own fields. */
static lks_status stage_variants(projection_descent *path, const parquet_node *stored,
                                 field *staged, bool by_position, bool *found_any)
{
    if (!stored || stored->field->type != staged->type || !field_holds_unshredded(staged))
        return LKS_OK;
    if (variant_needs_unshredding(stored->field, staged)) {
        staged->children = stored->field->children;
        staged->child_count = stored->field->child_count;
        *found_any = true;
        return check_shredding(stored->field, path->error);
    }
    child_matcher pairs = match_children(stored, staged, path->finder->memory);
    for (size_t i = 0; i < staged->child_count; i++) {
        const parquet_node *found = i < stored->field->child_count ? &stored->children[i] : NULL;
        if (!by_position && staged->type == TYPE_STRUCT)
            TRY(project_child(path->finder, &pairs, &staged->children[i], &found, path->error));
        TRY(stage_variants(path, found, &staged->children[i], staged->type == TYPE_MAP, found_any));
    }
    return LKS_OK;
}

static lks_status project_whole(projection_descent *path, const parquet_node *stored,
                                const field *target)
{
    if (!field_holds_unshredded(target))
        return project_node(path, 0, 0, stored, target, false);
    field *staged = ARENA_NEW(path->finder->memory, field, 1);
    TRY_ALLOC(staged, path->error);
    TRY(field_copy(staged, target, path->finder->memory, path->error));
    bool found_any = false;
    TRY(stage_variants(path, stored, staged, false, &found_any));
    path->result->staged = found_any ? staged : NULL;
    return project_node(path, 0, 0, stored, found_any ? staged : target, false);
}

/* The file has the struct `parent`, but not its field at `level` of the column's path. */
static lks_status project_absent(projection_descent *path, const column_ref *column, size_t level,
                                 const parquet_node *parent)
{
    static const field no_fields = {.name = "", .type = TYPE_STRUCT, .nullable = true};
    nested_value absent = field_rule_of(path->finder->rules, column->path[level])->initial;
    for (size_t i = level + 1; i < column->depth && absent.is_valid; i++)
        absent = absent.items[column->path[i] - column->path[i - 1]->children];
    path->result->absent = absent;
    if (level == 0 || !absent.is_valid)
        return LKS_OK;
    path->result->staged = &no_fields;
    return project_node(path, 0, 0, parent, &no_fields, false);
}

lks_status project_column(projector *finder, const column_ref *column, projection *result,
                          lks_error *error)
{
    *result = (projection){.target = column_ref_field(column), .rules = finder->rules};
    TRY(field_check_readable(result->target, error));
    projection_descent path;
    path.finder = finder;
    path.result = result;
    path.built = 0;
    path.error = error;
    const parquet_node *stored = &finder->schema->tree;
    if (!finder->columns.stored)
        finder->columns = match_children(stored, finder->table_schema, finder->memory);
    child_matcher *pairs = &finder->columns;
    TRY(project_child(finder, pairs, column->path[0], &stored, error));
    size_t i = 1;
    for (; i < column->depth && stored && stored->field->type != TYPE_NULL; i++) {
        if (stored->field->type != TYPE_STRUCT)
            return add_misfit(&path, 0, stored, column->path[i - 1]);
        if (variant_needs_unshredding(stored->field, column->path[i - 1]) &&
            strcmp(column->path[i]->name, "value") == 0)
            return project_whole(&path, stored, column->path[i - 1]);
        if (!pairs->inner)
            TRY_ALLOC(pairs->inner = ARENA_NEW(finder->memory, child_matcher, 1), error);
        pairs = pairs->inner;
        if (pairs->stored != stored || pairs->wanted != column->path[i - 1])
            *pairs = match_children(stored, column->path[i - 1], finder->memory);
        TRY(project_child(finder, pairs, column->path[i], &stored, error));
    }
    return stored ? project_whole(&path, stored, result->target)
                  : project_absent(&path, column, i - 1, pairs->stored);
}

/* A walk over a column's vectors, which meets them in the order of the column's leaves. */
typedef struct completion {
    const leaf_projection *next, *end;
    size_t *children; /* the way to the present vector */
    const projection *column;
} completion;

/* Whether the present vector, which is `depth` steps down, is on the way to a leaf. */
static bool is_built(completion *walk, size_t depth)
{
    for (; walk->next < walk->end; walk->next++) {
        const leaf_projection *leaf = walk->next;
        size_t common = MIN(depth, leaf->step_count);
        size_t same = MIN(common, 1);
        while (same < common && leaf->steps[same].child == walk->children[same])
            same++;
        if (same == depth)
            return true;
        if (same < common && leaf->steps[same].child > walk->children[same])
            return false;
    }
    return false;
}

static lks_status complete_node(completion *walk, size_t depth, vector *values,
                                const vector *parent, size_t slots, lks_error *error)
{
    if (values->length < slots && !is_built(walk, depth)) {
        const nested_value *absent =
            parent ? &field_rule_of(walk->column->rules, values->field)->initial
                   : &walk->column->absent;
        return vector_append_nested(values, absent, slots - values->length, parent, values->length,
                                    error);
    }
    if (values->length != slots)
        return FAIL_CORRUPT(error, "its fields disagree on the number of values");
    if (values->field->type == TYPE_LIST || values->field->type == TYPE_MAP)
        slots = (size_t)vector_offsets(values)[values->length];
    for (size_t i = 0; i < values->child_count && depth <= (size_t)2 * MAX_SCHEMA_DEPTH; i++) {
        walk->children[depth] = i;
        TRY(complete_node(walk, depth + 1, &values->children[i], values, slots, error));
    }
    if (values->field->type == TYPE_MAP && values->children->children[0].null_count > 0)
        return FAIL_CORRUPT(error, "a map has a null key");
    return LKS_OK;
}

lks_status projection_complete(const projection *column, vector *values, size_t rows,
                               lks_error *error)
{
    size_t children[2 * MAX_SCHEMA_DEPTH + 2];
    completion walk = {.next = column->leaves, .children = children, .column = column};
    walk.end = column->leaf_count > 0 ? column->leaves + column->leaf_count : walk.next;
    return complete_node(&walk, 1, values, NULL, rows, error);
}
