/* Stored indexes. A column's index is a few *segments*, each for some of the table's files, and
 * each two objects that never change: `<column>-<random>.values`, a Parquet file with a row (value,
 * file, row) for each row of those files, sorted by value; and `<column>-<random>.files`, written
 * after it, which says which files those are. docs/indexes.md gives the layout. */
#ifndef LKS_INDEX_SEGMENT_H
#define LKS_INDEX_SEGMENT_H

#include "index/table_indexes.h"
#include "store/upload.h"

/* Not `.parquet`, which other programs' globs would take for part of the table. */
#define VALUES_SUFFIX ".values"
#define FILES_SUFFIX ".files"

typedef struct folder_entry {
    const char *name;
    lks_object_info info;
} folder_entry;

/* A table's index folder, as it was listed. */
typedef struct index_folder {
    shared head;
    int64_t epoch, stored_changes;
    lks_store *store;
    const char *path;
    folder_entry *entries; /* by name */
    size_t count;
    arena memory;
} index_folder;

/* A reference to the listing, which is made once for each refresh unless `anew`. A folder that is
 * not there is empty. */
lks_status index_folder_get(const index_scope *scope, bool anew, index_folder **result,
                            lks_error *error);

/* The entry named like `entry` but for its suffix, or NULL. */
const folder_entry *index_folder_partner(const index_folder *folder, const folder_entry *entry,
                                         const char *suffix);

/* How the names of a column's segments start. Spellings that differ in case give the same. */
typedef struct segment_prefix {
    char text[18];
} segment_prefix;
segment_prefix segment_prefix_of(const char *const *path, size_t depth);

/* How their names end, before the suffix. A remote Delta table's files are known by path and size
 * alone, so its segments name the table, which may be made anew. Otherwise this is empty. */
typedef struct segment_tag {
    char text[18];
} segment_tag;
segment_tag segment_tag_of(const index_scope *scope);

bool entry_is_named(const folder_entry *entry, const segment_prefix *prefix, const char *suffix);

enum { SEGMENT_HEADER_SIZE = 64 };

typedef struct segment_file {
    digest identity;
    uint64_t schema;
    uint64_t rows;
    uint64_t number; /* in the `file` column */
} segment_file;

typedef struct segment {
    shared head;
    digest column;
    scan_file values;
    const segment_file *files; /* by identity */
    size_t file_count;
    uint64_t rows;
    buffer bytes;
    arena memory;
} segment;

/* A reference to the segment whose list of files is `entry`. Fails with LKS_ERROR_UNSUPPORTED for
 * a later version of the format, and LKS_ERROR_CORRUPT for damage to either object. */
lks_status segment_load(const index_scope *scope, const index_folder *folder,
                        const folder_entry *entry, segment **result, lks_error *error);

const segment_file *segment_find_file(const segment *part, digest identity);

/* Sorts `files`, and publishes them as the list for the values that `values` describes. */
lks_status segment_publish(lks_store *store, const char *path, const store_access *access,
                           digest column, const lks_object_info *values, segment_file *files,
                           size_t count, lks_error *error);

enum { SEGMENT_VALUE, SEGMENT_FILE, SEGMENT_ROW, SEGMENT_COLUMNS };

/* The columns of a segment's values, for a column of this type. */
void segment_fields(const field *column, field fields[SEGMENT_COLUMNS]);

typedef struct segment_list {
    index_folder *folder; /* a reference, or NULL */
    segment **items;      /* references */
    size_t count;
} segment_list;

/* Adds the sound segments with this prefix, and remarks on the others. */
lks_status segment_list_add(segment_list *list, const index_scope *scope,
                            const segment_prefix *prefix, lks_error *error);
void segment_list_release(segment_list *list);

#endif
