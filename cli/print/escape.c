#include "print/escape.h"

#include "print/visible.h"

#include <ctype.h>
#include <strings.h>
#include <utf8proc.h>

/* Sixteen bytes, which the compiler tests at once on any target. */
typedef uint8_t block __attribute__((vector_size(16)));
typedef block (*byte_test)(block bytes);

static inline block is_special_in_json(block bytes)
{
    return (block)((bytes < 0x20) | (bytes == '"') | (bytes == '\\'));
}

static inline block is_special_in_csv(block bytes)
{
    return (block)((bytes == ',') | (bytes == '"') | (bytes == '\n') | (bytes == '\r'));
}

/* Only NaN and Infinity have capitals. */
static inline block is_special_in_number(block bytes)
{
    return (block)((bytes == 'N') | (bytes == 'I'));
}

static inline block load_block(const char *text)
{
    block bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

static inline bool is_empty(block found)
{
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    return (halves[0] | halves[1]) == 0;
}

static inline bool has_any(const char *text, size_t size, byte_test is_special)
{
    if (size < sizeof(block)) {
        char padded[sizeof(block)];
        memset(padded, ' ', sizeof padded);
        return !is_empty(is_special(load_block(memcpy(padded, text, size))));
    }
    size_t index = 0;
    for (; index + 8 * sizeof(block) < size; index += 8 * sizeof(block)) {
        block found = {0};
        for (size_t part = 0; part < 8; part++)
            found |= is_special(load_block(text + index + part * sizeof(block)));
        if (!is_empty(found))
            return true;
    }
    for (; index + sizeof(block) < size; index += sizeof(block)) {
        if (!is_empty(is_special(load_block(text + index))))
            return true;
    }
    return !is_empty(is_special(load_block(text + size - sizeof(block))));
}

char *put_json_escapes(char *out, const char *text, size_t size)
{
    if (!has_any(text, size, is_special_in_json))
        return put_bytes(out, text, size);
    for (size_t index = 0; index < size; index++) {
        uint8_t byte = (uint8_t)text[index];
        if (byte < 0x20) {
            out = put_escape(out, byte);
            continue;
        }
        *out = '\\';
        out += byte == '"' || byte == '\\';
        *out++ = (char)byte;
    }
    return out;
}

char *escape_json_string(char *out, const char *text, size_t size)
{
    return PUT_LITERAL(put_json_escapes(PUT_LITERAL(out, "\""), text, size), "\"");
}

/* JSON has no number for NaN or an infinity. */
static char *escape_json_float(char *out, const char *text, size_t size)
{
    return text[size - 1] > '9' ? escape_json_string(out, text, size) : put_bytes(out, text, size);
}

char *put_doubling_quotes(char *out, const char *text, size_t size)
{
    size_t index = 0;
    for (; index + sizeof(block) <= size && is_empty((block)(load_block(text + index) == '"'));
         index += sizeof(block))
        out = put_bytes(out, text + index, sizeof(block));
    for (; index < size; index++) {
        char next = text[index];
        out[0] = next;
        out[1] = '"';
        out += 1 + (next == '"');
    }
    return out;
}

bool csv_needs_quotes(const char *text, size_t size)
{
    return has_any(text, size, is_special_in_csv);
}

/* An empty string is quoted, which tells it from a null. */
char *escape_csv(char *out, const char *text, size_t size)
{
    if (size > 0 && !csv_needs_quotes(text, size))
        return put_bytes(out, text, size);
    return PUT_LITERAL(put_doubling_quotes(PUT_LITERAL(out, "\""), text, size), "\"");
}

/* Whether the letters can be part of a number, a date or a time. */
static bool is_numeric_word(const char *word, size_t size)
{
    static const char *const marks[] = {"e", "t", "z", "a", "p", "am", "pm"};
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (size_t index = 0; index < COUNT_OF(marks); index++) {
        if (strlen(marks[index]) == size && strncasecmp(word, marks[index], size) == 0)
            return true;
    }
    for (size_t index = 0; size >= 3 && index < COUNT_OF(months); index++) {
        if (strncasecmp(word, months[index], size) == 0)
            return true;
    }
    return false;
}

/* A spreadsheet may take text for a value if it has a digit, and no word but these: `007`, `1e5`,
 * `3-4`, `MARCH1`. Returns whether it has no other, and notes a digit. */
ALWAYS_INLINE bool has_only_numeric_words(const char *text, size_t size, bool *has_digit)
{
    for (size_t index = 0; index < size;) {
        size_t start = index;
        while (index < size && isalpha((unsigned char)text[index]))
            index++;
        if (index == start)
            *has_digit |= isdigit((unsigned char)text[index++]) != 0;
        else if (!is_numeric_word(text + start, index - start))
            return false;
    }
    return true;
}

static bool is_truth_value(const char *text, size_t size)
{
    return (size == 4 && strncasecmp(text, "true", size) == 0) ||
           (size == 5 && strncasecmp(text, "false", size) == 0);
}

/* Spreadsheets in East Asian locales also start a formula at the full-width signs. */
static bool looks_like_formula(const char *text, size_t size)
{
    enum { FULL_WIDTH_FIRST = 0xff01, FULL_WIDTH_LAST = 0xff5e };
    int32_t first;
    if (utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size, &first) <= 0)
        return false;
    if (first >= FULL_WIDTH_FIRST && first <= FULL_WIDTH_LAST)
        first -= FULL_WIDTH_FIRST - '!';
    return first < ' ' || (first < 0x80 && strchr("=+-@#'", first));
}

