/* How a writer's files come to be part of a table, and others leave it, all at once or not at all.
 * The writer asks for each file's path, publishes the file there, and then commits. Each kind of
 * destination embeds this struct. A committer serves one thread at a time. */
#ifndef LKS_TABLE_COMMITTER_H
#define LKS_TABLE_COMMITTER_H

#include "lakesift/upkeep.h"
#include "store/upload.h"
#include "table/paths.h"
#include "table/table.h"

typedef struct committer committer;

/* A test that must be true of every new row. */
typedef struct row_rule {
    const char *name; /* for messages, such as `the constraint "positive" (x > 0)` */
    const expression *test;
} row_rule;

/* The columns of the rows that are to be written. */
typedef struct written_columns {
    field *keys; /* the partition columns, outermost first */
    size_t key_count;
    field stored;     /* a struct of the others */
    const field *all; /* a struct of both, in the rows' order, with their logical types */

    /* A table with a schema of its own sets the rest. `conformed` has the shape of `all`, with the
     * table's names and types. Its columns of ORIGIN_PARTITION stay out of the files. */
    const field *conformed;
    const field *table_schema; /* it may have more columns, which are null */
    const row_rule *rules;
    size_t rule_count;
} written_columns;

typedef struct file_place {
    const char *folder;  /* a partition's, or "" for the destination itself */
    const char *sibling; /* optional: a file that the commit removes, whose partition this is */
} file_place;

/* A column, or a struct's field, that is not nested. */
typedef struct written_leaf {
    column_ref column;
    bounds known;
} written_leaf;

typedef struct written_file {
    const char *path; /* as add_file gave it */
    size_t number;    /* how many files the committer had been asked for in this commit */
    uint64_t size, row_count;
    const written_leaf *leaves; /* in the order of the schema */
    size_t leaf_count;
} written_file;

/* What a commit does besides adding its files. A zeroed one removes nothing. */
typedef struct table_change {
    snapshot *base;    /* the state that `removed` was chosen from; NULL if there was no table */
    path_list removed; /* in full, and sorted */
    uint64_t rows_removed;
    const char *filter_text; /* optional: for the table's history */

    /* Optional. The files that the change would choose from now but did not then, sorted. One that
     * an append brought stays. Any other means that two writes have claimed the same rows. */
    lks_status (*list_newcomers)(void *argument, arena *memory, path_list *paths, lks_error *error);
    void *argument;

    bool is_last; /* no commit will follow */
} table_change;

typedef struct committer_operations {
    /* Optional. Fails unless such rows suit the table, whose spelling the keys may be given. Call
     * it once, before any of the others, unless rows only move. `columns` must outlive the
     * committer. */
    lks_status (*accept)(committer *self, written_columns *columns, lks_error *error);
    /* Optional. Tells of the snapshot that the rows come from, which may be of the same table. */
    lks_status (*note_source)(committer *self, snapshot *source, lks_error *error);
    /* Optional, for a table with a schema of its own. The struct of columns with which files of
     * `base` are read, and written anew. It fails if the table does not allow that. */
    lks_status (*define_rewrite)(committer *self, snapshot *base, arena *memory,
                                 const field **columns, lks_error *error);
    /* The path of a new file, which is valid until the commit ends, and its number. */
    lks_status (*add_file)(committer *self, file_place place, const char **path, size_t *number,
                           lks_error *error);
    /* Optional. Call these before each file is published, and after. */
    lks_status (*before_publishing)(committer *self, lks_error *error);
    lks_status (*note_file)(committer *self, const written_file *file, lks_error *error);
    /* Optional. The files, in full, that the next commit replaces without being told. */
    lks_status (*list_replaced)(committer *self, arena *memory, path_list *paths, lks_error *error);
    /* Call it once the files are all published. */
    lks_status (*commit)(committer *self, const table_change *change, lks_error *error);
    /* Optional. Takes back the commit in the making, as far as the store allows. No file may still
     * be on its way. */
    void (*roll_back)(committer *self);
    /* Optional, and for a committer that was opened to do only this. */
    lks_status (*vacuum)(committer *self, const lks_upkeep_options *options, monitor *watch,
                         lks_vacuum_stats *stats, lks_error *error);
    void (*destroy)(committer *self); /* optional */
} committer_operations;

/* Why a write takes some of a table's files and keeps the rest. Its mode is then to append. */
typedef enum {
    REPLACING_NOTHING,
    REPLACING_PARTITIONS,
    REPLACING_MATCHES,
    REPLACING_TO_DELETE, /* from here on, it brings no new rows */
    REPLACING_TO_COMPACT,
    REPLACING_TO_VACUUM
} replacing_reason;

typedef enum { FORMAT_AS_FOUND, FORMAT_PARQUET, FORMAT_DELTA } written_format;

typedef struct write_target {
    lks_context *context;
    lks_store *store;
    const char *path; /* with no trailing slash, but for "/" */
    lks_write_mode mode;
    bool is_folder;
    replacing_reason replacing;
    written_format format;
    bool may_split;                   /* a partition may get several files in one commit */
    const lks_write_options *options; /* optional, and valid only until `accept` returns */
} write_target;

struct committer {
    const committer_operations *operations;
    write_target target; /* which holds a reference to the store */
    arena memory;

    const field *keys;   /* a struct of the table's partition columns, or NULL */
    bool has_data;       /* that will stay, or else needs none to keep its schema */
    bool replaces_files; /* publishing a file may replace one of the same name */
    store_access access; /* of the new files */

    /* A table with a log keeps its schema and partition values there, and is told of every file
     * that goes. It keeps the figures from `version` on up to date. */
    bool has_log, has_app_id;
    const char *compression; /* that it asks for, or NULL */
    int64_t next_app_version;
    int64_t version, app_version;
    uint64_t repeats;
};

/* Whether the next commit will be the first of a log. */
static inline bool committer_starts_log(const committer *self)
{
    return self->has_log && self->version < 0;
}

/* Looks at what is there, changing nothing, and fails if the write may not go ahead. A target that
 * is a folder already counts as one. Close the result even when this fails. */
lks_status committer_open(committer **result, const write_target *target, lks_error *error);

/* Allocates a zeroed struct of `size` bytes that starts with a committer, or returns NULL. */
committer *committer_new(size_t size, const write_target *target);

void committer_roll_back(committer *self);

/* Accepts NULL. Roll back first. */
void committer_close(committer *self);

/* Whether `source` is the latest state, when it was opened, of the whole destination. */
lks_status committer_is_source(committer *self, const table_files *source, bool *is_same,
                               lks_error *error);

/* The rest is for committers. */

bool stores_are_same(const lks_store *own, const lks_store *other);

/* The sorted names in a folder, which need not exist. */
lks_status committer_list_names(const committer *self, const char *folder, arena *memory,
                                path_list *names, lks_error *error);

/* Removes the stored indexes of `folder`, which hold the values of replaced files: its own, and
 * that of the file called `name` or, with NULL, of each file. Upkeep tends the destination's own
 * index itself, so that stays. */
lks_status committer_remove_indexes(const committer *self, const char *folder, const char *name,
                                    lks_error *error);

/* Counts files below the destination, and the folders that they are in. `paths` is sorted. */
void vacuum_count(path_list paths, lks_vacuum_stats *stats);

#endif
