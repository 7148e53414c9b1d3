#include "support/check.h"

#include "operator/sort/sort.h"

static const field columns[] = {{.name = "key", .type = TYPE_INT64},
                                {.name = "id", .type = TYPE_INT64}};

/* Rows with ascending ids, and keys that look random among `key_count`. */
typedef struct generator {
    row_source source;
    lks_context *context;
    uint64_t next, count, key_count;
} generator;

static int64_t key_of(uint64_t id, uint64_t key_count)
{
    return (int64_t)((word_mix(id) >> 20) % key_count) - 5;
}

static lks_status generate(row_source *self, batch *rows, lks_error *error)
{
    generator *state = CONTAINER_OF(self, generator, source);
    TRY(batch_init(rows, columns, COUNT_OF(columns), state->context, error));
    rows->row_count = MIN(500, state->count - state->next);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        vector *values = &rows->columns[i];
        TRY(vector_reserve(values, rows->row_count, error));
        for (uint64_t row = 0, id = state->next; row < rows->row_count; row++, id++)
            ((int64_t *)values->values.data)[row] = i ? (int64_t)id : key_of(id, state->key_count);
        TRY(vector_commit(values, rows->row_count, NULL, 0, error));
    }
    state->next += rows->row_count;
    return LKS_OK;
}

static void check_sort(lks_context_options options, uint64_t count, uint64_t key_count)
{
    lks_error error;
    arena memory = {0};
    operator_setting setting = {.memory = &memory};
    CHECK_OK(lks_context_open(&setting.context, &options, &error));
    generator input = {{generate, NULL, NULL}, setting.context, 0, count, key_count};
    row_source *source = &input.source;
    const sort_key key = {0};
    CHECK_OK(source_sort(&source, (row_order){&key, 1}, NO_LIMIT, &setting, &error));
    int64_t last_key = INT64_MIN, last_id = 0;
    uint64_t total = 0, wrong = 0;
    for (size_t got = 1; got > 0; total += got) {
        batch rows = {0};
        CHECK_OK(source->next(source, &rows, &error));
        got = rows.row_count;
        for (size_t row = 0; row < got; row++) {
            int64_t number = ((const int64_t *)rows.columns[0].values.data)[row];
            int64_t id = ((const int64_t *)rows.columns[1].values.data)[row];
            wrong += number != key_of((uint64_t)id, key_count) || number < last_key ||
                     (number == last_key && id <= last_id);
            last_key = number;
            last_id = id;
        }
        batch_free(&rows);
    }
    assert_int_equal(total, count);
    assert_int_equal(wrong, 0);
    source_close(source);
    assert_int_equal(lks_context_memory_used(setting.context), 0);
    arena_free(&memory);
    lks_context_close(setting.context);
}

static void a_sort_shared_among_threads_is_stable(void **state)
{
    (void)state;
    static const uint64_t key_counts[] = {1, 3, 5000, UINT64_C(1) << 40};
    for (size_t i = 0; i < COUNT_OF(key_counts); i++)
        check_sort((lks_context_options){.threads = 3}, 150000, key_counts[i]);
}

/* A run holds about 2,000 rows here, and a merge takes 32 runs. */
static void more_runs_than_one_merge_takes_are_merged_in_stages(void **state)
{
    (void)state;
    const lks_context_options small = {.threads = 2, .memory_limit = 256 << 10};
    check_sort(small, 30000, 7);
    check_sort(small, 70000, 20000);
    check_sort(small, 190000, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sort_shared_among_threads_is_stable),
        cmocka_unit_test(more_runs_than_one_merge_takes_are_merged_in_stages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
