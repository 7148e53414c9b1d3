/* Functions of strings. Places and lengths count characters, from 1. A bound may be cut within a
 * character, so nothing here relies on its text being whole UTF-8. */
#include "expr/bind/binder.h"
#include "kernel/compare.h"
#include "text/utf8.h"

#include <utf8proc.h>

static lks_bytes part_of(lks_bytes text, size_t first, size_t end)
{
    return (lks_bytes){text.data + first, end - first};
}

/* It reads the slack. */
static size_t count_characters(lks_bytes text)
{
    size_t count = text.size;
    for (size_t at = 0; at < text.size; at += 8) {
        uint64_t word = load_u64(text.data + at) & low_bits(8 * (text.size - at));
        count -= (word & ~(word << 1) & 0x8080808080808080U) / 128 * 0x0101010101010101U >> 56;
    }
    return count;
}

/* The bytes of the first `count` characters, or of all there are. */
static size_t size_of_characters(lks_bytes text, uint64_t count)
{
    size_t most = (size_t)MIN(count, text.size);
    if (count_characters(part_of(text, 0, MIN(most + 1, text.size))) == MIN(most + 1, text.size))
        return most;
    size_t size = 0;
    for (; size < text.size && (count > 0 || utf8_continues(text.data[size])); size++)
        count -= !utf8_continues(text.data[size]);
    return size;
}

static size_t take_character(lks_bytes text, int32_t *code)
{
    utf8proc_ssize_t size = utf8proc_iterate(text.data, (utf8proc_ssize_t)text.size, code);
    return size > 0 ? (size_t)size : 1;
}

/* Where `needle` first starts, or the size of `text`. An empty one is never found. */
static size_t find(lks_bytes text, lks_bytes needle)
{
    if (needle.size == 0 || needle.size > text.size)
        return text.size;
    const uint8_t *found =
        needle.size == 1
            ? memchr(text.data, *needle.data, text.size)
            : compare_portable.find(text.data, text.data + text.size, needle.data, needle.size);
    return found ? (size_t)(found - text.data) : text.size;
}

static int64_t integer_at(const kernel_call *call, size_t argument, size_t row)
{
    const int64_t most = INT64_C(1) << 40; /* past any string's end, and safe to add up */
    int64_t number = ARGUMENT_AT(int64_t, call, argument, row);
    return MAX(MIN(number, most), -most);
}

static lks_status give_bool(kernel_call *call, size_t row, bool truth)
{
    bit_set(call->result->values.data, row, truth);
    return LKS_OK;
}

ALWAYS_INLINE lks_status join(kernel_call *call, size_t row)
{
    for (size_t i = 0; i < call->node->argument_count; i++)
        TRY(add_argument_bytes(call, text_at(call, i, row)));
    return LKS_OK;
}

static lks_status join_with(kernel_call *call, size_t row)
{
    bool is_first = true;
    if (is_null_at(call, 0, row))
        give_null(call, row);
    for (size_t i = 1; i < call->node->argument_count && !is_null_at(call, 0, row); i++) {
        if (is_null_at(call, i, row))
            continue;
        if (!is_first)
            TRY(add_argument_bytes(call, text_at(call, 0, row)));
        TRY(add_argument_bytes(call, text_at(call, i, row)));
        is_first = false;
    }
    return LKS_OK;
}

static lks_status byte_length(kernel_call *call)
{
    const int32_t *offsets = vector_offsets(call->arguments[0].values);
    for (size_t row = 0; row < call->count; row++)
        RESULT_AT(int64_t, call, row) = offsets[row + 1] - offsets[row];
    return LKS_OK;
}

static bool is_all_ascii(const kernel_call *call)
{
    const vector *texts = call->arguments[0].values;
    size_t size = (size_t)vector_offsets(texts)[texts->length];
    return size == 0 || texts->kernels->is_ascii(texts->bytes.data, size);
}

static lks_status length_row(kernel_call *call, size_t row)
{
    RESULT_AT(int64_t, call, row) = (int64_t)count_characters(text_at(call, 0, row));
    return LKS_OK;
}

static lks_status length(kernel_call *call)
{
    return is_all_ascii(call) ? byte_length(call) : for_each_row(call, length_row);
}

/* The setting is the first letter of the case that changes. */
ALWAYS_INLINE uint8_t change_letter(uint8_t byte, uint8_t first)
{
    return byte ^ ((uint8_t)(byte - first) < 26) << 5;
}

