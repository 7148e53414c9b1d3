/* Formatting a column at a time, and joining the cells into nested values and lines. */
#include "print/dress.h"

static lks_status format_cells(column *type, array_slice rows, lks_error *error);

static array_slice child_rows(array_slice rows, size_t index)
{
    const struct ArrowArray *child = rows.array->children[index];
    return (array_slice){child, rows.first + (size_t)child->offset, rows.count};
}

/* Where a string's, a binary's or a list's rows start and end. */
static const int32_t *stored_offsets(array_slice rows)
{
    static const int32_t nothing = 0;
    return rows.count ? (const int32_t *)rows.array->buffers[1] + rows.first : &nothing;
}

static size_t stored_span(array_slice rows)
{
    const int32_t *offsets = stored_offsets(rows);
    return (size_t)(offsets[rows.count] - offsets[0]);
}

static array_slice item_rows(array_slice rows)
{
    const struct ArrowArray *items = rows.array->children[0];
    return (array_slice){items, (size_t)(items->offset + *stored_offsets(rows)), stored_span(rows)};
}

size_t column_estimate(const column *type, array_slice rows)
{
    /* Even an empty cell has an offset. */
    size_t size = rows.count * (type->label_size + MAX(type->width, sizeof(size_t)));
    if (type->kind == KIND_LIST || type->kind == KIND_MAP)
        return size + column_estimate(type->children, item_rows(rows));
    if (type->kind == KIND_STRING || (type->kind == KIND_BINARY && !type->is_fixed))
        return size + stored_span(rows);
    for (size_t index = 0; index < type->child_count; index++)
        size += column_estimate(&type->children[index], child_rows(rows, index));
    return size;
}

/* Most text is short, and one copy of a fixed size is much quicker than one of the exact size. */
static inline char *put_short(char *out, const char *text, size_t size, size_t readable)
{
    if (size <= PUT_SLACK && readable >= PUT_SLACK)
        memcpy(out, text, PUT_SLACK);
    else
        memcpy(out, text, size);
    return out + size;
}

static inline __attribute__((always_inline)) char *put_cell(char *out, const cells *run, size_t row)
{
    if (cell_is_null(run, row))
        return put_short(out, run->null_text.data, run->null_text.size, PUT_SLACK);
    size_t start = run->offsets[row], size = run->offsets[row + 1] - start;
    if (run->dress)
        return run->dress(out, run->text + start, size);
    if (!run->quoted)
        return put_short(out, run->text + start, size, run->readable - start);
    *out++ = '"';
    out = put_short(out, run->text + start, size, run->readable - start);
    *out++ = '"';
    return out;
}

/* The most that put_cell makes of all the cells, with a separator for each. */
static size_t dressed_size(const cells *run)
{
    size_t plain = run->offsets[run->count] - run->offsets[0];
    return plain * (run->dress ? DRESS_GROWTH : 1) + run->count * DRESS_EXTRA;
}

static inline char *put_fields(char *out, const column *parent, size_t row)
{
    const column *child = parent->children;
    for (size_t left = parent->child_count; left > 0; left--, child++) {
        out = put_short(out, child->label.data, child->label_size, PUT_SLACK);
        out = put_cell(out, &child->latest, row);
    }
    return out;
}

/* The most that put_fields makes of all the rows, with braces and a line end for each. */
static size_t fields_size(const column *parent, size_t count)
{
    size_t size = count * 4;
    for (size_t index = 0; index < parent->child_count; index++) {
        const column *child = &parent->children[index];
        size += dressed_size(&child->latest) + count * child->label_size;
    }
    return size;
}

/* Makes room for the cells' own text. */
static lks_status start_text(column *type, size_t size, lks_error *error)
{
    TRY(scratch_reserve(&type->text, size, error));
    type->latest.text = type->text.data;
    type->latest.readable = type->text.capacity + PUT_SLACK;
    return LKS_OK;
}

static lks_status format_fixed(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    TRY(start_text(type, rows.count * type->longest, error));
    if (rows.count > 0) {
        const uint8_t *values = (const uint8_t *)rows.array->buffers[1] + rows.first * type->width;
        type->write(type, values, rows.count, type->text.data, ends);
    }
    return LKS_OK;
}

static lks_status format_nulls(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    TRY(start_text(type, rows.count / 8 + 1, error));
    type->latest.validity = memset(type->text.data, 0, rows.count / 8 + 1);
    type->latest.first_bit = 0;
    memset(ends, 0, rows.count * sizeof *ends);
    return LKS_OK;
}

static lks_status format_bools(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    static const char words[2][8] = {"false", "true"};
    TRY(start_text(type, rows.count * type->longest, error));
    const uint8_t *bits = rows.array->buffers[1];
    for (size_t row = 0, size = 0; row < rows.count; row++) {
        size_t is_true = bits[(rows.first + row) / 8] >> (rows.first + row) % 8 & 1;
        memcpy(type->text.data + size, words[is_true], sizeof *words);
        ends[row] = size += strlen("false") - is_true;
    }
    return LKS_OK;
}

/* Strings are their own text, and stay where they are. */
static void borrow_strings(column *type, array_slice rows, size_t *offsets)
{
    const int32_t *stored = stored_offsets(rows);
    for (size_t row = 0; row <= rows.count; row++)
        offsets[row] = (size_t)stored[row];
    type->latest.readable = offsets[rows.count];
    type->latest.text = type->latest.readable ? rows.array->buffers[2] : "";
}

static char *put_binary(char *out, const uint8_t *bytes, size_t start, size_t end)
{
    for (; start < end; start++) {
        uint8_t byte = bytes[start];
        if (byte >= ' ' && byte <= '~' && byte != '\\')
            *out++ = (char)byte;
        else
            out = put_hex(PUT_LITERAL(out, "\\x"), byte);
    }
    return out;
}

