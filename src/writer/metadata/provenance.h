/* Where a query's rows come from. Arrow cannot say all that Parquet files say of a column, and what
 * it can say would change how its consumers read the rows. So a query attaches this to the schema
 * that it exports, out of their sight, and a writer that is given that schema asks the files. */
#ifndef LKS_WRITER_PROVENANCE_H
#define LKS_WRITER_PROVENANCE_H

#include "table/table.h"

typedef struct row_origin {
    const table_files *chosen;
    const field *table_schema;
    const column_ref *columns; /* for each of the result's; the depth is 0 if it is computed */
    size_t column_count;
    bool keeps_order; /* the rows are some of those of the files, in their order */
    monitor *watch;
} row_origin;

/* A schema may outlive its query's run, and must not keep the table open. */
typedef struct provenance {
    shared head;
    mutex lock;        /* held while `origin` is in use */
    row_origin origin; /* borrowed from the run; zeroed when that closes */
} provenance;

lks_status provenance_new(provenance **result, const row_origin *origin, lks_error *error);

/* Forgets the origin, and gives up the reference. Accepts NULL. */
void provenance_end(provenance *self);

#endif
