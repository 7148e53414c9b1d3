/* The items of select, group-by and order-by lists. */
#ifndef LKS_QUERY_ITEMS_H
#define LKS_QUERY_ITEMS_H

#include "expr/filter.h"
#include "operator/accumulator.h"
#include "query/query.h"

typedef enum { CLAUSE_SELECT, CLAUSE_GROUP_BY, CLAUSE_ORDER_BY } clause;

typedef struct item {
    aggregate_function function;
    lks_operand operand; /* none for `*`, count(*) and a number */
    bool as_date;        /* date(...) rather than date_trunc */
    bool is_star;
    size_t ordinal; /* from 1: it stands for that item of the select list */
    const char *alias;
    bool descending, nulls_first;
    const char *text; /* where it was written; NULL if it was not parsed */
    size_t offset;

    column_ref column;  /* once resolved */
    const char *name;   /* likewise: the alias, or else its usual spelling */
    const field *shape; /* as in wanted_column */
} item;

typedef struct item_list {
    item *items;
    size_t count;
} item_list;

/* Text that is exactly the name of one of the schema's columns is that column. */
lks_status items_parse(const text_list *texts, clause kind, const field *schema, arena *memory,
                       item_list *list, lks_error *error);

/* Takes a column, a truncated column or an aggregate. */
lks_status item_parse(lexer *tokens, item *result, lks_error *error);

/* Whether a call of an aggregate comes next. */
bool lexer_at_aggregate(const lexer *tokens);

/* Sets its column and name. */
lks_status item_resolve(item *entry, const field *schema, arena *memory, lks_error *error);

/* Points a failure's message at the item. Returns `status`. */
lks_status item_blame(const item *entry, lks_status status, lks_error *error);

const char *aggregate_name(aggregate_function function);

#endif
