/* Tensors for the tests of operations, each with a copy in doubles for naive loops to work on. */
#ifndef MINIGPT_TESTS_TENSORS_H
#define MINIGPT_TESTS_TENSORS_H

#include "support/support.h"

enum { MAX_MATRICES = 64 };

/* `tensor` is a window in a larger one, whose border shows any write past an edge. */
typedef struct matrix {
    mgpt_tensor tensor, whole;
    size_t rows, cols;
    double *values; /* What the tensor should hold, row by row. */
} matrix;

/* A device and an element type, and the matrices made on them so far. */
typedef struct bench {
    const char *name;
    mgpt_context *context;
    mgpt_queue *queue;
    mgpt_dtype dtype;
    double tolerance; /* On an element's error, divided by its size or by 1, whichever is larger. */
    uint64_t random;
    matrix matrices[MAX_MATRICES];
    size_t count;
} bench;

void bench_open(bench *on, const char *name, const mgpt_context_options *options, mgpt_dtype dtype);
void bench_close(bench *on);

/* Frees the matrices. */
void bench_clear(bench *on);

/* Uniform in [−scale, scale). A dense one has no gaps between its rows. */
matrix random_matrix(bench *on, size_t rows, size_t cols, double scale);
matrix dense_matrix(bench *on, size_t rows, size_t cols, double scale);

/* Full of NaN, for a result that must be overwritten and never read. */
matrix blank_matrix(bench *on, size_t rows, size_t cols);

/* int32 ids below `limit`. */
matrix random_ids(bench *on, size_t rows, size_t cols, size_t limit);

#define AT(m, row, col) ((m).values[(row) * (m).cols + (col)])

/* Rounds `values` to the tensor's element type, and writes them to it. */
void upload(matrix m);

/* A float32, float64 or int32 tensor as doubles. The caller frees them. */
double *read_doubles(mgpt_tensor tensor);

/* Sets `values` from the tensor. */
void download(matrix m);

/* The tensor holds `values`, to within `slack` times the bench's tolerance, and its border is untouched. */
#define assert_matrix(on, m, slack) check_matrix((on), (m), (slack), #m, __FILE__, __LINE__)
void check_matrix(const bench *on, matrix m, double slack, const char *name, const char *file, int line);

#endif
