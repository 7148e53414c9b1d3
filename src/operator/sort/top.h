/* Finding the first rows in some order while reading as little as possible. */
#ifndef LKS_OPERATOR_SORT_TOP_H
#define LKS_OPERATOR_SORT_TOP_H

#include "operator/sort/row_order.h"
#include "operator/source.h"

typedef struct top_spec {
    row_order order; /* its columns are `terms`; with no keys, position alone decides */
    const bound_expression *const *terms; /* of the request's outputs */
    uint64_t count;                       /* one or more */
    bool from_end;                        /* the last rows in that order, rather than the first */
    /* Optional, for a table that knows its files' bounds: the files that may pass `filter`. */
    lks_status (*choose_files)(void *argument, const predicate *filter, const scan_file **files,
                               size_t *count, lks_error *error);
    void *argument;
    row_source **joiner; /* optional, and may be left as it is: see request_keep_top_rows */
} top_spec;

/* Narrows `request`, which has no offset or limit, to rows that include the top ones: as a rule, to
 * those alone. It reads only the keys and the filter's columns, from the most promising row groups
 * first, and skips whatever cannot beat the rows found so far. */
lks_status narrow_to_top(scan_request *request, const top_spec *spec,
                         const operator_setting *setting, lks_error *error);

#endif
