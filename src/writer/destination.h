/* Where a writer's files go, and how they come to be part of the table all at once. */
#ifndef LKS_WRITER_DESTINATION_H
#define LKS_WRITER_DESTINATION_H

#include "parquet/write/plan.h"
#include "store/store.h"

typedef struct path_list {
    const char **items;
    size_t count;
} path_list;

typedef struct destination {
    lks_context *context;
    lks_store *store;
    const char *path; /* with no trailing slash, but for "/" */
    lks_write_mode mode;
    bool is_folder;
    field *keys; /* the partition columns, outermost first */
    size_t key_count;
    arena memory;

    /* What was there before the first commit. */
    bool was_absent, has_data;
    path_list old_files;   /* that an overwrite removes; they start below the folder */
    path_list old_journal; /* likewise, but in full */
    const field *old_record;
    bool needs_record; /* the record of partition types is still to be written */

    /* The commit in the making. */
    arena commit_memory;
    char id[40]; /* empty until its first file */
    int64_t last_micros;
    path_list files;
    bool is_pending, has_listed_replaced, has_changed_record;
} destination;

/* Looks at what is there, changing nothing, and fails if the write may not go ahead. Set all that
 * comes before `memory` first; `is_folder` may then become true. */
lks_status destination_survey(destination *place, const file_plan *plan, lks_error *error);

/* The path of a new file in a partition's folder, or with "" in the destination itself. It is valid
 * until the commit ends. */
lks_status destination_add_file(destination *place, const char *folder, const char **path,
                                lks_error *error);

/* Fails if a published file's folder has another spelling than was asked for. */
lks_status destination_check_spelling(destination *place, lks_error *error);

/* Call once the files are all published. */
lks_status destination_commit(destination *place, lks_error *error);

/* Takes back the commit in the making, as far as the store allows. No file may still be on its way.
 */
void destination_roll_back(destination *place);
void destination_free(destination *place);

#endif
