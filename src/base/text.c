#include "base/text.h"

#include "base/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Makes room for `size` more bytes and the final NUL. */
static bool make_room(text_builder *text, size_t size)
{
    if (!text->failed && size >= text->capacity - text->size) {
        size_t capacity = MAX(text->size + size + 64, 2 * text->capacity);
        char *data = size < SIZE_MAX / 4 ? realloc(text->data, capacity) : NULL;
        text->failed = !data;
        if (data) {
            text->data = data;
            text->capacity = capacity;
        }
    }
    return !text->failed;
}

void text_add(text_builder *text, const void *data, size_t size)
{
    if (!make_room(text, size))
        return;
    if (size > 0)
        memcpy(text->data + text->size, data, size);
    text->size += size;
    text->data[text->size] = '\0';
}

void text_add_string(text_builder *text, const char *string)
{
    text_add(text, string, strlen(string));
}

void text_format(text_builder *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!make_room(text, (size_t)size))
        return;
    va_start(arguments, format);
    (void)vsnprintf(text->data + text->size, (size_t)size + 1, format, arguments);
    va_end(arguments);
    text->size += (size_t)size;
}

const char *text_view(const text_builder *text)
{
    return text->data ? text->data : "";
}

lks_status text_finish(text_builder *text, char **result, lks_error *error)
{
    text_add(text, "", 0);
    if (text->failed) {
        text_free(text);
        return FAIL_MEMORY(error);
    }
    *result = text->data;
    *text = (text_builder){0};
    return LKS_OK;
}

void text_free(text_builder *text)
{
    free(text->data);
    *text = (text_builder){0};
}
