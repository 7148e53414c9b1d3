/* The keys and values of a writer's footers. Those that the caller sets are written as they are.
 * Those that come with the rows, from a query's files or an Arrow schema, are kept while they stay
 * true: a key that says how the source was stored is dropped, one that describes the columns is
 * rewritten, and any other is kept if every file agrees on it. */
#ifndef LKS_WRITER_FOOTER_KEYS_H
#define LKS_WRITER_FOOTER_KEYS_H

#include "base/monitor.h"
#include "writer/metadata/column_keys.h"

typedef struct footer_key {
    metadata_entry entry; /* one allocation, which starts at the key */
    const column_key *rule;
    size_t source_count, last_source; /* that had it */
    bool is_set;                      /* by the caller */
    bool is_void;                     /* sources disagree on it */
} footer_key;

/* A zeroed one is ready. */
typedef struct footer_keys {
    footer_key *items;
    size_t count, next;   /* where a search starts */
    size_t earlier_count; /* of the keys from before the latest source */
    size_t source_count, file_count;
} footer_keys;

void footer_keys_free(footer_keys *keys);
lks_status footer_keys_set(footer_keys *keys, metadata_entry entry, lks_error *error);

typedef enum {
    SOURCE_FILE,
    SOURCE_SCHEMA,      /* the writer's own, whose other keys count as set by the caller */
    SOURCE_LATER_SCHEMA /* of a further stream, whose other keys are ignored */
} source_kind;

lks_status footer_keys_add_source(footer_keys *keys, source_kind kind,
                                  const metadata_entry *entries, size_t count,
                                  const column_map *map, lks_error *error);

/* Warns of the keys that are dropped because files disagree. */
void footer_keys_warn(const footer_keys *keys, monitor *watch);

/* The entries for one file. They last as long as `editor` does, and until `keys` changes. */
lks_status footer_keys_list(const footer_keys *keys, file_facts facts, json_editor *editor,
                            metadata_entry **entries, size_t *count, lks_error *error);

#endif
