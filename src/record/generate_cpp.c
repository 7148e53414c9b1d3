/* A header for lakesift.hpp, whose structs own their text and lists. */
#include "record/generate.h"

#include "column/wide.h"

/* The call that makes the member be written as the column is, if it needs one. */
static void add_type_call(text_builder *text, lks_column_type stored)
{
    if (plain_type_constant(stored.id))
        text_format(text, ".stored_as(%s)", plain_type_constant(stored.id));
    else if (stored.id == LKS_TYPE_FIXED_BINARY)
        text_format(text, ".stored_as(LKS_TYPE_FIXED_BINARY, %d)", stored.byte_width);
    else if (stored.id == LKS_TYPE_DECIMAL)
        text_format(text,
                    stored.precision > MAX_DECIMAL128_DIGITS
                        ? ".stored_as(lakesift::decimal_type(%d, %d))"
                        : ".decimal(%d, %d)",
                    stored.precision, stored.scale);
    else if (stored.is_local || stored.unit != LKS_MICROS)
        text_format(text, ".%s(%s)",
                    stored.is_local                   ? "local_timestamp"
                    : stored.id == LKS_TYPE_TIMESTAMP ? "timestamp"
                    : stored.id == LKS_TYPE_TIME      ? "time"
                                                      : "duration",
                    unit_constant(stored.unit));
}

static void add_struct(text_builder *text, const lks_c_type *type, const char *name,
                       const spelling *members)
{
    text_format(text, "\nstruct %s {\n", name);
    for (size_t i = 0; i < type->member_count; i++)
        text_format(text, "    %s %s{};\n", members[i].type, members[i].name);
    text_format(text,
                "};\n\nconstexpr auto lakesift_mapping(lakesift::tag<%s>)\n{\n"
                "    return lakesift::mapping(\"%s\"",
                name, name);
    for (size_t i = 0; i < type->member_count; i++) {
        const lks_member *member = &type->members[i];
        text_add_string(text, ",\n        lakesift::column(");
        add_string_literal(text, member->name);
        text_format(text, ", &%s::%s)", name, members[i].name);
        add_type_call(text, member->stored);
        text_format(text, "%s%s", member->is_partition ? ".partition()" : "",
                    member->allow_missing ? ".allow_missing()" : "");
    }
    text_add_string(text, ");\n}\n");
}

static const char *scalar_name(const lks_c_type *type, arena *memory)
{
    if (type->kind >= LKS_C_INT8 && type->kind <= LKS_C_UINT64)
        return arena_format(memory, "std::%s", type->name);
    return type->kind == LKS_C_STR     ? "std::string"
           : type->kind == LKS_C_BYTES ? "std::vector<std::byte>"
                                       : type->name;
}

static lks_status define_type(generator *self, const language *rules, const lks_c_type *type,
                              const char *hint, const char **name)
{
    if (type->kind == LKS_C_STRUCT) {
        TRY(generate_type_name(self, "", hint, name));
        return generate_struct(self, rules, type, *name);
    }
    if (c_kind_is_scalar(type->kind)) {
        *name = scalar_name(type, &self->memory);
    } else {
        TRY(define_type(self, rules, lks_type_ref_get(type->inner), hint, name));
        *name = arena_format(&self->memory, "std::%s<%s>",
                             type->kind == LKS_C_LIST ? "vector" : "optional", *name);
    }
    TRY_ALLOC(*name, self->error);
    return LKS_OK;
}

lks_status lks_table_generate_cpp_header(struct lks_table *table, const char *name, char **text,
                                         lks_error *error)
{
    static const language cpp = {"#include <lakesift/lakesift.hpp>\n", define_type, add_struct};
    TRY_GIVEN(text, error);
    return generate_header(table, &cpp, name, text, error);
}
