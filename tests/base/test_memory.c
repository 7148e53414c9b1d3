#include "base/context.h"
#include "support/check.h"

static void assert_filled(const buffer *bytes, size_t size, uint8_t mark)
{
    for (size_t i = 0; i < size; i += 509)
        assert_int_equal(bytes->data[i], mark);
}

static void buffers_never_overlap_as_they_grow_shrink_and_go(void **state)
{
    enum { COUNT = 40 };
    (void)state;
    memory_pool *pool = memory_pool_new(GIB, NULL, NULL);
    buffer buffers[COUNT] = {0};
    size_t sizes[COUNT] = {0};
    uint64_t random = 1;
    lks_error error;
    for (int round = 0; round < 2000; round++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        size_t i = (random >> 20) % COUNT;
        size_t size = (random >> 40) % (random >> 60 ? 60 * KIB : 3 * MIB);
        assert_filled(&buffers[i], sizes[i], (uint8_t)i);
        if (round % 5 == 0) {
            buffer_free(&buffers[i]);
            size = 0;
        } else if (size < sizes[i]) {
            buffer_shrink(&buffers[i], size);
        } else {
            CHECK_OK(buffer_reserve(&buffers[i], pool, size, sizes[i], &error));
            memset(buffers[i].data + sizes[i], (int)i, size - sizes[i] + BUFFER_SLACK);
        }
        sizes[i] = size;
        if (round % 100 == 0)
            memory_trim(pool);
    }
    for (size_t i = 0; i < COUNT; i++)
        buffer_free(&buffers[i]);
    assert_int_equal(memory_used(pool), 0);
    memory_trim(pool);
    memory_trim(pool);
    assert_false(memory_needs_trimming(pool));
    memory_pool_release(pool);
}

typedef struct cached_bytes {
    shared head;
    buffer bytes;
} cached_bytes;

static void free_cached(shared *head)
{
    buffer_free(&CONTAINER_OF(head, cached_bytes, head)->bytes);
}

static void the_budget_evicts_before_it_fails(void **state)
{
    (void)state;
    lks_error error;
    lks_context *context;
    CHECK_OK(lks_context_open(&context, &(lks_context_options){.memory_limit = MIB}, &error));
    cached_bytes item = {0};
    cache_key key = {1, CACHE_RANGE, "item", 4};
    shared_init(&item.head, free_cached);
    CHECK_OK(buffer_reserve(&item.bytes, context->memory, 400 * KIB, 0, &error));
    cache_put(context->cache, key, &item.head, 400 * KIB);
    shared_release(&item.head);
    assert_non_null(item.bytes.data);

    buffer large = {0};
    buffer more = {0};
    CHECK_OK(buffer_reserve(&large, context->memory, 800 * KIB, 0, &error));
    assert_null(cache_get(context->cache, key));
    CHECK_FAILS(buffer_reserve(&more, context->memory, 300 * KIB, 0, &error), LKS_ERROR_BUDGET,
                "memory limit of 1.0 MiB");

    buffer_leave_budget(&large);
    assert_int_equal(lks_context_memory_used(context), 0);
    lks_context_close(context);
    memset(large.data, 1, 800 * KIB); /* a batch outlives its context */
    buffer_free(&large);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_never_overlap_as_they_grow_shrink_and_go),
        cmocka_unit_test(the_budget_evicts_before_it_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
