/* Makes one chosen allocation fail. Include this in one file of a test that is linked with
 * --wrap=malloc, --wrap=calloc and --wrap=realloc. */
#ifndef LKS_TESTS_FAILING_MALLOC_H
#define LKS_TESTS_FAILING_MALLOC_H

#include <stdatomic.h>
#include <stddef.h>

static atomic_long allocations_left = -1; /* the one that takes this to 0 fails */

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size)
{
    return --allocations_left == 0 ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return --allocations_left == 0 ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return --allocations_left == 0 ? NULL : __real_realloc(memory, size);
}

#endif
