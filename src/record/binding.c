#include "record/binding.h"

#include "column/cast.h"
#include "column/names.h"
#include "column/wide.h"

/* Where the binder is. */
typedef struct position {
    const struct position *parent;
    const char *column_name; /* NULL for the schema */
    const char *member_path, *column_path;
    const char *label;
    lks_column_type stored; /* as declared */
    size_t depth;
} position;

static const field missing_column = {.name = "", .type = TYPE_NULL, .nullable = true};

static lks_status bind_type(const bind_request *request, const lks_c_type *type,
                            const lks_c_type *outer, const field *column, position at,
                            binding *bound);

void binding_blame(const binding *bound, lks_error *error)
{
    (void)error_prefix(error, LKS_ERROR_SCHEMA, "%s", bound->label);
}

static lks_status fail_mismatch(const bind_request *request, const lks_c_type *type,
                                const binding *bound)
{
    type_name column = field_type_name(bound->column);
    if (request->for_writing)
        return FAIL_AT(bound, request->maker.error, "%s cannot be written as %s", type->name,
                       column.text);
    return FAIL(request->maker.error, LKS_ERROR_SCHEMA, "%s%s%s: %s cannot be read as %s",
                request->file ? request->file : "", request->file ? ": " : "", bound->label,
                column.text, type->name);
}

static bool holds_text(lks_c_kind kind, type_id type)
{
    if (type_is_variable(type) || type == TYPE_FIXED_BINARY)
        return true;
    return kind == LKS_C_BYTES &&
           (type == TYPE_UUID || type == TYPE_INTERVAL || type == TYPE_DECIMAL256);
}

static field natural_decimal(const field *column, lks_column_type declared, bool for_writing)
{
    bool is_declared = !for_writing && declared.id == LKS_TYPE_DECIMAL;
    int32_t scale = type_is_decimal(column->type) ? column->scale : 0;
    if (column->type == TYPE_DECIMAL128 && (!is_declared || declared.scale == scale))
        return *column;
    return (field){.type = TYPE_DECIMAL128,
                   .precision = MAX_DECIMAL128_DIGITS,
                   .scale = is_declared ? declared.scale : scale};
}

/* A C value that has no unit or scale of its own takes the column's. */
static field natural_type(lks_c_kind kind, const field *column, lks_column_type declared,
                          bool for_writing)
{
    if (kind == LKS_C_DECIMAL)
        return natural_decimal(column, declared, for_writing);
    field natural = {0};
    lks_column_type usual = column_type_of_kind(kind);
    usual.is_local = true;
    if (kind == LKS_C_TIMESTAMP)
        usual.unit = LKS_SECONDS;
    (void)field_set_type(&natural, usual, NULL);
    bool is_uuid = kind == LKS_C_UUID && column->type == TYPE_FIXED_BINARY &&
                   column->byte_width == sizeof(lks_uuid);
    return natural.type == column->type || is_uuid ? *column : natural;
}

static lks_status bind_scalar(const bind_request *request, const lks_c_type *type, position at,
                              binding *bound)
{
    const field *column = bound->column;
    if (column->type == TYPE_NULL)
        return LKS_OK;
    if (c_kind_is_text(type->kind))
        return holds_text(type->kind, column->type) ? LKS_OK : fail_mismatch(request, type, bound);
    bound->natural = natural_type(type->kind, column, at.stored, request->for_writing);
    bound->natural.name = column->name;
    bound->needs_cast = !field_same_type(&bound->natural, column);
    if (!bound->needs_cast)
        return LKS_OK;
    size_t width = field_width(column);
    bool is_possible = width > 0 && width <= sizeof(int256) && type->kind != LKS_C_BOOL &&
                       (request->for_writing ? cast_is_possible(&bound->natural, column)
                                             : cast_is_possible(column, &bound->natural));
    return is_possible ? LKS_OK : fail_mismatch(request, type, bound);
}

static lks_status add_children(const bind_request *request, size_t count, binding *bound)
{
    bound->children = ARENA_NEW(request->maker.memory, binding, count);
    TRY_ALLOC(bound->children, request->maker.error);
    bound->child_count = count;
    return LKS_OK;
}

