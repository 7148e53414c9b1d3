/* Files that a log or a catalog lists. A set does not change once it is built, so snapshots can
 * share it. Statistics stay where they were found until a query needs them. */
#ifndef LKS_TABLE_LISTED_FILE_SET_H
#define LKS_TABLE_LISTED_FILE_SET_H

#include "base/text_index.h"
#include "scan/scan.h"

typedef struct listed_file {
    const char *path; /* in the store, unless it is foreign */
    uint64_t size;
    const deletions *deleted;
    union { /* where its statistics are */
        lks_str json;
        struct {
            uint64_t part, row;
        };
    };
    uint32_t partition; /* the number of its values in the set's `partitions` */
    bool is_foreign;    /* it lies in another store, and may not be read */
    /* See conversion.h. Files in `parts` have neither set. */
    bool is_adopted;   /* its own commit says so */
    bool is_in_window; /* it is dated like a file that its table wrote */
} listed_file;

typedef struct time_window {
    int64_t first_millis, last_millis;
} time_window;

typedef struct file_set file_set;
typedef struct statistics_work statistics_work;

struct file_set {
    shared head;
    file_source source;
    arena memory;
    buffer records;
    size_t count;
    text_index partitions; /* each distinct combination of values, as the set's maker encodes it */

    lks_status (*read_statistics)(file_set *self, statistics_work *work, lks_error *error);
    scan_file *parts; /* the checkpoint files that hold the statistics */
    size_t part_count;
    time_window written; /* for the files in those */
    vector rows;         /* or the catalog's list that does */
    shared *origin;      /* a reference to a log's table_origin, or NULL */

    uint64_t identity;               /* for the cache */
    atomic_size_t effort;            /* spent on statistics that were not kept */
    atomic_bool has_lost_statistics; /* its checkpoint is gone */
    size_t charged;
};

lks_status file_set_new(file_set **result, const file_source *source, lks_error *error);
void file_set_release(file_set *files); /* accepts NULL */

/* What `file` points to must end up in the set's memory. */
lks_status file_set_add(file_set *files, listed_file file, lks_str partition, lks_error *error);

/* Counts the set's memory so far against the budget. */
lks_status file_set_charge(file_set *files, lks_error *error);

static inline const listed_file *file_set_at(const file_set *files, size_t index)
{
    return (const listed_file *)files->records.data + index;
}

#endif
