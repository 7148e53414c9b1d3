#include "support/check.h"
#include "table/listed/roaring.h"

#define U16(n) (n) & 0xff, (n) >> 8 & 0xff
#define U32(n) U16((n)&0xffff), U16((n) >> 16)
#define BITMAPS(count) U32(1681511377), U32(count), U32(0)
#define ONE_ARRAY(key, count) U32(12346), U32(1), U16(key), U16((count)-1), U32(16)
#define ONE_OF_RUNS(key, count) U16(12347), U16(0), 1, U16(key), U16((count)-1)

/* Rows 3, 4, 9 and 65535, and then ten from 2^32 + 2^17 + 5. */
static const uint8_t TWO_BITMAPS[] = {
    BITMAPS(2), U32(0), ONE_ARRAY(0, 4),    U16(3), U16(4), U16(9),
    U16(65535), U32(1), ONE_OF_RUNS(2, 10), U16(1), U16(5), U16(9)};

static void check_ranges(lks_bytes bytes, uint64_t cardinality, const row_range *expected,
                         size_t count)
{
    lks_error error;
    arena memory = {0};
    row_ranges rows;
    CHECK_OK(roaring_decode(bytes, cardinality, &memory, &rows, &error));
    assert_int_equal(rows.count, count);
    assert_memory_equal(rows.items, expected, count * sizeof *expected);
    arena_free(&memory);
}

static void check_refused(lks_bytes bytes, uint64_t cardinality)
{
    lks_error error;
    arena memory = {0};
    CHECK_FAILS(roaring_decode(bytes, cardinality, &memory, &(row_ranges){0}, &error),
                LKS_ERROR_CORRUPT, "deletion vector");
    assert_int_equal(memory.size, 0);
}

static void rows_past_32_bits_become_ranges(void **state)
{
    (void)state;
    uint64_t far = ((uint64_t)1 << 32) + (1 << 17) + 5;
    row_range expected[] = {{3, 5}, {9, 10}, {65535, 65536}, {far, far + 10}};
    check_ranges((lks_bytes){TWO_BITMAPS, sizeof TWO_BITMAPS}, 14, expected, COUNT_OF(expected));
}

static void a_bitsets_runs_join_across_words(void **state)
{
    (void)state;
    row_range expected[] = {{0, 1}, {63, 65}, {128, 5000}, {65535, 65536}};
    uint8_t bytes[32 + 8192] = {BITMAPS(1), U32(0), ONE_ARRAY(0, 4876)};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        for (uint64_t row = expected[i].begin; row < expected[i].end; row++)
            bytes[32 + row / 8] |= 1 << row % 8;
    }
    check_ranges((lks_bytes){bytes, sizeof bytes}, 4876, expected, COUNT_OF(expected));
}

static void bytes_cut_anywhere_are_refused(void **state)
{
    (void)state;
    for (size_t size = 0; size < sizeof TWO_BITMAPS; size++)
        check_refused((lks_bytes){TWO_BITMAPS, size}, 14);
}

static void rows_out_of_order_or_out_of_their_container_are_refused(void **state)
{
    (void)state;
    const uint8_t descending[] = {BITMAPS(1), U32(0), ONE_ARRAY(0, 2), U16(4), U16(3)};
    const uint8_t repeated[] = {BITMAPS(1), U32(0), ONE_ARRAY(0, 2), U16(4), U16(4)};
    const uint8_t too_long[] = {BITMAPS(1), U32(0), ONE_OF_RUNS(0, 2), U16(1), U16(65535), U16(1)};
    const uint8_t miscounted[] = {BITMAPS(1), U32(0), ONE_OF_RUNS(0, 3), U16(1), U16(0), U16(1)};
    const uint8_t negative[] = {BITMAPS(1), U32(0x80000000), ONE_ARRAY(0, 2), U16(3), U16(4)};
    check_refused((lks_bytes){descending, sizeof descending}, 2);
    check_refused((lks_bytes){repeated, sizeof repeated}, 2);
    check_refused((lks_bytes){too_long, sizeof too_long}, 2);
    check_refused((lks_bytes){miscounted, sizeof miscounted}, 2);
    check_refused((lks_bytes){negative, sizeof negative}, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_past_32_bits_become_ranges),
        cmocka_unit_test(a_bitsets_runs_join_across_words),
        cmocka_unit_test(bytes_cut_anywhere_are_refused),
        cmocka_unit_test(rows_out_of_order_or_out_of_their_container_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
