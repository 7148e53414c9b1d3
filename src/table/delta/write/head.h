/* The latest version of a table, as far as a commit needs to know it: no list of files.
 *
 * A version checksum file holds just that, so an append reads the newest one and the few commits
 * after it, whatever the table's size. Without one, or once another engine has changed the files,
 * the head is taken from a whole snapshot, and the commit's own checksum spares the next writer. */
#ifndef LKS_TABLE_DELTA_WRITE_HEAD_H
#define LKS_TABLE_DELTA_WRITE_HEAD_H

#include "store/upload.h"
#include "table/delta/load.h"
#include "text/json.h"

typedef struct app_transaction {
    const char *id;
    int64_t version, updated_millis;
} app_transaction;

/* Zero it, then set the first three members. */
typedef struct log_head {
    lks_table *table;
    bool needs_transactions;
    const char *own_id; /* the `txnId` of the commit in the making, or NULL */

    int64_t version; /* -1 if there is no table */
    char anchor[LKS_TOKEN_SIZE];
    const json *protocol, *metadata;
    uint64_t redefinitions; /* it grows when those may have changed */
    int64_t stamp_millis;   /* the latest in-commit timestamp, or 0 */
    int64_t checkpoint_version;
    int64_t own_version; /* that of `own_id` once it has been seen, else -1 */

    bool knows_totals, knows_transactions;
    int64_t file_count, byte_count;
    app_transaction *transactions;
    size_t transaction_count;
    arena memory;
} log_head;

/* False until the first commit has made it. */
static inline bool head_has_table(const log_head *head)
{
    return head->version >= 0;
}

lks_status head_load(log_head *head, lks_error *error);

/* Moves to the latest version, from the start if the log was cleaned or replaced. */
lks_status head_advance(log_head *head, lks_error *error);

/* Sets `own_version` if that is the commit of `own_id`. A head that was loaded anew has not read
 * every commit. */
lks_status head_look_for_own(log_head *head, int64_t version, lks_error *error);

/* Takes in the next commit, which this writer has made. Without `will_advance` it saves a request.
 */
lks_status head_take_own(log_head *head, lks_str commit, bool will_advance, lks_error *error);

/* Takes the totals from a snapshot of the head's version. */
void head_count_files(log_head *head, const delta_snapshot *state);

/* A snapshot of the head's version. */
lks_status head_snapshot(const log_head *head, delta_snapshot **state, lks_error *error);

/* NULL if there is no table. It lives as long as the head. */
const char *head_table_id(const log_head *head);

/* NULL if the table has none for that id. */
const app_transaction *head_find_transaction(const log_head *head, lks_str id);

/* Does nothing if the totals are not known. */
lks_status head_write_checksum(const log_head *head, bool is_stamped, const store_access *access,
                               lks_error *error);

void head_free(log_head *head);

#endif
