#include "table/glob.h"

#include "text/utf8.h"

#define WILDCARDS "*?["

enum { MAX_GLOB_PARTS = 62 };

bool path_is_glob(const char *path)
{
    return strpbrk(path, WILDCARDS) != NULL;
}

lks_status glob_parse(const char *path, arena *memory, const char **folder, glob_pattern *pattern,
                      lks_error *error)
{
    size_t size = strcspn(path, WILDCARDS);
    while (size > 0 && path[size - 1] != '/')
        size--;
    bool is_top = size == 1 || (size > 1 && path[size - 2] == ':');
    TRY_ALLOC(*folder = arena_copy(memory, path, size - (size > 0 && !is_top)), error);
    *pattern = (glob_pattern){0};
    for (const char *rest = path + size; *(rest += strspn(rest, "/")); rest += size) {
        size = strcspn(rest, "/");
        const char *part = arena_copy(memory, rest, size);
        TRY_ALLOC(part, error);
        if (strcmp(part, ".") != 0)
            TRY_PUSH(memory, pattern->parts, pattern->part_count, part, error);
    }
    if (pattern->part_count > MAX_GLOB_PARTS)
        return FAIL(error, LKS_ERROR_LIMIT, "a glob may have %d parts from its first wildcard on",
                    MAX_GLOB_PARTS);
    return LKS_OK;
}

/* Matches the set that `*part` starts with. A `[` that is never closed is itself. */
static bool take_set(const char **part, int32_t character)
{
    const char *at = *part + 1;
    bool is_negated = *at == '!' || *at == '^';
    at += is_negated;
    const char *end = *at ? strchr(at + 1, ']') : NULL;
    if (!end)
        return utf8_take(part) == character;
    bool is_in = false;
    while (at < end) {
        int32_t low = utf8_take(&at);
        int32_t high = low;
        if (*at == '-' && at + 1 < end) {
            at++;
            high = utf8_take(&at);
        }
        is_in |= character >= low && character <= high;
    }
    *part = end + 1;
    return is_in != is_negated;
}

static bool take_match(const char **part, const char **name)
{
    int32_t character = utf8_take(name);
    if (**part == '[')
        return take_set(part, character);
    int32_t wanted = utf8_take(part);
    return wanted == '?' || wanted == character;
}

/* Only the latest star need ever take more, which keeps this quadratic at worst. */
static bool part_matches(const char *part, lks_str name)
{
    const char *at = name.data;
    const char *after_star = NULL;
    const char *star_end = NULL;
    while (at < name.data + name.size) {
        if (*part == '*') {
            after_star = ++part;
            star_end = at;
        } else if (!*part || !take_match(&part, &at)) {
            if (!after_star)
                return false;
            utf8_take(&star_end);
            part = after_star;
            at = star_end;
        }
    }
    return part[strspn(part, "*")] == '\0';
}

static bool spans_folders(const char *part)
{
    return strcmp(part, "**") == 0;
}

/* Two stars also match no folder at all. */
static glob_state skip_spans(const glob_pattern *pattern, glob_state state)
{
    for (size_t i = 0; i < pattern->part_count; i++) {
        if (spans_folders(pattern->parts[i]))
            state |= (state >> i & 1) << (i + 1);
    }
    return state;
}

glob_state glob_start(const glob_pattern *pattern)
{
    return skip_spans(pattern, 1);
}

glob_state glob_step(const glob_pattern *pattern, glob_state state, lks_str name, bool is_hidden)
{
    glob_state next = is_hidden ? 0 : state & (glob_state)1 << pattern->part_count;
    for (size_t i = 0; i < pattern->part_count; i++) {
        const char *part = pattern->parts[i];
        if (!(state >> i & 1) || (is_hidden && part[0] != name.data[0]))
            continue;
        if (spans_folders(part))
            next |= (glob_state)1 << i;
        else if (part_matches(part, name))
            next |= (glob_state)2 << i;
    }
    return skip_spans(pattern, next);
}

bool glob_ends_with(const glob_pattern *pattern, const char *ending)
{
    const char *last = pattern->part_count > 0 ? pattern->parts[pattern->part_count - 1] : "";
    size_t size = strlen(last);
    return size >= strlen(ending) && strcmp(last + size - strlen(ending), ending) == 0;
}
