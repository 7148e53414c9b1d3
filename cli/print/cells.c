/* Formatting a column at a time, and joining the cells into nested values and lines. */
#include "print/escape.h"

/* Rows are joined this many at a time, and have this much room for braces and a line end. */
enum { TILE_ROWS = 64, ROW_EXTRA = 4 };
enum { BAND_COLUMNS = 32, SHORT_SPAN = 16, MIDDLE_SPAN = 48, LONG_SPAN = 96 };

const row_frame line_frames[] = {[FORMAT_JSONL] = {{'{'}, {'}', '\n'}, 1, 2},
                                 [FORMAT_CSV] = {{0}, {'\n'}, 0, 1},
                                 [FORMAT_EXCEL] = {{0}, {'\r', '\n'}, 0, 2}};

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

array_slice column_leading_rows(const column *type, array_slice rows, size_t wanted)
{
    while (rows.count > 1) {
        size_t parts = column_estimate(type, rows) / wanted;
        if (parts < 2)
            break;
        rows.count = (rows.count + parts - 1) / parts;
    }
    return rows;
}

/* One copy of a fixed size, `span`, is much quicker than one of the exact size. */
ALWAYS_INLINE char *put_short(char *out, const char *text, size_t size, size_t readable,
                              size_t span)
{
    if (size <= span && readable >= span)
        memcpy(out, text, span);
    else
        memcpy(out, text, size);
    return out + size;
}

/* It may overwrite `span` bytes past the end, or PUT_SLACK if that is more. */
ALWAYS_INLINE char *put_cell(char *out, const cells *run, size_t row, size_t span)
{
    if (cell_is_null(run, row))
        return put_short(out, run->null_text.data, run->null_text.size, PUT_SLACK, SHORT_SPAN);
    size_t start = run->offsets[row], size = run->offsets[row + 1] - start;
    if (run->escape)
        return run->escape(out, run->text + start, size);
    if (!run->quoted)
        return put_short(out, run->text + start, size, run->readable - start, span);
    *out++ = '"';
    out = put_short(out, run->text + start, size, run->readable - start, span);
    *out++ = '"';
    return out;
}

char *cells_put_first(char *out, const cells *run)
{
    return put_cell(out, run, 0, PUT_SLACK);
}

size_t cells_escaped_size(const cells *run)
{
    size_t plain = run->offsets[run->count] - run->offsets[0];
    return plain * (run->escape ? ESCAPE_GROWTH : 1) + run->count * ESCAPE_EXTRA;
}

/* The most that join_fields makes of all the rows, and the room that it works in. */
static size_t fields_size(const column *parent, size_t count)
{
    size_t size = count * ROW_EXTRA + MIN(count, TILE_ROWS) * LONG_SPAN;
    for (size_t index = 0; index < parent->child_count; index++) {
        const column *child = &parent->children[index];
        size += cells_escaped_size(&child->latest) + count * child->label_size;
    }
    return size;
}

/* Gives each row of a tile a place from `out` that is large enough for it and its slack. */
static void space_rows(const column *parent, size_t first, size_t count, char *out, char **starts)
{
    size_t before[TILE_ROWS] = {0}, fixed = ROW_EXTRA + LONG_SPAN;
    for (size_t index = 0; index < parent->child_count; index++) {
        const column *child = &parent->children[index];
        const size_t *offsets = child->latest.offsets + first;
        fixed += child->label_size + ESCAPE_EXTRA;
        for (size_t row = 0; child->latest.escape && row < count; row++)
            before[row] += offsets[row] * (ESCAPE_GROWTH - 1);
        for (size_t row = 0; row < count; row++)
            before[row] += offsets[row];
    }
    for (size_t row = 0; row < count; row++)
        starts[row] = out + (before[row] - before[0]) + row * fixed;
}

ALWAYS_INLINE void append_cells(const column *field, cells run, size_t span, size_t first,
                                size_t count, char **restrict cursors)
{
    const size_t label_size = field->label_size;
    char label[SHORT_SPAN];
    memcpy(label, field->label.data, sizeof label);
    for (size_t row = 0; row < count; row++) {
        char *out = cursors[row];
        if (label_size <= sizeof label)
            memcpy(out, label, sizeof label);
        else
            put_short(out, field->label.data, label_size, PUT_SLACK, PUT_SLACK);
        cursors[row] = put_cell(out + label_size, &run, first + row, span);
    }
}

/* Chooses a span that few of the cells exceed. */
ALWAYS_INLINE void append_run(const column *field, cells run, size_t first, size_t count,
                              char **cursors)
{
    size_t size = run.offsets[first + count] - run.offsets[first];
    if (size <= count * (SHORT_SPAN * 3 / 4))
        append_cells(field, run, SHORT_SPAN, first, count, cursors);
    else if (size <= count * (MIDDLE_SPAN * 2 / 3) && field->kind < KIND_LIST)
        append_cells(field, run, MIDDLE_SPAN, first, count, cursors);
    else
        append_cells(field, run, LONG_SPAN, first, count, cursors);
}

