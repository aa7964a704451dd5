#include "devices/cpu/blas.h"

#include "core/os.h"
#include "core/sizes.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef MINIGPT_ACCELERATE
#include <Accelerate/Accelerate.h>
#else
#include <cblas.h>
#endif

/* What is known of the BLAS. OpenBLAS is found by its functions, since it may hide behind any name, such as libblas. */
static struct {
    const char *kernel; /* NULL unless it is OpenBLAS. */
    bool likes_tiles, is_from_before_avx2;
    /* OpenBLAS has a fixed number of buffers, and crashes without one. So only this many threads get a seat, which lets
     * them call it at once. Any others take turns with one more buffer. */
    size_t seats;
    /* Its pthread build has one thread count for the process. Its OpenMP build follows that of each thread. */
    bool has_one_setting;
    int (*get_threads)(void);
    void (*set_threads)(int);
} blas = {.seats = SIZE_MAX};

static mgi_mutex setting_lock = MGI_MUTEX_INIT, turn_lock = MGI_MUTEX_INIT;
static int users, host_threads; /* Under setting_lock: the threads that have entered, and the count that they found. */
static atomic_size_t seated;
static _Thread_local bool has_seat;

static void before_fork(void) { mgi_mutex_lock(&setting_lock), mgi_mutex_lock(&turn_lock); }
static void after_fork(void) { mgi_mutex_unlock(&turn_lock), mgi_mutex_unlock(&setting_lock); }

/* Builds for one CPU give the name in capitals. */
static bool is_one_of(const char *kernel, const char *names) {
    char word[32] = " ";
    size_t length = 1;
    for (; *kernel && length + 2 < sizeof word; kernel++) word[length++] = (char)(*kernel | ('a' - 'A'));
    word[length] = ' ';
    return strstr(names, word) != NULL;
}

/* It has max(50, 2·MAX_THREADS) buffers, and each thread of its own keeps one. */
static size_t count_seats(const char *configuration) {
    const char *found = strstr(configuration, "MAX_THREADS=");
    const size_t most_threads = found ? strtoul(found + strlen("MAX_THREADS="), NULL, 10) : 25;
    return size_max(50, 2 * most_threads) - most_threads - 1;
}

/* A static program cannot look functions up, so a build that was told of OpenBLAS names them. */
#ifdef MINIGPT_OPENBLAS
#define FIND(name) (name)
#else
#define FIND(name) mgi_os_find_function(#name)
#endif

static void inspect(void) {
    enum { SERIAL, PTHREADS, OPENMP };
    char *(*const get_kernel)(void) = (char *(*)(void))FIND(openblas_get_corename);
    char *(*const get_configuration)(void) = (char *(*)(void))FIND(openblas_get_config);
    int (*const get_build)(void) = (int (*)(void))FIND(openblas_get_parallel);
    if (!get_kernel || !get_configuration || !get_build) return;
    const int build = get_build();
    blas.kernel = get_kernel();
    blas.likes_tiles = is_one_of(blas.kernel, " skylakex cooperlake sapphirerapids ");
    blas.is_from_before_avx2 =
        is_one_of(blas.kernel, " prescott core2 penryn dunnington nehalem sandybridge barcelona ");
    blas.seats = build == SERIAL ? 0 : count_seats(get_configuration()); /* The serial build is not thread-safe. */
    blas.has_one_setting = build == PTHREADS;
    if (build == PTHREADS) {
        blas.get_threads = (int (*)(void))FIND(openblas_get_num_threads);
        blas.set_threads = (void (*)(int))FIND(openblas_set_num_threads);
    } else if (build == OPENMP) {
        blas.get_threads = (int (*)(void))mgi_os_find_function("omp_get_max_threads");
        blas.set_threads = (void (*)(int))mgi_os_find_function("omp_set_num_threads");
    }
}

static void start(void) {
    inspect();
    mgi_on_fork(before_fork, after_fork, after_fork);
}

void mgi_blas_start(void) {
    static mgi_once once = MGI_ONCE_INIT;
    mgi_call_once(&once, start);
}

const char *mgi_blas_objection(size_t threads, bool has_avx2) {
    if (!blas.kernel) return NULL;
    /* It maps 128 MiB for each thread, and tries for ever if it cannot. */
    if (mgi_os_limits_address_space()) return "OpenBLAS can hang under a limit on address space";
    if (has_avx2 && blas.is_from_before_avx2) return "OpenBLAS chose a kernel from before AVX2";
    if (threads > size_max(blas.seats, 1)) return "OpenBLAS cannot serve so many threads at once";
    return NULL;
}

