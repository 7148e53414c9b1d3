/* Finding the fields of a file that hold nothing but nulls. Null counts mostly tell; a column that
 * has none is read until each of its leaves has shown a value. */
#ifndef LKS_SCAN_NULL_COLUMNS_H
#define LKS_SCAN_NULL_COLUMNS_H

#include "column/merge.h"
#include "parquet/metadata.h"
#include "scan/scan.h"

typedef struct null_search {
    const file_source *source;
    const scan_file *file;
    const parquet_footer *footer; /* of that file */
    monitor *watch;
    arena *memory; /* for the maps */
    bool found_any;
    bool reads_no_pages; /* then a field counts as null unless the footer shows that it is not */
} null_search;

/* Maps the file's column at `place`. What cannot be read counts as having values, and is left for
 * the queries that need it to report. */
lks_status find_null_fields(null_search *search, size_t place, null_map *nulls, lks_error *error);

#endif
