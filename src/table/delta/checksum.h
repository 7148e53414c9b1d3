/* Version checksum files. They are the only sign of a JSON file that was cut between two lines. */
#ifndef LKS_TABLE_DELTA_CHECKSUM_H
#define LKS_TABLE_DELTA_CHECKSUM_H

#include "table/delta/actions.h"
#include "table/listed/listed.h"

enum { TOTAL_FILES, TOTAL_BYTES, TOTAL_DELETED_ROWS, TOTAL_COUNT };

typedef struct version_checksum {
    const log_file *file;        /* NULL if there is none */
    int64_t totals[TOTAL_COUNT]; /* negative where it does not say */
} version_checksum;

/* The file is optional, so one that cannot be read says nothing. */
void checksum_read(const lks_table *table, monitor *watch, version_checksum *checksum);

void checksum_add_up(const file_layer *layers, uint64_t totals[TOTAL_COUNT]);

/* LKS_ERROR_CORRUPT if the files of a snapshot's `layers` do not add up to the totals. */
lks_status checksum_verify(const version_checksum *checksum, const file_layer *layers,
                           lks_error *error);

/* Whether the checksum names every file that it counts, and the store says of each that it is not
 * there. Any failure gives false. */
bool checksum_files_are_gone(const version_checksum *checksum, action_reader *reader);

#endif
