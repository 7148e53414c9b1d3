/* The journal of a folder: what makes a write of many files take effect at once, on a store that
 * can only list, remove, and publish one object unless its name is taken. docs/commits.md gives the
 * protocol, and why it is safe. It is a set of entries in `_lakesift/`:
 *
 *   pending-OWNER[-INTENT-G]  A write is running or was killed, and its files are hidden. INTENT is
 *                             `claims` or `repartitions` if it wants to make generation G.
 *   pending-OWNER-replaces    The same for one that removes some files, in whichever generation.
 *   done-OWNER                That append has committed, but might not remove its pending entry.
 *   clock-TIME-KEY            A *tick*, made by an append before it publishes any of its files.
 *   commit-G                  The write that made generation G, its keys, and the files that it
 *                             replaced. It stays until G is *settled*: those files are gone.
 *   partitions-1-G=KEYS       The record of the partition columns. It also says that G is settled.
 *
 * A write's *key* is the random part of its owner id, and is in the names of its files. Version 1,
 * which 0.1 wrote, has `pending-TIME-KEY`, and `replaced-TIME-KEY` for the list of files. */
#ifndef LKS_TABLE_HIVE_JOURNAL_H
#define LKS_TABLE_HIVE_JOURNAL_H

#include "column/field.h"
#include "store/owner.h"
#include "store/store.h"
#include "table/paths.h"

#define JOURNAL_PENDING "pending-"
#define JOURNAL_DONE "done-"
#define JOURNAL_CLOCK "clock-"
#define JOURNAL_COMMIT "commit-"
#define JOURNAL_RECORD "partitions-"
#define JOURNAL_RECORD_1 "partitions-1-"
#define JOURNAL_REPLACED_1 "replaced-"
#define JOURNAL_CLAIMS "-claims-"
#define JOURNAL_REPARTITIONS "-repartitions-"
#define JOURNAL_REPLACES "-replaces"

/* `accepts-HASH` notes that rows with these columns were appended in this generation. */
#define JOURNAL_ACCEPTS "accepts-"

/* A commit goes on with the name of the write's pending entry, which may be empty, the list of its
 * keys, and paths from the table's folder. A NUL ends each. Version 1 has only the paths. */
#define JOURNAL_HEADER "lakesift journal 2\n"

typedef struct journal_place {
    const lks_context *context;
    lks_store *store;
    const char *root; /* the table's folder */
    monitor *watch;   /* optional */
} journal_place;

typedef enum {
    ENTRY_OTHER,
    ENTRY_PENDING,
    ENTRY_CLOCK,
    ENTRY_COMMIT,
    ENTRY_RECORD,
    ENTRY_REPLACED_1,
    ENTRY_DONE,
    ENTRY_ENDED /* a pending entry that has a `done` one */
} journal_entry_kind;

typedef struct journal_entry {
    const char *name;
    journal_entry_kind kind;
    const char *key; /* of a write: OWNER_RANDOM_DIGITS of them, within `name` */
    uint64_t number; /* a tick's time, or a generation; 0 for a pending append */
    bool repartitions, replaces_some;
    uint64_t size;
    int64_t modified_micros;
} journal_entry;

/* A zeroed journal is that of a folder which has none. */
typedef struct journal {
    journal_entry *entries;
    size_t entry_count;

    uint64_t generation;
    bool is_unsettled;
    const char *winner; /* while unsettled: the pending entry of the write that made it, or "" */
    path_list replaced; /* sorted; they start below the table's folder */
    const field *keys;  /* a struct of the recorded partition columns; NULL if there are none */
    uint64_t clock;     /* the latest tick of an append that has ended */
} journal;

/* Reads the journal of a folder, which need not have one. It lives in `memory`. */
lks_status journal_load(journal *result, const journal_place *place, arena *memory,
                        lks_error *error);

/* journal_load in two steps, for a caller that has a listing already. Entries' names start below
 * `_lakesift/`. */
lks_status journal_add_entry(journal *self, const char *name, const lks_object_info *info,
                             arena *memory, lks_error *error);
lks_status journal_complete(journal *self, const journal_place *place, arena *memory,
                            lks_error *error);

/* Whether no write has left a trace in it. */
bool journal_is_empty(const journal *self);

/* The entry with that name, or NULL. */
const journal_entry *journal_find(const journal *self, const char *name);

/* Whether `entry` is that of a write which has not committed. */
bool journal_is_unfinished(const journal *self, const journal_entry *entry);

/* The unfinished write that a file belongs to, or NULL. */
const journal_entry *journal_find_writer(const journal *self, const char *path);

/* Whether a file that was listed between these two readings is no part of the table as `before` has
 * it. They must be of one generation. `path` starts below the table's folder. */
bool journal_hides(const journal *before, const journal *after, const char *path);

typedef enum {
    FILE_OF_CLAIM,  /* part-TIME-KEY-NUMBER.parquet, as 0.1 named all */
    FILE_OF_APPEND, /* part-TIME-KEY-aNUMBER.parquet, which follows a tick */
    FILE_ALONE      /* part-TIME-KEY.parquet, which is a whole commit and needs no journal */
} written_file_kind;

/* The name of a write's file, or NULL when out of memory. Names sort by time. */
char *journal_name_file(written_file_kind kind, uint64_t micros, const owner_id *owner,
                        size_t number, arena *memory);

/* Whether a file is named as FILE_OF_CLAIM. */
bool journal_names_claim(const char *path);

/* Whether a file is named as one is that a journal may hide. */
bool journal_may_hide(const char *path);

#endif
