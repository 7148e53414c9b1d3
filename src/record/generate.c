/* Printing, as C source, the struct that a table's rows are read as. */
#include "record/identifiers.h"
#include "record/schema.h"

#include "query/run.h"

typedef struct generator {
    text_builder text;
    arena memory;
    const char *name;
    scope types; /* their names, without the struct's name before them */
    lks_error *error;
} generator;

static bool is_builtin(const lks_c_type *type)
{
    return lks_builtin_type(type->name) == type;
}

static const lks_c_type *innermost(const lks_c_type *type)
{
    while (type->kind == LKS_C_OPTIONAL || type->kind == LKS_C_LIST)
        type = lks_type_ref_get(type->inner);
    return type;
}

/* The flag that makes the member be written as the column is, if it needs one. */
static void add_type_flag(text_builder *text, lks_column_type stored, lks_c_kind kind)
{
    static const char *const units[] = {[LKS_MICROS] = "LKS_MICROS",
                                        [LKS_SECONDS] = "LKS_SECONDS",
                                        [LKS_MILLIS] = "LKS_MILLIS",
                                        [LKS_NANOS] = "LKS_NANOS"};
    static const char *const others[LKS_TYPE_MAP + 1] = {[LKS_TYPE_NULL] = "NULL",
                                                         [LKS_TYPE_FLOAT16] = "FLOAT16",
                                                         [LKS_TYPE_INTERVAL] = "INTERVAL",
                                                         [LKS_TYPE_JSON] = "JSON",
                                                         [LKS_TYPE_MAP] = "MAP"};
    if (others[stored.id])
        text_format(text, ", LKS_STORED_AS(LKS_TYPE_%s)", others[stored.id]);
    else if (stored.id == LKS_TYPE_FIXED_BINARY)
        text_format(text, ", LKS_STORED_AS(LKS_TYPE_FIXED_BINARY, .byte_width = %d)",
                    stored.byte_width);
    else if (stored.id == LKS_TYPE_DECIMAL && kind == LKS_C_BYTES)
        text_format(text, ", LKS_STORED_AS(LKS_TYPE_DECIMAL, .precision = %d, .scale = %d)",
                    stored.precision, stored.scale);
    else if (stored.id == LKS_TYPE_DECIMAL)
        text_format(text, ", LKS_DECIMAL(%d, %d)", stored.precision, stored.scale);
    else if (stored.is_local)
        text_format(text, ", LKS_LOCAL_TIMESTAMP(%s)", units[stored.unit]);
    else if (stored.unit != LKS_MICROS)
        text_format(text, ", LKS_%s(%s)",
                    kind == LKS_C_TIME        ? "TIME"
                    : kind == LKS_C_TIMESTAMP ? "TIMESTAMP"
                                              : "DURATION",
                    units[stored.unit]);
}

/* A member as the header spells it. */
typedef struct spelling {
    const char *name, *type;
} spelling;

static void add_column(text_builder *text, const lks_member *member, spelling spelled)
{
    bool is_typed = !is_builtin(member->type.type);
    bool is_renamed = strcmp(member->name, spelled.name) != 0;
    text_format(text, ",\n    LKS_%sCOLUMN%s(", is_typed ? "TYPED_" : "", is_renamed ? "_AS" : "");
    if (is_renamed)
        add_string_literal(text, member->name);
    text_format(text, "%s%s%s%s", is_renamed ? ", " : "", spelled.name, is_typed ? ", " : "",
                is_typed ? spelled.type : "");
    add_type_flag(text, member->stored, innermost(member->type.type)->kind);
    text_format(text, "%s%s)", member->is_partition ? ", LKS_PARTITION" : "",
                member->allow_missing ? ", LKS_ALLOW_MISSING" : "");
}

static lks_status define_type(generator *self, const lks_c_type *type, const char *hint,
                              const char **name);

static lks_status define_struct(generator *self, const lks_c_type *type, const char *name)
{
    scope members = {0};
    spelling *spelled = ARENA_NEW(&self->memory, spelling, type->member_count);
    TRY_ALLOC(spelled, self->error);
    for (size_t i = 0; i < type->member_count; i++) {
        spelled[i].name = scope_take(&members, type->members[i].name, &self->memory);
        TRY_ALLOC(spelled[i].name, self->error);
        TRY(define_type(self, type->members[i].type.type, spelled[i].name, &spelled[i].type));
    }
    text_format(&self->text, "\ntypedef struct %s {\n", name);
    for (size_t i = 0; i < type->member_count; i++)
        text_format(&self->text, "    %s %s;\n", spelled[i].type, spelled[i].name);
    text_format(&self->text, "} %s;\n\nLKS_MAPPING(%s", name, name);
    for (size_t i = 0; i < type->member_count; i++)
        add_column(&self->text, &type->members[i], spelled[i]);
    text_add_string(&self->text, ");\n");
    return LKS_OK;
}

/* Adds the definitions that `type` needs, and gives its name. */
static lks_status define_type(generator *self, const lks_c_type *type, const char *hint,
                              const char **name)
{
    *name = type->name;
    if (is_builtin(type))
        return LKS_OK;
    const char *form = type->kind == LKS_C_OPTIONAL ? "opt_"
                       : type->kind == LKS_C_LIST   ? "list_"
                                                    : "";
    const char *usual = arena_format(&self->memory, "%s%s", form, hint);
    const char *own = usual ? scope_take(&self->types, usual, &self->memory) : NULL;
    TRY_ALLOC(own, self->error);
    /* The suffix keeps it from joining the struct's name into a keyword or a macro. */
    TRY_ALLOC(*name = arena_format(&self->memory, "%s_%s_type", self->name, own), self->error);
    if (type->kind == LKS_C_STRUCT)
        return define_struct(self, type, *name);
    const char *inner;
    TRY(define_type(self, lks_type_ref_get(type->inner), hint, &inner));
    text_format(&self->text, "\nLKS_%s_TYPE(%s, %s);\n",
                type->kind == LKS_C_LIST ? "LIST" : "OPTIONAL", *name, inner);
    return LKS_OK;
}

static lks_status generate(generator *self, const field *schema, char **text)
{
    const lks_mapping *mapping;
    TRY(mapping_for_schema(&(schema_maker){NULL, &self->memory, self->error}, schema, &mapping));
    text_format(&self->text,
                "/* Written by `lakesift gen`. Remove the members that you do not need: their\n"
                " * columns are then not read. */\n"
                "#ifndef LAKESIFT_GENERATED_%s_H\n#define LAKESIFT_GENERATED_%s_H\n\n"
                "#include <lakesift/lakesift.h>\n",
                self->name, self->name);
    TRY(define_struct(self, mapping, self->name));
    text_add_string(&self->text, "\n#endif\n");
    return text_finish(&self->text, text, self->error);
}

lks_status lks_table_generate_header(lks_table *table, const char *name, char **text,
                                     lks_error *error)
{
    TRY_GIVEN(text, error);
    *text = NULL;
    if (!name || !identifier_is_free(name))
        return FAIL(
            error, LKS_ERROR_ARGUMENT,
            "\"%s\" cannot name a struct: use letters, digits and underscores, start with a "
            "letter, and avoid keywords",
            name ? name : "");
    generator self = {.name = name, .error = error};
    lks_query *query = lks_query_new(table);
    query_run *run = NULL;
    lks_status status = query_run_open(&run, query, NULL, error);
    if (status == LKS_OK)
        status = generate(&self, query_run_schema(run), text);
    query_run_close(run);
    lks_query_free(query);
    text_free(&self.text);
    arena_free(&self.memory);
    return status;
}
