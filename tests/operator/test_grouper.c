#include "support/check.h"

#include "operator/aggregate/grouper.h"

enum { ROWS = 3 * BLOCK_ROWS + 5, KEYS = 600 };

static const field columns[] = {{.name = "number", .type = TYPE_INT64, .nullable = true},
                                {.name = "text", .type = TYPE_STRING, .nullable = true}};

/* New keys keep coming, and repeat both within a block and from earlier ones. */
static uint32_t key_of(size_t row)
{
    return (uint32_t)(word_mix(row) % (1 + row * KEYS / ROWS));
}

/* Each key has its own pair of values, among which are a null, a zero and an empty string. */
static void add_key(batch *rows, uint32_t key)
{
    lks_error error;
    char text[32];
    int size = snprintf(text, sizeof text, "a shared prefix %03u", key / 3);
    value number = {key % 3 ? VALUE_INTEGER : VALUE_NULL, .integer = key % 3 - 1};
    value name = {key / 3 ? VALUE_BYTES : VALUE_NULL,
                  .bytes = {(const uint8_t *)text, key / 3 == 1 ? 0 : (size_t)size}};
    CHECK_OK(vector_append_repeated(&rows->columns[0], &number, 1, &error));
    CHECK_OK(vector_append_repeated(&rows->columns[1], &name, 1, &error));
}

static void check_numbering(const batch *rows, const uint64_t *hashes, lks_context *context)
{
    lks_error error;
    grouper *groups;
    const vector *keys[] = {&rows->columns[0], &rows->columns[1]};
    CHECK_OK(grouper_new_hinted(&groups, keys, 2, &(grouper_hint){.is_partition = true}, context,
                                &error));
    uint32_t expected[KEYS] = {0}, group_count = 0; /* counted from 1 */
    for (size_t first = 0; first < ROWS; first += BLOCK_ROWS) {
        block_groups found;
        size_t count = MIN(BLOCK_ROWS, ROWS - first), fresh_count = 0;
        CHECK_OK(grouper_assign_hashed(groups, keys, hashes, first, count, &found, &error));
        for (size_t i = 0; i < count; i++) {
            uint32_t *id = &expected[key_of(first + i)];
            if (*id == 0) {
                *id = ++group_count;
                assert_int_equal(found.fresh[fresh_count++], i);
            }
            assert_int_equal(found.ids[i], *id - 1);
        }
        assert_int_equal(found.fresh_count, fresh_count);
    }
    assert_int_equal(grouper_keys(groups)->row_count, group_count);
    grouper_free(groups);
}

static void keys_that_share_a_hash_keep_their_own_groups_in_order(void **state)
{
    (void)state;
    static const uint64_t hash_counts[] = {KEYS, KEYS / 2, 7, 1};
    static uint64_t hashes[ROWS];
    lks_error error;
    lks_context *context;
    batch rows;
    CHECK_OK(lks_context_open(&context, NULL, &error));
    CHECK_OK(batch_init(&rows, columns, 2, context, &error));
    for (size_t row = 0; row < ROWS; row++)
        add_key(&rows, key_of(row));
    for (size_t run = 0; run < 2 * COUNT_OF(hash_counts); run++) {
        /* Small hashes also all begin at one slot. */
        for (size_t row = 0; row < ROWS; row++) {
            uint64_t hash = key_of(row) % hash_counts[run / 2];
            hashes[row] = run % 2 ? hash : word_mix(hash);
        }
        check_numbering(&rows, hashes, context);
    }
    batch_free(&rows);
    assert_int_equal(lks_context_memory_used(context), 0);
    lks_context_close(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_that_share_a_hash_keep_their_own_groups_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