static lks_status format_binary(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    size_t size = type->is_fixed ? rows.count * type->width : stored_span(rows);
    TRY(start_text(type, size * strlen("\\x00"), error));
    const uint8_t *bytes = rows.array->buffers[type->is_fixed ? 1 : 2];
    const int32_t *offsets = type->is_fixed ? NULL : stored_offsets(rows);
    char *out = type->text.data;
    for (size_t row = 0; row < rows.count; row++) {
        size_t start = offsets ? (size_t)offsets[row] : (rows.first + row) * type->width;
        out =
            put_binary(out, bytes, start, offsets ? (size_t)offsets[row + 1] : start + type->width);
        ends[row] = (size_t)(out - type->text.data);
    }
    return LKS_OK;
}

static lks_status format_structs(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    TRY(column_format_children(type, rows, error));
    TRY(start_text(type, fields_size(type, rows.count), error));
    char *out = type->text.data;
    for (size_t row = 0; row < rows.count; row++) {
        out = PUT_LITERAL(put_fields(PUT_LITERAL(out, "{"), type, row), "}");
        ends[row] = (size_t)(out - type->text.data);
    }
    return LKS_OK;
}

static inline char *put_item(char *out, const column *list, size_t item)
{
    return put_cell(out, &list->children->latest, item);
}

static inline char *put_entry(char *out, const column *map, size_t item)
{
    const column *parts = map->children->children;
    out = PUT_LITERAL(put_cell(out, &parts[0].latest, item), ":");
    return put_cell(out, &parts[1].latest, item);
}

static inline void join_items(column *type, array_slice rows, size_t *ends, const char brackets[2],
                              char *(*put)(char *, const column *, size_t))
{
    const int32_t *offsets = stored_offsets(rows);
    char *out = type->text.data;
    for (size_t row = 0, item = 0; row < rows.count; row++) {
        size_t end = (size_t)(offsets[row + 1] - offsets[0]);
        bool has_items = item < end;
        *out++ = brackets[0];
        for (; item < end; item++)
            out = PUT_LITERAL(put(out, type, item), ",");
        out -= has_items;
        *out++ = brackets[1];
        ends[row] = (size_t)(out - type->text.data);
    }
}

static lks_status format_lists(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    TRY(format_cells(type->children, item_rows(rows), error));
    TRY(start_text(type, dressed_size(&type->children->latest) + 2 * rows.count, error));
    join_items(type, rows, ends, "[]", put_item);
    return LKS_OK;
}

/* A map is a JSON object, so a key of any type becomes a string. */
static lks_status format_maps(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    column *entries = type->children;
    array_slice items = item_rows(rows);
    TRY(column_format_children(entries, items, error));
    cells *keys = &entries->children[0].latest;
    keys->dress = dress_json_string;
    keys->null_text = (lks_str){(const char[PUT_SLACK]){"\"null\""}, strlen("\"null\"")};
    TRY(start_text(type, fields_size(entries, items.count) + 2 * rows.count, error));
    join_items(type, rows, ends, "{}", put_entry);
    return LKS_OK;
}

static lks_status format_plain(column *type, array_slice rows, size_t *offsets, lks_error *error)
{
    switch (type->kind) {
    case KIND_NULL:
        return format_nulls(type, rows, offsets + 1, error);
    case KIND_BOOL:
        return format_bools(type, rows, offsets + 1, error);
    case KIND_STRING:
        borrow_strings(type, rows, offsets);
        return LKS_OK;
    case KIND_BINARY:
        return format_binary(type, rows, offsets + 1, error);
    case KIND_STRUCT:
        return format_structs(type, rows, offsets + 1, error);
    case KIND_LIST:
        return format_lists(type, rows, offsets + 1, error);
    case KIND_MAP:
        return format_maps(type, rows, offsets + 1, error);
    default:
        return format_fixed(type, rows, offsets + 1, error);
    }
}

static lks_status format_cells(column *type, array_slice rows, lks_error *error)
{
    TRY(scratch_reserve(&type->offsets, (rows.count + 1) * sizeof(size_t), error));
    size_t *offsets = (size_t *)type->offsets.data;
    offsets[0] = 0;
    bool has_nulls = rows.array->null_count != 0 && rows.array->n_buffers > 0;
    type->latest = (cells){.offsets = offsets,
                           .count = rows.count,
                           .validity = has_nulls ? rows.array->buffers[0] : NULL,
                           .first_bit = rows.first};
    TRY(format_plain(type, rows, offsets, error));
    choose_dress(type);
    return LKS_OK;
}

lks_status column_format_children(column *parent, array_slice rows, lks_error *error)
{
    for (size_t index = 0; index < parent->child_count; index++)
        TRY(format_cells(&parent->children[index], child_rows(rows, index), error));
    return LKS_OK;
}

lks_status column_format_lines(column *root, array_slice rows, scratch *lines, size_t *size,
                               lks_error *error)
{
    TRY(column_format_children(root, rows, error));
    TRY(scratch_reserve(lines, fields_size(root, rows.count), error));

    bool is_json = root->format == FORMAT_JSONL, is_csv = root->format == FORMAT_CSV;
    char before_end = is_json ? '}' : '\r';
    char *out = lines->data;
    for (size_t row = 0; row < rows.count; row++) {
        *out = '{';
        out = put_fields(out + is_json, root, row);
        *out = before_end;
        out = PUT_LITERAL(out + !is_csv, "\n");
    }
    *size = (size_t)(out - lines->data);
    return LKS_OK;
}
