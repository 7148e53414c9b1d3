/* One value of an Arrow array, as text for people. */
#include "lakesift/inspect.h"

#include "base/context.h"
#include "column/arrow/import.h"
#include "column/value_text.h"

enum { LONGEST_CELL = 1000 }; /* bytes, after which items are left out */

static void add_cell(text_builder *text, const vector *values, size_t row, bool is_nested);

static void add_fields(text_builder *text, const vector *values, size_t row)
{
    text_add_string(text, "{");
    for (size_t i = 0; i < values->field->child_count; i++) {
        text_add_string(text, i ? ", " : "");
        text_add_string(text, values->field->children[i].name);
        text_add_string(text, ": ");
        add_cell(text, &values->children[i], row, true);
    }
    text_add_string(text, "}");
}

static void add_items(text_builder *text, const vector *values, size_t row)
{
    bool is_map = values->field->type == TYPE_MAP;
    const vector *items = values->children;
    size_t first = (size_t)vector_offsets(values)[row];
    size_t end = (size_t)vector_offsets(values)[row + 1];
    text_add_string(text, is_map ? "{" : "[");
    for (size_t item = first; item < end; item++) {
        text_add_string(text, item > first ? ", " : "");
        if (text->size > LONGEST_CELL) {
            text_add_string(text, "...");
            break;
        }
        if (is_map) {
            add_cell(text, &items->children[0], item, true);
            text_add_string(text, ": ");
        }
        add_cell(text, is_map ? &items->children[1] : items, item, true);
    }
    text_add_string(text, is_map ? "}" : "]");
}

static void add_scalar(text_builder *text, const field *column, value scalar, bool is_nested)
{
    const char *quote = is_nested && column->type == TYPE_STRING ? "'" : "";
    text_add_string(text, quote);
    value_add_display(text, column, &scalar);
    text_add_string(text, column->type == TYPE_TIMESTAMP && column->timezone ? "Z" : quote);
}

static void add_cell(text_builder *text, const vector *values, size_t row, bool is_nested)
{
    const field *column = values->field;
    if (column->type == TYPE_NULL || !vector_is_valid(values, row))
        text_add_string(text, "NULL");
    else if (column->type == TYPE_STRUCT)
        add_fields(text, values, row);
    else if (type_is_nested(column->type))
        add_items(text, values, row);
    else
        add_scalar(text, column, vector_get(values, row), is_nested);
}

static lks_status import_cell(const struct ArrowSchema *column, const struct ArrowArray *array,
                              size_t row, lks_context *context, arena *memory, vector *cell,
                              lks_error *error)
{
    field *type = ARENA_NEW(memory, field, 1);
    TRY_ALLOC(type, error);
    arrow_layout layout;
    TRY(arrow_import_schema(column, memory, type, &layout, error));
    TRY(arrow_import_check(type, &layout, array, error));
    if (row >= (size_t)array->length)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the array has no row %zu", row);
    TRY(vector_init(cell, type, context, error));
    return arrow_import_append(cell, (arrow_slice){&layout, array, row, 1}, error);
}

lks_status lks_arrow_cell_text(lks_context *context, const struct ArrowSchema *column,
                               const struct ArrowArray *array, size_t row, char **text,
                               size_t *size, lks_error *error)
{
    TRY_GIVEN(context, error);
    TRY_GIVEN(array, error);
    TRY_GIVEN(text, error);
    TRY_GIVEN(size, error);
    *text = NULL;
    *size = 0;
    arena memory = {0};
    vector cell = {0};
    context_enter(context);
    lks_status status = import_cell(column, array, row, context, &memory, &cell, error);
    if (status == LKS_OK && cell.field->type != TYPE_NULL && vector_is_valid(&cell, 0)) {
        text_builder built = {0};
        add_cell(&built, &cell, 0, false);
        *size = built.size;
        status = text_finish(&built, text, error);
    }
    vector_free(&cell);
    arena_free(&memory);
    return status;
}
