#include "print/visible.h"

#include "print/put.h"

#include <utf8proc.h>

static bool is_dangerous(int32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *put_escape(char *out, int32_t character)
{
    *out++ = '\\';
    if (character == '\n' || character == '\r' || character == '\t') {
        *out++ = (char)(character == '\n' ? 'n' : character == '\r' ? 'r' : 't');
        return out;
    }
    *out++ = 'u';
    return put_hex(put_hex(out, (uint8_t)(character >> 8)), (uint8_t)character);
}

/* The character's length, or 0 if the bytes are not UTF-8. */
static size_t read_character(const char *text, size_t size, int32_t *character)
{
    utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size, character);
    return length > 0 ? (size_t)length : 0;
}

char *put_visible(char *out, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        int32_t character;
        size_t length = read_character(text, (size_t)(end - text), &character);
        if (length == 0)
            out = put_hex(PUT_LITERAL(out, "\\x"), (uint8_t)*text++);
        else if (is_dangerous(character))
            out = put_escape(out, character);
        else
            out = put_bytes(out, text, length);
        text += length;
    }
    return out;
}

char *put_visible_lines(char *out, const char *text, size_t size)
{
    const char *end = text + size;
    for (const char *stop; (stop = memchr(text, '\n', (size_t)(end - text))); text = stop + 1) {
        size_t length = (size_t)(stop - text);
        out = put_visible(out, text, length - (length > 0 && stop[-1] == '\r'));
        *out++ = '\n';
    }
    return put_visible(out, text, (size_t)(end - text));
}

text_extent fit_visible(const char *text, size_t size, size_t columns)
{
    text_extent fitted = {0};
    while (fitted.size < size) {
        int32_t character;
        size_t length = read_character(text + fitted.size, size - fitted.size, &character);
        if (length == 0)
            break;
        /* Terminals give a cell to a vowel sign that stands beside its letter. */
        size_t width = utf8proc_category(character) == UTF8PROC_CATEGORY_MC
                           ? 1
                           : (size_t)utf8proc_charwidth(character);
        if (fitted.width + width > columns)
            break;
        fitted.size += length;
        fitted.width += width;
    }
    return fitted;
}