static lks_status change_case_row(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    uint8_t first = (uint8_t)call->node->setting;
    TRY(reserve_text(call, text.size + text.size / 2 + 4));
    uint8_t *out = text_end(call);
    for (size_t at = 0; at < text.size;) {
        int32_t code = -1;
        size_t size =
            text.data[at] < 0x80 ? 1 : take_character(part_of(text, at, text.size), &code);
        if (code < 0)
            *out++ = change_letter(text.data[at], first);
        else
            out += utf8proc_encode_char(
                first == 'A' ? utf8proc_tolower(code) : utf8proc_toupper(code), out);
        at += size;
    }
    call->used += (size_t)(out - text_end(call));
    return LKS_OK;
}

static lks_status change_case(kernel_call *call)
{
    const vector *texts = call->arguments[0].values;
    vector *result = call->result;
    if (!is_all_ascii(call) || result->kernels->count_bits(call->active, 0, call->count) !=
                                   call->count - texts->null_count)
        return for_each_row(call, change_case_row);
    size_t size = (size_t)vector_offsets(texts)[call->count];
    uint8_t first = (uint8_t)call->node->setting;
    TRY(vector_grow_bytes(result, 0, size, call->error));
    const uint8_t *in = texts->bytes.data;
    uint8_t *restrict out = result->bytes.data;
    for (size_t i = 0; i < size; i++)
        out[i] = change_letter(in[i], first);
    memcpy(vector_offsets(result), vector_offsets(texts), (call->count + 1) * sizeof(int32_t));
    return LKS_OK;
}

/* The characters from `first` up to `end`, counted from 0, as far as there are any. */
static lks_status give_characters(kernel_call *call, lks_bytes text, int64_t first, int64_t end)
{
    first = MAX(first, 0);
    if (end <= first)
        return LKS_OK;
    text = part_of(text, size_of_characters(text, (uint64_t)first), text.size);
    return add_argument_bytes(call,
                              part_of(text, 0, size_of_characters(text, (uint64_t)(end - first))));
}

/* A negative place counts from the end, and a negative length goes backwards. */
static lks_status substring(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    int64_t place = integer_at(call, 1, row);
    int64_t count = call->node->argument_count > 2 ? integer_at(call, 2, row) : INT64_C(1) << 42;
    int64_t first = place < 0 ? (int64_t)count_characters(text) + place : place - 1;
    return give_characters(call, text, MIN(first, first + count), MAX(first, first + count));
}

static lks_status character_at(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    int64_t place = integer_at(call, 1, row);
    int64_t first = place < 0 ? (int64_t)count_characters(text) + place : place - 1;
    return give_characters(call, text, first, first + 1);
}

/* Both ends are included. */
static lks_status slice(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    int64_t count = (int64_t)count_characters(text);
    int64_t first = integer_at(call, 1, row);
    int64_t last = integer_at(call, 2, row);
    return give_characters(call, text, first < 0 ? count + first : first - 1,
                           last < 0 ? count + last + 1 : last);
}

static lks_status left(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    int64_t count = integer_at(call, 1, row);
    return give_characters(call, text, 0,
                           count < 0 ? (int64_t)count_characters(text) + count : count);
}

static lks_status right(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    int64_t count = integer_at(call, 1, row);
    int64_t all = (int64_t)count_characters(text);
    return give_characters(call, text, count < 0 ? -count : all - count, all);
}

static bool is_constant_from(const bound_expression *node, int64_t least, int64_t most)
{
    return node->kind == BOUND_CONSTANT && node->constant.integer >= least &&
           node->constant.integer <= most;
}

/* A prefix rises with its string. */
static int prefix_direction(const bound_expression *call, size_t argument)
{
    size_t count = call->argument_count;
    bool is_prefix = call->function->each_row == left ||
                     (count == 3 && is_constant_from(call->arguments[1], 1, 1));
    return argument == 0 && is_prefix && is_constant_from(call->arguments[count - 1], 0, INT64_MAX);
}

enum { AT_START = 1, AT_END = 2 };

