/* A column as the printers see it, and the text of a run of its cells. */
#ifndef LKS_CLI_PRINT_COLUMN_H
#define LKS_CLI_PRINT_COLUMN_H

#include "print/print.h"
#include "print/put.h"

/* Growing bytes, followed by PUT_SLACK more that may be read or overwritten. */
typedef struct scratch {
    char *data;
    size_t capacity;
} scratch;

/* Makes room for `size` bytes, keeping what is there. */
lks_status scratch_reserve(scratch *bytes, size_t size, lks_error *error);

typedef enum {
    KIND_NULL,
    KIND_BOOL,
    KIND_EXACT, /* integers and decimals */
    KIND_FLOAT,
    KIND_MOMENT, /* dates, times and timestamps */
    KIND_WORD,   /* other text of ours that never needs escaping, such as a UUID */
    KIND_STRING,
    KIND_BINARY,
    KIND_STRUCT,
    KIND_LIST,
    KIND_MAP
} column_kind;

typedef struct column column;

/* Writes a cell's plain text as a format needs it, in at most ESCAPE_GROWTH bytes for each and
 * ESCAPE_EXTRA more. */
typedef char *(*cell_escaper)(char *out, const char *text, size_t size);
enum { ESCAPE_GROWTH = 6, ESCAPE_EXTRA = 8 };

/* The plain text of some cells. That of a null is unspecified. */
typedef struct cells {
    const char *text;
    size_t readable;       /* bytes of `text`, which may go on past the last cell */
    const size_t *offsets; /* one more than there are cells */
    size_t count;
    const uint8_t *validity; /* NULL if all are valid */
    size_t first_bit;

    /* How they go into a line: through `escape`, or else as they are, perhaps between quotes. */
    cell_escaper escape;
    bool quoted;
    lks_str null_text;
} cells;

/* It holds working memory, so each thread needs a tree of its own. */
struct column {
    const char *name;
    size_t key_suffix; /* that makes its JSON key unique, or 0 */
    column_kind kind;
    output_format format; /* inside a nested value, FORMAT_JSONL */

    lks_column_type stored; /* its `id` is set if the library formats the values */
    size_t width;           /* the bytes of a stored value */
    size_t longest;         /* the most text that one makes */
    bool is_fixed;          /* of binary */
    bool is_variant;        /* a string that goes into JSON as it is */

    column *children;
    size_t child_count;
    scratch label; /* what comes before it in its struct or line, such as `,"name":` */
    size_t label_size;

    cells latest;
    scratch text, offsets, item_ends;
};

/* Free the column even when this fails. It borrows from `schema`. */
lks_status column_open(column *root, const struct ArrowSchema *schema, const print_options *options,
                       lks_error *error);
void column_free(column *tree);
void column_free_scratch(column *tree); /* it stays usable */

/* Some rows of an array. `first` includes the array's own offset. */
typedef struct array_slice {
    const struct ArrowArray *array;
    size_t first, count;
} array_slice;

static inline array_slice child_rows(array_slice rows, size_t index)
{
    const struct ArrowArray *child = rows.array->children[index];
    return (array_slice){child, rows.first + (size_t)child->offset, rows.count};
}

/* Where a string's, a binary's or a list's rows start and end. */
static inline const int32_t *stored_offsets(array_slice rows)
{
    static const int32_t nothing = 0;
    return rows.count ? (const int32_t *)rows.array->buffers[1] + rows.first : &nothing;
}

static inline size_t stored_span(array_slice rows)
{
    const int32_t *offsets = stored_offsets(rows);
    return (size_t)(offsets[rows.count] - offsets[0]);
}

static inline array_slice item_rows(array_slice rows)
{
    const struct ArrowArray *items = rows.array->children[0];
    return (array_slice){items, (size_t)(items->offset + *stored_offsets(rows)), stored_span(rows)};
}

static inline bool slice_starts_with_null(const column *type, array_slice rows)
{
    if (type->kind == KIND_NULL)
        return true;
    const uint8_t *validity = rows.array->null_count != 0 ? rows.array->buffers[0] : NULL;
    return validity && !(validity[rows.first / 8] >> rows.first % 8 & 1);
}

/* About how many bytes of text the rows make. */
size_t column_estimate(const column *type, array_slice rows);

/* The first rows, up to about twice `wanted` bytes of text, but one at least. */
array_slice column_leading_rows(const column *type, array_slice rows, size_t wanted);

/* Sets `type->latest`. */
lks_status column_format_cells(column *type, array_slice rows, lks_error *error);

/* The most that the cells make in a line, with a separator for each. */
size_t cells_escaped_size(const cells *run);
char *cells_put_first(char *out, const cells *run);

/* The plain text of binary, in at most four bytes for each. */
char *put_binary_text(char *out, const char *bytes, size_t size);

/* Sets `latest` of each of a struct's children. It is valid for as long as the array is. */
lks_status column_format_children(column *parent, array_slice rows, lks_error *error);

/* What goes round a row's fields. */
typedef struct row_frame {
    char opening[1], closing[2];
    size_t opening_size, closing_size;
} row_frame;

extern const row_frame line_frames[]; /* by format */

/* Writes a line for each row of a batch. */
lks_status column_format_lines(column *root, array_slice rows, scratch *lines, size_t *size,
                               lks_error *error);

static inline bool cell_is_null(const cells *run, size_t row)
{
    size_t bit = run->first_bit + row;
    return run->validity && !(run->validity[bit / 8] >> bit % 8 & 1);
}

#endif
