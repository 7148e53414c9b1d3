/* The files in `_delta_log`, and the ways through them to a version. */
#ifndef LKS_TABLE_DELTA_LOG_FILES_H
#define LKS_TABLE_DELTA_LOG_FILES_H

#include "table/table.h"

#define LOG_FOLDER "_delta_log"

/* An empty file in the log, followed by an owner's id, while that writer makes the table. It keeps
 * the data files from being read as a plain folder. */
#define CREATION_MARK "_creating-"

typedef struct log_file {
    const char *path;
    int64_t version, last_version; /* they differ for a compaction */
    int64_t part, part_count;      /* of a checkpoint, from 1 */
    bool is_json;
    lks_object_info info;
} log_file;

typedef struct log_files {
    log_file *items; /* by version; a checkpoint's parts are together */
    size_t count;
} log_files;

typedef struct log_listing {
    arena memory;
    bool exists;
    bool has_creation_mark;
    bool is_whole;  /* it was listed from the first version on */
    int64_t latest; /* the newest version that has actions, or -1 */
    log_files commits, compactions, checkpoints, checksums;
} log_listing;

/* Lists the files of version `first` and later, and perhaps more. Free the listing even when this
 * fails. */
lks_status log_list(const lks_table *table, int64_t first, monitor *watch, log_listing *listing,
                    lks_error *error);

/* The commits from version `first` on, and the newest of their checksums. It may leave out all
 * else, so that its cost does not depend on the older files. */
lks_status log_list_tail(const lks_table *table, int64_t first, log_listing *listing,
                         lks_error *error);

/* The version in `_last_checkpoint`. It is only a hint, so any failure gives 0. */
int64_t log_read_hint(const lks_table *table, monitor *watch);

/* The path of a version's file, such as that with the suffix `json`. NULL when out of memory. */
const char *log_path(const lks_table *table, int64_t version, const char *suffix, arena *memory);

/* Lists from where `_last_checkpoint` points, if that saves work and is not after `version`. */
lks_status log_list_recent(const lks_table *table, int64_t version, monitor *watch,
                           log_listing *listing, lks_error *error);
void log_listing_free(log_listing *listing);

/* Reads some integers from a file of one JSON object. Each that cannot be had, for whatever reason,
 * is -1. `known` is optional. */
void log_read_numbers(const lks_table *table, const char *path, const lks_object_info *known,
                      const char *const *keys, size_t count, monitor *watch, int64_t *numbers);

/* The first file of that version, or NULL. */
const log_file *log_files_find(const log_files *files, int64_t version);

/* Steps back to the next checkpoint that has all its parts and is not after `version`. `*position`
 * starts at the count of checkpoint files. Returns no files when there is no other. */
log_files log_previous_checkpoint(const log_listing *listing, int64_t version, size_t *position);

/* The JSON files to apply, in order. */
typedef struct log_route {
    const log_file **steps;
    size_t count;
    bool has_compactions;
} log_route;

/* The way from the state at `from`, which is -1 for none, to that at `to`. A gap is an error. */
lks_status log_find_route(const log_listing *listing, int64_t from, int64_t to,
                          bool allow_compactions, arena *memory, log_route *route,
                          lks_error *error);

#endif