static bool is_trimmed(const kernel_call *call, size_t row, lks_bytes character)
{
    int32_t code;
    if (call->node->argument_count > 1)
        return find(text_at(call, 1, row), character) < text_at(call, 1, row).size;
    if (*character.data < 0x80)
        return *character.data == ' ';
    take_character(character, &code);
    return code >= 0 && utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

static lks_status trim(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    while (call->node->setting & AT_START && text.size > 0) {
        size_t size = MAX(size_of_characters(text, 1), 1);
        if (!is_trimmed(call, row, part_of(text, 0, size)))
            break;
        text = part_of(text, size, text.size);
    }
    while (call->node->setting & AT_END && text.size > 0) {
        size_t last = text.size - 1;
        while (last > 0 && utf8_continues(text.data[last]))
            last--;
        if (!is_trimmed(call, row, part_of(text, last, text.size)))
            break;
        text.size = last;
    }
    return add_argument_bytes(call, text);
}

static lks_status add_repeated(kernel_call *call, lks_bytes text, uint64_t times)
{
    if (text.size == 0)
        return LKS_OK;
    TRY(reserve_text(call, (size_t)MIN(times, MAX_MADE_TEXT + 1) * text.size));
    for (uint64_t i = 0; i < times; i++)
        TRY(add_argument_bytes(call, text));
    return LKS_OK;
}

static lks_status repeat(kernel_call *call, size_t row)
{
    return add_repeated(call, text_at(call, 0, row), (uint64_t)MAX(integer_at(call, 1, row), 0));
}

static lks_status pad(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    lks_bytes filler = text_at(call, 2, row);
    int64_t wanted = integer_at(call, 1, row);
    int64_t missing = wanted - (int64_t)count_characters(text);
    int64_t filler_length = (int64_t)count_characters(filler);
    if (missing <= 0)
        return give_characters(call, text, 0, wanted);
    if (filler_length == 0)
        return fail_row(call, row, LKS_ERROR_QUERY, "there is nothing to pad with");
    if (call->node->setting == AT_END)
        TRY(add_argument_bytes(call, text));
    TRY(add_repeated(call, filler, (uint64_t)(missing / filler_length)));
    TRY(give_characters(call, filler, 0, missing % filler_length));
    return call->node->setting == AT_START ? add_argument_bytes(call, text) : LKS_OK;
}

static lks_status replace(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    lks_bytes old = text_at(call, 1, row);
    for (size_t at; (at = find(text, old)) < text.size;
         text = part_of(text, at + old.size, text.size)) {
        TRY(add_argument_bytes(call, part_of(text, 0, at)));
        TRY(add_argument_bytes(call, text_at(call, 2, row)));
    }
    return add_argument_bytes(call, text);
}

static lks_status reverse(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    int32_t state = 0;
    int32_t previous = -1;
    TRY(reserve_text(call, text.size));
    uint8_t *end = text_end(call) + text.size;
    /* What is seen as one character, such as a letter and its accent, stays together. */
    for (size_t at = 0, start = 0; start < text.size;) {
        int32_t code = -1;
        size_t size = at < text.size ? take_character(part_of(text, at, text.size), &code) : 0;
        if (code < 0 || previous < 0 || utf8proc_grapheme_break_stateful(previous, code, &state)) {
            memcpy(end - at, text.data + start, at - start);
            start = at;
        }
        previous = code;
        at += size;
    }
    call->used += text.size;
    return LKS_OK;
}

static lks_status position(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    lks_bytes needle = text_at(call, 1, row);
    size_t at = needle.size > 0 ? find(text, needle) : 0;
    bool is_found = needle.size == 0 || at < text.size;
    RESULT_AT(int64_t, call, row) =
        is_found ? 1 + (int64_t)count_characters(part_of(text, 0, at)) : 0;
    return LKS_OK;
}

/* The setting says where: anywhere, AT_START or AT_END. */
static lks_status holds(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    lks_bytes needle = text_at(call, 1, row);
    if (needle.size == 0 || needle.size > text.size)
        return give_bool(call, row, needle.size == 0);
    if (call->node->setting == 0)
        return give_bool(call, row, find(text, needle) < text.size);
    size_t first = call->node->setting == AT_END ? text.size - needle.size : 0;
    return give_bool(call, row, memcmp(text.data + first, needle.data, needle.size) == 0);
}

/* Takes the part before the next separator, or with an empty one the next character. Returns
 * whether another part follows. */
static bool take_part(lks_bytes *text, lks_bytes separator, lks_bytes *part)
{
    size_t size = separator.size > 0 ? find(*text, separator) : size_of_characters(*text, 1);
    bool has_more = size < text->size;
    *part = part_of(*text, 0, size);
    *text = part_of(*text, has_more ? size + separator.size : size, text->size);
    return has_more;
}

ALWAYS_INLINE lks_status split_part(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    lks_bytes separator = text_at(call, 1, row);
    lks_bytes part;
    int64_t number = integer_at(call, 2, row);
    if (number < 0) {
        number += 2;
        for (lks_bytes rest = text; take_part(&rest, separator, &part);)
            number++;
    }
    for (bool has_more = true; number > 0 && has_more; number--) {
        has_more = take_part(&text, separator, &part);
        if (number == 1)
            return add_argument_bytes(call, part);
    }
    return LKS_OK;
}

static lks_status split_parts(kernel_call *call)
{
    return for_each_row(call, split_part);
}

static lks_status split(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    for (bool has_more = true; has_more;) {
        value part = {.kind = VALUE_BYTES};
        has_more = take_part(&text, text_at(call, 1, row), &part.bytes);
        TRY(vector_append_repeated(call->result->children, &part, 1, call->error));
    }
    return LKS_OK;
}

static lks_status resolve_split(call_binding *call)
{
    static field item = {.name = "element", .type = TYPE_STRING, .nullable = true};
    call->type = (field){.type = TYPE_LIST, .children = &item, .child_count = 1};
    return LKS_OK;
}

static lks_status code_point(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    RESULT_AT(int32_t, call, row) = (int32_t)call->node->setting;
    if (text.size > 0)
        take_character(text, &RESULT_AT(int32_t, call, row));
    return LKS_OK;
}

static lks_status character(kernel_call *call, size_t row)
{
    int64_t code = ARGUMENT_AT(int64_t, call, 0, row);
    uint8_t bytes[4];
    if (code != (int32_t)code || !utf8proc_codepoint_valid((int32_t)code))
        return fail_row(call, row, LKS_ERROR_QUERY, "there is no such character");
    return add_text(call, bytes, (size_t)utf8proc_encode_char((int32_t)code, bytes));
}

static lks_status decode(kernel_call *call, size_t row)
{
    lks_bytes bytes = text_at(call, 0, row);
    if (utf8_valid_prefix(bytes) < bytes.size)
        return fail_row(call, row, LKS_ERROR_QUERY, "it is not UTF-8");
    return add_argument_bytes(call, bytes);
}

static lks_status hex(kernel_call *call, size_t row)
{
    lks_bytes bytes = text_at(call, 0, row);
    TRY(reserve_text(call, 2 * bytes.size));
    for (size_t i = 0; i < 2 * bytes.size; i++)
        text_end(call)[i] = (uint8_t) "0123456789ABCDEF"[bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    call->used += 2 * bytes.size;
    return LKS_OK;
}

static lks_status join_rows(kernel_call *call)
{
    return for_each_row(call, join);
}

const function text_functions[] = {
    {"||", "xx", TYPE_STRING, .all_rows = join_rows, .may_fail = true},
    {"concat", "x*", TYPE_STRING, .all_rows = join_rows, .takes_nulls = true, .may_fail = true},
    {"concat_ws", "sx*", TYPE_STRING, .each_row = join_with, .takes_nulls = true, .may_fail = true},
    {"length len char_length character_length", "s", TYPE_INT64, .all_rows = length},
    {"strlen", "s", TYPE_INT64, .all_rows = byte_length},
    {"octet_length", "y", TYPE_INT64, .all_rows = byte_length},
    {"lower lcase", "s", TYPE_STRING, 'A', .all_rows = change_case},
    {"upper ucase", "s", TYPE_STRING, 'a', .all_rows = change_case},
    {"substring substr", "si?i", TYPE_STRING, .each_row = substring, .direction = prefix_direction},
    {"array_extract", "si", TYPE_STRING, .each_row = character_at},
    {"array_slice", "sii", TYPE_STRING, .each_row = slice},
    {"left", "si", TYPE_STRING, .each_row = left, .direction = prefix_direction},
    {"right", "si", TYPE_STRING, .each_row = right},
    {"trim", "s?s", TYPE_STRING, AT_START | AT_END, .each_row = trim},
    {"ltrim", "s?s", TYPE_STRING, AT_START, .each_row = trim},
    {"rtrim", "s?s", TYPE_STRING, AT_END, .each_row = trim},
    {"lpad", "sis", TYPE_STRING, AT_START, .each_row = pad, .may_fail = true},
    {"rpad", "sis", TYPE_STRING, AT_END, .each_row = pad, .may_fail = true},
    {"repeat", "si", TYPE_STRING, .each_row = repeat, .may_fail = true},
    {"replace", "sss", TYPE_STRING, .each_row = replace, .may_fail = true},
    {"reverse", "s", TYPE_STRING, .each_row = reverse},
    {"strpos instr", "ss", TYPE_INT64, .each_row = position},
    {"contains", "ss", TYPE_BOOL, .each_row = holds},
    {"starts_with prefix", "ss", TYPE_BOOL, AT_START, .each_row = holds},
    {"ends_with suffix", "ss", TYPE_BOOL, AT_END, .each_row = holds},
    {"split_part", "ssi", TYPE_STRING, .all_rows = split_parts},
    {"string_split str_split split string_to_array", "ss", .each_row = split,
     .resolve = resolve_split},
    {"ascii", "s", TYPE_INT32, 0, .each_row = code_point},
    {"unicode ord", "s", TYPE_INT32, -1, .each_row = code_point},
    {"chr", "i", TYPE_STRING, .each_row = character, .may_fail = true},
    {"decode", "y", TYPE_STRING, .each_row = decode, .may_fail = true},
    {"hex", "s", TYPE_STRING, .each_row = hex, .may_fail = true},
    {"hex", "y", TYPE_STRING, .each_row = hex, .may_fail = true},
    {0}};
