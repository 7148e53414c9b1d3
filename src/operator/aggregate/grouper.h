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

typedef struct grouper_hint {
    bool forgoes_ids;  /* its user needs only the fresh rows, so ids may mean nothing */
    bool is_partition; /* its keys are never coded, and may come with hashes made from `seed` */
    uint64_t seed;
    size_t expected_count; /* of a partition: room is made for so many groups at first */
} grouper_hint;

lks_status grouper_new_hinted(grouper **result, const vector *const *keys, size_t key_count,
                              const grouper_hint *hint, lks_context *context, lks_error *error);

/* Finds the groups of 1 to BLOCK_ROWS rows from `first`, a multiple of that. The vectors may be
 * coded. */
lks_status grouper_assign(grouper *groups, const vector *const *keys, size_t first, size_t count,
                          block_groups *found, lks_error *error);

/* The same for a partition. `hashes` is optional, and indexed as the keys are. */
lks_status grouper_assign_hashed(grouper *groups, const vector *const *keys, const uint64_t *hashes,
                                 size_t first, size_t count, block_groups *found, lks_error *error);

/* Whether such keys are looked up in a large hash table, not by their codes or in an array. */
bool grouper_must_hash(const grouper *groups, const vector *const *keys);

/* Finds the groups of rows `first` to `end` of keys that are not coded, or NO_GROUP, and adds none.
 * The grouper must have a group, and not be of a partition. Threads may call this together. `ids`
 * is indexed by row. */
lks_status grouper_find(const grouper *groups, const batch *keys, size_t first, size_t end,
                        uint32_t *ids, lks_error *error);

/* A row for each group. Once its vectors are taken, the grouper can only be freed. */
batch *grouper_keys(grouper *groups);

/* The memory that grows with the groups. */
size_t grouper_memory(const grouper *groups);

/* Frees all but the keys. No more rows can be assigned. */
void grouper_seal(grouper *groups);

/* Says in the message that the groups are the cause, if `status` is LKS_ERROR_BUDGET. Returns it.
 */
lks_status blame_groups(lks_status status, lks_error *error);

#endif
