/* Functions that take a regular expression. It is a constant, and is compiled as the call is bound.
 * Each run of a kernel has a matcher as its workspace. */
#include "expr/bind/binder.h"
#include "expr/function/regex.h"
#include "expr/syntax/tree.h"
#include "text/utf8.h"

/* The bits of a setting. */
enum { WHOLE_TEXT = 1, NEGATED = 2, EVERY_MATCH = 4 };

/* A match, as places in its text. */
typedef struct match {
    bool is_found;
    size_t first, end;
} match;

ALWAYS_INLINE lks_status find(kernel_call *call, lks_bytes text, size_t from, match *result)
{
    lks_status status = regex_find(call->workspace, text, from, &result->is_found, call->error);
    if (status != LKS_OK)
        return expression_blame(call->node->written, status, call->error);
    if (result->is_found) {
        lks_bytes whole = regex_group(call->workspace, 0);
        result->first = (size_t)(whole.data - text.data);
        result->end = result->first + whole.size;
    }
    return LKS_OK;
}

static lks_status run_with_matcher(kernel_call *call)
{
    const vector *texts = call->arguments[0].values;
    size_t size = (size_t)vector_offsets(texts)[texts->length];
    bool is_ascii = size == 0 || texts->kernels->is_ascii(texts->bytes.data, size);
    regex_matcher *matcher;
    lks_status status = regex_matcher_new(call->node->prepared, is_ascii, &matcher, call->error);
    call->workspace = matcher;
    if (status == LKS_OK)
        status = run_each_row(call, call->node->function->each_row);
    regex_matcher_free(matcher);
    return status;
}

static size_t next_character(lks_bytes text, size_t at)
{
    do
        at++;
    while (at < text.size && utf8_continues(text.data[at]));
    return at;
}

static lks_bytes part_of(lks_bytes text, size_t first, size_t end)
{
    return (lks_bytes){text.data + first, end - first};
}

static lks_status matches(kernel_call *call, size_t row)
{
    match found = {0};
    TRY(find(call, text_at(call, 0, row), 0, &found));
    bit_set(call->result->values.data, row, found.is_found == !(call->node->setting & NEGATED));
    return LKS_OK;
}

static int64_t group_at(const kernel_call *call, size_t row)
{
    const bound_expression *node = call->node;
    bool has_group = node->argument_count > 2 && node->arguments[2]->type->type == TYPE_INT64;
    return has_group ? ARGUMENT_AT(int64_t, call, 2, row) : 0;
}

static lks_status fail_group(kernel_call *call, size_t row)
{
    return fail_row(call, row, LKS_ERROR_QUERY, "the pattern has no such group");
}

static lks_status extract(kernel_call *call, size_t row)
{
    match found = {0};
    int64_t group = group_at(call, row);
    if (group < 0)
        return fail_group(call, row);
    TRY(find(call, text_at(call, 0, row), 0, &found));
    lks_bytes part = found.is_found ? regex_group(call->workspace, (size_t)group) : (lks_bytes){0};
    return add_argument_bytes(call, part);
}

static lks_status add_item(kernel_call *call, lks_bytes text)
{
    value item = {.kind = text.data ? VALUE_BYTES : VALUE_NULL, .bytes = text};
    return vector_append_repeated(call->result->children, &item, 1, call->error);
}

static lks_status extract_all(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    uint64_t group = (uint64_t)group_at(call, row);
    if (group > regex_group_count(call->node->prepared))
        return fail_group(call, row);
    match found = {0};
    for (size_t at = 0; at <= text.size;
         at = found.end > found.first ? found.end : next_character(text, found.end)) {
        TRY(find(call, text, at, &found));
        if (!found.is_found)
            break;
        TRY(add_item(call, regex_group(call->workspace, (size_t)group)));
    }
    return LKS_OK;
}

/* An empty match at the start of a part splits off one character. */
static lks_status split(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    if (text.size == 0 && text_at(call, 1, row).size == 0)
        return LKS_OK;
    size_t at = 0;
    for (match found = {0}; at < text.size; at = found.end) {
        TRY(find(call, text, at, &found));
        if (!found.is_found || (found.end == at && next_character(text, at) == text.size))
            break;
        if (found.end == at)
            found.first = found.end = next_character(text, at);
        TRY(add_item(call, part_of(text, at, found.first)));
    }
    return add_item(call, part_of(text, at, text.size));
}

/* Why a replacement cannot be used, or NULL. */
static const char *replacement_problem(lks_bytes replacement, const regex *pattern)
{
    for (size_t at = 0; at < replacement.size; at++) {
        if (replacement.data[at] != '\\')
            continue;
        uint8_t next = ++at < replacement.size ? replacement.data[at] : 0;
        if (next != '\\' && (next < '0' || next > '9'))
            return "in a replacement, a backslash must come before a digit or a backslash";
        if (next != '\\' && (size_t)(next - '0') > regex_group_count(pattern))
            return "the replacement names a group that the pattern does not have";
    }
    return NULL;
}

