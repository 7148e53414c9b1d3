#include "text/utf8.h"

#include "kernel/kernels.h"

#include <utf8proc.h>

bool utf8_is_valid(lks_bytes text)
{
    return kernels_for(TIER_PORTABLE)->is_utf8(text.data, text.size);
}

size_t utf8_valid_prefix(lks_bytes text)
{
    size_t at = 0;
    while (at < text.size) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size =
            text.data[at] < 0x80
                ? 1
                : utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &code);
        if (size <= 0)
            break;
        at += (size_t)size;
    }
    return at;
}

int32_t utf8_take(const char **text)
{
    int32_t character;
    uint8_t first = (uint8_t) * *text;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)*text, -1, &character);
    *text += MAX(size, 1);
    return size < 0 ? -first : character;
}
