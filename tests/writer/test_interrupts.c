#include "record/fixture.h"

typedef struct {
    lks_str text;
} note;
LKS_MAPPING(note, LKS_COLUMN(text));

enum { TEXT_SIZE = 24 << 20, CALLS_BEFORE_CANCELLING = 3 };

typedef struct watcher {
    bool is_at_slow_part;
    int calls;
} watcher;

static bool cancel_while_finishing(void *argument, const lks_write_stats *stats)
{
    watcher *self = argument;
    self->calls += self->is_at_slow_part && stats->row_groups == 0;
    return self->calls < CALLS_BEFORE_CANCELLING;
}

/* Few letters make every codec search for long. */
static char *slow_text(void)
{
    char *text = malloc(TEXT_SIZE);
    assert_non_null(text);
    uint64_t random = 1;
    for (size_t i = 0; i < TEXT_SIZE; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        text[i] = "ACGT"[random >> 62];
    }
    return text;
}

/* All the rows are one column of one row group, which is a single task. */
static void cancel(const char *path, lks_write_options options, size_t threads, const char *text,
                   size_t value_size)
{
    lks_error error;
    watcher watching = {0};
    CHECK_OK(
        lks_context_open(&options.context, &(lks_context_options){.threads = threads}, &error));
    options.on_progress = cancel_while_finishing;
    options.progress_argument = &watching;
    options.encodings = &(lks_key_value){"*", "plain"};
    options.encoding_count = 1;
    lks_row_writer *writer;
    CHECK_OK(lks_row_writer_open(&writer, path, LKS_MAPPING_OF(note), NULL, &options, &error));
    for (size_t at = 0; at < TEXT_SIZE; at += value_size) {
        note row = {{text + at, value_size}};
        CHECK_OK(lks_row_writer_add(writer, LKS_ROWS(note, &row), 1, &error));
    }
    watching.is_at_slow_part = true;
    CHECK_FAILS(lks_row_writer_finish(writer, &error), LKS_ERROR_CANCELLED, "write was cancelled");
    assert_int_equal(watching.calls, CALLS_BEFORE_CANCELLING);
    lks_row_writer_close(writer);
    assert_int_equal(lks_context_memory_used(options.context), 0);
    lks_context_close(options.context);
}

static void a_write_is_cancelled_between_pages_and_within_one(void **state)
{
    static const lks_write_options slow[] = {{.compression = "zstd", .compression_level = 19},
                                             {.compression = "brotli", .compression_level = 11},
                                             {.compression = "lz4", .compression_level = 12}};
    const char *path = scratch_path(*state, "a.parquet");
    char *text = slow_text();
    for (size_t threads = 1; threads <= 3; threads += 2) {
        for (size_t i = 0; i < sizeof slow / sizeof *slow; i++) {
            cancel(path, slow[i], threads, text, 1024);
            cancel(path, slow[i], threads, text, TEXT_SIZE);
        }
        cancel(path, (lks_write_options){.compression = "gzip", .compression_level = 12}, threads,
               text, 1024);
    }
    free(text);
}

static int compare_and_note(void *argument, lks_bytes a, lks_bytes b)
{
    ((watcher *)argument)->is_at_slow_part = true;
    return memcmp(a.data, b.data, a.size);
}

static bool cancel_while_sorting(void *argument, const lks_stats *stats)
{
    return !((watcher *)argument)->is_at_slow_part || stats->work_done > 0;
}

static void an_index_is_cancelled_while_one_file_is_sorted(void **state)
{
    enum { ROWS = 1 << 21 };
    lks_error error;
    char *text = slow_text();
    note *rows = calloc(ROWS, sizeof *rows);
    assert_non_null(rows);
    for (size_t i = 0; i < ROWS; i++)
        rows[i].text = (lks_str){text + i, 16};
    const char *path = scratch_path(*state, "a.parquet");
    CHECK_OK(lks_write_rows(path, LKS_ROWS(note, rows), ROWS, NULL, &error));
    free(rows);
    free(text);

    lks_table *table;
    watcher watching = {0};
    lks_collation order = {"noting", 1, .compare = compare_and_note, .argument = &watching};
    lks_index_options options = {
        .collation = &order, .on_progress = cancel_while_sorting, .progress_argument = &watching};
    CHECK_OK(lks_table_open(&table, path, NULL, &error));
    CHECK_FAILS(lks_table_build_index(table, "text", &options, NULL, &error), LKS_ERROR_CANCELLED,
                "cancelled");
    lks_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_write_is_cancelled_between_pages_and_within_one),
        SCRATCH_TEST(an_index_is_cancelled_while_one_file_is_sorted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
