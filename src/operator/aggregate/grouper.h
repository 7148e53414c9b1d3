/* Numbers the distinct rows of some columns from 0, in order of first appearance. Null equals null,
 * NaN equals NaN and -0.0 equals 0.0. A grouper serves one thread at a time. */
#ifndef LKS_OPERATOR_AGGREGATE_GROUPER_H
#define LKS_OPERATOR_AGGREGATE_GROUPER_H

#include "operator/aggregate/id_table.h"

typedef struct grouper grouper;

/* For one or more columns with the fields of `keys`, none of them nested. Free it even when this
 * fails. */
lks_status grouper_new(grouper **result, const vector *const *keys, size_t key_count,
                       lks_context *context, lks_error *error);
void grouper_free(grouper *groups); /* accepts NULL */

/* For a new grouper whose user needs only the fresh rows. Ids then mean nothing. */
void grouper_forgo_ids(grouper *groups);

/* Finds the groups of 1 to BLOCK_ROWS rows from `first`, a multiple of that. The vectors may be
 * coded. */
lks_status grouper_assign(grouper *groups, const vector *const *keys, size_t first, size_t count,
                          block_groups *found, lks_error *error);

/* Finds the groups of rows `first` to `end` of keys that are not coded, or NO_GROUP, and adds none.
 * The grouper must have a group. Threads may call this together. `ids` is indexed by row. */
lks_status grouper_find(const grouper *groups, const batch *keys, size_t first, size_t end,
                        uint32_t *ids, lks_error *error);

/* A row for each group. Once its vectors are taken, the grouper can only be freed. */
batch *grouper_keys(grouper *groups);

/* The memory that grows with the groups. */
size_t grouper_memory(const grouper *groups);

/* Frees all but the keys. No more rows can be assigned. */
void grouper_seal(grouper *groups);

/* Hashes up to BLOCK_ROWS rows of keys from `first`, alike for every grouper. */
void grouper_hash_keys(const batch *keys, size_t first, size_t count, uint64_t *hashes);

/* Says in the message that the groups are the cause, if `status` is LKS_ERROR_BUDGET. Returns it.
 */
lks_status blame_groups(lks_status status, lks_error *error);

#endif
