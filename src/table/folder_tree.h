/* The folders and files of a table, as far as they have been listed. A folder is listed once, and
 * what is known of it then never changes, so that threads walk the tree without a lock. */
#ifndef LKS_TABLE_FOLDER_TREE_H
#define LKS_TABLE_FOLDER_TREE_H

#include "table/glob.h"
#include "table/managed.h"
#include "table/partition.h"
#include "table/table.h"

typedef enum {
    FILE_PARQUET, /* it must read */
    FILE_UNSURE,  /* it has no extension, and has not been looked into */
    FILE_FOREIGN  /* skipped, with a warning */
} file_kind;

/* The kind that a file's name alone gives it. */
file_kind file_kind_of(const char *path);

/* A folder's path without the `key=value` parts at its end, or NULL when out of memory. */
const char *path_above_partitions(const char *folder, arena *memory);

typedef struct tree_entry {
    const char *path;
    const char *version; /* on remote stores */
    uint64_t size;
    struct tree_folder *folder; /* NULL for a file */
    _Atomic file_kind kind;
} tree_entry;

typedef struct folder_contents {
    tree_entry *entries; /* in path order, with no hidden or empty ones */
    size_t count;
    size_t folder_count, foreign_count;
} folder_contents;

typedef struct tree_folder {
    const char *path;
    const struct tree_folder *parent;
    size_t depth;
    partition_name name;
    glob_state state;
    bool has_own_folder;                     /* LAKESIFT_FOLDER is in it; set before `contents` */
    const folder_contents *_Atomic contents; /* NULL until it is listed */
} tree_folder;

typedef struct folder_tree {
    shared head;
    file_source source;
    tree_folder top;
    tree_folder *root; /* the table's own folder; NULL for a file or a list of them */
    glob_pattern pattern;
    bool has_own_folder;      /* LAKESIFT_FOLDER is in the root */
    uint64_t write_stamp;     /* of its journal, when the root was listed */
    atomic_uint *restarts;    /* the table's */
    atomic_size_t generation; /* changes before any more is known of the folders */
    atomic_size_t unlisted_count, unsure_count;

    mutex lock; /* for growing `memory` and the tree, once it is shared */
    arena memory;
} folder_tree;

/* A tree with one reference and no folders. Give it its start by one of the next four. */
lks_status folder_tree_new(folder_tree **result, lks_table *table, lks_error *error);

lks_status folder_tree_start_at_folder(folder_tree *tree, const char *path, lks_error *error);
lks_status folder_tree_start_at_file(folder_tree *tree, const char *path,
                                     const lks_object_info *info, lks_error *error);

/* With these two, every folder in the paths may be a partition. `paths` is reordered, and its
 * entries' text must outlive the tree; one that ends in a slash is a folder. */
lks_status folder_tree_start_at_glob(folder_tree *tree, const char *path, lks_error *error);
lks_status folder_tree_start_at_paths(folder_tree *tree, tree_entry *paths, size_t count,
                                      lks_error *error);

/* Makes entries in path order the contents of `folder`. One that ends in a slash is a folder that
 * is yet to be listed, and deeper ones make the folders on their way. Hold the lock. */
lks_status folder_tree_fill(folder_tree *tree, tree_folder *folder, const tree_entry *found,
                            size_t count, lks_error *error);

void tree_entries_sort(tree_entry *entries, size_t count);

/* Listing, in folder_listing.c. It leaves out the files of unfinished writes, and fails with
 * LKS_ERROR_CHANGED rather than join folders from before a write to those from after it. */

typedef struct folder_request {
    tree_folder *folder;
    bool whole; /* all below it will be wanted too */
} folder_request;

lks_status folder_tree_list(folder_tree *tree, const folder_request *requests, size_t count,
                            monitor *watch, lks_error *error);
lks_status folder_tree_list_all(folder_tree *tree, monitor *watch, lks_error *error);

/* Lists the root before the tree is shared. With `whole`, a remote store is asked for everything,
 * unless the table proves to be large and to have a record of its partition types. It fails with
 * LKS_ERROR_CANCELLED at a Delta log, or once `*abandoned`, which is optional, is set. */
lks_status folder_tree_list_root(folder_tree *tree, bool whole, const atomic_bool *abandoned,
                                 monitor *watch, lks_error *error);

/* Looks for Parquet's magic in files that are FILE_UNSURE, and settles their kind. */
lks_status folder_tree_probe(folder_tree *tree, tree_entry *const *files, size_t count,
                             monitor *watch, lks_error *error);

#endif
