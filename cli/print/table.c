/* Aligned tables. Rows are gathered in blocks, from which the columns get their widths. A screenful
 * has the rows and columns that fit, with long text cut. Otherwise nothing is lost, and rows that
 * are too wide for a terminal are shown as lists. */
#include "output.h"
#include "print/layout.h"
#include "print/morsels.h"
#include "print/outsized.h"
#include "print/screen.h"
#include "print/visible.h"
#include "terminal.h"

enum {
    BLOCK_ROWS = 1000,
    BLOCK_BYTES = 8 << 20,
    MOST_UNWRITTEN = 1 << 20,
    ABRIDGED_SIZE = 4096,
    WIDEST_PADDED = 200, /* one longer value does not widen its whole column */
    HEADING_LINES = 2,
    FEWEST_ROWS = 3, /* of a screenful, however small the screen */
};

/* The width of a cell of an outsized row of which only the start is kept. */
#define ABRIDGED (SIZE_MAX / 2)

typedef struct shown_cell {
    size_t start, size, width;
} shown_cell;

typedef struct table_printer {
    const print_options *options;
    size_t screen_width; /* 0 is unlimited */
    bool is_screenful;
    uint64_t most_rows;
    table_column *columns;
    size_t column_count;

    /* The visible text of the names, as row 0, and of the block's rows. */
    scratch text, cells;
    size_t text_size, names_size, cell_count;

    column *root;
    array_slice outsized; /* the block's last row, if it has abridged cells */

    scratch lines;
    size_t lines_size;
    uint64_t rows_printed;
    bool has_layout, as_lists, was_cut;
    bool has_every_row, has_more_rows; /* the block ends the stream; the screenful is full */
} table_printer;

static const shown_cell *cell_at(const table_printer *view, size_t row, size_t index)
{
    return (const shown_cell *)view->cells.data + row * view->column_count + index;
}

static size_t block_rows(const table_printer *view)
{
    return view->cell_count / view->column_count - 1;
}

static lks_status add_cell(table_printer *view, const char *text, size_t size, lks_error *error)
{
    TRY(scratch_reserve(&view->text, view->text_size + size * VISIBLE_GROWTH, error));
    TRY(scratch_reserve(&view->cells, (view->cell_count + 1) * sizeof(shown_cell), error));
    char *start = view->text.data + view->text_size;
    size = (size_t)(put_visible(start, text, size) - start);
    ((shown_cell *)view->cells.data)[view->cell_count++] =
        (shown_cell){view->text_size, size, fit_visible(start, size, SIZE_MAX).width};
    view->text_size += size;
    return LKS_OK;
}

static lks_status add_row(table_printer *view, const column *root, size_t row, lks_error *error)
{
    for (size_t index = 0; index < root->child_count; index++) {
        const cells *run = &root->children[index].latest;
        size_t start = run->offsets[row];
        TRY(cell_is_null(run, row)
                ? add_cell(view, "NULL", strlen("NULL"), error)
                : add_cell(view, run->text + start, run->offsets[row + 1] - start, error));
    }
    return LKS_OK;
}

static shown_cell *last_cell(const table_printer *view)
{
    return (shown_cell *)view->cells.data + view->cell_count - 1;
}

static lks_status add_start_of_cell(void *argument, const char *text, size_t size, lks_error *error)
{
    table_printer *view = argument;
    size_t kept = MIN(size, ABRIDGED_SIZE);
    view->cell_count--;
    TRY(add_cell(view, text, kept, error));
    if (kept < size)
        last_cell(view)->width = ABRIDGED;
    return LKS_ERROR_LIMIT;
}

static lks_status add_outsized_row(table_printer *view, array_slice row, lks_error *error)
{
    view->outsized = row;
    for (size_t index = 0; index < view->column_count; index++) {
        column *type = &view->root->children[index];
        bool is_null = slice_starts_with_null(type, child_rows(row, index));
        TRY(add_cell(view, "NULL", is_null ? strlen("NULL") : 0, error));
        if (!is_null)
            TRY(outsized_read_cell(type, child_rows(row, index), add_start_of_cell, view, error));
    }
    return LKS_OK;
}

