#include "print/outsized.h"

#include "output.h"
#include "print/escape.h"

#include <ctype.h>

enum { CHUNK_SIZE = 64 << 10, LONGEST_WORD = 32 };

/* Text on its way to a consumer. */
typedef struct chunker {
    chunk_consumer consume;
    void *argument;
    scratch text;
    size_t size;
} chunker;

typedef lks_status (*text_maker)(column *type, array_slice cell, chunker *out, lks_error *error);

static lks_status add_plain(column *type, array_slice cell, chunker *out, lks_error *error);
static lks_status add_escaped(column *type, array_slice cell, chunker *out, lks_error *error);

static bool may_end_chunk_before(const char *at)
{
    uint8_t previous = (uint8_t)at[-1], next = (uint8_t)*at;
    return (next & 0xC0) != 0x80 && previous != '\r' && !(isalpha(previous) && isalpha(next));
}

/* Takes in what was put after the text, up to `end`, and passes on a chunk if there is one. */
static lks_status advance(chunker *out, const char *end, lks_error *error)
{
    char *text = out->text.data;
    out->size = (size_t)(end - text);
    if (out->size < CHUNK_SIZE)
        return LKS_OK;
    size_t kept = 1;
    while (kept < LONGEST_WORD && !may_end_chunk_before(end - kept))
        kept++;
    kept = kept < LONGEST_WORD ? kept : 1;
    TRY(out->consume(out->argument, text, out->size - kept, error));
    memmove(text, end - kept, out->size = kept);
    return LKS_OK;
}

/* Adds text as `put` changes it. */
static lks_status add_through(chunker *out, cell_escaper put, const char *text, size_t size,
                              lks_error *error)
{
    for (size_t done = 0; done < size; done += CHUNK_SIZE) {
        size_t part = MIN(size - done, CHUNK_SIZE);
        TRY(scratch_reserve(&out->text, out->size + part * ESCAPE_GROWTH, error));
        TRY(advance(out, put(out->text.data + out->size, text + done, part), error));
    }
    return LKS_OK;
}

static char *put_unchanged(char *out, const char *text, size_t size)
{
    return put_bytes(out, text, size);
}

static lks_status add(chunker *out, const char *text, size_t size, lks_error *error)
{
    return add_through(out, put_unchanged, text, size, error);
}

static lks_status add_word(chunker *out, const char *word, lks_error *error)
{
    return add(out, word, strlen(word), error);
}

static lks_status run_maker(text_maker make, column *type, array_slice cell, chunk_consumer consume,
                            void *argument, lks_error *error)
{
    chunker out = {.consume = consume, .argument = argument};
    lks_status status = make(type, cell, &out, error);
    if (status == LKS_OK && out.size > 0)
        status = consume(argument, out.text.data, out.size, error);
    free(out.text.data);
    column_free_scratch(type);
    return status;
}

lks_status outsized_read_cell(column *type, array_slice cell, chunk_consumer consume,
                              void *argument, lks_error *error)
{
    lks_status status = run_maker(add_plain, type, cell, consume, argument, error);
    return status == LKS_ERROR_LIMIT ? LKS_OK : status;
}

typedef struct escaping {
    chunker *out;
    cell_escaper put;
} escaping;

static lks_status add_through_escape(void *argument, const char *text, size_t size,
                                     lks_error *error)
{
    const escaping *how = argument;
    return add_through(how->out, how->put, text, size, error);
}

static lks_status add_quoted(column *type, array_slice cell, const char *opening,
                             cell_escaper escape, chunker *out, lks_error *error)
{
    TRY(add_word(out, opening, error));
    TRY(run_maker(add_plain, type, cell, add_through_escape, &(escaping){out, escape}, error));
    return add_word(out, "\"", error);
}

static bool is_small(const column *type, array_slice rows)
{
    return column_estimate(type, rows) <= CHUNK_SIZE;
}

/* Formats some items of a list or a map as if they were all of it, and drops the brackets. */
static lks_status add_small_items(column *type, array_slice cell, array_slice items, chunker *out,
                                  lks_error *error)
{
    int32_t first = (int32_t)(items.first - (size_t)items.array->offset);
    const void *buffers[] = {NULL, (int32_t[]){first, first + (int32_t)items.count}};
    struct ArrowArray list = {.n_buffers = 2, .buffers = buffers, .children = cell.array->children};
    TRY(column_format_cells(type, (array_slice){&list, 0, 1}, error));
    return add(out, type->latest.text + 1, type->latest.offsets[1] - 2, error);
}

static lks_status add_large_item(column *type, array_slice item, chunker *out, lks_error *error)
{
    if (type->kind == KIND_LIST)
        return add_escaped(type->children, item, out, error);
    column *key = type->children->children;
    TRY(add_quoted(key, child_rows(item, 0), "\"", put_json_escapes, out, error));
    TRY(add_word(out, ":", error));
    return add_escaped(key + 1, child_rows(item, 1), out, error);
}

