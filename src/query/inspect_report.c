#include "query/inspect.h"
#include "text/utf8.h"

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
    for (size_t at = 0; at < text.size;) {
        size_t size = utf8_valid_prefix((lks_bytes){text.data + at, text.size - at});
        text_add(valid, text.data + at, size);
        at += size;
        if (at < text.size)
            text_format(valid, "\\x%02x", text.data[at++]);
    }
}

static void note_lost_text(report *out, const text_builder *text)
{
    if (text->failed && out->failure.status == LKS_OK)
        out->failure.status = FAIL_MEMORY(&out->failure);
}

static lks_bytes bytes_built(const text_builder *text)
{
    return (lks_bytes){(const uint8_t *)text_view(text), text->failed ? 0 : text->size};
}

void report_bytes(report *out, lks_bytes text)
{
    text_builder valid = {0};
    if (text.data)
        add_as_utf8(&valid, text);
    note_lost_text(out, &valid);
    add_cell(out,
             (value){.kind = text.data ? VALUE_BYTES : VALUE_NULL, .bytes = bytes_built(&valid)});
    text_free(&valid);
}

void report_text(report *out, const char *text)
{
    report_bytes(out, (lks_bytes){(const uint8_t *)text, text ? strlen(text) : 0});
}

void report_built(report *out, text_builder *text)
{
    note_lost_text(out, text);
    report_bytes(out, bytes_built(text));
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
