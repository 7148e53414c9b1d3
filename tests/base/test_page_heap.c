/* The heap's choice between huge and small pages, on machines that are given by their costs. */
#include "base/os.h"
#include "base/page_heap.h"
#include "support/check.h"

enum { PAGES = 500 };

/* Grows the heap, and returns how many of its huge pages' worth came as small ones. */
static size_t grow(page_heap *heap, int64_t huge_micros, int64_t small_micros)
{
    size_t small = 0;
    for (size_t i = 0; i < PAGES; i++) {
        small += heap->avoids_huge;
        page_heap_note_cost(heap, 1000 * (heap->avoids_huge ? small_micros : huge_micros));
    }
    return small;
}

static void takes_the_cheaper_size_of_page_as_costs_change(void **state)
{
    (void)state;
    page_heap heap = {0};
    assert_int_equal(grow(&heap, 100, 800), 0);
    assert_in_range(grow(&heap, 4000, 800), PAGES * 95 / 100, PAGES);
    assert_in_range(grow(&heap, 4000, 5000), 0, PAGES * 5 / 100);
    assert_int_equal(grow(&heap, 100, 800), 0);
}

static void one_delay_changes_nothing_and_a_trim_starts_afresh(void **state)
{
    (void)state;
    page_heap heap = {0};
    page_heap_note_cost(&heap, 20000000);
    assert_int_equal(grow(&heap, 100, 800), 0);
    grow(&heap, 4000, 100);
    assert_true(heap.avoids_huge);
    page_heap_trim(&heap);
    assert_false(heap.avoids_huge);
}

static void only_new_huge_pages_past_the_small_start_are_fresh(void **state)
{
    (void)state;
    page_heap heap = {0};
    uint8_t *first = page_heap_take(&heap, 3 * MIB);
    assert_int_equal(heap.fresh.size, 0);
    uint8_t *second = page_heap_take(&heap, 4 * MIB);
    assert_ptr_equal(heap.fresh.start, first + 4 * MIB);
    assert_int_equal(heap.fresh.size, 4 * MIB);
    heap.fresh = (page_run){0};
    page_heap_give(&heap, second, 4 * MIB);
    assert_ptr_equal(page_heap_take(&heap, 5 * MIB), second);
    assert_int_equal(heap.fresh.size, 0);
    page_heap_free(&heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_the_cheaper_size_of_page_as_costs_change),
        cmocka_unit_test(one_delay_changes_nothing_and_a_trim_starts_afresh),
        cmocka_unit_test(only_new_huge_pages_past_the_small_start_are_fresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
