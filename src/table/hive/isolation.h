/* Keeps a tree to whole commits, although its folders are listed one by one. Each journal that
 * bears on a folder is read once before that is listed, and again afterwards. The first reading
 * says which state the tree shows, and the second what has been written since. */
#ifndef LKS_TABLE_HIVE_ISOLATION_H
#define LKS_TABLE_HIVE_ISOLATION_H

#include "table/hive/folder_tree.h"

/* One folder's entries as the store gave them, in path order. */
typedef struct listed_folder {
    tree_folder *folder;
    tree_entry *found;
    size_t count;
    const char *real_path; /* set by isolation_apply, if it may lead to more journals */
} listed_folder;

typedef struct isolation_round {
    folder_tree *tree;
    listed_folder *folders;
    size_t count;
    size_t journals_before; /* isolation_journal_count, before the listing began */
    bool is_one_instant;    /* it was one request, and the tree's first */
    monitor *watch;
    arena *scratch;
} isolation_round;

size_t isolation_journal_count(folder_tree *tree);

/* Takes `first`, whose memory is `*memory`, as the first reading of a folder's journal. */
lks_status isolation_adopt(folder_tree *tree, const char *folder, const journal *first,
                           arena *memory, lks_error *error);

/* Drops the entries that are no part of the tree's state. If the listing has led to a journal that
 * was not read before it, this sets `*must_list_again` instead. It fails with LKS_ERROR_CHANGED
 * when the tree should start anew. */
lks_status isolation_apply(const isolation_round *round, bool *must_list_again, lks_error *error);

#endif
