/* The categories of a column. Parquet has no place for their order but the dictionary
 * pages, from which Arrow readers take it. So every chunk of such a column gets all the entries, in
 * order, whichever it uses. A list may be used from many threads. */
#ifndef LKS_PARQUET_WRITE_CATEGORIES_H
#define LKS_PARQUET_WRITE_CATEGORIES_H

#include "parquet/write/dictionary.h"

typedef struct category_list {
    mutex lock;
    leaf_values entries; /* distinct strings or binary values */
    bool is_optional;    /* they are unordered, so a chunk with other values keeps its dictionary */
} category_list;

void category_list_init(category_list *list, memory_pool *memory);
void category_list_free(category_list *list);

/* These add entries so that the orders of both sides hold, and fail with LKS_ERROR_SCHEMA if no
 * order can do that. Nulls and repeats are left out. `other` must not be in use elsewhere. */
lks_status category_list_add(category_list *list, const vector *entries, lks_error *error);
lks_status category_list_merge(category_list *list, const category_list *other, lks_error *error);

/* Makes the list the dictionary of a chunk of `value_count` values that has one of its own. */
lks_status category_list_recode(category_list *list, coded_values *coded, size_t value_count,
                                lks_error *error);

#endif
