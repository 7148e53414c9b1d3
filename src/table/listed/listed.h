/* A snapshot whose files come from a list with partition values and statistics: a Delta log or a
 * catalog. This is the part of the funnel that needs no data file.
 *
 * A *file set* holds many files compactly. A snapshot has them in *layers*, so that the next
 * version can share the large set of old files. A query tests each distinct partition once, and
 * then the files' bounds, which are parsed only for the columns that it tests (statistics.h). */
#ifndef LKS_TABLE_LISTED_LISTED_H
#define LKS_TABLE_LISTED_LISTED_H

#include "table/listed/statistics.h"
#include "table/snapshot.h"

typedef struct file_layer {
    file_set *files;               /* a reference, or NULL */
    const uint8_t *removed;        /* optional: a bit for each file that is not in the snapshot */
    const value *partition_values; /* `partition_count` for each of the set's partitions */
} file_layer;

/* A checkpoint, which refreshed snapshots share, and the files added since. */
enum { LAYER_BASE, LAYER_RECENT, LAYER_COUNT };

typedef struct listed_snapshot {
    snapshot state;
    arena memory;
    file_layer layers[LAYER_COUNT];
    size_t partition_count;
    const bool *is_selected[LAYER_COUNT]; /* optional: the partitions that the snapshot is of */
    const char *warning;                  /* optional: for every query */
} listed_snapshot;

/* Allocates a zeroed struct of `size` bytes that starts with a listed_snapshot, or returns NULL. */
listed_snapshot *listed_snapshot_new(size_t size, const snapshot_operations *operations,
                                     const file_source *source, const char *root);

/* `state` as a listed snapshot, or NULL if it is of another kind. */
listed_snapshot *listed_snapshot_of(snapshot *state);

typedef struct picked_file {
    const char *path;
    int64_t row_count;
    uint32_t index;
    uint8_t layer;
    bool all_match;
} picked_file;

typedef struct picked_files {
    picked_file *items;
    size_t count;
} picked_files;

/* The files that may hold a match, in path order. */
lks_status listed_pick_files(const listed_snapshot *self, const file_choice *choice, arena *memory,
                             picked_files *picked, lks_error *error);
scan_file listed_scan_file(const listed_snapshot *self, const picked_file *picked);

/* The snapshot's `choose_files`. */
lks_status listed_choose_files(snapshot *state, const file_choice *choice, arena *memory,
                               file_list *files, lks_error *error);

/* Its `describe_files`. */
lks_status listed_describe_files(snapshot *state, const file_choice *choice,
                                 const column_set *columns, arena *memory, described_files *result,
                                 lks_error *error);

static inline bool layer_holds(const file_layer *layer, size_t index)
{
    return !layer->removed || !bit_get(layer->removed, index);
}

#endif