ALWAYS_INLINE bool look_at(spreadsheet_look *look, const char *text, size_t size)
{
    lks_str core = {text, size};
    for (; core.size > 0 && core.data[0] == ' '; core.size--)
        core.data++;
    while (core.size > 0 && core.data[core.size - 1] == ' ')
        core.size--;

    bool is_first = !look->has_started;
    look->has_started |= core.size > 0;
    if (is_first &&
        (looks_like_formula(core.data, core.size) || is_truth_value(core.data, core.size))) {
        look->needs_mark = true;
        return false;
    }
    bool has_digit = look->needs_mark;
    bool may_be_value = has_only_numeric_words(core.data, core.size, &has_digit);
    look->needs_mark = may_be_value && has_digit;
    return may_be_value;
}

bool spreadsheet_look_at(spreadsheet_look *look, const char *text, size_t size)
{
    return look_at(look, text, size);
}

char *escape_excel_text(char *out, const char *text, size_t size)
{
    spreadsheet_look look = {0};
    look_at(&look, text, size);
    *out++ = '"';
    if (look.needs_mark)
        *out++ = '\'';
    return PUT_LITERAL(put_doubling_quotes(out, text, size), "\"");
}

static char *put_marked(char *out, bool as_text, const char *text, size_t size)
{
    *out = '\'';
    return put_bytes(out + as_text, text, size);
}

/* A spreadsheet would round a number of more than 15 digits. */
static char *escape_excel_exact(char *out, const char *text, size_t size)
{
    enum { KEPT_DIGITS = 15 };
    size_t end = size, digits = 0;
    while (memchr(text, '.', end) && text[end - 1] == '0')
        end--;
    for (size_t index = 0; index < end; index++)
        digits += text[index] >= (digits ? '0' : '1') && text[index] <= '9';
    return put_marked(out, digits > KEPT_DIGITS, text, size);
}

/* A sign before anything but a number starts a formula. */
static char *escape_excel_float(char *out, const char *text, size_t size)
{
    return put_marked(out, text[0] == '-' && text[size - 1] > '9', text, size);
}

static char *escape_excel_word(char *out, const char *text, size_t size)
{
    return put_marked(out, text[0] == '-' || text[0] == '+', text, size);
}

static inline bool run_has_any(const cells *run, byte_test is_special)
{
    return has_any(run->text + run->offsets[0], run->offsets[run->count] - run->offsets[0],
                   is_special);
}

static bool has_empty_value(const cells *run)
{
    for (size_t row = 0; row < run->count; row++) {
        if (run->offsets[row] == run->offsets[row + 1] && !cell_is_null(run, row))
            return true;
    }
    return false;
}

static cell_escaper json_escaper(column_kind kind, const cells *run)
{
    if (kind == KIND_STRING || kind == KIND_BINARY)
        return run_has_any(run, is_special_in_json) ? escape_json_string : NULL;
    return kind == KIND_FLOAT && run_has_any(run, is_special_in_number) ? escape_json_float : NULL;
}

static cell_escaper csv_escaper(column_kind kind, const cells *run)
{
    if (kind >= KIND_STRING && (run_has_any(run, is_special_in_csv) || has_empty_value(run)))
        return escape_csv;
    return NULL;
}

static cell_escaper excel_escaper(column_kind kind)
{
    if (kind >= KIND_STRING)
        return escape_excel_text;
    if (kind == KIND_MOMENT || kind == KIND_WORD)
        return escape_excel_word;
    return kind == KIND_EXACT ? escape_excel_exact : kind == KIND_FLOAT ? escape_excel_float : NULL;
}

void choose_escape(column *type)
{
    static const char null_word[PUT_SLACK] = "null";
    cells *run = &type->latest;
    bool is_json = type->format == FORMAT_JSONL;
    column_kind kind = type->is_variant ? KIND_STRUCT : type->kind;
    run->quoted = is_json && kind >= KIND_MOMENT && kind <= KIND_BINARY;
    run->null_text = (lks_str){null_word, is_json ? strlen(null_word) : 0};
    run->escape = is_json                        ? json_escaper(kind, run)
                  : type->format == FORMAT_CSV   ? csv_escaper(kind, run)
                  : type->format == FORMAT_EXCEL ? excel_escaper(kind)
                                                 : NULL;
}
