#include "record/generate.h"

#include "query/run.h"

#define TYPE_SUFFIX "_type"

const lks_c_type *innermost_type(const lks_c_type *type)
{
    while (type->kind == LKS_C_OPTIONAL || type->kind == LKS_C_LIST)
        type = lks_type_ref_get(type->inner);
    return type;
}

const char *unit_constant(lks_time_unit unit)
{
    static const char *const names[] = {[LKS_MICROS] = "LKS_MICROS",
                                        [LKS_SECONDS] = "LKS_SECONDS",
                                        [LKS_MILLIS] = "LKS_MILLIS",
                                        [LKS_NANOS] = "LKS_NANOS"};
    return names[unit];
}

const char *plain_type_constant(lks_type_id id)
{
    static const char *const names[LKS_TYPE_MAP + 1] = {[LKS_TYPE_NULL] = "LKS_TYPE_NULL",
                                                        [LKS_TYPE_FLOAT16] = "LKS_TYPE_FLOAT16",
                                                        [LKS_TYPE_INTERVAL] = "LKS_TYPE_INTERVAL",
                                                        [LKS_TYPE_JSON] = "LKS_TYPE_JSON",
                                                        [LKS_TYPE_MAP] = "LKS_TYPE_MAP"};
    return names[id];
}

lks_status generate_type_name(generator *self, const char *form, const char *hint,
                              const char **name)
{
    const char *usual = arena_format(&self->memory, "%s%s", form, hint);
    const char *own = usual ? scope_take(&self->types, usual, &self->memory) : NULL;
    TRY_ALLOC(own, self->error);
    /* The suffix keeps it from joining the struct's name into a keyword or a macro. */
    TRY_ALLOC(*name = arena_format(&self->memory, "%s_%s" TYPE_SUFFIX, self->name, own),
              self->error);
    return LKS_OK;
}

/* In C++ a member must not have the name of a type that its struct uses, or of that struct. */
static bool may_name_a_type(const generator *self, const char *member)
{
    size_t start = strlen(self->name), size = strlen(member), end = strlen(TYPE_SUFFIX);
    if (strncmp(member, self->name, start) != 0)
        return false;
    return size == start || (member[start] == '_' && size > start + end &&
                             strcmp(member + size - end, TYPE_SUFFIX) == 0);
}

static const char *name_member(generator *self, scope *members, const char *column)
{
    const char *name = scope_take(members, column, &self->memory);
    return name && may_name_a_type(self, name) ? scope_take(members, column, &self->memory) : name;
}

lks_status generate_struct(generator *self, const language *rules, const lks_c_type *type,
                           const char *name)
{
    scope members = {0};
    spelling *spelled = ARENA_NEW(&self->memory, spelling, type->member_count);
    TRY_ALLOC(spelled, self->error);
    for (size_t i = 0; i < type->member_count; i++) {
        const lks_member *member = &type->members[i];
        TRY_ALLOC(spelled[i].name = name_member(self, &members, member->name), self->error);
        TRY(rules->define_type(self, rules, member->type.type, spelled[i].name, &spelled[i].type));
    }
    rules->add_struct(&self->text, type, name, spelled);
    return LKS_OK;
}

static lks_status generate(generator *self, const language *rules, const field *schema, char **text)
{
    const lks_mapping *mapping;
    TRY(mapping_for_schema(&(schema_maker){NULL, &self->memory, self->error}, schema, &mapping));
    text_format(&self->text,
                "/* Written by `lakesift gen`. Remove the members that you do not need: their\n"
                " * columns are then not read. */\n"
                "#ifndef LAKESIFT_GENERATED_%s_H\n#define LAKESIFT_GENERATED_%s_H\n\n%s",
                self->name, self->name, rules->includes);
    TRY(generate_struct(self, rules, mapping, self->name));
    text_add_string(&self->text, "\n#endif\n");
    return text_finish(&self->text, text, self->error);
}

lks_status generate_header(lks_table *table, const language *rules, const char *name, char **text,
                           lks_error *error)
{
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
        status = generate(&self, rules, query_run_schema(run), text);
    query_run_close(run);
    lks_query_free(query);
    text_free(&self.text);
    arena_free(&self.memory);
    return status;
}
