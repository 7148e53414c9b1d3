/* Writing files anew, to merge them or to leave rows out. Each *group* of files has one partition
 * and one set of columns, and is copied beside its first file by a writer of its own. In a plain
 * folder those are the files' own columns, so the new file differs from the old in its rows alone.
 * The new files join the commit that the destination is making. */
#ifndef LKS_WRITER_REWRITE_H
#define LKS_WRITER_REWRITE_H

#include "table/committer.h"

typedef struct rewrite_group {
    file_list files;
    const char *folder; /* optional: in place of the first file's */
} rewrite_group;

/* The copying of one group. */
typedef struct rewrite {
    table_files chosen; /* the group's files; it holds no references */
    const field *columns;
    monitor *watch;
    arena memory;
    lks_writer *writer;
} rewrite;

typedef struct rewrite_request {
    committer *destination;
    const table_files *chosen; /* that the groups' files are among */
    const rewrite_group *groups;
    size_t group_count;
    const char *compression; /* NULL is the table's, or else the first file's */
    uint64_t file_size;      /* 0 makes one file of each group */
    const char *sorted_by;   /* optional */
    monitor *watch;

    /* Gives the copy its rows. It is called on several threads at once. */
    lks_status (*copy_rows)(void *argument, rewrite *copy, lks_error *error);
    void *argument;
} rewrite_request;

/* Adds what it writes to `written`. */
lks_status rewrite_groups(const rewrite_request *request, lks_write_stats *written,
                          lks_error *error);

/* Adds rows that have the copy's columns. They are freed either way. */
lks_status rewrite_add(rewrite *copy, batch *rows, lks_error *error);

/* Adds the rows of the copy's files that pass `filter`, which reads `columns`. Both may be NULL. */
lks_status rewrite_add_passing(rewrite *copy, const predicate *filter, const column_set *columns,
                               lks_error *error);

#endif
