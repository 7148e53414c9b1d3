#include "query/inspect.h"

#include <utf8proc.h>

static void add_cell(report *out, value cell)
{
    vector *column = &out->rows.columns[out->next_column++];
    if (out->failure.status == LKS_OK)
        out->failure.status = vector_append_repeated(column, &cell, 1, &out->failure);
}

void report_number(report *out, uint64_t number)
{
    add_cell(out, (value){.kind = VALUE_INTEGER, .integer = MIN(number, (uint64_t)INT64_MAX)});
}

void report_count(report *out, int64_t count)
{
    add_cell(out, (value){.kind = count < 0 ? VALUE_NULL : VALUE_INTEGER, .integer = count});
}

static void add_as_utf8(text_builder *valid, lks_bytes text)
{
    size_t start = 0;
    for (size_t next = 0; next < text.size;) {
        int32_t character;
        utf8proc_ssize_t length =
            utf8proc_iterate(text.data + next, (utf8proc_ssize_t)(text.size - next), &character);
        if (length > 0) {
            next += (size_t)length;
            continue;
        }
        text_add(valid, text.data + start, next - start);
        text_format(valid, "\\x%02x", text.data[next]);
        start = ++next;
    }
    text_add(valid, text.data + start, text.size - start);
}

static void note_lost_text(report *out, const text_builder *text)
{
    if (text->failed && out->failure.status == LKS_OK)
        out->failure.status = FAIL_MEMORY(&out->failure);
}

static lks_bytes bytes_of(const text_builder *text)
{
    return (lks_bytes){(const uint8_t *)text_view(text), text->failed ? 0 : text->size};
}

void report_bytes(report *out, lks_bytes text)
{
    text_builder valid = {0};
    if (text.data)
        add_as_utf8(&valid, text);
    note_lost_text(out, &valid);
    add_cell(out, (value){.kind = text.data ? VALUE_BYTES : VALUE_NULL, .bytes = bytes_of(&valid)});
    text_free(&valid);
}

void report_text(report *out, const char *text)
{
    report_bytes(out, (lks_bytes){(const uint8_t *)text, text ? strlen(text) : 0});
}

void report_built(report *out, text_builder *text)
{
    note_lost_text(out, text);
    report_bytes(out, bytes_of(text));
    text_free(text);
    *text = (text_builder){0};
}

void report_file(report *out, const file_source *source, const scan_file *file)
{
    text_builder name = {0};
    text_format(&name, "%s%s", source->store->label, file->path);
    report_built(out, &name);
}

lks_status report_end_row(report *out, lks_error *error)
{
    out->next_column = 0;
    out->rows.row_count++;
    return out->failure.status == LKS_OK ? LKS_OK : error_copy(error, &out->failure);
}
