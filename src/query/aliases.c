#include "query/aliases.h"

typedef struct expansion {
    item_list known; /* the items that may be named; their own aliases are expanded already */
    const field *schema;
    arena *memory;
    lks_error *error;
} expansion;

static lks_status expand_name(const expansion *self, const expression **node)
{
    const lks_operand *name = &(*node)->column;
    const field *column;
    if (name->depth != 1 || name->allow_missing)
        return LKS_OK;
    TRY(field_find_child(self->schema, name->path[0], &column, self->error));
    const item *match = NULL;
    for (size_t i = 0; !column && i < self->known.count; i++) {
        const item *entry = &self->known.items[i];
        if (!entry->alias || !entry->value || !names_match_any_case(entry->alias, name->path[0]))
            continue;
        if (match)
            return FAIL(self->error, LKS_ERROR_QUERY, "two items are called \"%s\"", entry->alias);
        match = entry;
    }
    *node = match ? match->value : *node;
    return LKS_OK;
}

static lks_status expand(const expansion *self, const expression **node)
{
    if ((*node)->kind == EXPRESSION_COLUMN)
        return expand_name(self, node);
    expression copy = **node;
    if (copy.argument_count == 0 || copy.kind == EXPRESSION_CALLBACK)
        return LKS_OK;
    const expression **arguments = ARENA_NEW(self->memory, const expression *, copy.argument_count);
    TRY_ALLOC(arguments, self->error);
    bool has_changed = false;
    for (size_t i = 0; i < copy.argument_count; i++) {
        arguments[i] = copy.arguments[i];
        TRY(expand(self, &arguments[i]));
        has_changed |= arguments[i] != copy.arguments[i];
    }
    copy.arguments = arguments;
    return has_changed ? expression_make(&copy, self->memory, node, self->error) : LKS_OK;
}

lks_status filter_expand_aliases(const expression **filter, const text_list *select,
                                 const field *schema, arena *memory, lks_error *error)
{
    item_list items;
    TRY(items_parse(select, CLAUSE_SELECT, schema, memory, &items, error));
    expansion self = {{items.items, 0}, schema, memory, error};
    for (; self.known.count < items.count; self.known.count++) {
        if (items.items[self.known.count].value)
            TRY(expand(&self, &items.items[self.known.count].value));
    }
    return expand(&self, filter);
}
