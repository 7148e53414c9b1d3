/* Parses any text as a filter and runs it on a few awkward rows. Besides not crashing, a filter's
 * text form must mean the same as it does, and a row's bounds must agree with the row. */
#include "column/value_text.h"
#include "expr/predicate/predicate.h"
#include "expr/syntax/parser.h"

#include <stdlib.h>

enum { ROWS = 4 };

static const struct {
    const char *name, *type, *cells[ROWS];
} samples[] = {
    {"b", "bool", {"true", "false", NULL, "true"}},
    {"i", "int8", {"-128", "127", "0", NULL}},
    {"u", "uint64", {"0", "18446744073709551615", NULL, "5"}},
    {"f", "float32", {"NaN", "-0", "0.1", "inf"}},
    {"x", "float64", {"-inf", NULL, "0.5", "NaN"}},
    {"d", "decimal(10,2)", {"-0.01", "0.50", "5", NULL}},
    {"w", "decimal(76,10)", {"-1e65", "1e65", NULL, "0.5"}},
    {"s",
     "string",
     {"",
      "Stra\xc3\x9f"
      "e_%",
      NULL, "abcdefghij"}},
    {"y", "binary(2)", {"\xff\xff", "ab", NULL, "\x80\x80"}},
    {"day", "date", {"1969-12-31", "2024-02-29", NULL, "5000000-01-01"}},
    {"ts", "timestamp(s)", {"1969-12-31 23:59:59", "2024-02-29", "-290000000000-01-01", NULL}},
    {"t", "time(ns)", {"00:00", "23:59:59.999999999", NULL, "12:00"}},
    {"span", "duration(ms)", {"-1", "1 day", NULL, "0"}},
    {"id", "uuid", {"00112233445566778899aabbccddeeff", NULL, NULL, NULL}},
};

enum { COLUMNS = COUNT_OF(samples) };

typedef struct sample_table {
    lks_context *context;
    field fields[COLUMNS], schema;
    batch rows;
    arena memory;
} sample_table;

static void require(bool holds)
{
    if (!holds)
        abort();
}

static lks_str str_of(const char *text)
{
    return (lks_str){text, strlen(text)};
}

static lks_status fill_table(sample_table *table)
{
    TRY(lks_context_open(&table->context, &(lks_context_options){.threads = 1}, NULL));
    for (size_t i = 0; i < COLUMNS; i++) {
        table->fields[i] = (field){samples[i].name, .nullable = true};
        TRY(field_parse_type(&table->fields[i], str_of(samples[i].type), &table->memory, NULL));
    }
    table->schema = (field){"", TYPE_STRUCT, .children = table->fields, .child_count = COLUMNS};
    TRY(batch_init(&table->rows, table->fields, COLUMNS, table->context, NULL));
    for (size_t cell = 0; cell < (size_t)COLUMNS * ROWS; cell++) {
        const char *text = samples[cell / ROWS].cells[cell % ROWS];
        value scalar = {.kind = VALUE_NULL};
        if (text)
            TRY(value_parse(&table->fields[cell / ROWS], str_of(text), &table->memory, &scalar,
                            NULL));
        TRY(vector_append_repeated(&table->rows.columns[cell / ROWS], &scalar, 1, NULL));
    }
    return LKS_OK;
}

/* A bit for each row that passes, or -1 if the filter does not bind, or fails on some row. */
static int passing_rows(const sample_table *table, const expression *filter, arena *memory)
{
    column_set columns = {0};
    const predicate *bound;
    lks_error error;
    if (predicate_bind(filter, &(bind_options){table->context, .schema = &table->schema}, &columns,
                       memory, &bound, &error) != LKS_OK)
        return -1;
    const vector *vectors[COLUMNS];
    for (size_t slot = 0; slot < columns.count; slot++)
        vectors[slot] = &table->rows.columns[columns.items[slot].path[0] - table->fields];
    evaluator *state;
    uint8_t matches[8 + BUFFER_SLACK] = {0};
    require(evaluator_new(&state, table->context, NULL) == LKS_OK);
    lks_status status = predicate_test_rows(bound, vectors, ROWS, state, matches, &error);
    evaluator_free(state);
    require(status == LKS_OK || bound->is_computed);
    if (status != LKS_OK)
        return -1;

    for (size_t row = 0; row < ROWS; row++) {
        bounds known[COLUMNS];
        for (size_t slot = 0; slot < columns.count; slot++) {
            value cell = vector_get(vectors[slot], row);
            known[slot] = bounds_of_constant(&cell);
        }
        verdict answer = predicate_test_bounds(bound, known);
        require(answer == (bit_get(matches, row) ? MATCHES_ALL : MATCHES_NONE) ||
                (answer == MATCHES_SOME && bound->is_computed));
    }
    return (int)(matches[0] & low_bits(ROWS));
}

static void check_filter(const sample_table *table, const expression *filter, arena *memory)
{
    const expression *opposite, *again;
    int rows = passing_rows(table, filter, memory);
    if (rows < 0)
        return;
    if (filter_not_true(filter, memory, &opposite, NULL) == LKS_OK)
        require(passing_rows(table, opposite, memory) == (rows ^ (int)low_bits(ROWS)));

    text_builder text = {0};
    expression_render(&text, filter);
    lks_status status = filter_parse(text_view(&text), NULL, memory, &again, NULL);
    require(status == LKS_ERROR_LIMIT ||
            (status == LKS_OK && passing_rows(table, again, memory) == rows));
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static sample_table table;
    if (!table.context)
        require(fill_table(&table) == LKS_OK);
    arena memory = {0};
    const char *text = arena_copy(&memory, size ? (const void *)data : "", size);
    const expression *filter;
    lks_error error;
    if (text && filter_parse(text, NULL, &memory, &filter, &error) == LKS_OK)
        check_filter(&table, filter, &memory);
    arena_free(&memory);
    return 0;
}
