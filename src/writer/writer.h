/* From rows to the files of a table, which readers see all at once or not at all.
 *
 * Rows are split by partition, and wait there until they make a row group (state.h). The
 * *pipeline* encodes row groups on all threads, and uploads each file in order. The
 * destination's *committer* names the files and makes them part of the table, so nothing here
 * knows a table format. A *removal* is the old rows that the same commit takes out.
 *
 * This header lets the library write vectors, with no Arrow in between. The rest of a writer's
 * calls are the public ones. */
#ifndef LKS_WRITER_WRITER_H
#define LKS_WRITER_WRITER_H

#include "column/vector.h"
#include "lakesift/write.h"
#include "store/upload.h"

/* As lks_writer_open. `schema` is a struct of the columns, partition columns included, and is
 * copied. */
lks_status writer_open(lks_writer **writer, const char *uri, const field *schema,
                       const lks_write_options *options, lks_error *error);

struct committer;

/* As lks_writer_open, for a destination that is open already. It takes that over, also on failure.
 */
lks_status writer_open_at(lks_writer **writer, struct committer *destination,
                          const struct ArrowSchema *schema, const lks_write_options *options,
                          lks_error *error);

/* Whether this process is a forked child of the one that opened the writer. It must then leave all
 * of it alone: the threads are gone, locks may be held, and the files are the parent's. */
bool writer_is_inherited(const lks_writer *writer);

/* The writer's context, for making batches. */
lks_context *writer_context(const lks_writer *writer);

/* Gives the files this access, in place of their own. Call it before adding rows. */
void writer_limit_access(lks_writer *writer, const store_access *access);

/* Fails as any call would once the writer has finished or failed, in the background too. */
lks_status writer_check(lks_writer *writer, lks_error *error);

/* Adds a copy of `rows`, which has a vector of the same type for each column. Vectors may be coded,
 * but not borrowed. A null in a field that is not nullable, text that is not UTF-8, or a decimal
 * beyond its precision fails this call or a later one. */
lks_status writer_write_batch(lks_writer *writer, const batch *rows, lks_error *error);

#endif