/* Columns only ever widen. Returns whether any did. */
static bool measure(table_printer *view)
{
    bool widened = false;
    for (size_t index = 0; index < view->cell_count; index++) {
        table_column *each = &view->columns[index % view->column_count];
        size_t width =
            MIN(cell_at(view, 0, index)->width, MAX(view->screen_width + 1, WIDEST_PADDED));
        widened |= width > each->natural;
        each->natural = MAX(each->natural, width);
    }
    return widened;
}

/* A screenful has lists only if they show, on one screen, columns that a table could not. */
static void lay_out(table_printer *view)
{
    const print_options *options = view->options;
    if (!view->is_screenful) {
        size_t width = layout_in_full(view->columns, view->column_count);
        view->as_lists = view->screen_width && width > view->screen_width;
        return;
    }
    size_t hidden =
        layout_to_fit(view->columns, view->column_count, view->screen_width, options->spare);
    view->as_lists = hidden > 0 && view->has_every_row && view->rows_printed == 0 &&
                     !options->view && block_rows(view) > 0 &&
                     block_rows(view) * (view->column_count + 1) <= screen_share(0);
}

static lks_status append(table_printer *view, const char *text, size_t size, size_t times,
                         lks_error *error)
{
    TRY(scratch_reserve(&view->lines, view->lines_size + size * times, error));
    for (; times > 0; times--, view->lines_size += size)
        memcpy(view->lines.data + view->lines_size, text, size);
    return LKS_OK;
}

#define APPEND(view, literal, times, error) \
    append((view), (literal), sizeof(literal) - 1, (times), (error))

static lks_status write_lines(table_printer *view, size_t least, lks_error *error)
{
    size_t size = view->lines_size;
    if (size < least)
        return LKS_OK;
    view->lines_size = 0;
    return output_write(view->lines.data, size, error);
}

static lks_status append_chunk(void *argument, const char *text, size_t size, lks_error *error)
{
    table_printer *view = argument;
    TRY(scratch_reserve(&view->lines, view->lines_size + size * VISIBLE_GROWTH, error));
    char *end = put_visible(view->lines.data + view->lines_size, text, size);
    view->lines_size = (size_t)(end - view->lines.data);
    return write_lines(view, MOST_UNWRITTEN, error);
}

static lks_status append_whole(table_printer *view, const shown_cell *cell, lks_error *error)
{
    if (cell->width != ABRIDGED)
        return append(view, view->text.data + cell->start, cell->size, 1, error);
    size_t index = (size_t)(cell - cell_at(view, block_rows(view), 0));
    return outsized_read_cell(&view->root->children[index], child_rows(view->outsized, index),
                              append_chunk, view, error);
}

static lks_status append_cell(table_printer *view, const shown_cell *cell,
                              const table_column *place, bool is_last, lks_error *error)
{
    const char *text = view->text.data + cell->start;
    bool is_cut = view->is_screenful && cell->width > place->width;
    text_extent shown = is_cut ? fit_visible(text, cell->size, place->width - 1)
                               : (text_extent){cell->size, cell->width};
    bool loses_start = is_cut && place->is_path && cell->width != ABRIDGED;
    if (loses_start) {
        text_extent dropped = fit_visible(text, cell->size, cell->width - place->width + 1);
        if (dropped.width + place->width == cell->width) /* it fell within a wide character */
            dropped = fit_visible(text, cell->size, dropped.width + 2);
        text += dropped.size;
        shown = (text_extent){cell->size - dropped.size, cell->width - dropped.width};
    }
    size_t padding = place->width - MIN(place->width, shown.width + is_cut);
    view->was_cut |= is_cut;
    TRY(APPEND(view, " ", place->is_number ? padding : 0, error));
    TRY(APPEND(view, "…", loses_start, error));
    TRY(is_cut ? append(view, text, shown.size, 1, error) : append_whole(view, cell, error));
    TRY(APPEND(view, "…", is_cut && !loses_start, error));
    return APPEND(view, " ", place->is_number || is_last ? 0 : padding, error);
}

