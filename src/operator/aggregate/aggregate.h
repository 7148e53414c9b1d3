/* Grouping and aggregating a scan, on its workers. */
#ifndef LKS_OPERATOR_AGGREGATE_AGGREGATE_H
#define LKS_OPERATOR_AGGREGATE_AGGREGATE_H

#include "operator/aggregate/group_table.h"
#include "operator/source.h"

/* The inputs of its expressions are the scan's outputs, which may be coded. */
typedef struct aggregation {
    const bound_expression **keys;
    size_t key_count;
    aggregate *aggregates;
    size_t aggregate_count;
    bool is_unordered; /* nothing depends on which rows came first */
} aggregation;

/* Runs the scan, which has no offset or limit. The source's columns are the keys, then the
 * aggregates, and then, with keys, unless it is unordered, a uint64 that orders the groups by their
 * first rows. */
lks_status aggregate_scan(row_source **source, const aggregation *spec, const scan_request *request,
                          const operator_setting *setting, lks_error *error);

/* Adds to `table` what metadata alone says, and narrows `request` and `spec` to the rest: an
 * aggregate that needs no rows becomes AGGREGATE_NONE, in a new array. `*origins` gets each
 * remaining file's former index, or stays NULL if those are unchanged. */
lks_status aggregate_metadata(group_table *table, aggregation *spec, scan_request *request,
                              const size_t **origins, const operator_setting *setting,
                              lks_error *error);

#endif
