/* A table of orders whose every value follows from its id, and ways to read a query's result.
 *
 *   id     int64, from 0, in the order of the rows
 *   kind   string: "kind" and id % 5, but null where that is 4
 *   score  int64: order_score(id), which differs in every row
 *   note   string: "note number " and the score
 *   ts     timestamp: `id` minutes after 1970
 *   part   partition: id / ORDERS_PER_PART */
#ifndef LKS_TESTS_ORDERS_H
#define LKS_TESTS_ORDERS_H

#include "lakesift/query.h"

enum { ORDER_COUNT = 60000, ORDERS_PER_PART = 20000, ORDERS_PER_ROW_GROUP = 5000 };

static inline int64_t order_score(int64_t id)
{
    return id * 7919 % ORDER_COUNT;
}

/* For cmocka_run_group_tests: `*state` is a memory store with the folder "orders". */
int orders_set_up(void **state);
int orders_tear_down(void **state);

/* A query on the table, which it alone keeps open. A `memory_limit` of 0 is the default. */
lks_query *orders_query(lks_store *store, size_t threads, uint64_t memory_limit);

/* Adds the int64 values in a batch's first column to `numbers`, and releases the batch. */
void take_numbers(struct ArrowArray *rows, int64_t *numbers, size_t *count);

/* The same for all of a stream, or of a query. Returns the failure that ended it, if any. */
lks_status stream_numbers(struct ArrowArrayStream *stream, int64_t *numbers, size_t *count,
                          lks_error *error);
lks_status query_numbers(lks_query *query, int64_t *numbers, size_t *count, lks_error *error);

#endif
