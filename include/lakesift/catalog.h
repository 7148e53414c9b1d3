/* A table as a list of files: reading any table's list, and making a table from the list that
 * another catalog keeps. Both use the same Arrow columns:
 *
 *     path              string: absolute, or relative to the table's folder; not percent-encoded
 *     size              int64: bytes
 *     row_count         int64: deleted rows included
 *     deleted_count     int64: rows that deletion vectors or delete files hide
 *     partition         struct: the file's value of each partition column
 *     widened           list of strings, such as `max.name`: the bounds that were moved outwards
 *     min, max          struct that mirrors the data columns: no value but NaN lies outside these
 *     null_count        struct that mirrors the data columns, of int64
 *
 * A null is unknown, except in `partition`. A struct that would have no fields is left out. */
#ifndef LAKESIFT_CATALOG_H
#define LAKESIFT_CATALOG_H

#include "lakesift/inspect.h"
#include "lakesift/table.h"

/* Lists, in path order, the files that the table's partitions and statistics cannot rule out for
 * the filter `where`, or all of them for NULL. The stream may outlive the table. */
LKS_API lks_status lks_table_files(lks_table *table, const char *where,
                                   struct ArrowArrayStream *stream, lks_error *error);

/* The same, with callbacks that can cancel the call and are told of files that were skipped. */
LKS_API lks_status lks_table_files_with(lks_table *table, const lks_inspect_options *options,
                                        struct ArrowArrayStream *stream, lks_error *error);

/* A table of the files that `files` lists, which this call reads and releases. Only `path` is
 * required, and `deleted_count` must be 0. Relative paths start at the folder `uri`, and all must
 * be in its store. What the list says is trusted: queries skip files, and count rows, by it. The
 * data columns are those of `options->schema`, or else the union of the files' own. */
LKS_API lks_status lks_table_open_catalog(lks_table **table, const char *uri,
                                          struct ArrowArrayStream *files,
                                          const lks_table_options *options, lks_error *error);

#endif
