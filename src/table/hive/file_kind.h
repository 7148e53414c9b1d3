/* Which of the files in a folder are data. */
#ifndef LKS_TABLE_HIVE_FILE_KIND_H
#define LKS_TABLE_HIVE_FILE_KIND_H

#include "lakesift/value.h"
#include "store/store.h"

typedef enum {
    FILE_PARQUET,  /* it must read */
    FILE_UNSURE,   /* it has no extension, and has not been looked into */
    FILE_SUSPECT,  /* it has another extension, and has not been looked into */
    FILE_FOREIGN,  /* skipped, with a warning */
    FILE_MISNAMED, /* Parquet under another extension: an error, since it may be data or not */
    FILE_ABANDONED /* the hidden file of a killed upload */
} file_kind;

/* The kind that a file's name alone gives it. */
file_kind file_kind_of(const char *path);

/* Looks for Parquet's magic in a file that is FILE_UNSURE or FILE_SUSPECT. `known` is optional. */
lks_status file_kind_settle(lks_store *store, const char *path, const lks_object_info *known,
                            monitor *watch, file_kind *kind, lks_error *error);

lks_status fail_misnamed_file(const lks_store *store, const char *path, lks_error *error);

/* Whether a listing passes over a file or a folder of this name. */
static inline bool name_is_hidden(lks_str name, bool is_folder)
{
    return name.size > 0 && (name.data[0] == '_' || name.data[0] == '.') &&
           !(is_folder && memchr(name.data, '=', name.size));
}

#endif
