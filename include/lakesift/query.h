/* Building and running queries. A builder copies its arguments. Its failure is kept, and reported
 * by the call that runs the query. A query may be run any number of times. */
#ifndef LAKESIFT_QUERY_H
#define LAKESIFT_QUERY_H

#include "lakesift/stats.h"
#include "lakesift/table.h"

typedef struct lks_query lks_query;
typedef struct lks_filter lks_filter;

/* Returns NULL when out of memory, which every other call accepts and the running call reports. */
LKS_API lks_query *lks_query_new(lks_table *table);

/* Streams that the query started live on. */
LKS_API void lks_query_free(lks_query *query);

/* Repeated filters are ANDed. Each `?` in `text` takes the next of `params`. */
LKS_API void lks_query_where(lks_query *query, const lks_filter *filter);
LKS_API void lks_query_where_text(lks_query *query, const char *text);
LKS_API void lks_query_where_params(lks_query *query, const char *text, const lks_value *params,
                                    size_t param_count);

/* Adds to the result's columns; without any, it has them all. Text that is exactly a column's name
 * is that column. Otherwise it is a list such as `id, who.city, sum(price) AS total`. */
LKS_API void lks_query_select(lks_query *query, const char *text);
LKS_API void lks_query_group_by(lks_query *query, const char *text);
LKS_API void lks_query_having(lks_query *query, const char *text);
LKS_API void lks_query_order_by(lks_query *query, const char *text);
LKS_API void lks_query_distinct(lks_query *query);
LKS_API void lks_query_limit(lks_query *query, uint64_t rows);
LKS_API void lks_query_offset(lks_query *query, uint64_t rows);

/* Switches a skipping stage on or off. The answer stays the same. */
LKS_API void lks_query_use_stage(lks_query *query, lks_stage stage, bool enabled);

/* Each run fails with LKS_ERROR_DEADLINE once it has taken this long. */
LKS_API void lks_query_timeout(lks_query *query, uint64_t milliseconds);
LKS_API void lks_query_on_progress(lks_query *query, lks_progress_callback callback,
                                   void *argument);

/* Stops the query's runs, present and future. It may be called from any thread. */
LKS_API void lks_query_cancel(lks_query *query);

/* Plans the query and starts a lazy stream of its rows. */
LKS_API lks_status lks_query_arrow(lks_query *query, struct ArrowArrayStream *stream,
                                   lks_error *error);

/* The status and message behind the failure of a stream from lks_query_arrow. */
LKS_API lks_status lks_stream_error(struct ArrowArrayStream *stream, lks_error *error);

/* The number of rows that the stream would have. */
LKS_API lks_status lks_query_count(lks_query *query, uint64_t *count, lks_error *error);

LKS_API lks_status lks_query_schema(lks_query *query, struct ArrowSchema *schema, lks_error *error);

/* Runs the query, drops its rows, and draws the funnel. Free `text` with lks_free. */
LKS_API lks_status lks_query_explain(lks_query *query, char **text, lks_error *error);

/* The figures of the latest run so far. It may be called from any thread. */
LKS_API void lks_query_stats(lks_query *query, lks_stats *stats);

/* What the user should know of the latest run, such as skipped files that are not Parquet, or a
 * partition missed by letter case alone. NULL past the last; valid until the next run. */
LKS_API const char *lks_query_warning(lks_query *query, size_t index);

#endif
