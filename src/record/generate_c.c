/* A header for C, which C++ can include too. */
#include "record/generate.h"

static bool is_builtin(const lks_c_type *type)
{
    return lks_builtin_type(type->name) == type;
}

/* The flag that makes the member be written as the column is, if it needs one. */
static void add_type_flag(text_builder *text, lks_column_type stored, lks_c_kind kind)
{
    if (plain_type_constant(stored.id))
        text_format(text, ", LKS_STORED_AS(%s)", plain_type_constant(stored.id));
    else if (stored.id == LKS_TYPE_FIXED_BINARY)
        text_format(text, ", LKS_STORED_AS(LKS_TYPE_FIXED_BINARY, .byte_width = %d)",
                    stored.byte_width);
    else if (stored.id == LKS_TYPE_DECIMAL && kind == LKS_C_BYTES)
        text_format(text, ", LKS_STORED_AS(LKS_TYPE_DECIMAL, .precision = %d, .scale = %d)",
                    stored.precision, stored.scale);
    else if (stored.id == LKS_TYPE_DECIMAL)
        text_format(text, ", LKS_DECIMAL(%d, %d)", stored.precision, stored.scale);
    else if (stored.is_local)
        text_format(text, ", LKS_LOCAL_TIMESTAMP(%s)", unit_constant(stored.unit));
    else if (stored.unit != LKS_MICROS)
        text_format(text, ", LKS_%s(%s)",
                    kind == LKS_C_TIME        ? "TIME"
                    : kind == LKS_C_TIMESTAMP ? "TIMESTAMP"
                                              : "DURATION",
                    unit_constant(stored.unit));
}

static void add_column(text_builder *text, const lks_member *member, spelling spelled)
{
    bool is_typed = !is_builtin(member->type.type);
    bool is_renamed = strcmp(member->name, spelled.name) != 0;
    text_format(text, ",\n    LKS_%sCOLUMN%s(", is_typed ? "TYPED_" : "", is_renamed ? "_AS" : "");
    if (is_renamed)
        add_string_literal(text, member->name);
    text_format(text, "%s%s%s%s", is_renamed ? ", " : "", spelled.name, is_typed ? ", " : "",
                is_typed ? spelled.type : "");
    add_type_flag(text, member->stored, innermost_type(member->type.type)->kind);
    text_format(text, "%s%s)", member->is_partition ? ", LKS_PARTITION" : "",
                member->allow_missing ? ", LKS_ALLOW_MISSING" : "");
}

static void add_struct(text_builder *text, const lks_c_type *type, const char *name,
                       const spelling *members)
{
    text_format(text, "\ntypedef struct %s {\n", name);
    for (size_t i = 0; i < type->member_count; i++)
        text_format(text, "    %s %s;\n", members[i].type, members[i].name);
    text_format(text, "} %s;\n\nLKS_MAPPING(%s", name, name);
    for (size_t i = 0; i < type->member_count; i++)
        add_column(text, &type->members[i], members[i]);
    text_add_string(text, ");\n");
}

static lks_status define_type(generator *self, const language *rules, const lks_c_type *type,
                              const char *hint, const char **name)
{
    *name = type->name;
    if (is_builtin(type))
        return LKS_OK;
    const char *form = type->kind == LKS_C_OPTIONAL ? "opt_"
                       : type->kind == LKS_C_LIST   ? "list_"
                                                    : "";
    TRY(generate_type_name(self, form, hint, name));
    if (type->kind == LKS_C_STRUCT)
        return generate_struct(self, rules, type, *name);
    const char *inner;
    TRY(define_type(self, rules, lks_type_ref_get(type->inner), hint, &inner));
    text_format(&self->text, "\nLKS_%s_TYPE(%s, %s);\n",
                type->kind == LKS_C_LIST ? "LIST" : "OPTIONAL", *name, inner);
    return LKS_OK;
}

lks_status lks_table_generate_header(struct lks_table *table, const char *name, char **text,
                                     lks_error *error)
{
    static const language c = {"#ifdef __cplusplus\n#include <lakesift/lakesift.hpp>\n#else\n"
                               "#include <lakesift/lakesift.h>\n#endif\n",
                               define_type, add_struct};
    TRY_GIVEN(text, error);
    return generate_header(table, &c, name, text, error);
}