static lks_status bind_custom(const bind_request *request, const lks_c_type *type, binding *bound)
{
    const schema_maker *maker = &request->maker;
    bound->convert = request->for_writing ? type->write : type->read;
    if (!bound->convert)
        return FAIL_AT(bound, maker->error, "%s has no converter for %s", type->name,
                       request->for_writing ? "writing" : "reading");
    lks_field *described = ARENA_NEW(maker->memory, lks_field, 1);
    TRY_ALLOC(described, maker->error);
    bound->call = (lks_conversion){.column = described, .argument = type->argument};
    return field_describe(bound->column, maker->memory, described, maker->error);
}

static const char *join_path(arena *memory, const char *parent, const char *name)
{
    return arena_format(memory, "%s%s%s", parent ? parent : "", parent ? "." : "", name);
}

static lks_status enter_member(const bind_request *request, const position *parent,
                               const lks_member *member, position *at)
{
    arena *memory = request->maker.memory;
    *at = (position){.parent = parent,
                     .column_name = member_column(member),
                     .member_path = join_path(memory, parent->member_path, member->name),
                     .column_path = join_path(memory, parent->column_path, member_column(member)),
                     .stored = member->stored,
                     .depth = parent->depth + 1};
    if (at->member_path && at->column_path && request->is_one_column && !parent->column_name)
        at->label = arena_format(memory, "column \"%s\"", at->column_path);
    else if (at->member_path && at->column_path)
        at->label =
            arena_format(memory, "member \"%s\", column \"%s\"", at->member_path, at->column_path);
    TRY_ALLOC(at->label, request->maker.error);
    return LKS_OK;
}

static const char *file_lacking(const bind_request *request, const position *at)
{
    const char *path[MAX_TYPE_DEPTH + 1];
    size_t start = COUNT_OF(path);
    for (; at->column_name; at = at->parent)
        path[--start] = at->column_name;
    if (!request->find_file_lacking)
        return NULL;
    return request->find_file_lacking(request->argument, path + start, COUNT_OF(path) - start);
}

static lks_status fail_missing(const bind_request *request, const field *parent,
                               const field *column, const position *at)
{
    lks_error unknown = {.message = "the column is missing; a nullable member with "
                                    "LKS_ALLOW_MISSING would take null"};
    const char *cause = unknown.message;
    if (!column)
        (void)fail_unknown_column(parent, at->column_name, &unknown);
    else if (column->type == TYPE_NULL && request->unknown_column)
        cause = request->unknown_column;
    const char *file = file_lacking(request, at);
    return FAIL(request->maker.error, LKS_ERROR_SCHEMA, "%s%s%s: %s", file ? file : "",
                file ? ": " : "", at->label, cause);
}

static lks_status bind_member(const bind_request *request, const lks_member *member,
                              const field *parent, const field *column, const position *around,
                              binding *bound)
{
    position at;
    TRY(enter_member(request, around, member, &at));
    const lks_c_type *type = member_type(member, &(lks_c_type){0});
    if (member->allow_missing && !c_type_is_nullable(type))
        return FAIL(request->maker.error, LKS_ERROR_ARGUMENT,
                    "%s: allow_missing needs a nullable member", at.label);
    bool is_missing = !column || (column->in_some_files && !request->for_writing);
    bool may_be_missing =
        parent->type == TYPE_NULL || (member->allow_missing && !request->for_writing);
    if (is_missing && !may_be_missing)
        return fail_missing(request, parent, column, &at);
    TRY(bind_type(request, type, NULL, column ? column : &missing_column, at, bound));
    bound->offset = member->offset;
    bound->column_index = column ? (size_t)(column - parent->children) : NO_COLUMN;
    return LKS_OK;
}

