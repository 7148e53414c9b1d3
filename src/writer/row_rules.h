/* Checking each new row against a table's constraints, and against the filter of a write that
 * replaces some rows. */
#ifndef LKS_WRITER_ROW_RULES_H
#define LKS_WRITER_ROW_RULES_H

#include "table/committer.h"

typedef struct bound_rule {
    const char *name;
    const predicate *violations;
} bound_rule;

/* A zeroed one has no rules. */
typedef struct rule_checker {
    lks_context *context;
    arena memory;
    field schema; /* the rows' columns, and then those of the table that they lack */
    size_t given_count;
    column_set columns;
    bound_rule *rules;
    size_t rule_count;

    batch rows; /* of the schema; only the columns that a rule reads are filled */
    evaluator *tests;
    buffer matches;
} rule_checker;

/* `table_schema` is optional. Free the checker even when these fail. */
lks_status rule_checker_init(rule_checker *self, const field *given, const field *table_schema,
                             lks_context *context, lks_error *error);
lks_status rule_checker_add(rule_checker *self, row_rule rule, query_clock clock, lks_error *error);

/* Appends the rows of one of the given columns. */
typedef lks_status (*column_filler)(vector *values, const void *argument, size_t column,
                                    lks_error *error);

/* Fails with LKS_ERROR_SCHEMA, showing the row, unless every rule is true of all `count`. */
lks_status rule_checker_run(rule_checker *self, size_t count, column_filler fill,
                            const void *argument, lks_error *error);
void rule_checker_free(rule_checker *self);

#endif