static lks_status add_items(column *type, array_slice cell, chunker *out, lks_error *error)
{
    TRY(add_word(out, type->kind == KIND_LIST ? "[" : "{", error));
    for (array_slice rest = item_rows(cell); rest.count > 0;) {
        array_slice some = column_leading_rows(type->children, rest, CHUNK_SIZE);
        TRY(some.count > 1 || is_small(type->children, some)
                ? add_small_items(type, cell, some, out, error)
                : add_large_item(type, some, out, error));
        rest.first += some.count;
        rest.count -= some.count;
        TRY(add_word(out, rest.count > 0 ? "," : "", error));
    }
    return add_word(out, type->kind == KIND_LIST ? "]" : "}", error);
}

static lks_status add_fields(column *parent, array_slice row, chunker *out, lks_error *error)
{
    for (size_t index = 0; index < parent->child_count; index++) {
        column *child = &parent->children[index];
        TRY(add(out, child->label.data, child->label_size, error));
        TRY(add_escaped(child, child_rows(row, index), out, error));
        column_free_scratch(child);
    }
    return LKS_OK;
}

static lks_status add_plain(column *type, array_slice cell, chunker *out, lks_error *error)
{
    if (type->kind < KIND_STRING || is_small(type, cell)) {
        TRY(column_format_cells(type, cell, error));
        const size_t *offsets = type->latest.offsets;
        return add(out, type->latest.text + offsets[0], offsets[1] - offsets[0], error);
    }
    if (type->kind == KIND_LIST || type->kind == KIND_MAP)
        return add_items(type, cell, out, error);
    if (type->kind == KIND_STRUCT) {
        TRY(add_word(out, "{", error));
        TRY(add_fields(type, cell, out, error));
        return add_word(out, "}", error);
    }
    const char *bytes = cell.array->buffers[type->is_fixed ? 1 : 2];
    bytes += type->is_fixed ? cell.first * type->width : (size_t)*stored_offsets(cell);
    return add_through(out, type->kind == KIND_BINARY ? put_binary_text : put_unchanged, bytes,
                       type->is_fixed ? type->width : stored_span(cell), error);
}

static lks_status look_for_csv_specials(void *found, const char *text, size_t size,
                                        lks_error *error)
{
    (void)error;
    return (*(bool *)found = csv_needs_quotes(text, size)) ? LKS_ERROR_LIMIT : LKS_OK;
}

static lks_status look_as_spreadsheet(void *look, const char *text, size_t size, lks_error *error)
{
    (void)error;
    return spreadsheet_look_at(look, text, size) ? LKS_OK : LKS_ERROR_LIMIT;
}

/* How a cell of CSV starts depends on all of its text, which is therefore made twice. */
static lks_status add_large_escaped(column *type, array_slice cell, chunker *out, lks_error *error)
{
    if (type->format == FORMAT_JSONL)
        return type->kind > KIND_BINARY || type->is_variant
                   ? add_plain(type, cell, out, error)
                   : add_quoted(type, cell, "\"", put_json_escapes, out, error);
    bool is_quoted = true;
    spreadsheet_look look = {0};
    TRY(type->format == FORMAT_CSV
            ? outsized_read_cell(type, cell, look_for_csv_specials, &is_quoted, error)
            : outsized_read_cell(type, cell, look_as_spreadsheet, &look, error));
    return is_quoted ? add_quoted(type, cell, look.needs_mark ? "\"'" : "\"", put_doubling_quotes,
                                  out, error)
                     : add_plain(type, cell, out, error);
}

static lks_status add_escaped(column *type, array_slice cell, chunker *out, lks_error *error)
{
    if (slice_starts_with_null(type, cell))
        return add_word(out, type->format == FORMAT_JSONL ? "null" : "", error);
    if (type->kind >= KIND_STRING && !is_small(type, cell))
        return add_large_escaped(type, cell, out, error);
    TRY(column_format_cells(type, cell, error));
    TRY(scratch_reserve(&out->text, out->size + cells_escaped_size(&type->latest), error));
    return advance(out, cells_put_first(out->text.data + out->size, &type->latest), error);
}

static lks_status add_line(column *root, array_slice row, chunker *out, lks_error *error)
{
    const row_frame *frame = &line_frames[root->format];
    TRY(add(out, frame->opening, frame->opening_size, error));
    TRY(add_fields(root, row, out, error));
    return add(out, frame->closing, frame->closing_size, error);
}

static lks_status write_chunk(void *argument, const char *text, size_t size, lks_error *error)
{
    (void)argument;
    return output_write(text, size, error);
}

lks_status outsized_print_line(column *root, array_slice row, lks_error *error)
{
    return run_maker(add_line, root, row, write_chunk, NULL, error);
}
