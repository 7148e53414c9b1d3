#include "expr/predicate/collation.h"

#include "kernel/bitmap.h"
#include "text/reader.h"

#include <utf8proc.h>

enum { PAST_UNICODE = 0x110000 };

int32_t take_folded(const uint8_t **at, const uint8_t *end)
{
    uint8_t first = **at;
    if (first < 0x80) {
        ++*at;
        return (uint8_t)ascii_lower((char)first);
    }
    int32_t code;
    utf8proc_ssize_t size = utf8proc_iterate(*at, end - *at, &code);
    *at += MAX(size, 1);
    return size < 0 ? PAST_UNICODE + first : utf8proc_tolower(utf8proc_toupper(code));
}

void fold_ascii(uint8_t *restrict out, const uint8_t *restrict text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        out[i] = (uint8_t)(text[i] | ((uint8_t)(text[i] - 'A') < 26) << 5);
}

static bool starts_with_ascii_word(const uint8_t *at, const uint8_t *end)
{
    return end - at >= 8 && !(load_u64(at) & UINT64_C(0x8080808080808080));
}

uint8_t *fold_text(uint8_t *out, lks_bytes text)
{
    for (const uint8_t *at = text.data, *end = at + text.size; at < end;) {
        if (starts_with_ascii_word(at, end)) {
            fold_ascii(out, at, 8);
            out += 8;
            at += 8;
            continue;
        }
        uint8_t first = *at;
        int32_t code = take_folded(&at, end);
        if (code >= 0x80 && code < PAST_UNICODE)
            out += utf8proc_encode_char(code, out);
        else
            *out++ = code < 0x80 ? (uint8_t)code : first;
    }
    return out;
}

/* The bytes of a character, and those that it maps to. */
typedef struct folding {
    uint32_t from, to;
} folding;

static bool find_folding(uint32_t character, size_t size, folding *result)
{
    uint8_t folded[8] = {0};
    const uint8_t *end = fold_text(folded, (lks_bytes){(const uint8_t *)&character, size});
    *result = (folding){character, load_u32(folded)};
    return end == folded + size;
}

bool fold_beyond_ascii(uint8_t *text, size_t size)
{
    enum { MEMO_BITS = 8 };
    folding memo[1 << MEMO_BITS] = {0};
    for (size_t first = 0; first < size; first += 64) {
        uint64_t leads = 0;
        for (size_t i = 0; i < 64; i += 8) {
            uint64_t word = load_u64(text + first + i);
            leads |= (uint64_t)bytes_to_bits((word & word << 1) >> 7 & 0x0101010101010101U) << i;
        }
        for (leads &= low_bits(size - first); leads; leads &= leads - 1) {
            uint8_t *at = text + first + __builtin_ctzll(leads);
            size_t length = 2U + (*at >= 0xe0) + (*at >= 0xf0);
            uint32_t character = load_u32(at) & (uint32_t)low_bits(8 * length);
            folding *known = &memo[character * 0x9e3779b1U >> (32 - MEMO_BITS)];
            if (known->from != character && !find_folding(character, length, known))
                return false;
            if (known->to != character)
                store_u32(at, load_u32(at) ^ character ^ known->to);
        }
    }
    return true;
}

static int compare_any_case(void *argument, lks_bytes a, lks_bytes b)
{
    (void)argument;
    if (a.size == 0 || b.size == 0)
        return (a.size > 0) - (b.size > 0);
    const uint8_t *a_end = a.data + a.size, *b_end = b.data + b.size;
    while (a.data < a_end && b.data < b_end) {
        while (starts_with_ascii_word(a.data, a_end - 1) && b_end - b.data > 8 &&
               load_u64(a.data) == load_u64(b.data)) {
            a.data += 8;
            b.data += 8;
        }
        int32_t difference = take_folded(&a.data, a_end) - take_folded(&b.data, b_end);
        if (difference != 0)
            return difference;
    }
    return (a.data < a_end) - (b.data < b_end);
}

const lks_collation *lks_collation_ignore_case(void)
{
    static const lks_collation any_case = {"ignore_case", 1, .compare = compare_any_case};
    return &any_case;
}

bool collations_agree(const lks_collation *a, const lks_collation *b)
{
    return a == b || (a && b && a->version == b->version && strcmp(a->name, b->name) == 0);
}
