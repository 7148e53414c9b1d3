/* Arrow export with top-level strings and binary as views or dictionaries. */
#ifndef LKS_QUERY_STRING_LAYOUT_H
#define LKS_QUERY_STRING_LAYOUT_H

#include "query/run.h"
#include "writer/metadata/provenance.h"

/* Where the rows of a planned run come from. */
row_origin origin_of_result(const query_run *run);

/* The schema of a planned run's result, with its provenance attached. */
lks_status export_result_schema(query_run *run, struct ArrowSchema *result, lks_error *error);

lks_status export_schema_in_layout(const field *schema, lks_string_layout layout,
                                   struct ArrowSchema *result, lks_error *error);

/* As arrow_export_batch, but after a failure `rows` may be left to free. */
lks_status export_batch_in_layout(batch *rows, lks_string_layout layout, lks_context *context,
                                  struct ArrowArray *result, lks_error *error);

#endif
