/* Files of `[section]` and `key = value` lines, read as the AWS and Google tools read them. A line
 * that is indented further than the key before it is nested in that key. */
#ifndef LKS_STORE_CLOUD_SIGNIN_INI_H
#define LKS_STORE_CLOUD_SIGNIN_INI_H

#include "base/arena.h"

typedef struct ini_setting {
    const char *parent; /* "" unless it is nested */
    const char *key, *value;
} ini_setting;

typedef struct ini_section {
    const char *name;
    ini_setting *settings;
    size_t count;
} ini_section;

typedef struct ini_file {
    const char *path;
    ini_section *sections;
    size_t count;
} ini_file;

/* A file that is missing, or a NULL path, has no sections. */
lks_status ini_load(const char *path, arena *memory, ini_file *file, lks_error *error);

/* Keys match in any letter case. NULL if the setting is absent or empty, or `section` is NULL. */
const char *ini_get(const ini_section *section, const char *parent, const char *key);

/* A key that the section has twice, or NULL. */
const char *ini_repeated_key(const ini_section *section);

/* Splits text into words as a shell would, with quotes and backslashes but no expansion. The list
 * ends in NULL. LKS_ERROR_ARGUMENT if a quote is left open. */
lks_status split_words(const char *text, arena *memory, const char ***words, size_t *count,
                       lks_error *error);

#endif