int mgi_blas_enter(bool leads) {
    if (!blas.get_threads || !blas.set_threads) return 0;
    if (!blas.has_one_setting) {
        const int before = blas.get_threads();
        blas.set_threads(1);
        return before;
    }
    if (leads) {
        mgi_mutex_lock(&setting_lock);
        if (users++ == 0 && (host_threads = blas.get_threads()) != 1) blas.set_threads(1);
        mgi_mutex_unlock(&setting_lock);
    }
    return leads;
}

void mgi_blas_leave(int entered) {
    if (has_seat) seated--;
    has_seat = false;
    if (!entered) return;
    if (!blas.has_one_setting) {
        blas.set_threads(entered);
        return;
    }
    mgi_mutex_lock(&setting_lock);
    if (--users == 0 && host_threads != 1) blas.set_threads(host_threads);
    mgi_mutex_unlock(&setting_lock);
}

/* A thread keeps its seat until it leaves, so that small products do not fight over the count. */
static bool take_seat(void) {
    for (size_t taken = has_seat ? 0 : seated; !has_seat && taken < blas.seats;)
        has_seat = atomic_compare_exchange_weak(&seated, &taken, taken + 1);
    return has_seat;
}

void mgi_blas_describe(char *text, size_t size) {
    if (blas.kernel) snprintf(text, size, "OpenBLAS with its %s kernel", blas.kernel);
    if (!blas.kernel) snprintf(text, size, "CBLAS");
}

bool mgi_blas_likes_tiles(void) { return blas.likes_tiles; }

static enum CBLAS_TRANSPOSE form(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

/* Whether sgemm would take its path for tiles, with no ragged edge. That path beats sgemv and sger too. */
static bool is_tile(size_t m, size_t n, size_t k, bool b_is_transposed) {
    if (!blas.likes_tiles || m * n > MGI_BLAS_TILE / k) return false;
    return b_is_transposed ? m * n <= MGI_BLAS_DOTS && k >= MGI_BLAS_DOT_DEPTH : n % MGI_BLAS_LANES == 0;
}

/* c += alpha·a·b for one row of a. Long rows of weights come from memory fastest one after another. */
static void add_vector_product(int n, int k, float alpha, mgi_operand a, mgi_operand b, float *c) {
    const int step = a.transposed ? (int)a.stride : 1;
    if (b.transposed && k >= 512) {
        for (int i = 0; i < n; i++)
            c[i] += alpha * cblas_sdot(k, (const float *)b.data + i * b.stride, 1, a.data, step);
    } else {
        cblas_sgemv(CblasRowMajor, form(!b.transposed), b.transposed ? n : k, b.transposed ? k : n, alpha, b.data,
                    (int)b.stride, a.data, step, 1, c, 1);
    }
}

void mgi_blas_multiply(mgpt_dtype dtype, size_t m, size_t n, size_t k, double alpha, mgi_operand a, mgi_operand b,
                       double beta, void *c, size_t c_stride) {
    const int rows = (int)m, cols = (int)n, depth = (int)k, lda = (int)a.stride, ldb = (int)b.stride;
    /* With a beta of 0, some versions of sgemv keep a NaN that c held. */
    const bool is_thin = (m == 1 || k == 1) && beta == 1 && !is_tile(m, n, k, b.transposed);
    const bool takes_turns = !take_seat();
    if (takes_turns) mgi_mutex_lock(&turn_lock);
    if (dtype == MGPT_F64) {
        cblas_dgemm(CblasRowMajor, form(a.transposed), form(b.transposed), rows, cols, depth, alpha, a.data, lda,
                    b.data, ldb, beta, c, (int)c_stride);
    } else if (is_thin && m == 1) {
        add_vector_product(cols, depth, (float)alpha, a, b, c);
    } else if (is_thin) {
        cblas_sger(CblasRowMajor, rows, cols, (float)alpha, a.data, a.transposed ? 1 : lda, b.data,
                   b.transposed ? ldb : 1, c, (int)c_stride);
    } else {
        cblas_sgemm(CblasRowMajor, form(a.transposed), form(b.transposed), rows, cols, depth, (float)alpha, a.data, lda,
                    b.data, ldb, (float)beta, c, (int)c_stride);
    }
    if (takes_turns) mgi_mutex_unlock(&turn_lock);
}
