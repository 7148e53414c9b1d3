#include "expr/function/json_path.h"

enum { MAX_PATH_STEPS = 1000 };

/* Reads a copy of the path that ends in NUL. Keys lose their escapes in place. */
typedef struct path_reader {
    char *at, *end;
} path_reader;

static bool accept(path_reader *reader, char wanted)
{
    bool is_next = reader->at < reader->end && *reader->at == wanted;
    reader->at += is_next;
    return is_next;
}

static int64_t read_digits(const char *digits, size_t count)
{
    int64_t number = 0;
    for (size_t i = 0; i < count; i++)
        number = MIN(10 * number + digits[i] - '0', INT64_C(1) << 40);
    return number;
}

static bool read_quoted_key(path_reader *reader, json_step *step)
{
    char *out = reader->at;
    step->key.data = out;
    while (reader->at < reader->end && *reader->at != '"') {
        reader->at += *reader->at == '\\' && (reader->at[1] == '"' || reader->at[1] == '\\');
        *out++ = *reader->at++;
    }
    step->key.size = (size_t)(out - step->key.data);
    return accept(reader, '"');
}

/* `#` is the length of the array, so `[#-1]` is `[-1]`, and `[#]` is past the end. */
static bool read_index(path_reader *reader, json_step *step)
{
    bool is_from_length = accept(reader, '#');
    bool is_negative = accept(reader, '-');
    size_t count = strspn(reader->at, "0123456789");
    step->index = read_digits(reader->at, count) * (is_negative ? -1 : 1);
    reader->at += count;
    if (is_from_length && !is_negative) {
        step->index = INT64_MAX;
        return count == 0 && accept(reader, ']');
    }
    return count > 0 && accept(reader, ']');
}

static bool read_step(path_reader *reader, json_step *step)
{
    step->has_index = accept(reader, '[');
    if (step->has_index)
        return read_index(reader, step);
    step->has_key = accept(reader, '.');
    if (step->has_key && accept(reader, '"'))
        return read_quoted_key(reader, step);
    step->key = (lks_str){reader->at, strcspn(reader->at, ".[")};
    reader->at += step->key.size;
    return step->has_key && step->key.size > 0 && *step->key.data != '*';
}

static bool read_pointer_step(path_reader *reader, json_step *step)
{
    char *key = ++reader->at;
    size_t size = 0;
    size_t digits = strspn(key, "0123456789");
    while (reader->at < reader->end && *reader->at != '/') {
        if (!accept(reader, '~'))
            key[size++] = *reader->at++;
        else if (accept(reader, '0'))
            key[size++] = '~';
        else if (accept(reader, '1'))
            key[size++] = '/';
        else
            return false;
    }
    bool is_index = size > 0 && digits == size && (size == 1 || *key != '0');
    *step = (json_step){true, is_index, {key, size}, read_digits(key, digits)};
    return true;
}

lks_status json_path_parse(lks_str text, arena *memory, json_path *result, lks_error *error)
{
    char *copy = arena_copy(memory, text.data, text.size);
    TRY_ALLOC(copy, error);
    path_reader reader = {copy, copy + text.size};
    bool is_pointer = *copy == '/';
    *result = (json_path){0};
    if (text.size > 0 && !is_pointer && !accept(&reader, '$')) {
        json_step only = {.has_key = true, .key = {copy, text.size}};
        TRY_PUSH(memory, result->steps, result->count, only, error);
        return LKS_OK;
    }
    while (reader.at < reader.end) {
        json_step step = {0};
        size_t place = (size_t)(reader.at - copy) + 1;
        if (result->count == MAX_PATH_STEPS)
            return FAIL(error, LKS_ERROR_LIMIT, "a JSON path has more than %d steps",
                        MAX_PATH_STEPS);
        if (!(is_pointer ? read_pointer_step : read_step)(&reader, &step))
            return FAIL(error, LKS_ERROR_QUERY,
                        "the JSON path has a bad step at byte %zu; write steps as in "
                        "$.a.\"b c\"[0], without wildcards",
                        place);
        TRY_PUSH(memory, result->steps, result->count, step, error);
    }
    return LKS_OK;
}

static const json *take_step(const json *node, const json_step *step)
{
    const json *child = node->first;
    if (node->kind == JSON_OBJECT && step->has_key) {
        while (child && !str_equal(child->key, step->key))
            child = child->next;
        return child;
    }
    if (node->kind != JSON_ARRAY || !step->has_index)
        return NULL;
    int64_t index = step->index;
    for (const json *each = child; step->index < 0 && each; each = each->next)
        index++;
    for (; child && index > 0; index--)
        child = child->next;
    return index == 0 ? child : NULL;
}

const json *json_path_follow(const json *node, const json_path *path)
{
    for (size_t i = 0; node && i < path->count; i++)
        node = take_step(node, &path->steps[i]);
    return node;
}
