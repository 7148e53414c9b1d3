/* Filters as trees, for callers who would rather not write text. A tree is plain data: build it
 * with initialisers, with the typed macros, or with the functions at the end of this file.
 * lks_query_where copies all of it except collations and callbacks' arguments. */
#ifndef LAKESIFT_FILTER_H
#define LAKESIFT_FILTER_H

#include "lakesift/value.h"

/* An order on strings or binary other than that of their bytes. It must outlive the tables and
 * queries that use it. A stored index is used only under the same name and version, so raise the
 * version whenever the order changes. */
typedef struct lks_collation {
    const char *name;
    uint32_t version;
    /* Negative, zero or positive. It must be a total order, and is called from many threads. */
    int (*compare)(void *argument, lks_bytes a, lks_bytes b);
    void *argument;
    void *reserved[2];
} lks_collation;

/* Orders UTF-8 text by code point after mapping each to one case. */
LKS_API const lks_collation *lks_collation_ignore_case(void);

typedef enum lks_verdict { LKS_MATCHES_NONE, LKS_MATCHES_SOME, LKS_MATCHES_ALL } lks_verdict;

/* What is known of a column over a file, a row group or a page. */
typedef struct lks_bounds {
    lks_value min, max; /* of the values other than null and NaN; LKS_VALUE_NULL is unknown */
    bool may_have_nulls, may_have_nans;
    bool all_nulls;
    uint64_t reserved[2];
} lks_bounds;

/* The caller's own test. Both functions get one item for each of `columns`, valid during the call,
 * and are called from many threads, in no order. */
typedef struct lks_filter_callback {
    const char *const *columns;
    size_t column_count;
    bool (*test_row)(void *argument, const lks_value *values);
    /* Optional; lets row groups and pages be skipped. When in doubt, say LKS_MATCHES_SOME. */
    lks_verdict (*test_bounds)(void *argument, const lks_bounds *bounds);
    void *argument;
} lks_filter_callback;

/* Weeks start on Monday, and days at midnight UTC. */
typedef enum lks_period {
    LKS_PERIOD_NONE = 0,
    LKS_PERIOD_MICROSECOND,
    LKS_PERIOD_MILLISECOND,
    LKS_PERIOD_SECOND,
    LKS_PERIOD_MINUTE,
    LKS_PERIOD_HOUR,
    LKS_PERIOD_DAY,
    LKS_PERIOD_WEEK,
    LKS_PERIOD_MONTH,
    LKS_PERIOD_QUARTER,
    LKS_PERIOD_YEAR
} lks_period;

/* A column that a filter reads. Give `name` or `path`. */
typedef struct lks_operand {
    const char *name;        /* exactly a column's name, or else text such as `who.city` */
    const char *const *path; /* a column's name, then those of fields within it, unquoted */
    size_t depth;
    lks_period truncate;        /* of a date or timestamp: take the start of its period */
    bool allow_missing;         /* a column that no file has is null, not an error */
    bool indexed;               /* give it a value index on first use: see lakesift/index.h */
    const char *partition_type; /* optional, such as "int32": declares the folder key `name` */
    void *reserved[2];
} lks_operand;

typedef enum lks_filter_kind {
    LKS_FILTER_AND = 0, /* of `children`; of none, it is true */
    LKS_FILTER_OR,      /* of none, it is false */
    LKS_FILTER_NOT,     /* of one child */
    LKS_FILTER_EQ,      /* these six take one value, or none and `other` */
    LKS_FILTER_NE,
    LKS_FILTER_LT,
    LKS_FILTER_LE,
    LKS_FILTER_GT,
    LKS_FILTER_GE,
    LKS_FILTER_BETWEEN, /* two values, both included */
    LKS_FILTER_IN,      /* any number of values */
    LKS_FILTER_IS_NULL,
    LKS_FILTER_LIKE,        /* a pattern, and optionally its escape character as a second string */
    LKS_FILTER_STARTS_WITH, /* one value, in which `%` and `_` mean themselves */
    LKS_FILTER_CALLBACK,
    LKS_FILTER_NULL,   /* neither true nor false, with or without NOT */
    LKS_FILTER_IS_TRUE /* of one child; false where that is null */
} lks_filter_kind;

typedef struct lks_filter lks_filter;

/* Members that a kind does not use are zero. */
struct lks_filter {
    lks_filter_kind kind;
    lks_operand column, other;
    const lks_value *values;
    size_t value_count;
    lks_value inline_values[2];     /* stand for `values` when that is NULL */
    bool ignore_case;               /* of strings; it makes LIKE into ILIKE */
    const lks_collation *collation; /* NULL is the column's own */
    const lks_filter *const *children;
    size_t child_count;
    lks_filter_callback callback;
    const char *problem; /* if set, a query with this filter fails with this message */
    const void *source;  /* unused */
    void *reserved[4];
};

/* Builders, for C++ and for bindings. They copy their names and values, and take over the filters
 * that they are given, which must be builders' results. Out of memory gives NULL, which they pass
 * on and lks_query_where reports. Mistakes such as a wrong type are reported by the query. */

LKS_API lks_filter *lks_filter_compare(const char *column, lks_filter_kind kind,
                                       const lks_value *value);
LKS_API lks_filter *lks_filter_compare_columns(const char *column, lks_filter_kind kind,
                                               const char *other);
LKS_API lks_filter *lks_filter_between(const char *column, const lks_value *low,
                                       const lks_value *high);
LKS_API lks_filter *lks_filter_in(const char *column, const lks_value *values, size_t count);
LKS_API lks_filter *lks_filter_is_null(const char *column);
LKS_API lks_filter *lks_filter_like(const char *column, const char *pattern);
LKS_API lks_filter *lks_filter_starts_with(const char *column, const char *prefix);
LKS_API lks_filter *lks_filter_call(const lks_filter_callback *callback);

/* A builder's filter that is the same as any other, such as a typed one, and outlives it. */
LKS_API lks_filter *lks_filter_copy(const lks_filter *filter);

/* Makes one comparison, IN, LIKE or starts-with ignore letter case. */
LKS_API lks_filter *lks_filter_ignore_case(lks_filter *filter);

LKS_API lks_filter *lks_filter_and(lks_filter *a, lks_filter *b);
LKS_API lks_filter *lks_filter_or(lks_filter *a, lks_filter *b);
LKS_API lks_filter *lks_filter_not(lks_filter *filter);

/* Frees a builder's result. Accepts NULL. */
LKS_API void lks_filter_free(lks_filter *filter);

#endif
