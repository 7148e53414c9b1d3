/* The items of select, group-by and order-by lists. */
#ifndef LKS_QUERY_ITEMS_H
#define LKS_QUERY_ITEMS_H

#include "expr/syntax/parser.h"
#include "query/query.h"

typedef enum { CLAUSE_SELECT, CLAUSE_GROUP_BY, CLAUSE_ORDER_BY } clause;

typedef struct item {
    const expression *value; /* NULL for a star, or if it has only a `column` */
    bool is_star;
    bool is_all;                 /* GROUP BY ALL or ORDER BY ALL */
    size_t ordinal;              /* from 1: it stands for that item of the select list */
    size_t position;             /* from 1: it is `#2` in a select list, and has no `value` */
    const expression **excluded; /* the columns that a star leaves out */
    size_t excluded_count;
    const char *alias;
    bool descending, nulls_first;

    column_ref column;  /* once resolved, if it is a column as it is */
    const char *name;   /* likewise: the alias, or else its usual spelling */
    const field *shape; /* as in wanted_column */
    bool is_binding;    /* so its own name, within it, is not an alias */
} item;

typedef struct item_list {
    item *items;
    size_t count;
} item_list;

/* Text that is exactly the name of one of the schema's columns is that column. */
lks_status items_parse(const text_list *texts, clause kind, const field *schema, arena *memory,
                       item_list *list, lks_error *error);

/* Takes one item, but not an alias that has no AS. */
lks_status item_parse(parser *input, clause kind, item *result);

/* Sets its column and name. A name that is no column is left for binding, as it may be an alias. */
lks_status item_resolve(item *entry, const field *schema, arena *memory, lks_error *error);

#endif
