/* Which delete files apply to which data files, for one query.
 *
 * A delete file's *scope* is one data file, one partition of one spec, or the whole table. Within
 * that, sequence numbers decide: positions are deleted from files that are no newer, and equal
 * values from those that are older. A deletion vector stands for all of its file's deleted
 * positions.
 *
 * Whatever their kind, a data file's deletes become its `deletions`, so the scan sees only row
 * numbers. Nothing is read until that file is. */
#ifndef LKS_TABLE_ICEBERG_DELETES_H
#define LKS_TABLE_ICEBERG_DELETES_H

#include "table/iceberg/manifest.h"

typedef struct delete_index delete_index;

/* It lives in `memory`, and borrows the snapshot. */
lks_status delete_index_new(const iceberg_snapshot *table, unsigned disabled_stages, arena *memory,
                            delete_index **result, lks_error *error);

/* Takes a reference to a manifest of deletes. */
lks_status delete_index_add(delete_index *self, const partition_spec *spec, manifest *list,
                            lks_error *error);
void delete_index_finish(delete_index *self);

/* Sets `file->deleted` if any apply. `partition` is the entry's key in its manifest. Many threads
 * may call this once the index is finished. */
lks_status delete_index_apply(delete_index *self, const manifest_entry *entry, lks_str partition,
                              arena *memory, scan_file *file, lks_error *error);

#endif
