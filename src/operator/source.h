/* Streams of batches, and the operators that work on one batch at a time. Each lives in an arena,
 * and on success takes over the source in `*source`, which it replaces. */
#ifndef LKS_OPERATOR_SOURCE_H
#define LKS_OPERATOR_SOURCE_H

#include "expr/function/bound.h"
#include "lakesift/query.h"
#include "scan/scan.h"

#define NO_COLUMN SIZE_MAX

typedef struct operator_setting {
    lks_context *context;
    monitor *watch;
    arena *memory; /* for the thread that pulls batches */
} operator_setting;

typedef struct row_source {
    /* Fills `rows`, which is zeroed. No rows is the end. The caller frees it even on failure. */
    lks_status (*next)(struct row_source *self, batch *rows, lks_error *error);
    void (*close)(struct row_source *self); /* optional; frees what the arena does not hold */
    struct row_source *input;
} row_source;

/* Closes it and its inputs. Accepts NULL. */
void source_close(row_source *source);

typedef struct scan_source {
    row_source source;
    scan *running;

    /* With `on_ready` set it does not block, and `is_ready` tells "not yet" from the end. */
    void (*on_ready)(void *argument);
    void *argument;
    bool is_ready;
} scan_source;

lks_status scan_source_open(scan_source *result, const scan_request *request, lks_error *error);

/* Gives one column for each expression. */
lks_status source_project(row_source **source, const bound_expression *const *columns, size_t count,
                          const operator_setting *setting, lks_error *error);

/* Keeps the rows of which a boolean expression is true. */
lks_status source_filter(row_source **source, const bound_expression *filter,
                         const operator_setting *setting, lks_error *error);

/* Keeps the first of each set of equal rows. */
lks_status source_distinct(row_source **source, const operator_setting *setting, lks_error *error);

lks_status source_slice(row_source **source, uint64_t offset, uint64_t limit,
                        const operator_setting *setting, lks_error *error);

/* Keeps one row. For FIRST and SINGLE, the source should already be limited to one row or two. */
lks_status source_pick(row_source **source, lks_pick pick, const operator_setting *setting,
                       lks_error *error);

#endif
