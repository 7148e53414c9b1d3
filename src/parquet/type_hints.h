/* The keys that Spark and fastparquet leave in a footer, where they change what a column means. */
#ifndef LKS_PARQUET_TYPE_HINTS_H
#define LKS_PARQUET_TYPE_HINTS_H

#include "parquet/metadata.h"

/* Fills in what the footer's entries give to `parts`. */
void type_hints_find(const metadata_entry *entries, size_t count, schema_parts *parts);

/* Sets the calendar of dates and timestamps, the unit and zone of INT96, and the type of
 * timedeltas. `ARROW:schema` has the last word, so it is applied after this. */
lks_status type_hints_apply(const schema_parts *parts, parquet_schema *schema, lks_error *error);

#endif
