#include "expr/collation.h"

#include "column/text_reader.h"

#include <utf8proc.h>

int32_t take_folded(const uint8_t **at, const uint8_t *end)
{
    enum { PAST_UNICODE = 0x110000 };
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

static int compare_any_case(void *argument, lks_bytes a, lks_bytes b)
{
    (void)argument;
    if (a.size == 0 || b.size == 0)
        return (a.size > 0) - (b.size > 0);
    const uint8_t *a_end = a.data + a.size, *b_end = b.data + b.size;
    while (a.data < a_end && b.data < b_end) {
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
