/* Paths into JSON: `$.a."b c"[0]`, a pointer such as `/a/0`, or one bare key. */
#ifndef LKS_EXPR_FUNCTION_JSON_PATH_H
#define LKS_EXPR_FUNCTION_JSON_PATH_H

#include "text/json.h"

/* A pointer's step may have both, and then suits an object or an array. */
typedef struct json_step {
    bool has_key, has_index;
    lks_str key;
    int64_t index; /* from 0, or from the end if negative */
} json_step;

typedef struct json_path {
    json_step *steps;
    size_t count;
} json_path;

lks_status json_path_parse(lks_str text, arena *memory, json_path *result, lks_error *error);

/* NULL if there is no such part. Of members with one key, the first is taken. */
const json *json_path_follow(const json *node, const json_path *path);

#endif
