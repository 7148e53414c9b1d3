/* A query bound to a schema: what to scan, and what each operator after the scan does. */
#ifndef LKS_QUERY_SHAPE_H
#define LKS_QUERY_SHAPE_H

#include "operator/aggregate/aggregate.h"
#include "operator/sort/row_order.h"
#include "query/query.h"
#include "query/run.h"

/* The members are in the order in which they apply. */
typedef struct query_shape {
    column_set columns; /* the filter's come first */
    size_t filter_column_count;
    const predicate *filter;
    scan_output *outputs;
    size_t output_count;

    bool is_grouped;
    aggregation grouping;
    const bound_expression *having; /* optional; of the groups' columns */

    const bound_expression *
        *terms; /* of the outputs or the groups: the shown ones, then other sort keys */
    size_t term_count, shown_count;
    sort_key *order; /* of `terms` */
    size_t order_count;
    bool uses_positions; /* the select list has `#2`, which depends on the columns before it */
    bool drops_repeats;  /* a distinct that grouping has not done */
    const bound_expression *
        *picks; /* of the shown columns, one for each of `result`; NULL is those as they are */
    field result;
    column_ref *sources; /* what each of `result` shows unchanged; the depth is 0 if nothing */
} query_shape;

/* The schema includes `_file`. With `options->columns`, the spec's `keep` is ignored. */
lks_status shape_bind(query_shape *shape, const query_spec *spec, const run_options *options,
                      bind_options binding, arena *memory, lks_error *error);

typedef enum { USES_ROWS, USES_ROW_COUNTS, USES_ONE_COUNT } row_use;

/* From the text alone: whether the only aggregate is count(*), and whether that is the whole
 * result. `counts_result` says that only the number of result rows is wanted. */
row_use spec_row_use(const query_spec *spec, bool counts_result, arena *memory);

#endif
