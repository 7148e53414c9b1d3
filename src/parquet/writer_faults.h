/* The statistics that known writers get wrong, told from a footer's `created_by`. */
#ifndef LKS_PARQUET_WRITER_FAULTS_H
#define LKS_PARQUET_WRITER_FAULTS_H

#include "parquet/metadata.h"

/* Whether the min and max of a chunk, or of one of its pages, may be false. */
bool writer_misorders(const parquet_footer *footer, const column_chunk *chunk, bool is_page);

/* Whether the writer is known to keep bounds of bytes whole, or else to round a cut maximum up. */
bool writer_keeps_bounds_true(const parquet_footer *footer);

/* Whether a stated count of `nulls` may be false. */
bool writer_miscounts(const parquet_footer *footer, const column_chunk *chunk, int64_t nulls);

/* Whether the statistics in page headers are known to be right. */
bool writer_has_page_statistics(const parquet_footer *footer);

/* Whether the dictionary pages of every column that pandas calls categorical hold its categories in
 * order, though no `ARROW:schema` says so. */
bool writer_stores_categories(const parquet_footer *footer);

#endif
