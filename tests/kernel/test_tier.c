/* LAKESIFT_KERNELS. A process reads it once, so each value is tried in a child. */
#include "kernel/kernels.h"
#include "support/check.h"

#include <stdlib.h>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>

static cpu_tier tier_with(const char *setting)
{
    pid_t child = fork();
    if (child == 0) {
        setenv("LAKESIFT_KERNELS", setting, 1);
        _exit((int)cpu_tier_choose(false));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return (cpu_tier)WEXITSTATUS(status);
}
#endif

static void the_environment_lowers_the_tier_and_never_raises_it(void **state)
{
    (void)state;
#ifdef _WIN32
    skip();
#else
    cpu_tier best = tier_with("");
    assert_int_equal(tier_with("portable"), TIER_PORTABLE);
    assert_int_equal(tier_with("Portable"), TIER_PORTABLE);
    assert_int_equal(tier_with("AVX2"), best == TIER_AVX512 ? TIER_AVX2 : best);
    assert_int_equal(tier_with("avx1024"), best);
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_environment_lowers_the_tier_and_never_raises_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
