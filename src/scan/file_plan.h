/* One file of a scan, and those of its row groups that statistics do not rule out. */
#ifndef LKS_SCAN_FILE_PLAN_H
#define LKS_SCAN_FILE_PLAN_H

#include "parquet/metadata.h"
#include "scan/setup.h"

typedef struct kept_group {
    size_t index;
    row_range rows;          /* within the file */
    const predicate *filter; /* what its statistics leave undecided */
    uint64_t stored_size;    /* of the scan's columns */
} kept_group;

/* Does not change once made, and may be used from many threads. */
typedef struct file_plan {
    shared head;
    scan_setup *setup;
    size_t index;
    const scan_file *file;
    arena memory;
    bounds *constants; /* by slot: exact for a column that has one value throughout the file */
    const predicate *filter; /* what those leave undecided */

    parquet_footer *footer; /* NULL when the constants rule the file out */
    file_layout *layout;
    row_ranges deleted;
    kept_group *groups;
    size_t group_count;

    mutex lock;
    store_object object;
} file_plan;

/* Failures name the file. */
lks_status file_plan_new(scan_setup *setup, size_t index, lks_stats *stats, file_plan **result,
                         lks_error *error);

/* Puts the file's name before a failure that does not start with it. */
lks_status file_plan_blame(const file_plan *plan, lks_status status, lks_error *error);

/* The open file. */
lks_status file_plan_object(file_plan *plan, const store_object **object, lks_error *error);

/* The leaf that holds a slot's values, if it is stored as one leaf that is not repeated. */
const leaf_projection *file_plan_flat_leaf(const file_plan *plan, size_t slot);

/* Converts bounds of such a leaf to the type of its slot. */
void bounds_to_target(bounds *known, const parquet_leaf *stored, const leaf_projection *leaf);

/* What the footer says of a slot in a row group. The bounds may point into `memory`. */
lks_status file_plan_bounds(const file_plan *plan, size_t group, size_t slot, arena *memory,
                            bounds *known, lks_error *error);

#endif
