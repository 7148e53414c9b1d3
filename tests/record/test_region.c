/* The memory behind collected structs. */
#include "base/memory.h"
#include "base/os.h"
#include "record/region.h"
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>

/* Whether Linux lists the mapping that holds `address` as one that wants huge pages. */
static bool wants_huge_pages(const void *address)
{
    FILE *mappings = fopen("/proc/self/smaps", "r");
    if (!mappings)
        return false;
    bool holds = false;
    bool wants = false;
    for (char line[1024]; fgets(line, sizeof line, mappings);) {
        char *rest;
        uintptr_t start = strtoull(line, &rest, 16);
        if (*rest == '-')
            holds =
                start <= (uintptr_t)address && (uintptr_t)address < strtoull(rest + 1, NULL, 16);
        else if (holds && strncmp(line, "VmFlags:", 8) == 0)
            wants = strstr(line, " hg") != NULL;
    }
    (void)fclose(mappings);
    return wants;
}

static bool system_shows_huge_pages(void)
{
    void *pages = os_map(OS_HUGE_PAGE);
    assert_non_null(pages);
    os_allow_huge_pages(pages, OS_HUGE_PAGE, true);
    bool shows = wants_huge_pages(pages);
    os_unmap(pages, OS_HUGE_PAGE);
    return shows;
}

static void a_large_block_asks_for_huge_pages(void **state)
{
    (void)state;
    if (CHECKS_ADDRESSES || !system_shows_huge_pages())
        skip();
    uint8_t *block = block_allocate(5 * MIB);
    assert_non_null(block);
    assert_true(wants_huge_pages(block));
    assert_true(wants_huge_pages(block + 5 * MIB - 1));
    block_free(block, 5 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_large_block_asks_for_huge_pages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
