/* PCRE2 reads nearly all of RE2's syntax alike. Options settle what `$`, `^` and `.` take for a
 * line's end, and the few escapes that differ are rewritten before the pattern is compiled. Unlike
 * RE2 it backtracks, so the work of a match has a limit. */
#include "expr/function/regex.h"

#include "base/arena_cleanup.h"
#include "base/text.h"
#include "text/utf8.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MAX_PATTERN_SIZE (16 * KIB)
#define MAX_MATCH_MEMORY (64 * MIB)
enum { MAX_MATCH_STEPS = 10000000 };

struct regex {
    pcre2_code *code;
    uint32_t group_count;
};

struct regex_matcher {
    const regex *pattern;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack; /* made once a match outgrows the thread's own */
    const size_t *offsets;
    const uint8_t *text;
    bool is_ascii;
};

static bool starts_with(lks_bytes text, size_t at, const char *word)
{
    return text.size - at >= strlen(word) && memcmp(text.data + at, word, strlen(word)) == 0;
}

/* Where the first `word` from `at` on ends, or 0. */
static size_t end_of_next(lks_bytes text, size_t at, const char *word)
{
    for (; at < text.size; at++) {
        if (starts_with(text, at, word))
            return at + strlen(word);
    }
    return 0;
}

/* To RE2 a hyphen after a class such as `\w` or `[:alpha:]` is itself. Adds one if it is at `at`,
 * and returns where to go on. */
static size_t add_plain_hyphen(text_builder *out, lks_bytes pattern, size_t at)
{
    if (!starts_with(pattern, at, "-"))
        return at;
    text_add_string(out, "\\-");
    return at + 1;
}

/* To RE2 a vertical tab is no space, and `\v` is nothing else. Returns where the escape at `at`
 * ends. */
static size_t add_escape(text_builder *out, lks_bytes pattern, size_t at, bool in_class)
{
    char letter = (char)pattern.data[at + 1];
    size_t end = at + 2;
    if (letter == 'Q') {
        end = end_of_next(pattern, end, "\\E");
        end = end ? end : pattern.size;
    } else if ((letter == 'p' || letter == 'P') && end < pattern.size) {
        end = MAX(end + 1, pattern.data[end] == '{' ? end_of_next(pattern, end, "}") : 0);
    }
    if (letter == 's' || letter == 'S')
        text_format(out, in_class ? "%s" : "[%s]", letter == 's' ? "\\t\\n\\f\\r " : "\\S\\x0b");
    else if (letter == 'v')
        text_add_string(out, "\\x0b");
    else
        text_add(out, pattern.data + at, end - at);
    bool is_class = letter && strchr("dDsSwWpP", letter);
    return in_class && is_class ? add_plain_hyphen(out, pattern, end) : end;
}

/* Adds the class that opens at `at`, and returns where it ends. PCRE2 would take `[.a.]`, `[=a=]`
 * and `[:a:]` for parts of POSIX's syntax, and refuse them. */
static size_t add_class(text_builder *out, lks_bytes pattern, size_t at)
{
    size_t first = at + 1 + starts_with(pattern, at + 1, "^");
    text_add(out, pattern.data + at, first - at);
    for (at = first; at < pattern.size && (at == first || pattern.data[at] != ']');) {
        uint8_t byte = pattern.data[at];
        size_t name_end = starts_with(pattern, at, "[:") ? end_of_next(pattern, at + 2, ":]") : 0;
        if (byte == '\\' && at + 1 < pattern.size) {
            at = add_escape(out, pattern, at, true);
        } else if (name_end) {
            text_add(out, pattern.data + at, name_end - at);
            at = add_plain_hyphen(out, pattern, name_end);
        } else {
            text_add(out, "\\", byte == '.' || byte == '=' || byte == ':');
            text_add(out, pattern.data + at++, 1);
        }
    }
    return at;
}

static void add_translation(text_builder *out, lks_bytes pattern)
{
    for (size_t at = 0; at < pattern.size;) {
        if (pattern.data[at] == '\\' && at + 1 < pattern.size)
            at = add_escape(out, pattern, at, false);
        else if (pattern.data[at] == '[')
            at = add_class(out, pattern, at);
        else
            text_add(out, pattern.data + at++, 1);
    }
}

static uint32_t flags_for(regex_options options)
{
    /* Not PCRE2_MATCH_INVALID_UTF, under which the JIT of 10.42 lets `\W` miss characters. */
    uint32_t flags = PCRE2_UTF;
    flags |= options.ignores_case ? PCRE2_CASELESS : 0;
    flags |= options.matches_whole_text ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0;
    if (options.is_literal)
        return flags | PCRE2_LITERAL;
    flags |= options.dot_matches_newline ? PCRE2_DOTALL : 0;
    return flags | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C;
}

/* Returns NULL with the reason in `*problem`, which is left as it is when out of memory. */
static pcre2_code *compile(lks_bytes pattern, regex_options options, int *problem)
{
    text_builder text = {0};
    if (options.is_literal)
        text_add(&text, pattern.data, pattern.size);
    else
        add_translation(&text, pattern);
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    pcre2_code *code = NULL;
    size_t offset;
    if (context && !text.failed) {
        pcre2_set_newline(context, PCRE2_NEWLINE_LF);
        code = pcre2_compile((const uint8_t *)text_view(&text), text.size, flags_for(options),
                             problem, &offset, context);
    }
    pcre2_compile_context_free(context);
    text_free(&text);
    return code;
}

