/* Tensors for the tests of operations, each with a twin in float64 on the reference device. */
#ifndef MINIGPT_TESTS_TENSORS_H
#define MINIGPT_TESTS_TENSORS_H

#include "support/support.h"

enum { MAX_MATRICES = 64 };

/* `tensor` is a window in a larger one, whose border shows any write past an edge. */
typedef struct matrix {
    mgpt_tensor tensor, whole;
    size_t rows, cols;
    double *values;    /* What the tensor should hold, row by row. */
    mgpt_tensor exact; /* Its twin on the reference device. For reals, this is the memory of `values`. */
} matrix;

/* A device and an element type, and the matrices made on them so far. */
typedef struct bench {
    const char *name;
    mgpt_context *context;
    mgpt_queue *queue;
    mgpt_context *reference;
    mgpt_queue *reference_queue;
    mgpt_dtype dtype;
    double tolerance; /* On an element's error, divided by its size or by 1, whichever is larger. */
    uint64_t random;
    matrix matrices[MAX_MATRICES];
    mgpt_buffer *narrow[MAX_MATRICES]; /* What `narrowed` has made. */
    size_t count, narrow_count;
} bench;

void bench_open(bench *on, const char *name, const mgpt_context_options *options, mgpt_dtype dtype);
void bench_close(bench *on);

/* A test makes each call twice: on the device, and then on the reference, which leaves what is right in `values`. */
enum { TESTED, EXACT };
#define FOR_BOTH_SIDES(side) for (int side = TESTED; (side) <= EXACT; (side)++)

static inline mgpt_queue *queue_on(const bench *on, int side) {
    return side == EXACT ? on->reference_queue : on->queue;
}
static inline mgpt_tensor tensor_on(matrix m, int side) { return side == EXACT ? m.exact : m.tensor; }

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

/* Rounds `values` to what a type of low precision can hold, and leaves the tensor as it is. */
void round_values(matrix m, mgpt_dtype dtype);

/* A copy of a matrix in a type of low precision, with no gaps. Its values become those of the copy. */
mgpt_tensor narrowed(bench *on, matrix m, mgpt_dtype dtype);

/* A float32, float64 or int32 tensor as doubles. The caller frees them. */
double *read_doubles(mgpt_tensor tensor);

/* Sets `values` from the tensor. */
void download(matrix m);

/* The tensor holds `values`, to within `slack` times the bench's tolerance, and its border is untouched. */
#define assert_matrix(on, m, slack) check_matrix((on), (m), (slack), #m, __FILE__, __LINE__)
void check_matrix(const bench *on, matrix m, double slack, const char *name, const char *file, int line);

#endif