static lks_status append_row(table_printer *view, size_t row, lks_error *error)
{
    size_t end = view->column_count;
    while (view->columns[end - 1].is_hidden)
        end--;
    for (size_t index = 0; index < end; index++) {
        if (view->columns[index].is_hidden)
            continue;
        TRY(append_cell(view, cell_at(view, row, index), &view->columns[index], index + 1 == end,
                        error));
        TRY(APPEND(view, " │ ", index + 1 < end, error));
    }
    return APPEND(view, "\n", 1, error);
}

static lks_status append_heading(table_printer *view, lks_error *error)
{
    TRY(APPEND(view, "\n", view->rows_printed > 0, error));
    TRY(append_row(view, 0, error));
    for (size_t index = 0, shown = 0; index < view->column_count; index++) {
        if (view->columns[index].is_hidden)
            continue;
        TRY(APPEND(view, "─┼─", shown++ > 0, error));
        TRY(APPEND(view, "─", view->columns[index].width, error));
    }
    return APPEND(view, "\n", 1, error);
}

/* One row as a list of names and values. */
static lks_status append_list(table_printer *view, size_t row, lks_error *error)
{
    size_t screen_width = view->screen_width;
    table_column names = {0};
    for (size_t index = 0; index < view->column_count; index++)
        names.width = MAX(names.width, view->columns[index].name_width);
    if (view->is_screenful)
        names.width = MAX(MIN(names.width, screen_width / 2), 1);
    size_t rest = screen_width - MIN(screen_width, names.width + strlen(" | "));

    char title[64];
    int size = snprintf(title, sizeof title, "── row %" PRIu64 " ──\n", view->rows_printed + row);
    TRY(append(view, title, (size_t)size, 1, error));
    for (size_t index = 0; index < view->column_count; index++) {
        table_column values = {.width = MAX(rest, 1), .is_path = view->columns[index].is_path};
        TRY(append_cell(view, cell_at(view, 0, index), &names, false, error));
        TRY(APPEND(view, " │ ", 1, error));
        TRY(append_cell(view, cell_at(view, row, index), &values, true, error));
        TRY(APPEND(view, "\n", 1, error));
    }
    return LKS_OK;
}

static lks_status print_block(table_printer *view, lks_error *error)
{
    size_t rows = block_rows(view);
    view->lines_size = 0;
    if (rows == 0 && view->options->is_silent_if_empty)
        return LKS_OK;
    if (!view->has_layout && view->options->view)
        TRY(output_format_text(error, "%s%s:\n", view->options->follows_another ? "\n" : "",
                               view->options->view));
    if (measure(view) || !view->has_layout) {
        view->has_layout = true;
        lay_out(view);
        if (!view->as_lists)
            TRY(append_heading(view, error));
        else if (rows == 0)
            note("(no rows)");
    }
    for (size_t row = 1; row <= rows; row++) {
        TRY(view->as_lists ? append_list(view, row, error) : append_row(view, row, error));
        TRY(write_lines(view, MOST_UNWRITTEN, error));
    }

    view->rows_printed += rows;
    view->cell_count = view->column_count;
    view->text_size = view->names_size;
    return write_lines(view, 1, error);
}

static lks_status print_block_if_full(table_printer *view, lks_error *error)
{
    bool is_full = block_rows(view) == BLOCK_ROWS ||
                   view->text_size + view->cell_count * sizeof(shown_cell) > BLOCK_BYTES;
    return is_full ? print_block(view, error) : LKS_OK;
}