/* Each field of a struct that is written needs one member, or to be nullable. */
static lks_status list_unmapped(const bind_request *request, binding *bound)
{
    arena *memory = request->maker.memory;
    lks_error *error = request->maker.error;
    const field *column = bound->column;
    bool *is_mapped = ARENA_NEW(memory, bool, column->child_count);
    TRY_ALLOC(is_mapped, error);
    for (size_t i = 0; i < bound->child_count; i++) {
        if (is_mapped[bound->children[i].column_index])
            return FAIL_AT(&bound->children[i], error, "another member has the same column");
        is_mapped[bound->children[i].column_index] = true;
    }
    for (size_t i = 0; i < column->child_count; i++) {
        if (!is_mapped[i] && !column->children[i].nullable)
            return FAIL_AT(bound, error, "column \"%s\" is not nullable, and has no member",
                           column->children[i].name);
        if (!is_mapped[i])
            TRY_PUSH(memory, bound->unmapped, bound->unmapped_count, i, error);
    }
    return LKS_OK;
}

static lks_status bind_struct(const bind_request *request, const lks_c_type *type, position at,
                              binding *bound)
{
    const field *parent = bound->column;
    TRY(add_children(request, type->member_count, bound));
    for (size_t i = 0; i < type->member_count; i++) {
        const lks_member *member = &type->members[i];
        const field *column = NULL;
        if (request->by_position && at.depth == 0)
            column = &parent->children[i];
        else if (parent->type == TYPE_STRUCT)
            TRY(field_find_child(parent, member_column(member), &column, request->maker.error));
        lks_member placed = *member; /* so that messages name the column that it reads */
        if (column && request->ignores_names && at.depth == 0)
            placed.column = column->name;
        TRY(bind_member(request, &placed, parent, column, &at, &bound->children[i]));
    }
    bool is_written = request->for_writing && parent->type == TYPE_STRUCT;
    return is_written ? list_unmapped(request, bound) : LKS_OK;
}

static lks_status bind_type(const bind_request *request, const lks_c_type *type,
                            const lks_c_type *outer, const field *column, position at,
                            binding *bound)
{
    type = registry_resolve(request->maker.registry, type, outer);
    TRY(c_type_check(type, at.depth, request->maker.error));
    if (column->type == TYPE_CONFLICT)
        return field_check_readable(column, request->maker.error);
    bool is_chars = type->kind == LKS_C_CHARS;
    lks_c_type converted;
    if (is_chars) {
        converted = c_type_of_chars(type);
        type = &converted;
    }
    *bound = (binding){.kind = type->kind,
                       .size = type->size,
                       .column = column,
                       .label = at.label,
                       .holds_its_text = is_chars};
    if (at.stored.id == LKS_TYPE_DEFAULT)
        at.stored = type->stored;
    if (c_kind_is_scalar(type->kind))
        return bind_scalar(request, type, at, bound);

    bool is_null = column->type == TYPE_NULL;
    if (type->kind == LKS_C_STRUCT)
        return is_null || column->type == TYPE_STRUCT ? bind_struct(request, type, at, bound)
                                                      : fail_mismatch(request, type, bound);
    const lks_c_type *inner = lks_type_ref_get(type->inner);
    at.depth++;
    if (type->kind == LKS_C_CUSTOM && !type->read && !type->write)
        return bind_type(request, inner, type, column, at, bound);
    if (type->kind == LKS_C_CUSTOM)
        TRY(bind_custom(request, type, bound));
    if (type->kind == LKS_C_LIST && !is_null) {
        if (column->type != TYPE_LIST && column->type != TYPE_MAP)
            return fail_mismatch(request, type, bound);
        column = column->children;
    }
    TRY(add_children(request, 1, bound));
    return bind_type(request, inner, type, column, at, bound->children);
}

lks_status bind_mapping(const bind_request *request, const lks_mapping *mapping,
                        const field *schema, binding *result)
{
    TRY(mapping_check(mapping, request->maker.error));
    position root = {.label =
                         arena_format(request->maker.memory, "the mapping of %s", mapping->name)};
    TRY_ALLOC(root.label, request->maker.error);
    *result = (binding){
        .kind = LKS_C_STRUCT, .size = mapping->size, .column = schema, .label = root.label};
    return bind_struct(request, mapping, root, result);
}
