#include "base/control_group.h"
#include "support/check.h"
#include "support/scratch.h"

/* Takes paths and contents in turn, and returns the root that they are below. */
static const char *lay_out(scratch *folder, const char *const *files)
{
    for (; *files; files += 2)
        scratch_write(folder, files[0], files[1], strlen(files[1]));
    return scratch_path(folder, "");
}

#define LAY_OUT(...) lay_out(*state, (const char *const[]){__VA_ARGS__, NULL})

static void version_2_has_the_tightest_limit_of_the_ancestors(void **state)
{
    const char *root =
        LAY_OUT("proc/self/cgroup", "1:name=systemd:/\n0::/a/b\n", "sys/fs/cgroup/a/b/cpu.max",
                "max 100000\n", "sys/fs/cgroup/a/cpu.max", "250000 100000\n",
                "sys/fs/cgroup/a/b/memory.max", "1000\n", "sys/fs/cgroup/memory.max", "2000\n");
    assert_int_equal(control_group_cores(root), 3);
    assert_int_equal(control_group_memory(root), 1000);
}

static void version_1_is_found_where_it_is_mounted(void **state)
{
    const char *mounts =
        "29 25 0:25 / /sys/fs/cgroup/cpuset rw shared:9 - cgroup cgroup rw,cpuset\n"
        "30 25 0:26 / /sys/fs/cgroup/cpu,cpuacct rw shared:10 - cgroup cgroup rw,cpu,cpuacct\n"
        "31 25 0:27 / /groups/memory rw - cgroup cgroup rw,memory\n";
    const char *root = LAY_OUT(
        "proc/self/cgroup",
        "5:cpuset:/other\n4:memory:/batch/job\n3:cpu,cpuacct:/batch/job\n0::/\n",
        "proc/self/mountinfo", mounts, "sys/fs/cgroup/cpu,cpuacct/batch/job/cpu.cfs_quota_us",
        "-1\n", "sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_quota_us", "75000\n",
        "sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_period_us", "50000\n",
        "groups/memory/memory.limit_in_bytes", "9223372036854771712\n",
        "groups/memory/batch/job/memory.limit_in_bytes", "4096\n");
    assert_int_equal(control_group_cores(root), 2);
    assert_int_equal(control_group_memory(root), 4096);
}

static void a_container_sees_version_1_from_its_own_group_down(void **state)
{
    const char *mounts =
        "30 25 0:26 /docker/id /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu\n"
        "31 25 0:27 /docker/id /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n";
    const char *root = LAY_OUT("proc/self/cgroup", "4:memory:/docker/id/inner\n3:cpu:/docker/id\n",
                               "proc/self/mountinfo", mounts, "sys/fs/cgroup/cpu/cpu.cfs_quota_us",
                               "400000\n", "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n",
                               "sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n",
                               "sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "4096\n");
    assert_int_equal(control_group_cores(root), 4);
    assert_int_equal(control_group_memory(root), 4096);
}

static void no_group_is_no_limit(void **state)
{
    assert_true(control_group_cores(LAY_OUT("proc/self/cgroup", "damaged\n")) == UINT64_MAX);
    assert_true(control_group_memory(scratch_path(*state, "absent")) == UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(version_2_has_the_tightest_limit_of_the_ancestors),
        SCRATCH_TEST(version_1_is_found_where_it_is_mounted),
        SCRATCH_TEST(a_container_sees_version_1_from_its_own_group_down),
        SCRATCH_TEST(no_group_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