static lks_status add_morsel(table_printer *view, const morsel *part, lks_error *error)
{
    array_slice rows = part->rows;
    rows.count = MIN(rows.count, view->most_rows - view->rows_printed - block_rows(view));
    view->has_more_rows = rows.count < part->rows.count;
    if (rows.count == 0)
        return LKS_OK;
    if (part->is_outsized) {
        TRY(add_outsized_row(view, rows, error));
        return view->is_screenful ? print_block_if_full(view, error) : print_block(view, error);
    }
    TRY(column_format_children(view->root, rows, error));
    for (size_t row = 0; row < rows.count; row++) {
        TRY(add_row(view, view->root, row, error));
        TRY(print_block_if_full(view, error));
    }
    return LKS_OK;
}

static lks_status add_names(table_printer *view, const column *root, lks_error *error)
{
    for (size_t index = 0; index < root->child_count; index++) {
        const column *each = &root->children[index];
        view->columns[index].is_number = each->kind == KIND_EXACT || each->kind == KIND_FLOAT;
        view->columns[index].can_cut = each->kind >= KIND_STRING;
        view->columns[index].is_path = strcmp(each->name, "file") == 0 ||
                                       strcmp(each->name, "_file") == 0 ||
                                       strcmp(each->name, "path") == 0;
        TRY(add_cell(view, each->name, strlen(each->name), error));
        view->columns[index].name = each->name;
        view->columns[index].name_width = last_cell(view)->width;
    }
    view->names_size = view->text_size;
    return LKS_OK;
}

static lks_status print_rows(table_printer *view, morsel_stream *input, lks_error *error)
{
    TRY(add_names(view, &input->shape, error));
    while (!view->has_more_rows) {
        morsel part;
        lks_status status = morsels_next(input, &part, error);
        if (status != LKS_OK && block_rows(view) > 0)
            (void)print_block(view, &(lks_error){0});
        TRY(status);
        if ((view->has_every_row = part.rows.count == 0))
            break;
        status = add_morsel(view, &part, error);
        morsel_release(&part);
        TRY(status);
    }
    return print_block(view, error);
}

static size_t lines_around_rows(const print_options *options)
{
    return HEADING_LINES + (options->view ? 1 + options->follows_another : 0);
}

static uint64_t rows_in_a_screenful(const print_options *options)
{
    size_t lines = screen_share(options->later_tables);
    size_t others = lines_around_rows(options) + MOST_NOTE_LINES;
    return MAX(lines, others + FEWEST_ROWS) - others;
}

static lks_status report_omissions(table_printer *view, morsel_stream *input, lks_error *error)
{
    omissions left = {.rows_shown = view->rows_printed,
                      .column_count = view->column_count,
                      .has_cut_values = view->was_cut};
    if (view->has_more_rows)
        TRY(morsels_count(input, view->options, &left.rows_known, &left.knows_all_rows, error));
    lks_str *names = calloc(view->column_count, sizeof *names);
    if (!names)
        return FAIL_MEMORY(error);
    for (size_t index = 0; index < view->column_count && !view->as_lists; index++) {
        const shown_cell *name = cell_at(view, 0, index);
        if (view->columns[index].is_hidden)
            names[left.hidden_count++] = (lks_str){view->text.data + name->start, name->size};
    }
    left.hidden = names;
    screen_use(lines_around_rows(view->options) + view->rows_printed);
    screen_report(&left);
    free(names);
    return LKS_OK;
}

lks_status print_table(morsel_stream *input, const print_options *options, lks_error *error)
{
    if (input->shape.child_count == 0)
        return LKS_OK;

    table_printer view = {.options = options,
                          .screen_width = terminal_size(STANDARD_OUTPUT).width,
                          .is_screenful = screen_is_on() && !options->keeps_all,
                          .root = &input->shape,
                          .column_count = input->shape.child_count};
    view.most_rows =
        view.is_screenful && !options->keeps_rows ? rows_in_a_screenful(options) : UINT64_MAX;
    view.columns = calloc(view.column_count, sizeof *view.columns);
    lks_status status = view.columns ? print_rows(&view, input, error) : FAIL_MEMORY(error);
    if (status == LKS_OK && view.is_screenful && view.has_layout)
        status = report_omissions(&view, input, error);
    free(view.columns);
    free(view.text.data);
    free(view.cells.data);
    free(view.lines.data);
    return status;
}
