#include "record/c_type.h"

#include <stdlib.h>

typedef enum { RULE_WRITE_AS, RULE_READ_AS, RULE_READ_BY, RULE_REPLACE } rule_kind;

typedef struct rule {
    rule_kind kind;
    const lks_c_type *type;
    lks_column_type stored;
    lks_type_chooser choose;
    void *argument;
    const struct rule *earlier;
} rule;

struct lks_registry {
    const lks_registry *parent;
    const rule *latest;
    arena memory;
};

lks_status lks_registry_open(lks_registry **registry, const lks_registry *parent, lks_error *error)
{
    TRY_GIVEN(registry, error);
    TRY_ALLOC(*registry = calloc(1, sizeof **registry), error);
    (*registry)->parent = parent;
    return LKS_OK;
}

void lks_registry_close(lks_registry *registry)
{
    if (registry)
        arena_free(&registry->memory);
    free(registry);
}

static lks_status add_rule(lks_registry *registry, rule added, lks_error *error)
{
    TRY_GIVEN(registry, error);
    if (added.kind != RULE_READ_BY)
        TRY(c_type_check(added.type, 0, error));
    TRY(CHECK_RESERVED(lks_column_type, &added.stored, error));
    added.earlier = registry->latest;
    const rule *kept = arena_copy(&registry->memory, &added, sizeof added);
    TRY_ALLOC(kept, error);
    registry->latest = kept;
    return LKS_OK;
}

lks_status lks_registry_write_as(lks_registry *registry, const lks_c_type *type,
                                 lks_column_type stored, lks_error *error)
{
    return add_rule(registry, (rule){.kind = RULE_WRITE_AS, .type = type, .stored = stored}, error);
}

lks_status lks_registry_read_as(lks_registry *registry, lks_type_id id, const lks_c_type *type,
                                lks_error *error)
{
    return add_rule(registry, (rule){.kind = RULE_READ_AS, .type = type, .stored.id = id}, error);
}

lks_status lks_registry_read_by(lks_registry *registry, lks_type_chooser choose, void *argument,
                                lks_error *error)
{
    if (!choose)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the function that chooses types is NULL");
    return add_rule(registry, (rule){.kind = RULE_READ_BY, .choose = choose, .argument = argument},
                    error);
}

lks_status lks_registry_replace(lks_registry *registry, const lks_c_type *type, lks_error *error)
{
    return add_rule(registry, (rule){.kind = RULE_REPLACE, .type = type}, error);
}

static bool is_namesake(const lks_c_type *a, const lks_c_type *b)
{
    return a && b && a->name && b->name && a->size == b->size && strcmp(a->name, b->name) == 0;
}

static const rule *find_rule(const lks_registry *registry, rule_kind kind, const lks_c_type *type)
{
    for (; registry; registry = registry->parent) {
        for (const rule *each = registry->latest; each; each = each->earlier) {
            if (each->kind == kind && is_namesake(each->type, type))
                return each;
        }
    }
    return NULL;
}

const lks_c_type *registry_resolve(const lks_registry *registry, const lks_c_type *type,
                                   const lks_c_type *outer)
{
    const rule *found = is_namesake(type, outer) ? NULL : find_rule(registry, RULE_REPLACE, type);
    return found ? found->type : type;
}

lks_column_type registry_stored_type(const lks_registry *registry, const lks_c_type *type)
{
    const rule *found = find_rule(registry, RULE_WRITE_AS, type);
    return found ? found->stored : type->stored;
}

const lks_c_type *registry_chosen_type(const lks_registry *registry, const lks_field *column,
                                       const char *path)
{
    for (; registry; registry = registry->parent) {
        for (const rule *each = registry->latest; each; each = each->earlier) {
            const lks_c_type *chosen =
                each->kind == RULE_READ_BY ? each->choose(each->argument, column, path) : NULL;
            if (chosen)
                return chosen;
            if (each->kind == RULE_READ_AS && each->stored.id == column->type.id)
                return each->type;
        }
    }
    return NULL;
}
