#include "kernel/compare.h"
#include "support/check.h"

#include <math.h>

enum { MAX_COUNT = 200, ROUNDS = 400 };

static uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return *state ^ *state >> 29;
}

/* Every other round runs the best tier, and each is held to plain comparisons. */
static const compare_kernels *kernels_of_round(size_t round)
{
    return compare_kernels_for(cpu_tier_choose(round % 2 == 0));
}

/* Each half is often at an end of its range, where a wrong sign shows. */
static int128 draw_integer(uint64_t *state, size_t width, bool is_signed)
{
    uint128 bits = 0;
    for (int half = 0; half < 2; half++) {
        uint64_t edges[] = {0, 1, UINT64_MAX, INT64_MAX, (uint64_t)INT64_MIN, next_random(state)};
        bits = bits << 64 | edges[next_random(state) % COUNT_OF(edges)];
    }
    unsigned spare = 128 - 8 * (unsigned)width;
    return is_signed ? (int128)bits >> spare : (int128)(bits >> spare);
}

static void integer_ranges_hold_at_every_width_and_sign(void **unused)
{
    (void)unused;
    uint64_t state = 1;
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t width = (size_t)1 << round / 2 % 5, count = next_random(&state) % MAX_COUNT;
        bool is_signed = width == 16 || next_random(&state) % 2;
        int128 numbers[MAX_COUNT], stored[MAX_COUNT] = {0};
        for (size_t i = 0; i < count; i++) {
            numbers[i] = draw_integer(&state, width, is_signed);
            memcpy((uint8_t *)stored + i * width, &numbers[i], width);
        }
        int128 a = draw_integer(&state, width, is_signed);
        int128 b = draw_integer(&state, width, is_signed);
        uint8_t out[32];
        kernels_of_round(round)->integers_between(out, stored, width, count, MIN(a, b), MAX(a, b));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(bit_get(out, i), numbers[i] >= MIN(a, b) && numbers[i] <= MAX(a, b));
    }
}

static void float_ranges_leave_out_nan_and_take_both_zeros(void **unused)
{
    (void)unused;
    const float choices[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0F, -0.0F, 1.5F, -2, 1e-45F};
    uint64_t state = 2;
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t count = next_random(&state) % MAX_COUNT;
        float floats[MAX_COUNT] = {0};
        double doubles[MAX_COUNT] = {0};
        for (size_t i = 0; i < count; i++)
            doubles[i] = floats[i] = choices[next_random(&state) % COUNT_OF(choices)];
        double low = choices[next_random(&state) % COUNT_OF(choices)];
        double high = choices[next_random(&state) % COUNT_OF(choices)];
        uint8_t narrow[32], wide[32];
        kernels_of_round(round)->reals_between(narrow, floats, sizeof *floats, count, low, high);
        kernels_of_round(round)->reals_between(wide, doubles, sizeof *doubles, count, low, high);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(bit_get(narrow, i), doubles[i] >= low && doubles[i] <= high);
            assert_int_equal(bit_get(wide, i), bit_get(narrow, i));
        }
    }
}

static void a_search_finds_the_first_place_and_none_past_the_end(void **unused)
{
    (void)unused;
    uint64_t state = 3;
    for (size_t round = 0; round < (size_t)10 * ROUNDS; round++) {
        uint8_t text[MAX_COUNT + 16];
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (uint8_t)(next_random(&state) % 3);
        size_t size = next_random(&state) % MAX_COUNT, needle_size = 1 + next_random(&state) % 9;
        const uint8_t *needle = text + next_random(&state) % MAX_COUNT, *expected = NULL;
        for (size_t i = 0; !expected && i + needle_size <= size; i++)
            expected = memcmp(text + i, needle, needle_size) == 0 ? text + i : NULL;
        assert_ptr_equal(kernels_of_round(round)->find(text, text + size, needle, needle_size),
                         expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_ranges_hold_at_every_width_and_sign),
        cmocka_unit_test(float_ranges_leave_out_nan_and_take_both_zeros),
        cmocka_unit_test(a_search_finds_the_first_place_and_none_past_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
