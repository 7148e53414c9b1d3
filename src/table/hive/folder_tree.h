/* The folders and files of a table, as far as they have been listed. A folder is listed once, and
 * what is known of it then never changes, so that threads walk the tree without a lock. */
#ifndef LKS_TABLE_HIVE_FOLDER_TREE_H
#define LKS_TABLE_HIVE_FOLDER_TREE_H

#include "base/text_index.h"
#include "table/glob.h"
#include "table/hive/file_kind.h"
#include "table/hive/journal.h"
#include "table/managed.h"
#include "table/partition.h"
#include "table/table.h"

/* A folder's path without the `key=value` parts at its end, or NULL when out of memory. */
const char *path_above_partitions(const char *folder, arena *memory);

typedef struct tree_entry {
    const char *path;
    const char *version; /* on remote stores */
    uint64_t size;
    struct tree_folder *folder; /* NULL for a file */
    _Atomic file_kind kind;
    bool may_be_link; /* of a local folder */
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
    bool may_be_link;
    /* These two are set before `contents`. */
    bool is_listed;      /* its contents are the store's word, not just the way to named paths */
    bool has_own_folder; /* LAKESIFT_FOLDER is in it */
    const folder_contents *_Atomic contents; /* NULL until it is listed */
} tree_folder;

typedef struct folder_tree {
    shared head;
    file_source source;
    tree_folder top;
    tree_folder *root; /* the table's own folder; NULL for a file or a list of them */
    glob_pattern pattern;
    atomic_uint *restarts;   /* listings in a row that a write has spoilt */
    bool is_restart;         /* there was one just before this tree was made */
    atomic_bool keeps_state; /* an overwrite needs it as it is, whatever is appended */
    atomic_bool has_listed;
    atomic_size_t generation; /* changes before any more is known of the folders */
    atomic_size_t unlisted_count, unsure_count;

    mutex lock; /* for growing `memory` and the tree, once it is shared */
    arena memory;
    text_index journal_folders; /* numbers the next */
    const journal **journals;   /* as first read: the state that the tree shows */

    /* Set the first on a tree that is never shared, to learn the others. */
    bool is_for_overwrite;
    path_list hidden_files, abandoned_uploads;
} folder_tree;

/* A tree with one reference and no folders. Give it its start by one of the next four. */
lks_status folder_tree_new(folder_tree **result, const file_source *source, atomic_uint *restarts,
                           lks_error *error);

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

/* How to ask whether a log manages one of its folders. */
managed_check folder_tree_check(const folder_tree *tree, monitor *watch);

void tree_entries_sort(tree_entry *entries, size_t count);

/* Listing, in folder_listing.c. It leaves out the files of unfinished writes, and fails with
 * LKS_ERROR_CHANGED rather than show a part of a commit: see isolation.h. */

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

/* The journal of `folder` as the tree first read it, which may be now. NULL is LKS_ERROR_MEMORY. */
lks_status folder_tree_journal(folder_tree *tree, const char *folder, monitor *watch,
                               const journal **result, lks_error *error);

/* Settles the kind of files that are FILE_UNSURE or FILE_SUSPECT. */
lks_status folder_tree_probe(folder_tree *tree, tree_entry *const *files, size_t count,
                             monitor *watch, lks_error *error);

#endif
