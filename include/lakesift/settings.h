/* Settings as people type them, for programs that take them from flags or configuration files. */
#ifndef LAKESIFT_SETTINGS_H
#define LAKESIFT_SETTINGS_H

#include "lakesift/stats.h"

/* Reads a size such as `200MB`, `1.5 GiB` or `4096`, in any letter case. kB, MB, GB and TB count in
 * thousands; KiB to TiB, and a bare K, M, G or T, count in units of 1,024. */
LKS_API lks_status lks_parse_size(const char *text, uint64_t *bytes, lks_error *error);

/* Reads a span of time such as `7 days`, `36h` or `1 week 2 days`, in any letter case. The units go
 * from milliseconds to weeks. Only `0` needs none. */
LKS_API lks_status lks_parse_span(const char *text, uint64_t *milliseconds, lks_error *error);

/* A stable name such as "page_index", or NULL for what is not a stage. */
LKS_API const char *lks_stage_key(lks_stage stage);

/* Reads such a name, in any letter case and with `-` or a space for `_`. */
LKS_API lks_status lks_parse_stage(const char *text, lks_stage *stage, lks_error *error);

/* Whether a storage option's value must not be shown or stored. That of an unknown one must not. */
LKS_API bool lks_storage_option_is_secret(const char *key);

#endif
