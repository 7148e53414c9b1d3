/* The select list's aliases in a filter, which is bound before that list and apart from it. */
#ifndef LKS_QUERY_ALIASES_H
#define LKS_QUERY_ALIASES_H

#include "query/items.h"

/* Puts an alias's expression in place of each name that is no column of `schema`. `*filter` stays
 * the same node if there is none. */
lks_status filter_expand_aliases(const expression **filter, const text_list *select,
                                 const field *schema, arena *memory, lks_error *error);

#endif
