#include "store/cache.h"

#include "support/check.h"
#include "support/scratch.h"

#include <stdlib.h>

#define OBJECT_SIZE (3 * MIB)

static const cached_object object = {"an object", true};

static uint8_t *new_content(void)
{
    uint8_t *content = malloc(OBJECT_SIZE);
    assert_non_null(content);
    for (size_t i = 0; i < OBJECT_SIZE; i += 4)
        store_u32(content + i, (uint32_t)i * 2654435761U);
    return content;
}

/* Checks the bytes that the cache gave, and returns how many it lacked. */
static size_t missing(range_cache *ranges, const uint8_t *content, size_t offset, size_t size)
{
    uint8_t *bytes = malloc(size);
    assert_non_null(bytes);
    lks_range rest = range_cache_fill(ranges, object, (lks_range){offset, size, bytes});
    assert_ptr_equal(rest.into, bytes + (rest.offset - offset));
    memcpy(rest.into, content + rest.offset, rest.size);
    assert_int_equal(memcmp(bytes, content + offset, size), 0);
    free(bytes);
    return rest.size;
}

static void put(range_cache *ranges, uint8_t *content, size_t offset, size_t size)
{
    range_cache_put(ranges, object, (lks_range){offset, size, content + offset});
}

static void a_range_is_filled_from_both_ends(void **state)
{
    (void)state;
    uint8_t *content = new_content();
    range_cache *ranges = range_cache_new(NULL, 64 * MIB, NULL, 0);
    put(ranges, content, 100, 600000);
    put(ranges, content, 600100, 50);
    put(ranges, content, 700000, 900000);
    assert_int_equal(missing(ranges, content, 200, 599950), 0);
    assert_int_equal(missing(ranges, content, 200, 1500000), 700000 - 600150);
    assert_int_equal(missing(ranges, content, 99, 2), 1);

    lks_range other = {200, 10, content};
    assert_int_equal(range_cache_fill(ranges, (cached_object){"another", true}, other).size, 10);
    range_cache_free(ranges);
    free(content);
}

static void random_ranges_come_back_as_they_went_in(void **state)
{
    uint8_t *content = new_content();
    range_cache *ranges = range_cache_new(NULL, 2 * MIB, scratch_path(*state, ""), 2 * MIB);
    uint64_t random = 1;
    for (int round = 0; round < 200; round++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        size_t size = 1 + (random >> 40) % (round % 8 == 0 ? MIB : 20 * KIB);
        size_t offset = (random >> 16) % (OBJECT_SIZE - size);
        if (missing(ranges, content, offset, size) > 0)
            put(ranges, content, offset, size);
        if (size <= range_cache_limit(ranges))
            assert_int_equal(missing(ranges, content, offset, size), 0);
    }
    range_cache_free(ranges);
    free(content);
}

static void the_least_recently_used_ranges_leave_first(void **state)
{
    (void)state;
    uint8_t *content = new_content();
    range_cache *ranges = range_cache_new(NULL, MIB, NULL, 0);
    put(ranges, content, 0, 100);
    put(ranges, content, MIB, 100);
    for (char name[] = "a"; name[0] <= 'z'; name[0]++) {
        range_cache_put(ranges, (cached_object){name, true}, (lks_range){0, 64 * KIB, content});
        assert_int_equal(missing(ranges, content, 0, 100), 0);
    }
    assert_int_equal(missing(ranges, content, MIB, 100), 100);
    range_cache_free(ranges);
    free(content);
}

static void only_what_may_persist_reaches_another_cache(void **state)
{
    uint8_t *content = new_content();
    range_cache *first = range_cache_new(NULL, 0, scratch_path(*state, ""), GIB);
    range_cache *second = range_cache_new(NULL, 0, scratch_path(*state, ""), GIB);
    put(first, content, 10, MIB);
    range_cache_put(first, (cached_object){object.name, false},
                    (lks_range){2 * MIB, 100, content + 2 * MIB});
    assert_int_equal(missing(second, content, 10, MIB), 0);
    assert_int_equal(missing(second, content, 2 * MIB, 100), 100);
    range_cache_free(first);
    range_cache_free(second);
    free(content);
}

static void ranges_count_against_the_limit_and_give_way(void **state)
{
    (void)state;
    lks_error error;
    lks_context *context;
    CHECK_OK(lks_context_open(&context, &(lks_context_options){.memory_limit = 2 * MIB}, &error));
    uint8_t *content = new_content();
    range_cache *ranges = range_cache_new(context, 64 * MIB, NULL, 0);
    put(ranges, content, 0, OBJECT_SIZE);
    assert_in_range(lks_context_memory_used(context), MIB, 2 * MIB);
    assert_int_equal(missing(ranges, content, OBJECT_SIZE - MIB, MIB), 0);

    CHECK_OK(memory_charge(context->memory, 2 * MIB, &error));
    put(ranges, content, 0, MIB);
    assert_int_equal(missing(ranges, content, 0, OBJECT_SIZE), OBJECT_SIZE);
    memory_refund(context->memory, 2 * MIB);

    put(ranges, content, 0, MIB);
    range_cache_free(ranges);
    assert_int_equal(lks_context_memory_used(context), 0);
    lks_context_close(context);
    free(content);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_is_filled_from_both_ends),
        SCRATCH_TEST(random_ranges_come_back_as_they_went_in),
        cmocka_unit_test(the_least_recently_used_ranges_leave_first),
        cmocka_unit_test(ranges_count_against_the_limit_and_give_way),
        SCRATCH_TEST(only_what_may_persist_reaches_another_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
