/* JSON documents as trees, parsed by yajl. Numbers stay text, so they keep all their digits.
 * Half of a surrogate pair, such as `\ud800` alone, is LKS_ERROR_CORRUPT. */
#ifndef LKS_TEXT_JSON_H
#define LKS_TEXT_JSON_H

#include "base/arena.h"
#include "base/bytes.h"
#include "base/text.h"

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_OBJECT, JSON_ARRAY } json_kind;

typedef struct json {
    json_kind kind;
    lks_str key;  /* of an object's member */
    lks_str text; /* a string's content; otherwise the source text */
    struct json *first, *next;
} json;

/* One thread's working memory. A zeroed reader is ready. */
typedef struct json_reader {
    arena nodes, parser;
    json *spare; /* the nodes of most documents, reused */
} json_reader;

void json_reader_free(json_reader *reader);

/* Parses one document, which lives as long as `text` does and until the reader's next use. With
 * `last_key`, it stops after that top-level member, if it is a number. */
lks_status json_parse(json_reader *reader, lks_str text, const char *last_key, const json **result,
                      lks_error *error);

/* Is asked about a member of a document, and a member of that. */
typedef bool (*json_member_test)(lks_str outer_key, lks_str inner_key);

/* Parses one or more documents in a row. Each lives for the length of its call. Within the members
 * that the optional `may_drop` accepts, a string that has half of a surrogate pair is null. */
typedef lks_status (*json_visitor)(void *argument, const json *document, lks_error *error);
lks_status json_parse_each(json_reader *reader, lks_str text, json_member_test may_drop,
                           json_visitor visit, void *argument, lks_error *error);

/* A copy that borrows nothing. */
lks_status json_keep(const json *node, arena *memory, const json **result, lks_error *error);

/* These accept NULL. A member that is null counts as absent. */
const json *json_get(const json *object, const char *key);
const json *json_first(const json *container);
size_t json_count(const json *container);
bool json_to_integer(const json *node, int64_t *result);
lks_str json_get_string(const json *object, const char *key); /* `data` is NULL if there is none */

/* Adds `string` in quotes, with only the escapes that JSON requires. */
void json_add_string(text_builder *text, lks_str string);

#endif
