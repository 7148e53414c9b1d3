/* The `stats` of an `add`. A bound is given only in a form that every reader takes as it is meant,
 * and is otherwise left out, which they all take as unknown. */
#ifndef LKS_TABLE_DELTA_WRITE_FILE_STATISTICS_H
#define LKS_TABLE_DELTA_WRITE_FILE_STATISTICS_H

#include "table/delta/write/settings.h"

void file_statistics_add_json(text_builder *text, const written_file *file,
                              const table_settings *settings);

#endif
