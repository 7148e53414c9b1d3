/* A table's constraints are in Spark's SQL, and our parser reads DuckDB's. So a constraint is taken
 * only if it keeps to what means the same in both. */
#include "table/delta/write/settings.h"

#include "expr/syntax/parser.h"

#define CONSTRAINT_PREFIX "delta.constraints."

typedef struct rule_reader {
    arena *memory;
    row_rule *rules;
    size_t count;
    lks_error *error;
} rule_reader;

static bool call_is_shared(const expression *call)
{
    static const char *const NAMES[] = {"+",      "-",      "*",           "/",
                                        "%",      "||",     "abs",         "character_length",
                                        "day",    "hour",   "lower",       "month",
                                        "length", "minute", "char_length", "coalesce",
                                        "year",   "upper",  "starts_with", "nullif",
                                        "isnan"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strcmp(call->name, NAMES[i]) == 0)
            return true;
    }
    return strcmp(call->name, "trim") == 0 && call->argument_count == 1;
}

/* What in it may mean something else to Spark, or NULL. Spark's casts to integers truncate. */
static const char *find_difference(const expression *node)
{
    if (node->kind == EXPRESSION_CALL && !call_is_shared(node))
        return node->name;
    if (node->kind == EXPRESSION_CAST && node->type->type != TYPE_DATE &&
        node->type->type != TYPE_FLOAT64 && node->arguments[0]->kind != EXPRESSION_LITERAL)
        return "CAST";
    const char *found = NULL;
    for (size_t i = 0; !found && i < node->argument_count; i++)
        found = find_difference(node->arguments[i]);
    return found;
}

static lks_status add_rule(rule_reader *self, const char *kind, lks_str name, lks_str sql)
{
    const char *text = arena_copy(self->memory, sql.data, sql.size);
    row_rule rule = {.name = arena_format(self->memory, "the %s \"%.*s\" (%s)", kind,
                                          STR_SHOWN(name), text ? text : "")};
    if (!text || !rule.name)
        return FAIL_MEMORY(self->error);
    lks_status status = filter_parse(text, NULL, self->memory, &rule.test, NULL);
    if (status == LKS_ERROR_MEMORY)
        return FAIL_MEMORY(self->error);
    const char *difference = status != LKS_OK     ? "syntax"
                             : strchr(text, '\\') ? "backslash"
                                                  : find_difference(rule.test);
    if (difference)
        return FAIL(self->error, LKS_ERROR_UNSUPPORTED,
                    "lakesift cannot check %s as Spark would, because of its %s", rule.name,
                    difference);
    TRY_PUSH(self->memory, self->rules, self->count, rule, self->error);
    return LKS_OK;
}

static lks_status add_invariant(rule_reader *self, lks_str column, lks_str document)
{
    json_reader reader = {0};
    const json *root = NULL;
    lks_status status = json_parse(&reader, document, NULL, &root, self->error);
    if (status == LKS_OK)
        status = add_rule(self, "invariant of", column,
                          json_get_string(json_get(root, "expression"), "expression"));
    json_reader_free(&reader);
    return status;
}

static lks_status fail_computed(const rule_reader *self, lks_str column, const char *feature)
{
    return FAIL(self->error, LKS_ERROR_UNSUPPORTED,
                "column \"%.*s\" needs the writer feature \"%s\", which lakesift lacks",
                STR_SHOWN(column), feature);
}

/* `given` has the fields of the struct `type` that the rows have, and may be NULL. */
static lks_status read_fields(rule_reader *self, const json *type, const field *given)
{
    for (const json *member = json_first(json_get(type, "fields")); member; member = member->next) {
        const json *metadata = json_get(member, "metadata");
        lks_str name = json_get_string(member, "name");
        const field *own = NULL;
        if (given && json_get(metadata, "CURRENT_DEFAULT")) {
            const char *wanted = arena_copy(self->memory, name.data, name.size);
            TRY_ALLOC(wanted, self->error);
            TRY(field_find_child(given, wanted, &own, self->error));
            if (!own)
                return fail_computed(self, name, "allowColumnDefaults");
        }
        if (json_get(metadata, "delta.generationExpression"))
            return fail_computed(self, name, "generatedColumns");
        if (json_get(metadata, "delta.identity.start") || json_get(metadata, "delta.identity.step"))
            return fail_computed(self, name, "identityColumns");
        lks_str invariant = json_get_string(metadata, "delta.invariants");
        if (invariant.data)
            TRY(add_invariant(self, name, invariant));
        TRY(read_fields(self, json_get(member, "type"), NULL));
    }
    return LKS_OK;
}

lks_status settings_read_rules(const json *metadata, const field *columns, arena *memory,
                               const row_rule **rules, size_t *count, lks_error *error)
{
    rule_reader self = {memory, .error = error};
    const size_t skip = strlen(CONSTRAINT_PREFIX);
    for (const json *entry = json_first(json_get(metadata, "configuration")); entry;
         entry = entry->next) {
        if (str_starts_with(entry->key, CONSTRAINT_PREFIX))
            TRY(add_rule(&self, "CHECK constraint",
                         (lks_str){entry->key.data + skip, entry->key.size - skip}, entry->text));
    }
    json_reader reader = {0};
    const json *schema = NULL;
    lks_status status =
        json_parse(&reader, json_get_string(metadata, "schemaString"), NULL, &schema, error);
    if (status == LKS_OK)
        status = read_fields(&self, schema, columns);
    json_reader_free(&reader);
    *rules = self.rules;
    *count = self.count;
    return status;
}
