#include "support/check.h"

#include "operator/aggregate/group_table.h"

enum { TABLES = 4, GROUPS = 40000, BATCH_ROWS = 4000 };

static const field columns[] = {{.name = "key", .type = TYPE_INT64},
                                {.name = "number", .type = TYPE_INT64}};

/* A table gets each group from `least` once, the later rows first. A row's value is its position.
 */
static void fill(group_table *table, size_t index, int64_t least, int64_t spacing)
{
    lks_error error;
    for (int64_t first = GROUPS - BATCH_ROWS; first >= 0; first -= BATCH_ROWS) {
        batch rows;
        int64_t position = (int64_t)(TABLES - 1 - index) * GROUPS + first;
        CHECK_OK(batch_init(&rows, columns, 2, table->context, &error));
        for (size_t i = 0; i < 2; i++) {
            vector *values = &rows.columns[i];
            CHECK_OK(vector_reserve(values, BATCH_ROWS, &error));
            for (int64_t row = 0; row < BATCH_ROWS; row++)
                ((int64_t *)values->values.data)[row] =
                    i ? position + row : (least + first + row) * spacing;
            CHECK_OK(vector_commit(values, BATCH_ROWS, NULL, 0, &error));
        }
        const vector *key = &rows.columns[0], *input = &rows.columns[1];
        CHECK_OK(group_table_add(
            table, &(grouped_rows){&key, &input, BATCH_ROWS, .position = (uint64_t)position},
            &error));
        batch_free(&rows);
    }
}

/* Returns how many of the tables have groups. */
static size_t check_groups(group_table *tables, int64_t spacing)
{
    lks_error error;
    static bool seen[GROUPS];
    memset(seen, 0, sizeof seen);
    size_t right = 0, total = 0, parts = 0;
    for (size_t i = 0; i < TABLES; i++) {
        batch rows = {0};
        parts += tables[i].group_count > 0;
        if (tables[i].group_count)
            CHECK_OK(group_table_finish(&tables[i], &rows, &error));
        for (size_t row = 0; row < rows.row_count; row++, total++) {
            int64_t group = (int64_t)vector_get(&rows.columns[0], row).integer / spacing;
            right += !seen[group] && vector_get(&rows.columns[2], row).integer == group &&
                     vector_get(&rows.columns[1], row).integer ==
                         TABLES * group + GROUPS * TABLES * (TABLES - 1) / 2;
            seen[group] = true;
        }
        batch_free(&rows);
        group_table_free(&tables[i]);
    }
    assert_int_equal(total, GROUPS);
    assert_int_equal(right, GROUPS);
    return parts;
}

static void tables_that_have_the_same_groups_merge_into_one(void **state)
{
    (void)state;
    static const int64_t spacings[] = {1, -9, 1000003};
    const bound_expression input = {BOUND_INPUT, &columns[1], .input = 1};
    const aggregate sum = {AGGREGATE_SUM, &input, .result = &columns[1]};
    for (size_t run = 0; run < 2 * COUNT_OF(spacings); run++) {
        lks_error error;
        lks_context *context;
        size_t threads = run % 2 ? 3 : 1;
        CHECK_OK(lks_context_open(&context, &(lks_context_options){.threads = threads}, &error));
        group_table tables[TABLES], *pointers[TABLES];
        for (size_t i = 0; i < TABLES; i++) {
            CHECK_OK(group_table_init(pointers[i] = &tables[i], 1, &sum, 1, context, &error));
            fill(&tables[i], i, 0, spacings[run / 2]);
        }
        assert_int_equal(group_tables_suit_partitions(pointers, TABLES), threads > 1);
        CHECK_OK(group_tables_merge(pointers, TABLES, NULL, &error));
        assert_int_equal(check_groups(tables, spacings[run / 2]), 1);
        assert_int_equal(lks_context_memory_used(context), 0);
        lks_context_close(context);
    }
}

/* Returns how many groups are right, where the second table's rows come first and its groups begin
 * at `shift`. */
static size_t count_right_groups(const batch *rows, int64_t shift, int64_t spacing)
{
    size_t right = 0;
    for (size_t row = 0; row < rows->row_count; row++) {
        int64_t group = (int64_t)vector_get(&rows->columns[0], row).integer / spacing;
        int64_t early = group >= shift ? (int64_t)(TABLES - 2) * GROUPS + group - shift : 0;
        int64_t late = group < GROUPS ? (int64_t)(TABLES - 1) * GROUPS + group : 0;
        right += vector_get(&rows->columns[1], row).integer == early + late &&
                 vector_get(&rows->columns[2], row).integer == (early ? early : late);
    }
    return right;
}

static void two_tables_that_share_some_groups_or_none_give_each_once(void **state)
{
    (void)state;
    static const int64_t shifts[] = {1, GROUPS / 3, GROUPS - 1, GROUPS};
    const bound_expression input = {BOUND_INPUT, &columns[1], .input = 1};
    const aggregate sum = {AGGREGATE_SUM, &input, .result = &columns[1]};
    lks_error error;
    lks_context *context;
    CHECK_OK(lks_context_open(&context, &(lks_context_options){.threads = 3}, &error));
    for (size_t run = 0; run < 2 * COUNT_OF(shifts); run++) {
        int64_t shift = shifts[run / 2], spacing = run % 2 ? 1000003 : 1;
        group_table tables[2], *pointers[2];
        for (size_t i = 0; i < 2; i++) {
            CHECK_OK(group_table_init(pointers[i] = &tables[i], 1, &sum, 1, context, &error));
            fill(&tables[i], i, i ? shift : 0, spacing);
        }
        CHECK_OK(group_tables_merge(pointers, 2, NULL, &error));
        assert_int_equal(tables[0].group_count + tables[1].group_count, GROUPS + shift);
        for (size_t i = 0; i < 2; i++) {
            batch rows = {0};
            CHECK_OK(group_table_finish(&tables[i], &rows, &error));
            assert_int_equal(count_right_groups(&rows, shift, spacing), rows.row_count);
            batch_free(&rows);
            group_table_free(&tables[i]);
        }
        assert_int_equal(lks_context_memory_used(context), 0);
    }
    lks_context_close(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_that_have_the_same_groups_merge_into_one),
        cmocka_unit_test(two_tables_that_share_some_groups_or_none_give_each_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
