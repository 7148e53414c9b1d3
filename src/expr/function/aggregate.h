/* The aggregates that the operators work out. The table of functions gives them their names. */
#ifndef LKS_EXPR_FUNCTION_AGGREGATE_H
#define LKS_EXPR_FUNCTION_AGGREGATE_H

typedef enum {
    AGGREGATE_NONE,
    AGGREGATE_COUNT_ROWS,
    AGGREGATE_COUNT,
    AGGREGATE_COUNT_DISTINCT,
    AGGREGATE_SUM,
    AGGREGATE_AVG,
    AGGREGATE_MIN,
    AGGREGATE_MAX
} aggregate_function;

#endif
