/* The committer of one file, for which to publish it is to commit.
 *
 * A delete replaces the file by some of its own rows, so it must be the file that was read. No
 * store offers to replace a file only if it is unchanged. So deletes take turns: each makes a
 * *mark* beside the file unless one is there, looks at the file again, publishes, and removes the
 * mark. */
#ifndef LKS_TABLE_FILE_COMMITTER_H
#define LKS_TABLE_FILE_COMMITTER_H

#include "table/committer.h"

typedef struct file_committer {
    committer base;
    lks_object_info found;
    const char *mark; /* its path, while this write holds it */
} file_committer;

/* `found` is NULL if there is no such file yet. */
lks_status file_committer_open(file_committer *self, const lks_object_info *found,
                               lks_error *error);

#endif
