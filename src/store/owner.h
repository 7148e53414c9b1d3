/* Names for what a write leaves lying while it runs. Each is unique, and tells which process made
 * it, so that what a killed writer left can be told from the work of a running one. */
#ifndef LKS_STORE_OWNER_H
#define LKS_STORE_OWNER_H

#include "base/error.h"

/* Hexadecimal digits: 16 random ones, 16 of os_process_space, and 8 of the process's id. */
enum { OWNER_RANDOM_DIGITS = 16, OWNER_ID_DIGITS = 40 };

typedef struct owner_id {
    char text[OWNER_ID_DIGITS + 1];
} owner_id;

/* How long a writer that cannot be looked for is waited for. */
#define OWNER_PATIENCE_MICROS (INT64_C(7) * 24 * 3600 * 1000000)

lks_status owner_id_new(owner_id *id, lks_error *error);

/* Whether its process is known to be gone. `id` may have more text after it. */
bool owner_is_gone(const char *id);

/* Whether the writer of something that was last changed at that time has ended, or has run out of
 * patience. What has no such id is from 0.1, and has no owner. */
bool owner_has_left(const char *id, int64_t modified_micros);

#endif
