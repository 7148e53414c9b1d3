/* A *predicate* is a filter bound to a schema: a tree of AND and OR whose *leaves* are single
 * tests. It answers two questions. Given rows, which pass (test_rows.c)? Given only *bounds*,
 * such as a minimum and a maximum, do none, some or all pass (test_bounds.c)? That *verdict*
 * prunes partitions, files, row groups and pages alike.
 *
 * NOT has been pushed into the leaves, so a node only ever answers "is it true?": false and null
 * are alike. A predicate does not change, and may be used from many threads. */
#ifndef LKS_EXPR_PREDICATE_PREDICATE_H
#define LKS_EXPR_PREDICATE_PREDICATE_H

#include "base/os.h"
#include "column/names.h"
#include "column/vector.h"
#include "expr/syntax/tree.h"
#include "text/time_zone.h"

typedef enum {
    PREDICATE_FALSE,
    PREDICATE_TRUE,
    PREDICATE_AND,
    PREDICATE_OR,
    PREDICATE_TEST,   /* a leaf */
    PREDICATE_UNKNOWN /* a leaf on a column that the schema does not have yet */
} predicate_kind;

typedef struct predicate {
    predicate_kind kind;
    const struct predicate *const *children; /* of AND and OR, two or more, of another kind */
    size_t child_count;
    const size_t *slots; /* the distinct columns that this node and those below it read */
    size_t slot_count;
    bool is_pure;        /* it holds no callback and cannot fail, so it may run on any values */
    bool may_fail;       /* it must not run on rows that the tests to its left rule out */
    bool is_computed;    /* a leaf at or below it works out an expression */
    bool tests_equality; /* a leaf at or below it could use `bounds.may_contain` */
    const struct column_test *test; /* of a leaf */
} predicate;

/* What time it is for a whole run. */
typedef struct query_clock {
    int64_t now_micros;
    const time_zone *zone; /* of literals and the calendar; NULL is UTC */
} query_clock;

static inline query_clock query_clock_now(const time_zone *zone)
{
    return (query_clock){os_wall_micros(), zone};
}

typedef struct bind_options {
    lks_context *context;
    query_clock clock;
    const field *schema;
    bool allow_unknown; /* a column that the schema lacks gives PREDICATE_UNKNOWN, not an error */
    bool partitions_ignore_case;
} bind_options;

/* Binds `filter`, or NULL for all rows, and adds the columns that it reads to `columns`. */
lks_status predicate_bind(const expression *filter, const bind_options *options,
                          column_set *columns, arena *memory, const predicate **result,
                          lks_error *error);

/* Leaves made directly, for a column that is not nested and under its own collation. `kind` is one
 * of LKS_FILTER_EQ to LKS_FILTER_GE, and `scalar`, which is copied, is not null. */
lks_status predicate_compare(size_t slot, const field *column, lks_filter_kind kind,
                             const value *scalar, arena *memory, const predicate **result,
                             lks_error *error);
lks_status predicate_is_null(size_t slot, const field *column, bool is_null, arena *memory,
                             const predicate **result, lks_error *error);

const predicate *predicate_constant(bool truth);

/* The AND or OR of `parts`, which it shares. It flattens, and folds TRUE and FALSE. */
lks_status predicate_combine(predicate_kind kind, const predicate *const *parts, size_t count,
                             arena *memory, const predicate **result, lks_error *error);

typedef enum { MATCHES_NONE, MATCHES_SOME, MATCHES_ALL } verdict;

/* Judges rows from their bounds, indexed by slot. Only the predicate's own slots are read. On
 * `bounds_of_constant`, a pure leaf that is not computed never says SOME. */
verdict predicate_test_bounds(const predicate *filter, const bounds *by_slot);

/* The part of `filter` that the bounds leave undecided, or TRUE or FALSE. It shares the leaves and
 * the unchanged nodes of `filter`. */
lks_status predicate_simplify(const predicate *filter, const bounds *by_slot, arena *memory,
                              const predicate **result, lks_error *error);

/* One thread's working memory. It also remembers each leaf's answers for the entries of the last
 * dictionary that the leaf met, and holds a reference to that dictionary. */
typedef struct evaluator evaluator;

lks_status evaluator_new(evaluator **result, lks_context *context, lks_error *error);
void evaluator_free(evaluator *state);

/* Sets bit i of `matches` to whether `filter` is true of row i. The vectors are indexed by slot,
 * have `row_count` rows each, and may be coded. They and `matches` have a buffer's slack. */
lks_status predicate_test_rows(const predicate *filter, const vector *const *by_slot,
                               size_t row_count, evaluator *state, uint8_t *matches,
                               lks_error *error);

#endif
