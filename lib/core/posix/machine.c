/* The machine: its cores, its memory and its clock. */
#define _GNU_SOURCE
#include "core/os.h"
#include "core/posix/control_groups.h"
#include "core/sizes.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

enum { ALIGNMENT = 64, MAPPED_FROM = 256 << 10, HUGE_PAGE = 2 << 20 };

static size_t allowed_cores(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (size_t)CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

/* A container or a service sees all of its host's cores and memory. Its own share is in its control groups. */
size_t mgi_os_cores(void) { return size_min(allowed_cores(), mgi_read_group_limits("").cores); }

size_t mgi_os_memory(void) {
    const size_t installed = size_multiply((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
    return size_min(installed, mgi_read_group_limits("").memory);
}

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool mgi_os_limits_address_space(void) { return is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA); }

bool mgi_os_has_arm_dot_product(void) {
#if defined(__aarch64__) && defined(__linux__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__ARM_FEATURE_DOTPROD)
    return true;
#else
    return false;
#endif
}

void *mgi_os_allocate(void *user, size_t bytes) {
    (void)user;
    if (bytes < MAPPED_FROM) {
        void *memory = aligned_alloc(ALIGNMENT, bytes);
        return memory ? memset(memory, 0, bytes) : NULL;
    }
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    /* Products stride through memory, and with small pages they miss the TLB on almost every row. */
    if (bytes >= HUGE_PAGE) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void mgi_os_release(void *user, void *memory, size_t bytes) {
    (void)user;
    if (bytes < MAPPED_FROM) {
        free(memory);
    } else {
        munmap(memory, bytes);
    }
}

mgi_os_function mgi_os_find_function(const char *name) {
    const void *address = dlsym(RTLD_DEFAULT, name);
    mgi_os_function function = NULL;
    memcpy(&function, &address, sizeof function);
    return function;
}

double mgpt_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