static lks_status add_replacement(kernel_call *call, lks_bytes replacement)
{
    size_t copied = 0;
    for (size_t at = 0; at < replacement.size; at++) {
        if (replacement.data[at] != '\\')
            continue;
        uint8_t next = replacement.data[++at];
        TRY(add_argument_bytes(call, part_of(replacement, copied, next == '\\' ? at : at - 1)));
        if (next != '\\')
            TRY(add_argument_bytes(call, regex_group(call->workspace, (size_t)(next - '0'))));
        copied = at + 1;
    }
    return add_argument_bytes(call, part_of(replacement, copied, replacement.size));
}

/* An empty match where the last one ended does not count. */
static lks_status replace(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    lks_bytes replacement = text_at(call, 2, row);
    const char *problem = replacement_problem(replacement, call->node->prepared);
    if (problem)
        return fail_row(call, row, LKS_ERROR_QUERY, problem);
    size_t copied = 0;
    bool has_replaced = false;
    for (size_t at = 0; at <= text.size && (!has_replaced || call->node->setting & EVERY_MATCH);) {
        match found = {0};
        TRY(find(call, text, at, &found));
        if (!found.is_found)
            break;
        if (has_replaced && found.end == copied) {
            at = next_character(text, at);
            continue;
        }
        TRY(add_argument_bytes(call, part_of(text, copied, found.first)));
        TRY(add_replacement(call, replacement));
        at = copied = found.end;
        has_replaced = true;
    }
    return add_argument_bytes(call, part_of(text, copied, text.size));
}

static lks_status read_options(call_binding *call, lks_bytes letters, regex_options *options)
{
    bool replaces = call->function->each_row == replace;
    for (size_t i = 0; i < letters.size; i++) {
        uint8_t letter = letters.data[i];
        if (letter == 'c' || letter == 'i')
            options->ignores_case = letter == 'i';
        else if (letter == 's' || letter == 'm' || letter == 'n' || letter == 'p')
            options->dot_matches_newline = letter == 's';
        else if (letter == 'l')
            options->is_literal = true;
        else if (letter == 'g' && replaces)
            call->setting |= EVERY_MATCH;
        else if (letter != ' ')
            return FAIL(call->binder->error, LKS_ERROR_QUERY,
                        "the options of a regular expression are c, i, l, m, n, p and s, and for "
                        "regexp_replace also g");
    }
    return LKS_OK;
}

/* The options are the last parameter of each row that has an optional one. */
static lks_status resolve_pattern(call_binding *call)
{
    const char *parameters = call->function->parameters;
    regex_options options = {.matches_whole_text = call->setting & WHOLE_TEXT};
    const regex *pattern;
    if (strchr(parameters, '?') && call->count == strlen(parameters) - 1)
        TRY(read_options(call, call->arguments[call->count - 1]->constant.bytes, &options));
    TRY(regex_compile(call->arguments[1]->constant.bytes, options, call->binder->memory, &pattern,
                      call->binder->error));
    call->prepared = pattern;
    return LKS_OK;
}

static lks_status resolve_list(call_binding *call)
{
    static field item = {.name = "element", .type = TYPE_STRING, .nullable = true};
    call->type = (field){.type = TYPE_LIST, .children = &item, .child_count = 1};
    return resolve_pattern(call);
}

#define MATCHING(kernel, resolver) \
    .each_row = (kernel), .all_rows = run_with_matcher, .resolve = (resolver), .may_fail = true

const function regex_functions[] = {
    {"regexp_matches ~", "sc?c", TYPE_BOOL, MATCHING(matches, resolve_pattern)},
    {"regexp_full_match", "sc?c", TYPE_BOOL, WHOLE_TEXT, MATCHING(matches, resolve_pattern)},
    {"!~", "sc", TYPE_BOOL, NEGATED, MATCHING(matches, resolve_pattern)},
    {"regexp_extract", "sc?ic", TYPE_STRING, MATCHING(extract, resolve_pattern)},
    {"regexp_extract", "sc?c", TYPE_STRING, MATCHING(extract, resolve_pattern)},
    {"regexp_replace", "scs?c", TYPE_STRING, MATCHING(replace, resolve_pattern)},
    {"regexp_extract_all", "sc?ic", MATCHING(extract_all, resolve_list)},
    {"regexp_split_to_array string_split_regex str_split_regex", "sc?c",
     MATCHING(split, resolve_list)},
    {0}};
