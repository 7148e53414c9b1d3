/* Writing structs, or a column at a time, to any destination of lakesift/write.h. */
#ifndef LAKESIFT_ROW_WRITER_H
#define LAKESIFT_ROW_WRITER_H

#include "lakesift/mapping.h"
#include "lakesift/registry.h"
#include "lakesift/write.h"

/* Serves one thread at a time. It copies the values that it is given. Its mappings must stay as
 * they are, and where they are, until it is closed. */
typedef struct lks_row_writer lks_row_writer;

/* Writes a whole file or folder: lks_write_rows(uri, LKS_ROWS(sale, sales), count, NULL, &error).
 */
LKS_API lks_status lks_write_rows(const char *uri, const void *rows, const lks_mapping *mapping,
                                  size_t count, const lks_write_options *options, lks_error *error);

/* The mapping gives the columns. Unless the options list their own, LKS_PARTITION members become
 * folders, and LKS_INDEXED members get bloom filters. `registry` and `options` may be NULL. */
LKS_API lks_status lks_row_writer_open(lks_row_writer **writer, const char *uri,
                                       const lks_mapping *mapping, const lks_registry *registry,
                                       const lks_write_options *options, lks_error *error);

/* The same, for columns that are given as fields. */
LKS_API lks_status lks_row_writer_open_fields(lks_row_writer **writer, const char *uri,
                                              const lks_field *fields, size_t count,
                                              const lks_registry *registry,
                                              const lks_write_options *options, lks_error *error);

/* Adds one row or many. Nullable columns that the mapping lacks are null. A row that does not fit
 * the columns, or whose partition value cannot name a folder, ends the call with LKS_ERROR_SCHEMA:
 * the rows before it have been added, and the writer can carry on. A failure to write is final, and
 * every later call reports it. */
LKS_API lks_status lks_row_writer_add(lks_row_writer *writer, const void *rows,
                                      const lks_mapping *mapping, size_t count, lks_error *error);

/* Adds values to one column, or on a failure none. They wait in memory until every column has as
 * many, which it must before any call below, or more rows. */
LKS_API lks_status lks_row_writer_add_column(lks_row_writer *writer, const char *column,
                                             const void *values, const lks_c_type *type,
                                             size_t count, lks_error *error);

/* The whole rows added so far. */
LKS_API uint64_t lks_row_writer_count(const lks_row_writer *writer);

/* As their namesakes in lakesift/write.h. Nothing is visible before a commit or the finish. */
LKS_API lks_status lks_row_writer_end_row_group(lks_row_writer *writer, lks_error *error);
LKS_API lks_status lks_row_writer_set_metadata(lks_row_writer *writer, const char *key,
                                               const char *value, lks_error *error);
LKS_API lks_status lks_row_writer_set_app_version(lks_row_writer *writer, int64_t version,
                                                  lks_error *error);
LKS_API void lks_row_writer_stats(lks_row_writer *writer, lks_write_stats *stats);
LKS_API lks_status lks_row_writer_commit(lks_row_writer *writer, lks_error *error);
LKS_API lks_status lks_row_writer_finish(lks_row_writer *writer, lks_error *error);

/* Frees the writer and discards what was not published. Accepts NULL. */
LKS_API void lks_row_writer_close(lks_row_writer *writer);

#endif
