/* A unit of work: a file not yet looked at, some small row groups, or a range of a large one. It
 * advances a step at a time, on one thread at a time, and can wait between steps for free. */
#ifndef LKS_SCAN_UNIT_H
#define LKS_SCAN_UNIT_H

#include "scan/group_reader.h"

typedef struct unit_position {
    size_t group;     /* among the file's kept ones */
    group_plan *plan; /* of that group, once made */
    row_range rows;   /* left of it */
} unit_position;

typedef struct unit {
    size_t file_index;
    bool is_listed; /* it only counts `listed_rows` */
    uint64_t listed_rows;
    file_plan *file;
    unit_position at;
    size_t group_end;
    uint64_t work;        /* its share of the scan's progress that is not yet done */
    size_t expected_size; /* of what a step holds in memory */
    size_t batch_rows;    /* 0 until estimated */
    bool has_fetched;
    prefetch fetched;
    group_reader reader;
} unit;

typedef struct unit_step {
    /* Given. */
    uint64_t to_skip; /* lowered by the matches that the step dropped */
    uint64_t row_limit;
    bool wants_morsels; /* there is little other work for the threads */

    /* Results. */
    batch rows;
    unit *followers; /* new units that come right after this one; the array is to be freed */
    size_t follower_count;
    bool is_done, read_data;
} unit_step;

/* The progress that a file stands for. */
#define WORK_PER_FILE ((uint64_t)1 << 20)

/* What reading a column takes however few its rows: its readers, and their smallest buffers. */
#define SIZE_PER_COLUMN ((size_t)4096)

/* The unit for the file at `first`, and for those after it, up to `*end`, that need no opening. */
unit unit_of_files(const scan_request *request, size_t first, size_t *end);

/* A step that fails has changed nothing, and can be tried again. The failure names the file. */
lks_status unit_advance(unit *work, scan_setup *setup, unit_step *step, lks_error *error);

/* Makes later steps take fewer rows at a time, and says whether that was possible. */
bool unit_shrink_batches(unit *work);

/* Frees the memory that a waiting unit can do without. */
void unit_rest(unit *work);
void unit_free(unit *work);

#endif
