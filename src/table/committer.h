/* How a writer's files come to be part of a table, all at once or not at all. The writer asks for
 * each file's path, publishes the file there, and then commits. Each kind of destination embeds
 * this struct. A committer serves one thread at a time. */
#ifndef LKS_TABLE_COMMITTER_H
#define LKS_TABLE_COMMITTER_H

#include "lakesift/write.h"
#include "store/upload.h"
#include "table/paths.h"
#include "table/table.h"

typedef struct committer committer;

/* The columns of the rows that are to be written. */
typedef struct written_columns {
    field *keys; /* the partition columns, outermost first */
    size_t key_count;
    field stored; /* a struct of the others */
} written_columns;

typedef struct committer_operations {
    /* Optional. Fails unless such rows suit the table, whose spelling the keys may be given. Call
     * it once, before any of the others. `columns` must outlive the committer. */
    lks_status (*accept)(committer *self, written_columns *columns, lks_error *error);
    /* Optional. Tells of the snapshot that the rows come from, which may be of the same table. */
    lks_status (*note_source)(committer *self, snapshot *source, lks_error *error);
    /* The path of a new file in a partition's folder, or with "" in the destination itself. It is
     * valid until the commit ends. */
    lks_status (*add_file)(committer *self, const char *folder, const char **path,
                           lks_error *error);
    /* Optional. Call it before each file is published. */
    lks_status (*before_publishing)(committer *self, lks_error *error);
    /* Call it once the files are all published. */
    lks_status (*commit)(committer *self, lks_error *error);
    /* Optional. Takes back the commit in the making, as far as the store allows. No file may still
     * be on its way. */
    void (*roll_back)(committer *self);
} committer_operations;

typedef struct write_target {
    lks_context *context;
    lks_store *store;
    const char *path; /* with no trailing slash, but for "/" */
    lks_write_mode mode;
    bool is_folder;
} write_target;

struct committer {
    const committer_operations *operations;
    write_target target; /* which holds a reference to the store */
    arena memory;

    const field *keys;   /* a struct of the table's partition columns, or NULL */
    bool has_data;       /* that will stay */
    bool replaces_files; /* publishing a file may replace one of the same name */
    store_access access; /* of the new files */
};

/* Looks at what is there, changing nothing, and fails if the write may not go ahead. A target that
 * is a folder already counts as one. Close the result even when this fails. */
lks_status committer_open(committer **result, const write_target *target, lks_error *error);

/* Accepts NULL. Roll back first. */
void committer_close(committer *self);

/* For committers. The sorted names in a folder, which need not exist. */
lks_status committer_list_names(const committer *self, const char *folder, arena *memory,
                                path_list *names, lks_error *error);

/* For committers. Removes the stored indexes of `folder`, which hold the values of replaced files:
 * its own, and that of the file called `name` or, with NULL, of each file. */
lks_status committer_remove_indexes(const committer *self, const char *folder, const char *name,
                                    lks_error *error);

#endif
