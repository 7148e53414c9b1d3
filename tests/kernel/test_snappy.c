/* The Snappy decoder on streams that are built element by element, so that forms which no
 * compressor of today writes are covered too. */
#include "base/memory.h"
#include "kernel/snappy.h"
#include "support/check.h"

#include <snappy-c.h>
#include <stdlib.h>

enum { MOST = 80000, ROOM = 8 * MOST, SIZE_BYTES = 5, GUARD = 0xa5 };

typedef struct sample {
    uint64_t random;
    uint8_t stored[ROOM], plain[ROOM];
    size_t stored_size, size;
} sample;

static size_t below(sample *made, size_t limit)
{
    made->random = made->random * 6364136223846793005U + 1442695040888963407U;
    return (made->random >> 33) % limit;
}

static void put(sample *made, size_t number, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        made->stored[made->stored_size++] = (uint8_t)(number >> 8 * i);
}

static void add_literal(sample *made, size_t length, size_t length_bytes)
{
    put(made, (length_bytes > 0 ? 59 + length_bytes : length - 1) << 2, 1);
    put(made, length - 1, length_bytes);
    for (size_t i = 0; i < length; i++)
        put(made, made->plain[made->size++] = (uint8_t)below(made, 256), 1);
}

static void add_copy(sample *made, size_t length, size_t distance, size_t distance_bytes)
{
    if (distance_bytes == 1)
        put(made, 1 | (length - 4) << 2 | distance / 256 << 5, 1);
    else
        put(made, (distance_bytes == 2 ? 2 : 3) | (length - 1) << 2, 1);
    put(made, distance, distance_bytes);
    for (size_t i = 0; i < length; i++, made->size++)
        made->plain[made->size] = distance <= made->size ? made->plain[made->size - distance] : 0;
}

static sample *start(uint64_t seed)
{
    static sample made;
    made.random = seed;
    made.stored_size = SIZE_BYTES;
    made.size = 0;
    return &made;
}

static void state_size(sample *made, size_t size)
{
    for (size_t i = 0; i < SIZE_BYTES; i++)
        made->stored[i] = (uint8_t)((size >> 7 * i & 0x7f) | (i + 1 < SIZE_BYTES ? 0x80 : 0));
}

static void add_any(sample *made)
{
    size_t reach = 1 + below(made, below(made, 2) ? 40 : MOST);
    size_t distance = MIN(reach, made->size);
    size_t form = distance > 0 ? below(made, 40) : 0;
    if (form < 12)
        add_literal(made, 1 + below(made, form < 8 ? 8 : 60), 0);
    else if (form < 13)
        add_literal(made, 1 + below(made, 256), 1 + below(made, 4));
    else if (form < 28 && distance < 2048)
        add_copy(made, 4 + below(made, 8), distance, 1);
    else
        add_copy(made, 1 + below(made, 64), distance, form < 38 && distance < 65536 ? 2 : 4);
}

static sample *random_sample(uint64_t seed)
{
    sample *made = start(seed);
    for (size_t size = below(made, seed % 16 == 0 ? MOST : 3000); made->size < size;)
        add_any(made);
    state_size(made, made->size);
    return made;
}

/* Every tier must give the plain bytes or refuse, and keep within the slack. */
static bool decodes(const sample *made, size_t size)
{
    bool is_valid[2];
    for (int portable = 0; portable < 2; portable++) {
        uint8_t *stored = calloc(1, made->stored_size + BUFFER_SLACK);
        uint8_t *out = malloc(size + BUFFER_SLACK + 1);
        memcpy(stored, made->stored, made->stored_size);
        out[size + BUFFER_SLACK] = GUARD;
        is_valid[portable] =
            snappy_decode(cpu_tier_choose(portable), stored, made->stored_size, out, size);
        assert_int_equal(out[size + BUFFER_SLACK], GUARD);
        if (is_valid[portable])
            assert_memory_equal(out, made->plain, size);
        free(stored);
        free(out);
    }
    assert_int_equal(is_valid[0], is_valid[1]);
    return is_valid[0];
}

static void decodes_any_mix_of_elements(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        const sample *made = random_sample(seed);
        assert_true(decodes(made, made->size));
    }
}

static void repeats_at_every_short_distance_and_length(void **state)
{
    (void)state;
    for (size_t distance = 1; distance <= 70; distance++) {
        for (size_t length = 1; length <= 64; length++) {
            sample *made = start(distance);
            add_literal(made, distance, 1);
            add_copy(made, length, distance, 2);
            state_size(made, made->size);
            assert_true(decodes(made, made->size));
        }
    }
}

static void refuses_a_copy_from_before_the_start_or_from_itself(void **state)
{
    (void)state;
    for (size_t bytes = 1; bytes <= 4; bytes *= 2) {
        for (size_t distance = 0; distance <= 42; distance++) {
            sample *made = start(0);
            add_literal(made, 40, 0);
            add_copy(made, 4, distance, bytes);
            state_size(made, made->size);
            assert_int_equal(decodes(made, made->size), distance >= 1 && distance <= 40);
        }
    }
}

static void refuses_a_stream_that_is_cut_or_of_another_size(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        sample *made = random_sample(seed);
        size_t other = below(made, made->size + 200);
        assert_int_equal(decodes(made, other), other == made->size);
        state_size(made, other);
        assert_int_equal(decodes(made, other), other == made->size);
        state_size(made, made->size);
        size_t cut = 1 + below(made, seed % 2 ? made->stored_size : SIZE_BYTES);
        made->stored_size -= cut;
        assert_false(decodes(made, made->size));
    }
}

static void judges_damage_as_libsnappy_does(void **state)
{
    (void)state;
    size_t refused = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        sample *made = random_sample(seed);
        size_t place = below(made, made->stored_size);
        made->stored[place] ^= (uint8_t)(1 << below(made, 8));
        size_t size = ROOM;
        bool is_valid = snappy_uncompress((const char *)made->stored, made->stored_size,
                                          (char *)made->plain, &size) == SNAPPY_OK &&
                        size == made->size;
        assert_int_equal(decodes(made, made->size), is_valid);
        refused += !is_valid;
    }
    assert_in_range(refused, 100, 1900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_any_mix_of_elements),
        cmocka_unit_test(repeats_at_every_short_distance_and_length),
        cmocka_unit_test(refuses_a_copy_from_before_the_start_or_from_itself),
        cmocka_unit_test(refuses_a_stream_that_is_cut_or_of_another_size),
        cmocka_unit_test(judges_damage_as_libsnappy_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
