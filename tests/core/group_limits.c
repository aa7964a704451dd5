/* Limits of control groups, read from a folder that is laid out as Linux lays out /proc and /sys. */
#include "core/posix/control_groups.h"
#include "formats/scratch.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define UNIFIED "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static void put(const char *path, const char *text) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char folder[256];
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0777);
    }
    write_text(path, text);
}

static void assert_limits(size_t cores, size_t memory) {
    const mgi_group_limits limits = mgi_read_group_limits(".");
    assert_int_equal(limits.cores, cores);
    assert_int_equal(limits.memory, memory);
}

static void the_tightest_limit_of_a_service_and_its_slices_counts(void **state) {
    (void)state;
    assert_limits(SIZE_MAX, SIZE_MAX);
    put("proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" UNIFIED);
    put("proc/self/cgroup", "0::/work.slice/a:b.service\n");
    put("sys/fs/cgroup/work.slice/a:b.service/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/work.slice/a:b.service/memory.max", "max\n");
    put("sys/fs/cgroup/work.slice/other.service/memory.max", "1000\n");
    assert_limits(SIZE_MAX, SIZE_MAX);
    put("sys/fs/cgroup/work.slice/a:b.service/cpu.max", "250000 100000\n");
    put("sys/fs/cgroup/work.slice/a:b.service/memory.max", "900000000\n");
    assert_limits(3, 900000000);
    put("sys/fs/cgroup/work.slice/cpu.max", "800000 100000\n");
    put("sys/fs/cgroup/work.slice/memory.max", "500000000\n");
    assert_limits(3, 500000000);
}

static void version_1_has_a_tree_for_each_controller(void **state) {
    (void)state;
    put("proc/self/mountinfo", "31 25 0:27 / /c\\040g/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                               "32 25 0:28 / /c\\040g/memory rw shared:9 master:2 - cgroup cgroup rw,memory\n");
    put("proc/self/cgroup", "5:cpuset:/wrong\n4:cpu,cpuacct:/a/b\n3:memory:/m\n0::/wrong\n");
    put("c g/cpu/a/b/cpu.cfs_quota_us", "-1\n");
    put("c g/cpu/a/b/cpu.cfs_period_us", "100000\n");
    put("c g/cpu/a/cpu.cfs_quota_us", "100000\n");
    put("c g/cpu/a/cpu.cfs_period_us", "50000\n");
    put("c g/cpu/wrong/cpu.cfs_quota_us", "1000\n");
    put("c g/cpu/wrong/cpu.cfs_period_us", "100000\n");
    put("c g/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("c g/memory/m/memory.limit_in_bytes", "700000000\n");
    put("c g/memory/a/memory.limit_in_bytes", "1000\n");
    assert_limits(2, 700000000);
}

static void a_container_sees_only_its_own_subtree(void **state) {
    (void)state;
    put("proc/self/mountinfo", "30 22 0:26 /docker/ab /sys/fs/cgroup ro - cgroup2 cgroup rw\n");
    put("sys/fs/memory.max", "1000\n");
    put("sys/fs/cgroup/memory.max", "800000000\n");
    put("sys/fs/cgroup/job/memory.max", "300000000\n");
    put("proc/self/cgroup", "0::/docker/ab\n");
    assert_limits(SIZE_MAX, 800000000);
    put("proc/self/cgroup", "0::/docker/ab/job\n");
    assert_limits(SIZE_MAX, 300000000);
    put("proc/self/mountinfo", UNIFIED);
    put("proc/self/cgroup", "0::/..\n");
    assert_limits(SIZE_MAX, 800000000);
}

static void tables_that_are_cut_short_set_no_false_limit(void **state) {
    (void)state;
    put("sys/fs/cgroup/cpu.max", "100000");
    put("sys/fs/cgroup/memory.max", "");
    put("proc/self/cgroup", "\n0\n0:\n0::\n0::/");
    for (size_t size = 0; size < sizeof UNIFIED; size++) {
        write_contents("proc/self/mountinfo", UNIFIED, size);
        assert_limits(SIZE_MAX, SIZE_MAX);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_tightest_limit_of_a_service_and_its_slices_counts),
        scratch_test(version_1_has_a_tree_for_each_controller),
        scratch_test(a_container_sees_only_its_own_subtree),
        scratch_test(tables_that_are_cut_short_set_no_false_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
