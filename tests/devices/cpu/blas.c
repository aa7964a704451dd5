/* Where OpenBLAS would hang or crash, products still work. */
#define _GNU_SOURCE /* RTLD_NEXT */
#include "support/networks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLERS = 420, ROWS = 8, SIDE = 1024 };

/* OpenBLAS has 50 buffers, or twice MAX_THREADS if that is more. Another BLAS has no such limit. */
static int count_buffers(void) {
    const char *(*get_configuration)(void) = NULL;
    *(void **)&get_configuration = dlsym(RTLD_DEFAULT, "openblas_get_config");
    if (!get_configuration) return CALLERS;
    const char *most_threads = strstr(get_configuration(), "MAX_THREADS=");
    const long twice = most_threads ? 2 * strtol(most_threads + strlen("MAX_THREADS="), NULL, 10) : 0;
    return twice > 50 ? (int)twice : 50;
}

typedef struct caller {
    pthread_t thread;
    mgpt_context *context;
    mgpt_tensor ones; /* (SIDE, SIDE) */
    pthread_barrier_t *start;
    bool is_right;
} caller;

static bool make_ones(mgpt_context *context, mgpt_tensor *ones) {
    mgpt_view view;
    if (mgpt_tensor_create(context, MGPT_F32, SIDE, SIDE, ones) != MGPT_OK ||
        mgpt_map(*ones, MGPT_WRITE, &view) != MGPT_OK)
        return false;
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++) mgpt_set(view, 0, i, 1);
    return mgpt_unmap(view) == MGPT_OK;
}

/* It may run on a thread or in a child, so it asserts nothing. */
static void *multiply_ones(void *user) {
    caller *self = user;
    mgpt_queue *queue = NULL;
    mgpt_tensor y = mgpt_absent();
    float last = 0;
    const bool is_ready = mgpt_queue_create(self->context, 0, &queue) == MGPT_OK &&
                          mgpt_tensor_create(self->context, MGPT_F32, ROWS, SIDE, &y) == MGPT_OK;
    if (self->start) pthread_barrier_wait(self->start);
    self->is_right = is_ready && mgpt_matmul(queue, mgpt_rows(self->ones, 0, ROWS), self->ones, y) == MGPT_OK &&
                     mgpt_tensor_read(mgpt_carve(y, ROWS * SIDE - 1, 1, 1), &last) == MGPT_OK && last == SIDE;
    mgpt_buffer_destroy(y.buffer);
    mgpt_queue_destroy(queue);
    return NULL;
}

/* Only a child knows its size: in the parent, OpenBLAS's threads may still be mapping their buffers. */
static bool limit_growth(rlim_t bytes) {
    FILE *sizes = fopen("/proc/self/statm", "r");
    char pages[64];
    if (!sizes) return false;
    const bool is_known = fgets(pages, sizeof pages, sizes) != NULL;
    fclose(sizes);
    if (!is_known) return false;
    const rlim_t most = strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + bytes;
    return setrlimit(RLIMIT_AS, &(struct rlimit){most, most}) == 0;
}

/* This comes first, while OpenBLAS has no buffer to spare. A new one is 128 MiB, and the child has room for half. */
static void a_limit_on_address_space_hangs_nothing(void **state) {
    (void)state;
    if (access("/proc/self/statm", R_OK) != 0) {
        print_message("skipped: this system does not give a process its size\n");
        skip();
    }
    const pid_t child = fork();
    if (child == 0) {
        caller one = {.context = NULL};
        alarm(60);
        if (limit_growth(64 << 20) &&
            mgpt_context_create(&(mgpt_context_options){.threads = 2}, &one.context) == MGPT_OK &&
            make_ones(one.context, &one.ones))
            multiply_ones(&one);
        _exit(one.is_right ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static atomic_int inside, most_inside;
static double held_until;

/* Stands before the real one, and holds the first callers for a second, so that all would be in it together on any
 * machine. */
MGPT_API void cblas_sgemm(int order, int turn_a, int turn_b, int m, int n, int k, float alpha, const float *a, int lda,
                          const float *b, int ldb, float beta, float *c, int ldc) {
    const int now = ++inside;
    for (int most = most_inside; most < now && !atomic_compare_exchange_weak(&most_inside, &most, now);) continue;
    while (mgpt_seconds() < held_until) nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    (__extension__(__typeof__(cblas_sgemm) *) dlsym(RTLD_NEXT, "cblas_sgemm"))(order, turn_a, turn_b, m, n, k, alpha, a,
                                                                               lda, b, ldb, beta, c, ldc);
    inside--;
}

static void hundreds_of_threads_never_outnumber_the_buffers(void **state) {
    (void)state;
    mgpt_context *context = new_context(1);
    caller *callers = checked_calloc(CALLERS, sizeof *callers);
    mgpt_tensor ones;
    pthread_barrier_t start;
    assert_true(make_ones(context, &ones));
    held_until = mgpt_seconds() + 1;
    pthread_barrier_init(&start, NULL, CALLERS);
    for (size_t i = 0; i < CALLERS; i++) {
        callers[i] = (caller){.context = context, .ones = ones, .start = &start};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, multiply_ones, &callers[i]), 0);
    }
    for (size_t i = 0; i < CALLERS; i++) pthread_join(callers[i].thread, NULL);
    for (size_t i = 0; i < CALLERS; i++) assert_true(callers[i].is_right);
    assert_in_range(most_inside, 0, count_buffers());
    pthread_barrier_destroy(&start);
    mgpt_buffer_destroy(ones.buffer);
    mgpt_context_destroy(context);
    free(callers);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_limit_on_address_space_hangs_nothing),
                                       cmocka_unit_test(hundreds_of_threads_never_outnumber_the_buffers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
