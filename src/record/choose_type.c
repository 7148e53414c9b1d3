/* The C types that columns are read as when the caller names none. */
#include "record/schema.h"

#include "column/wide.h"

static lks_c_kind usual_kind(lks_column_type type)
{
    switch (type.id) {
    case LKS_TYPE_NULL:
        return LKS_C_BOOL;
    case LKS_TYPE_FLOAT16:
        return LKS_C_FLOAT;
    case LKS_TYPE_JSON:
        return LKS_C_STR;
    case LKS_TYPE_DECIMAL:
        return type.precision > MAX_DECIMAL128_DIGITS ? LKS_C_BYTES : LKS_C_DECIMAL;
    default:
        break;
    }
    lks_c_kind kind = LKS_C_BOOL;
    while (kind < LKS_C_BYTES && column_type_of_kind(kind).id != type.id)
        kind++;
    return kind;
}

static size_t alignment_of(const lks_c_type *type)
{
    return type->alignment ? type->alignment : MIN(MAX(type->size & -type->size, 1), 8);
}

static lks_status keep_type(const schema_maker *maker, lks_c_type type, const lks_c_type **result)
{
    TRY_ALLOC(*result = arena_copy(maker->memory, &type, sizeof type), maker->error);
    return LKS_OK;
}

/* Replaces `*type` by its optional or list form. */
static lks_status wrap_type(const schema_maker *maker, lks_c_kind form, const lks_c_type **type)
{
    const lks_c_type *inner = *type;
    if ((*type = c_type_builtin_form(form, inner)))
        return LKS_OK;
    lks_c_type wrapper = form == LKS_C_LIST ? *LKS_C_TYPE(lks_list_bool) : (lks_c_type){0};
    wrapper.name = form == LKS_C_LIST ? "a list" : "an optional";
    wrapper.kind = form;
    wrapper.inner = (lks_type_ref){.type = inner};
    if (form == LKS_C_OPTIONAL) {
        wrapper.alignment = alignment_of(inner);
        wrapper.size = round_up(inner->size + 1, wrapper.alignment);
    }
    return keep_type(maker, wrapper, type);
}

/* A column in both of its forms. */
typedef struct described_column {
    const field *column;
    const lks_field *described;
    const char *path; /* NULL for the schema */
} described_column;

static lks_status child_place(const schema_maker *maker, described_column parent, size_t index,
                              described_column *child)
{
    const field *column = &parent.column->children[index];
    const char *path = parent.path ? arena_format(maker->memory, "%s.%s", parent.path, column->name)
                                   : column->name;
    TRY_ALLOC(path, maker->error);
    *child = (described_column){column, &parent.described->children[index], path};
    return LKS_OK;
}

static lks_status choose_type(const schema_maker *maker, described_column at,
                              const lks_c_type **type, lks_column_type *stored);

static lks_status choose_member(const schema_maker *maker, described_column at, lks_member *member)
{
    *member = (lks_member){.name = arena_string(maker->memory, at.column->name),
                           .is_partition = at.column->origin == ORIGIN_PARTITION,
                           .allow_missing = at.column->in_some_files};
    TRY_ALLOC(member->name, maker->error);
    return choose_type(maker, at, &member->type.type, &member->stored);
}

static lks_status choose_struct(const schema_maker *maker, described_column at,
                                const lks_c_type **type)
{
    size_t count = at.column->child_count;
    lks_member *members = ARENA_NEW(maker->memory, lks_member, count);
    TRY_ALLOC(members, maker->error);
    lks_c_type made = {.name = "a struct",
                       .kind = LKS_C_STRUCT,
                       .alignment = 1,
                       .members = members,
                       .member_count = count};
    for (size_t i = 0; i < count; i++) {
        described_column child;
        TRY(child_place(maker, at, i, &child));
        TRY(choose_member(maker, child, &members[i]));
        const lks_c_type *held = members[i].type.type;
        members[i].offset = round_up(made.size, alignment_of(held));
        made.size = members[i].offset + held->size;
        made.alignment = MAX(made.alignment, alignment_of(held));
    }
    made.size = round_up(made.size, made.alignment);
    return keep_type(maker, made, type);
}

static lks_status choose_usual_type(const schema_maker *maker, described_column at,
                                    const lks_c_type **type, lks_column_type *stored)
{
    if (at.column->type == TYPE_STRUCT)
        return choose_struct(maker, at, type);
    if (!type_is_nested(at.column->type)) {
        *type = c_type_of_kind(usual_kind(at.described->type));
        *stored = at.described->type;
        return LKS_OK;
    }
    described_column item;
    TRY(child_place(maker, at, 0, &item));
    TRY(choose_type(maker, item, type, stored));
    if (at.column->type == TYPE_MAP)
        *stored = at.described->type;
    return wrap_type(maker, LKS_C_LIST, type);
}

static lks_status choose_type(const schema_maker *maker, described_column at,
                              const lks_c_type **type, lks_column_type *stored)
{
    *type = registry_chosen_type(maker->registry, at.described, at.path);
    if (*type)
        TRY(c_type_check(*type, 0, maker->error));
    else
        TRY(choose_usual_type(maker, at, type, stored));
    bool has_nulls = at.described->nullable || at.column->in_some_files;
    if (has_nulls && !c_type_is_nullable(*type))
        return wrap_type(maker, LKS_C_OPTIONAL, type);
    return LKS_OK;
}

lks_status member_for_column(const schema_maker *maker, const field *column, lks_member *result)
{
    lks_field described;
    TRY(field_check_readable(column, maker->error));
    TRY(field_describe(column, maker->memory, &described, maker->error));
    return choose_member(maker, (described_column){column, &described, column->name}, result);
}

lks_status mapping_for_schema(const schema_maker *maker, const field *schema,
                              const lks_mapping **result)
{
    lks_field described;
    if (schema->child_count == 0)
        return FAIL(maker->error, LKS_ERROR_SCHEMA, "there are no columns to make a struct of");
    TRY(field_check_readable(schema, maker->error));
    TRY(field_describe(schema, maker->memory, &described, maker->error));
    return choose_struct(maker, (described_column){schema, &described, NULL}, result);
}
