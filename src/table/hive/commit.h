/* The committer of a folder of plain Parquet files. docs/commits.md gives the protocol. A write in
 * mode `error` or `overwrite` *claims* the folder with its first commit, by making the journal's
 * next generation. One that replaces only some files makes a generation too, but any will do for
 * it. Every other commit is an append. */
#ifndef LKS_TABLE_HIVE_COMMIT_H
#define LKS_TABLE_HIVE_COMMIT_H

#include "table/committer.h"
#include "table/hive/generation.h"
#include "table/hive/hive.h"

typedef struct hive_commit {
    arena memory;
    bool has_begun;
    written_file_kind kind;
    owner_id owner;
    uint64_t micros;
    path_list files;            /* they start below the folder, as all such paths here do */
    const char *pending, *tick; /* the entries that it has made, or tried to */
    bool is_in_doubt;           /* it may have taken effect, so it must not be rolled back */
} hive_commit;

typedef struct hive_committer {
    committer base;
    journal_place place;
    field keys; /* a struct of the partition columns of the new rows */

    /* What the preflight check found. */
    bool was_absent;
    journal first_journal;
    const char *sample;  /* one data file, or NULL */
    path_list old_files; /* that a claim replaces; sorted */
    bool has_own_source; /* `old_files` are those that the rows were chosen from */
    path_list abandoned; /* the names of pending entries whose writers had left; sorted */

    atomic_uint restarts; /* for its trees */
    bool claims, repartitions, replaces_some;
    bool brings_rows; /* so its keys must be the table's */
    bool has_committed;
    bool has_seen_record;
    bool needs_record;    /* an append must first record its keys */
    const char *accepted; /* the entry that spares later appends a look at every footer, or NULL */
    uint64_t last_micros;
    hive_commit current;
} hive_committer;

lks_status hive_committer_open(hive_committer *self, bool exists, lks_error *error);

/* In preflight.c: what is there, and whether rows suit it. */
lks_status preflight_folder(hive_committer *self, lks_error *error);
lks_status preflight_accept(committer *base, written_columns *columns, lks_error *error);

/* Fails unless the rows are partitioned as the struct `recorded` says. */
lks_status preflight_check_recorded_keys(hive_committer *self, const field *recorded,
                                         lks_error *error);

/* Fails if the folder has come to hold data with other keys. */
lks_status preflight_check_still_suits(hive_committer *self, lks_error *error);

/* In replacement.c: which files an overwrite removes. */

/* Lists all of the folder. Release the tree even when this fails. */
lks_status list_whole_folder(hive_committer *self, folder_tree **tree, lks_error *error);
lks_status replacement_preflight(hive_committer *self, lks_error *error);
lks_status replacement_note_source(committer *base, snapshot *source, lks_error *error);

lks_status replacement_list(committer *base, arena *memory, path_list *paths, lks_error *error);

/* Makes `old_files` those of the change. */
lks_status replacement_take(hive_committer *self, const table_change *change, lks_error *error);

/* Fails if a write other than an append has brought files that the change would have taken. */
lks_status replacement_check_rivals(hive_committer *self, const table_change *change,
                                    const journal *now, lks_error *error);

typedef struct replacement {
    path_list removed;         /* the old files, and what killed writes have left */
    path_list indexed_folders; /* in full: those whose indexes may cover them */
} replacement;

/* Lists the folder again, just before a claim commits, and fails if another write is in its way.
 * The result lives in the commit's memory. */
lks_status replacement_confirm(hive_committer *self, replacement *result, lks_error *error);

/* In vacuum.c. */
lks_status hive_vacuum(committer *base, const lks_upkeep_options *options, monitor *watch,
                       lks_vacuum_stats *stats, lks_error *error);

/* In spelling.c. Fails if a published file's folder has another spelling than was asked for. */
lks_status check_folder_spelling(hive_committer *self, lks_error *error);

#endif
