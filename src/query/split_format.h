/* A split's blob. Numbers are LEB128, and a text is its size and then its bytes.
 *
 *   "LKSS", the version as a little-endian uint32
 *   flags, disabled stages, string layout, the snapshot's version plus one or else 0
 *   the instant that now() stands for, in microseconds
 *   the table's URI, its path in the store, the filter's text
 *   the select list and the kept columns: each a count, then texts
 *   the schema as a field: name, type, flags, unit, precision, scale, byte width, id, the optional
 *     texts that the flags announce, then a count and the children; if announced, its rule follows:
 *     a count of names, those, and its initial value
 *   files to the end: the bytes that the path shares with the one before, the rest of it, size,
 *     version, row count plus one, each partition value as 0 or as 1 and its text, then
 *     if the flags say so a count of constants, each an id and a value, then a count of row ranges,
 *     each as the gap before it and its length
 *   XXH3-64 of all that, little-endian
 *
 * A nested value that is not null is 1, a count and its items. */
#ifndef LKS_QUERY_SPLIT_FORMAT_H
#define LKS_QUERY_SPLIT_FORMAT_H

#include "column/field.h"
#include "lakesift/split.h"

#define SPLIT_MAGIC "LKSS"

enum { SPLIT_VERSION = 2, SPLIT_HEADER_SIZE = 8, SPLIT_CHECKSUM_SIZE = 8 };
enum {
    SPLIT_IGNORES_CASE = 1,
    SPLIT_MATCHES_BY_ID = 2,
    SPLIT_NEEDS_STORE = 4,
    SPLIT_KEEPS_SOME = 8,
    SPLIT_HAS_RULES = 16, /* and its files may have constants */
    SPLIT_MAPS_NAMES = 32,
    SPLIT_FLAGS = 63
};
enum {
    FIELD_NULLABLE = 1,
    FIELD_JSON = 2,
    FIELD_HAS_ID = 4,
    FIELD_PARTITION = 8,
    FIELD_IN_SOME_FILES = 16,
    FIELD_HAS_TIMEZONE = 32,
    FIELD_HAS_STORED_NAME = 64,
    FIELD_HAS_RULE = 128,
    FIELD_FLAGS = 255
};

_Static_assert(TYPE_CONFLICT == 28 && TYPE_STRING == 21 && LKS_STAGE_COUNT == 8,
               "splits store these numbers: raise SPLIT_VERSION");

#endif
