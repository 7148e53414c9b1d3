/* Finding the children of a struct by name or field id, in constant time however many there are.
 * The first few searches go through the children, which is all that most queries need. After those
 * a hash table is built. It is not a text_index, since names match in any case and several children
 * may match one. An index serves one thread. */
#ifndef LKS_COLUMN_CHILD_INDEX_H
#define LKS_COLUMN_CHILD_INDEX_H

#include "column/field.h"

#define NO_CHILD SIZE_MAX

typedef enum { KEY_NAME, KEY_STORED_NAME, KEY_ID } child_key;

/* Zero it, then set the first three members. The children must not change while it is used. */
typedef struct child_index {
    const field *parent;
    child_key key;
    arena *memory; /* without it, or when it runs out, searches stay linear */

    size_t searches;
    size_t *buckets, *next; /* chains of places, in rising order */
    size_t bucket_mask;
    struct child_index **nested; /* by place, made as they are asked for */
} child_index;

/* What is looked for: an id under KEY_ID, else a name. */
typedef struct child_search {
    const char *name;
    bool in_any_case;
    int32_t id;
} child_search;

/* The place of the first child that matches, and of the next after a match; or NO_CHILD. */
size_t child_index_first(child_index *index, child_search wanted);
size_t child_index_next(const child_index *index, child_search wanted, size_t match);

/* The index of that child's own children, which is kept with this one. NULL if this one has not
 * been searched enough for that to pay, or has no memory. */
child_index *child_index_nested(child_index *index, size_t place);

#endif
