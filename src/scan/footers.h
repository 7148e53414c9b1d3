/* Opening a scan's files and finding their footers. Failures name the file. */
#ifndef LKS_SCAN_FOOTERS_H
#define LKS_SCAN_FOOTERS_H

#include "parquet/metadata.h"
#include "scan/scan.h"

/* The footer of the version that `file` names. When it is not cached, `object` is left open. */
lks_status footer_find(const file_source *source, const scan_file *file, monitor *watch,
                       store_object *object, parquet_footer **footer, lks_error *error);

/* Opens the version of the file that `footer` was read from. */
lks_status footer_open_file(const file_source *source, const char *path,
                            const parquet_footer *footer, store_object *object, lks_error *error);

#endif
