/* Tables of plain Parquet files, whose `key=value` folders give partition columns.
 *
 * No log lists the files, so folders are listed as queries need them (folder_tree.h), and one
 * whose value the filter rules out is not entered (walk.c). A *journal* in `_lakesift/` hides
 * the files of a write until it commits (journal.h), and commit.h is the writer's side of that. */
#ifndef LKS_TABLE_HIVE_HIVE_H
#define LKS_TABLE_HIVE_HIVE_H

#include "table/hive/folder_tree.h"
#include "table/table.h"

/* Where the types of partition columns may be declared. The first that has a key stands. */
typedef enum {
    DECLARED_BY_OPTION,
    DECLARED_BY_MAPPING,
    DECLARED_BY_SCHEMA,
    DECLARED_BY_RECORD,
    DECLARER_COUNT
} declarer;

/* Each is a struct, or NULL. */
typedef struct declared_keys {
    const field *lists[DECLARER_COUNT];
} declared_keys;

/* The field that declares this key's type, or NULL. */
const field *declared_key(const declared_keys *declared, const char *key);

/* The child of `keys` that a folder's key stands for, or NULL. */
const field *find_key(const field *keys, const char *key);

/* The keys of the folders listed so far that may hold data, outermost first, with the types that
 * their values suggest. */
lks_status hive_infer_keys(folder_tree *tree, monitor *watch, arena *memory, field *keys,
                           lks_error *error);

/* Whether `folder` itself holds such a file or, with `deep`, any listed folder below it does. */
bool hive_has_file(const tree_folder *folder, file_kind kind, bool deep);

/* Whether any data lies below `folder`, or may. */
lks_status hive_folder_has_data(folder_tree *tree, const tree_folder *folder, bool *has_data,
                                lks_error *error);

enum { SHOWN_FOREIGN_FILES = 3 };

/* One pass over the tree under a filter. Zero it, then set the first members. */
typedef struct hive_walk {
    folder_tree *tree;
    const field *keys; /* by `partition_index` */
    const file_choice *choice;
    size_t tested_key_count; /* past this many keys in the filter, no folder can be ruled out */
    arena *memory;

    file_list files;
    folder_request *unlisted; /* these two are what the files may yet be missing */
    size_t unlisted_count;
    tree_entry **unsure;
    size_t unsure_count;
    uint64_t ruled_out_count, foreign_count;
    const char *foreign[SHOWN_FOREIGN_FILES];
} hive_walk;

lks_status hive_walk_run(hive_walk *walk, lks_error *error);

/* Adds `2 files that are not Parquet: a.csv, b.txt`. */
void hive_walk_describe_foreign(const hive_walk *walk, text_builder *text);

/* The tree of a snapshot, or NULL if it is of another kind of table. */
folder_tree *hive_snapshot_tree(snapshot *state);

/* Makes a snapshot of a tree whose root, if it has one, is listed. Refreshing it calls `reopen`. */
lks_status hive_snapshot_open(lks_table *table, folder_tree *tree, snapshot_opener reopen,
                              void *argument, monitor *watch, snapshot **result, lks_error *error);

/* A snapshot_opener for whatever is at `table->path`: a file, a folder, a glob or a Delta table. */
lks_status snapshot_open_path(lks_table *table, void *unused, monitor *watch, snapshot **result,
                              lks_error *error);

/* A snapshot_opener for a NULL-terminated array of paths, which outlives the table's snapshots. */
lks_status snapshot_open_paths(lks_table *table, void *paths, monitor *watch, snapshot **result,
                               lks_error *error);

#endif
