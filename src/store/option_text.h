/* How the names and values of storage options are read, for every kind of store. */
#ifndef LKS_STORE_OPTION_TEXT_H
#define LKS_STORE_OPTION_TEXT_H

#include "base/util.h"

enum { OPTION_NAME_SIZE = 64 };

/* `key` in lower case, with no white space around it, and `_` for each `-`, `.` or space. */
void option_name_normalize(const char *key, char name[OPTION_NAME_SIZE]);

/* Reads `true`, `yes`, `on` or `1`, or their opposites. Returns false for anything else. */
bool option_parse_flag(const char *text, bool *result);

/* Removes the white space at both ends, in place. */
char *trim_spaces(char *text);

#endif
