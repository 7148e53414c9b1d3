/* Changing JSON documents, and printing them. Running out of memory is kept for json_edit_print. */
#ifndef LKS_WRITER_JSON_EDIT_H
#define LKS_WRITER_JSON_EDIT_H

#include "text/json.h"

/* A zeroed one is ready. Its nodes and texts last until it is freed. */
typedef struct json_editor {
    json_reader reader;
    const json *original; /* the latest document that was parsed, as it was */
    arena memory;
    json stand_in; /* for a node that could not be made */
    bool failed;
} json_editor;

void json_edit_free(json_editor *editor);

/* NULL if `text` is not a JSON object. */
json *json_edit_parse(json_editor *editor, lks_bytes text);
json *json_edit_copy(json_editor *editor, const json *node);
lks_status json_edit_print(json_editor *editor, const json *node, lks_bytes *text,
                           lks_error *error);

/* Unlike json_get, it also finds a member that is null. Accepts NULL. */
json *json_member(const json *object, const char *key);

/* Whether two nodes, which may be NULL, have the same value. */
bool json_is_same(const json *a, const json *b);

/* These three accept NULL, and do nothing with it. `text` is borrowed. */
void json_remove(json *object, const char *key);
void json_set_string(json *node, const char *text);
void json_set_empty_array(json *node);

/* The link after the last item or member, for adding to them. */
json **json_end(json *container);

/* Finds the members of an object, or the items of an array by their member `key`. Each search goes
 * on from the last match, since they are mostly asked for in order. */
typedef struct json_cursor {
    json *first, *next;
    const char *key; /* NULL for an object */
} json_cursor;

json_cursor json_cursor_over(const json *container, const char *key);
json *json_cursor_find(json_cursor *cursor, const char *name);

#endif
