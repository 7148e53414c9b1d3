/* Handing schemas and batches to the caller through Arrow's C data interface. A vector already
 * has Arrow's layout, so its buffers move into the array, and leave the memory budget. stream.h
 * makes an ArrowArrayStream of such arrays, and import.h is the way in. */
#ifndef LKS_COLUMN_ARROW_EXPORT_H
#define LKS_COLUMN_ARROW_EXPORT_H

#include "column/vector.h"
#include "lakesift/arrow.h"

/* The result borrows nothing from `schema`. */
lks_status arrow_export_schema(const field *schema, struct ArrowSchema *result, lks_error *error);

/* Gives a schema from here a reference to `item`, which only arrow_schema_attachment can see. That
 * borrows it, or gives NULL, as it does for any other producer's schema. */
void arrow_schema_attach(struct ArrowSchema *schema, shared *item);
shared *arrow_schema_attachment(const struct ArrowSchema *schema);

/* Moves the buffers of `rows` into a struct array, without copying, and out of the memory budget.
 * The array may outlive the fields and the context. `rows` is freed either way. */
lks_status arrow_export_batch(batch *rows, struct ArrowArray *result, lks_error *error);

/* For top-level strings and binary. With dictionaries, each such vector must be coded by a
 * dictionary that nothing else holds, which may be empty. */
typedef enum { EXPORT_PLAIN, EXPORT_VIEWS, EXPORT_DICTIONARIES } string_export;

lks_status arrow_export_schema_as(const field *schema, string_export strings,
                                  struct ArrowSchema *result, lks_error *error);
lks_status arrow_export_batch_as(batch *rows, string_export strings, struct ArrowArray *result,
                                 lks_error *error);

#endif