static void append_field(const column *field, size_t first, size_t count, char **cursors)
{
    const cells *run = &field->latest;
    cells bare = {.text = run->text, .readable = run->readable, .offsets = run->offsets};
    if (run->validity || run->escape || run->quoted)
        append_run(field, *run, first, count, cursors);
    else
        append_run(field, bare, first, count, cursors);
}

/* Rows are filled a column at a time, so that what a column needs is decided once, and are then
 * closed up. `ends` is optional. Returns the size of the text. */
static size_t join_fields(const column *parent, size_t row_count, row_frame frame, char *text,
                          size_t *ends)
{
    char *out = text, *starts[TILE_ROWS], *cursors[TILE_ROWS];
    for (size_t first = 0; first < row_count; first += TILE_ROWS) {
        size_t count = MIN(TILE_ROWS, row_count - first);
        space_rows(parent, first, count, out, starts);
        for (size_t row = 0; row < count; row++) {
            *starts[row] = *frame.opening;
            cursors[row] = starts[row] + frame.opening_size;
        }
        for (size_t index = 0; index < parent->child_count; index++)
            append_field(&parent->children[index], first, count, cursors);
        for (size_t row = 0; row < count; row++) {
            size_t size = (size_t)(cursors[row] - starts[row]);
            memmove(out, starts[row], size);
            memcpy(out + size, frame.closing, sizeof frame.closing);
            out += size + frame.closing_size;
            if (ends)
                ends[first + row] = (size_t)(out - text);
        }
    }
    return (size_t)(out - text);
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
        bool is_for_people = type->format == FORMAT_TABLE || type->format == FORMAT_EXCEL;
        lks_format_values(&type->stored, is_for_people ? ' ' : 'T', values, rows.count,
                          type->text.data, ends);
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
    TRY(start_text(type, rows.count * strlen("false"), error));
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

char *put_binary_text(char *out, const char *bytes, size_t size)
{
    for (size_t index = 0; index < size; index++) {
        uint8_t byte = (uint8_t)bytes[index];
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
    const char *bytes = rows.array->buffers[type->is_fixed ? 1 : 2];
    const int32_t *offsets = type->is_fixed ? NULL : stored_offsets(rows);
    char *out = type->text.data;
    for (size_t row = 0; row < rows.count; row++) {
        size_t start = offsets ? (size_t)offsets[row] : (rows.first + row) * type->width;
        if (size > 0)
            out = put_binary_text(out, bytes + start,
                                  offsets ? (size_t)offsets[row + 1] - start : type->width);
        ends[row] = (size_t)(out - type->text.data);
    }
    return LKS_OK;
}

static lks_status format_structs(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    TRY(column_format_children(type, rows, error));
    TRY(start_text(type, fields_size(type, rows.count), error));
    join_fields(type, rows.count, (row_frame){{'{'}, {'}'}, 1, 1}, type->text.data, ends);
    return LKS_OK;
}

/* An item is a value, after its key if it has one. Lists' lengths cannot be guessed, so no loop
 * depends on them: the items are written in one run, with gaps that the brackets then fill. */
ALWAYS_INLINE lks_status join_items(column *type, array_slice rows, const cells *keys, cells values,
                                    size_t *ends, lks_error *error)
{
    TRY(scratch_reserve(&type->item_ends, (values.count + 2) * sizeof(size_t), error));
    size_t *places = memset(type->item_ends.data, 0, (values.count + 2) * sizeof(size_t));
    const int32_t *offsets = stored_offsets(rows), base = offsets[0];
    char *text = type->text.data, *out = text;
    for (size_t row = 0; row < rows.count; row++)
        places[offsets[row] - base + 1] += 1 + (offsets[row] == offsets[row + 1]);
    for (size_t item = 0; item < values.count; item++) {
        out += places[item + 1];
        if (keys)
            out = PUT_LITERAL(put_cell(out, keys, item, PUT_SLACK), ":");
        out = PUT_LITERAL(put_cell(out, &values, item, PUT_SLACK), ",");
        places[item + 1] = (size_t)(out - text);
    }
    for (size_t row = 0, end = 0; row < rows.count; row++) {
        text[end] = keys ? '{' : '[';
        /* An empty list's last item is an earlier list's. */
        ends[row] = end = MAX(end + 2, places[offsets[row + 1] - base]);
        text[end - 1] = keys ? '}' : ']';
    }
    return LKS_OK;
}

static lks_status format_lists(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    TRY(column_format_cells(type->children, item_rows(rows), error));
    TRY(start_text(type, cells_escaped_size(&type->children->latest) + 2 * rows.count, error));
    return join_items(type, rows, NULL, type->children->latest, ends, error);
}

/* A map is a JSON object, so a key of any type becomes a string. */
static lks_status format_maps(column *type, array_slice rows, size_t *ends, lks_error *error)
{
    column *entries = type->children;
    array_slice items = item_rows(rows);
    TRY(column_format_children(entries, items, error));
    cells *keys = &entries->children[0].latest;
    keys->escape = escape_json_string;
    keys->null_text = (lks_str){(const char[PUT_SLACK]){"\"null\""}, strlen("\"null\"")};
    TRY(start_text(type, fields_size(entries, items.count) + 2 * rows.count, error));
    return join_items(type, rows, keys, entries->children[1].latest, ends, error);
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

lks_status column_format_cells(column *type, array_slice rows, lks_error *error)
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
    choose_escape(type);
    return LKS_OK;
}

lks_status column_format_children(column *parent, array_slice rows, lks_error *error)
{
    for (size_t index = 0; index < parent->child_count; index++)
        TRY(column_format_cells(&parent->children[index], child_rows(rows, index), error));
    return LKS_OK;
}

static void swap_scratch(scratch *a, scratch *b)
{
    scratch kept = *a;
    *a = *b;
    *b = kept;
}

/* Lends the first band's working memory to a later one, or takes it back. */
static void swap_with_first_band(column *root, column *band)
{
    for (size_t index = 0; index < band->child_count; index++) {
        swap_scratch(&root->children[index].text, &band->children[index].text);
        swap_scratch(&root->children[index].offsets, &band->children[index].offsets);
    }
}

static void fetch_values(const column *type, array_slice rows)
{
    enum { CACHE_LINE = 64 };
    for (size_t at = 0; type->stored.id && at < rows.count * type->width; at += CACHE_LINE)
        __builtin_prefetch((const char *)rows.array->buffers[1] + rows.first * type->width + at);
}

/* Adds to the root's text each row's part for the band, whose first column is `first`. `ends[-1]`
 * is the size of that text. */
static lks_status join_band(column *root, const column *band, size_t first, array_slice rows,
                            size_t *ends, lks_error *error)
{
    for (size_t index = first; index < first + band->child_count; index++) {
        if (index + 1 < root->child_count)
            fetch_values(&root->children[index + 1], child_rows(rows, index + 1));
        TRY(column_format_cells(&root->children[index], child_rows(rows, index), error));
    }
    size_t used = ends[-1];
    TRY(scratch_reserve(&root->text, used + fields_size(band, rows.count), error));
    join_fields(band, rows.count, (row_frame){0}, root->text.data + used, ends);
    for (size_t row = 0; row < rows.count; row++)
        ends[row] += used;
    return LKS_OK;
}

/* The cells of a wide table would not stay in the cache, so it is joined in bands of columns. */
static lks_status format_wide_lines(column *root, array_slice rows, row_frame frame, scratch *lines,
                                    size_t *size, lks_error *error)
{
    size_t parts = (root->child_count + BAND_COLUMNS - 1) / BAND_COLUMNS * rows.count;
    TRY(scratch_reserve(&root->offsets, (parts + 1) * sizeof(size_t), error));
    size_t *offsets = (size_t *)root->offsets.data, *ends = offsets + 1;
    offsets[0] = 0;
    for (size_t first = 0; first < root->child_count; first += BAND_COLUMNS, ends += rows.count) {
        column band = {.children = root->children + first,
                       .child_count = MIN(BAND_COLUMNS, root->child_count - first)};
        swap_with_first_band(root, &band);
        lks_status status = join_band(root, &band, first, rows, ends, error);
        swap_with_first_band(root, &band);
        TRY(status);
    }
    TRY(scratch_reserve(lines, offsets[parts] + rows.count * ROW_EXTRA, error));
    char *out = lines->data;
    for (size_t row = 0; row < rows.count; row++) {
        out = put_bytes(out, frame.opening, frame.opening_size);
        for (size_t part = row; part < parts; part += rows.count)
            out =
                put_bytes(out, root->text.data + offsets[part], offsets[part + 1] - offsets[part]);
        out = put_bytes(out, frame.closing, frame.closing_size);
    }
    *size = (size_t)(out - lines->data);
    return LKS_OK;
}

lks_status column_format_lines(column *root, array_slice rows, scratch *lines, size_t *size,
                               lks_error *error)
{
    if (root->child_count > 2 * BAND_COLUMNS)
        return format_wide_lines(root, rows, line_frames[root->format], lines, size, error);
    TRY(column_format_children(root, rows, error));
    TRY(scratch_reserve(lines, fields_size(root, rows.count), error));
    *size = join_fields(root, rows.count, line_frames[root->format], lines->data, NULL);
    return LKS_OK;
}