static lks_status fail_pattern(lks_bytes pattern, int problem, lks_error *error)
{
    enum { MOST_SHOWN = 100 };
    uint8_t reason[128];
    if (problem == PCRE2_ERROR_HEAP_FAILED)
        return FAIL_MEMORY(error);
    pcre2_get_error_message(problem, reason, sizeof reason);
    size_t shown = MIN(pattern.size, MOST_SHOWN);
    while (shown > 0 && shown < pattern.size && utf8_continues(pattern.data[shown]))
        shown--;
    bool is_limit = problem == PCRE2_ERROR_PATTERN_TOO_LARGE ||
                    problem == PCRE2_ERROR_PARENTHESES_NEST_TOO_DEEP;
    lks_status status = is_limit ? LKS_ERROR_LIMIT : LKS_ERROR_QUERY;
    return FAIL(error, status, "cannot use the regular expression '%.*s%s': %s", (int)shown,
                (const char *)pattern.data, shown < pattern.size ? "..." : "",
                (const char *)reason);
}

static void free_code(void *compiled)
{
    pcre2_code_free(((regex *)compiled)->code);
}

lks_status regex_compile(lks_bytes pattern, regex_options options, arena *memory,
                         const regex **result, lks_error *error)
{
    if (pattern.size > MAX_PATTERN_SIZE)
        return FAIL(error, LKS_ERROR_LIMIT, "a regular expression is longer than %zu KiB",
                    MAX_PATTERN_SIZE / KIB);
    regex *compiled = ARENA_NEW(memory, regex, 1);
    if (!compiled || !arena_add_cleanup(memory, free_code, compiled))
        return FAIL_MEMORY(error);
    int problem = PCRE2_ERROR_HEAP_FAILED;
    compiled->code = compile(pattern, options, &problem);
    if (!compiled->code)
        return fail_pattern(pattern, problem, error);
    /* Where a process may not make machine code, PCRE2 interprets the pattern. */
    (void)pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(compiled->code, PCRE2_INFO_CAPTURECOUNT, &compiled->group_count);
    *result = compiled;
    return LKS_OK;
}

size_t regex_group_count(const regex *pattern)
{
    return pattern->group_count;
}

lks_status regex_matcher_new(const regex *pattern, bool is_ascii, regex_matcher **result,
                             lks_error *error)
{
    regex_matcher *matcher = *result = calloc(1, sizeof *matcher);
    TRY_ALLOC(matcher, error);
    matcher->pattern = pattern;
    matcher->is_ascii = is_ascii;
    TRY_ALLOC(matcher->match = pcre2_match_data_create_from_pattern(pattern->code, NULL), error);
    TRY_ALLOC(matcher->limits = pcre2_match_context_create(NULL), error);
    matcher->offsets = pcre2_get_ovector_pointer(matcher->match);
    pcre2_set_match_limit(matcher->limits, MAX_MATCH_STEPS);
    pcre2_set_heap_limit(matcher->limits, MAX_MATCH_MEMORY / KIB);
    return LKS_OK;
}

void regex_matcher_free(regex_matcher *matcher)
{
    if (!matcher)
        return;
    pcre2_match_data_free(matcher->match);
    pcre2_match_context_free(matcher->limits);
    pcre2_jit_stack_free(matcher->stack);
    free(matcher);
}

lks_status regex_find(regex_matcher *matcher, lks_bytes text, size_t first, bool *is_found,
                      lks_error *error)
{
    uint32_t flags = matcher->is_ascii || first > 0 ? PCRE2_NO_UTF_CHECK : 0;
    int outcome = pcre2_match(matcher->pattern->code, text.data, text.size, first, flags,
                              matcher->match, matcher->limits);
    matcher->text = text.data;
    *is_found = outcome >= 0;
    if (LIKELY(outcome >= PCRE2_ERROR_NOMATCH))
        return LKS_OK;
    if (outcome == PCRE2_ERROR_JIT_STACKLIMIT && !matcher->stack) {
        TRY_ALLOC(matcher->stack = pcre2_jit_stack_create(MIB, MAX_MATCH_MEMORY, NULL), error);
        pcre2_jit_stack_assign(matcher->limits, NULL, matcher->stack);
        return regex_find(matcher, text, first, is_found, error);
    }
    if (outcome >= PCRE2_ERROR_UTF8_ERR21 && outcome <= PCRE2_ERROR_UTF8_ERR1)
        return FAIL(error, LKS_ERROR_CORRUPT, "a string that is searched is not UTF-8");
    if (outcome == PCRE2_ERROR_NOMEMORY)
        return FAIL_MEMORY(error);
    return FAIL(error, LKS_ERROR_LIMIT,
                "the regular expression needs more than %d steps or %zu MiB for a string of %zu "
                "bytes; avoid repeating what itself repeats, as in (a+)+",
                MAX_MATCH_STEPS, MAX_MATCH_MEMORY / MIB, text.size);
}

lks_bytes regex_group(const regex_matcher *matcher, size_t group)
{
    if (group > matcher->pattern->group_count || matcher->offsets[2 * group] == PCRE2_UNSET)
        return (lks_bytes){0};
    const size_t *ends = matcher->offsets + 2 * group;
    return (lks_bytes){matcher->text + ends[0], ends[1] - ends[0]};
}
