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
 * is that column. Otherwise it is a list such as `id, who.city, price * 2 AS total`, in which
 * the item `#2` is the second of the columns that `*` gives. */
LKS_API void lks_query_select(lks_query *query, const char *text);

/* Adds keys, such as `region, date(ts)`. Groups come in the order of their first rows. */
LKS_API void lks_query_group_by(lks_query *query, const char *text);

/* A filter on groups, such as `total > 100 AND count(*) > 1`. Repeated calls are ANDed. */
LKS_API void lks_query_having(lks_query *query, const char *text);

/* Adds keys, such as `ts DESC NULLS FIRST, id`. Nulls come last by default, in either direction,
 * and rows that tie keep their order. */
LKS_API void lks_query_order_by(lks_query *query, const char *text);

/* Adds the clauses of one SELECT statement, with the next of `params` for each `?`. The query reads
 * its own table, whichever the statement names. */
LKS_API void lks_query_sql(lks_query *query, const char *text, const lks_value *params,
                           size_t param_count);

/* The path or URI after a statement's FROM, to open a table with. Free it with lks_free. */
LKS_API lks_status lks_sql_table(const char *text, char **uri, lks_error *error);

LKS_API void lks_query_distinct(lks_query *query);
LKS_API void lks_query_limit(lks_query *query, uint64_t rows);
LKS_API void lks_query_offset(lks_query *query, uint64_t rows);

/* lks_query_limit, unless the query's limit is already lower. */
LKS_API void lks_query_head(lks_query *query, uint64_t rows);

/* Every batch of the query's streams has this many rows, except that the last may have fewer. With
 * 0, batches come as they are read, which copies nothing. Splits do not keep it. */
LKS_API void lks_query_batch_rows(lks_query *query, uint64_t rows);

/* Gives the query the columns and types of lks_table_schema, rather than those of the files that
 * its filter leaves. In a plain folder that takes every footer. */
LKS_API void lks_query_use_table_schema(lks_query *query);

/* Whether lks_query_limit or a statement's LIMIT has bounded the number of rows. */
LKS_API bool lks_query_has_limit(const lks_query *query);

typedef enum lks_string_layout {
    LKS_STRINGS_PLAIN,     /* utf8 and binary */
    LKS_STRINGS_VIEW,      /* utf8_view and binary_view */
    LKS_STRINGS_DICTIONARY /* int32 indices into each batch's distinct values */
} lks_string_layout;

/* How the result's top-level string and binary columns leave as Arrow. */
LKS_API void lks_query_string_layout(lks_query *query, lks_string_layout layout);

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

/* lks_query_arrow that never blocks: the stream plans the query when it is first used. */
LKS_API lks_status lks_query_start(lks_query *query, struct ArrowArrayStream *stream,
                                   lks_error *error);

/* `get_next` without blocking, for event loops. When `*ready` comes back true, `array` is the next
 * batch, or is marked released at the end. Otherwise `on_ready` is called once, on another thread,
 * as soon as it is worth trying again. It should only wake the loop, and must not use the stream.
 * It is never called after the stream's release has returned. */
LKS_API lks_status lks_stream_try_next(struct ArrowArrayStream *stream, struct ArrowArray *array,
                                       bool *ready, void (*on_ready)(void *argument),
                                       void *argument, lks_error *error);

/* Makes a query's stream give its variants, at any depth, as JSON text. Their fields have the
 * metadata key `lakesift:variant`. Call it before asking the stream for its schema or rows. */
LKS_API lks_status lks_stream_variants_as_json(struct ArrowArrayStream *stream, lks_error *error);

/* The files' footer key `pandas` as it holds for the columns of a query's stream, or NULL if the
 * first file has none. The entry of a categorical of strings also has the array `categories` or
 * `ordered_categories`. It fails with LKS_ERROR_SCHEMA if the files contradict each other. Call it
 * before asking the stream for rows, and free `*text` with lks_free. */
LKS_API lks_status lks_stream_pandas_metadata(struct ArrowArrayStream *stream, char **text,
                                              lks_error *error);

/* The status and message behind the failure of a query's stream. */
LKS_API lks_status lks_stream_error(struct ArrowArrayStream *stream, lks_error *error);

/* The number of rows that the stream would have. */
LKS_API lks_status lks_query_count(lks_query *query, uint64_t *count, lks_error *error);

/* Whether the stream would have a row. It stops at the first. */
LKS_API lks_status lks_query_any(lks_query *query, bool *answer, lks_error *error);

/* Whether `test` is true, rather than false or null, of every row that passes the query's
 * filters. It stops at the first that fails. The query must not group, limit or offset its rows. */
LKS_API lks_status lks_query_all(lks_query *query, const lks_filter *test, bool *answer,
                                 lks_error *error);
LKS_API lks_status lks_query_all_text(lks_query *query, const char *test, const lks_value *params,
                                      size_t param_count, bool *answer, lks_error *error);

/* With no row, the plain forms fail with LKS_ERROR_NOT_FOUND, and the others succeed. A second row
 * fails both forms of SINGLE with LKS_ERROR_QUERY. */
typedef enum lks_pick {
    LKS_PICK_FIRST = 1,
    LKS_PICK_FIRST_OR_NONE,
    LKS_PICK_LAST,
    LKS_PICK_LAST_OR_NONE,
    LKS_PICK_SINGLE,
    LKS_PICK_SINGLE_OR_NONE
} lks_pick;

/* Finds one row of the result, reading no more than that takes. `stream` holds it, or no row. */
LKS_API lks_status lks_query_pick(lks_query *query, lks_pick pick, struct ArrowArrayStream *stream,
                                  lks_error *error);

/* One aggregate, such as `sum(price)`, of the rows that pass the query's filters. The query must
 * not group, limit or offset its rows. Free `*result` with lks_free. */
LKS_API lks_status lks_query_aggregate(lks_query *query, const char *text, lks_value **result,
                                       lks_error *error);

/* A lazy stream with a row for each column of the table, over the rows that pass the query's
 * filters: name, type, count, nulls, distinct, min, max, mean, q25, median and q75. Bounds and
 * quartiles are text. Each row is a run of its own, which lks_query_stats does not report. The
 * query must not group, limit or offset its rows. */
LKS_API lks_status lks_query_describe(lks_query *query, struct ArrowArrayStream *stream,
                                      lks_error *error);

LKS_API lks_status lks_query_schema(lks_query *query, struct ArrowSchema *schema, lks_error *error);

/* Runs the query, drops its rows, and draws the funnel. Free `text` with lks_free. */
LKS_API lks_status lks_query_explain(lks_query *query, char **text, lks_error *error);

/* The figures of the latest run so far. It may be called from any thread. */
LKS_API void lks_query_stats(lks_query *query, lks_stats *stats);

/* What the user should know of the latest run, such as skipped files that are not Parquet, or a
 * partition missed by letter case alone. NULL past the last; valid until the next run. */
LKS_API const char *lks_query_warning(lks_query *query, size_t index);

/* Has each run's own warnings told to `callback`, once each, on the thread that plans it or takes
 * its rows. Use it where several threads run one query. */
LKS_API void lks_query_on_warning(lks_query *query,
                                  void (*callback)(void *argument, const char *text),
                                  void *argument);

#endif
