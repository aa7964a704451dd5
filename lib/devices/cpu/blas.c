#include "devices/cpu/blas.h"

#include "core/os.h"

#include <cblas.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>

static bool likes_tiles, takes_turns;

/* Guards the count of threads that have entered or, in a BLAS that is not thread-safe, each product. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#ifdef MINIGPT_OPENBLAS

/* OpenBLAS's pthread build has one thread count for the process. Its OpenMP build follows that of each thread. */
static bool has_one_setting;
static int users, host_threads;
static int (*get_openmp_threads)(void);
static void (*set_openmp_threads)(int);

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void after_fork(void) { pthread_mutex_unlock(&lock); }

static void inspect(void) {
    const char *kernel = openblas_get_corename();
    likes_tiles =
        !strcasecmp(kernel, "SkylakeX") || !strcasecmp(kernel, "Cooperlake") || !strcasecmp(kernel, "SapphireRapids");
    takes_turns = openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
    has_one_setting = openblas_get_parallel() == OPENBLAS_THREAD;
    if (openblas_get_parallel() == OPENBLAS_OPENMP) {
        get_openmp_threads = (int (*)(void))mgi_os_find_function("omp_get_max_threads");
        set_openmp_threads = (void (*)(int))mgi_os_find_function("omp_set_num_threads");
    }
    pthread_atfork(before_fork, after_fork, after_fork);
}

void mgi_blas_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, inspect);
}

int mgi_blas_enter(bool leads) {
    if (has_one_setting && leads) {
        pthread_mutex_lock(&lock);
        if (users++ == 0 && (host_threads = openblas_get_num_threads()) != 1) openblas_set_num_threads(1);
        pthread_mutex_unlock(&lock);
    }
    if (!get_openmp_threads || !set_openmp_threads) return 0;
    const int before = get_openmp_threads();
    set_openmp_threads(1);
    return before;
}

void mgi_blas_leave(bool leads, int entered) {
    if (entered) set_openmp_threads(entered);
    if (has_one_setting && leads) {
        pthread_mutex_lock(&lock);
        if (--users == 0 && host_threads != 1) openblas_set_num_threads(host_threads);
        pthread_mutex_unlock(&lock);
    }
}

void mgi_blas_describe(char *text, size_t size) {
    snprintf(text, size, "OpenBLAS with its %s kernel", openblas_get_corename());
}

#else

void mgi_blas_start(void) {}
int mgi_blas_enter(bool leads) { return leads; }
void mgi_blas_leave(bool leads, int entered) { (void)leads, (void)entered; }
void mgi_blas_describe(char *text, size_t size) { snprintf(text, size, "CBLAS"); }

#endif

bool mgi_blas_likes_tiles(void) { return likes_tiles; }

static enum CBLAS_TRANSPOSE form(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

/* Whether sgemm would take its path for tiles, with no ragged edge. That path beats sgemv and sger too. */
static bool is_tile(size_t m, size_t n, size_t k, bool b_is_transposed) {
    if (!likes_tiles || m * n > MGI_BLAS_TILE / k) return false;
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
    if (takes_turns) pthread_mutex_lock(&lock);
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
    if (takes_turns) pthread_mutex_unlock(&lock);
}
