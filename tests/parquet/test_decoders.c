/* The hybrid and delta decoders, on streams that are put together here as the format describes. */
#include "support/check.h"
#include "support/scheduler.h"

#include "parquet/read/delta.h"
#include "parquet/read/hybrid.h"

enum { MOST_VALUES = 1000, ROOM = 16 * MOST_VALUES + 1024 };

static const kernels *tier;

typedef struct stream {
    uint8_t bytes[ROOM];
    size_t bit_count;
} stream;

static void put_bits(stream *out, uint64_t number, unsigned width)
{
    for (unsigned bit = 0; bit < width; bit++, out->bit_count++)
        out->bytes[out->bit_count / 8] |= (uint8_t)((number >> bit & 1) << out->bit_count % 8);
}

static void put_varint(stream *out, uint64_t number)
{
    for (; number >= 128; number >>= 7)
        put_bits(out, (number & 127) | 128, 8);
    put_bits(out, number, 8);
}

static void put_zigzag(stream *out, uint64_t number)
{
    put_varint(out, number << 1 ^ -(number >> 63));
}

static lks_bytes bytes_of(const stream *out, size_t missing)
{
    return (lks_bytes){out->bytes, out->bit_count / 8 - missing};
}

static uint64_t random_bits(uint64_t *seed, unsigned width)
{
    uint64_t number = next_random(seed) << 40;
    number ^= next_random(seed) << 20;
    return (number ^ next_random(seed)) & low_bits(width);
}

/* Returns how many values there are. */
static size_t put_runs(stream *out, unsigned width, uint32_t *values, uint64_t *seed)
{
    size_t count = 0;
    while (count < MOST_VALUES - 100) {
        bool is_packed = next_random(seed) % 2;
        size_t length = is_packed ? 8 * (1 + next_random(seed) % 9) : 1 + next_random(seed) % 90;
        uint32_t repeated = (uint32_t)random_bits(seed, width);
        put_varint(out, is_packed ? length / 8 * 2 + 1 : length * 2);
        if (!is_packed)
            put_bits(out, repeated, (width + 7) / 8 * 8);
        for (size_t i = 0; i < length; i++, count++) {
            values[count] = is_packed ? (uint32_t)random_bits(seed, width) : repeated;
            put_bits(out, values[count], is_packed ? width : 0);
        }
    }
    return count;
}

static void hybrid_runs_give_the_picked_codes_at_every_width(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (unsigned width = 0; width <= 32; width++) {
        stream in = {0};
        uint32_t values[MOST_VALUES], picks[MOST_VALUES], found[ROOM];
        size_t count = put_runs(&in, width, values, &seed);
        hybrid runs = hybrid_over(bytes_of(&in, 0), width);
        for (size_t done = 0, span; done < count; done += span) {
            span = 1 + next_random(&seed) % 150;
            span = MIN(span, count - done);
            size_t picked = 0, share = next_random(&seed) % 5;
            for (uint32_t i = 0; i < span; i++) {
                picks[picked] = i;
                picked += next_random(&seed) % 4 < share;
            }
            selection wanted = select_picks(span, picks, picked);
            assert_true(picked ? hybrid_read_codes(&runs, tier, &wanted, found)
                               : hybrid_skip(&runs, span));
            for (size_t i = 0; i < picked; i++)
                assert_int_equal(found[i], values[done + picks[i]]);
        }
        assert_false(hybrid_skip(&runs, 1));
    }
}

static void hybrid_levels_are_read_whole_and_a_cut_stream_fails(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (unsigned width = 1; width <= 8; width++) {
        stream in = {0};
        uint32_t values[MOST_VALUES];
        uint8_t levels[ROOM];
        size_t count = put_runs(&in, width, values, &seed);
        hybrid runs = hybrid_over(bytes_of(&in, 0), width);
        assert_true(hybrid_read_levels(&runs, tier, count, levels));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(levels[i], values[i]);
        runs = hybrid_over(bytes_of(&in, 1), width);
        assert_false(hybrid_read_levels(&runs, tier, count, levels));
    }
}

/* Blocks of 128 deltas in four miniblocks, each of a width of its own, up to `widest`. */
static void put_deltas(stream *out, unsigned widest, uint64_t *values, size_t count, uint64_t *seed)
{
    put_varint(out, 128);
    put_varint(out, 4);
    put_varint(out, count);
    put_zigzag(out, values[0] = -random_bits(seed, 30));
    for (size_t done = 1; done < count;) {
        uint64_t least = -random_bits(seed, 20);
        unsigned widths[4];
        put_zigzag(out, least);
        for (size_t i = 0; i < 4; i++)
            put_bits(out, widths[i] = (unsigned)(next_random(seed) % (widest + 1)), 8);
        for (size_t i = 0; i < 128 && (done < count || i % 32 > 0); i++) {
            uint64_t above = random_bits(seed, widths[i / 32]);
            put_bits(out, above, widths[i / 32]);
            if (done < count) {
                values[done] = values[done - 1] + least + above;
                done++;
            }
        }
    }
}

static void deltas_wrap_around_and_end_where_the_format_says(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 3; round < 40; round++) {
        size_t width = round % 2 ? 4 : 8, count = 1 + next_random(&seed) % MOST_VALUES;
        stream in = {0};
        uint64_t values[MOST_VALUES];
        uint8_t found[ROOM];
        put_deltas(&in, (unsigned)(8 * width), values, count, &seed);
        put_bits(&in, 0, 24);
        delta_numbers numbers;
        lks_bytes rest;
        assert_true(delta_start(&numbers, bytes_of(&in, 0)) && delta_rest(&numbers, &rest));
        assert_int_equal(rest.size, 3);
        for (size_t done = 0, part; done < count; done += part) {
            part = 1 + next_random(&seed) % 200;
            part = MIN(part, count - done);
            assert_true(delta_read(&numbers, tier, width, part, found));
            for (size_t i = 0; i < part; i++)
                assert_memory_equal(found + i * width, &values[done + i], width);
        }
        assert_false(delta_read(&numbers, tier, width, 1, found));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hybrid_runs_give_the_picked_codes_at_every_width),
        cmocka_unit_test(hybrid_levels_are_read_whole_and_a_cut_stream_fails),
        cmocka_unit_test(deltas_wrap_around_and_end_where_the_format_says),
    };
    int failures = 0;
    for (int is_portable = 0; is_portable < 2; is_portable++) {
        tier = kernels_for(cpu_tier_choose(is_portable));
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
