/* Times a Linear layer's products on one thread, for each type of weights, in GFLOP/s with all rounding included.
 *
 *     products [ROWS OUTPUTS INPUTS]...
 *
 * $MINIGPT_ISA picks the microkernels. OPENBLAS_CORETYPE=Prescott gives float32 to the built-in one. */
#include "timing.h"

enum { TRIALS = 15 };

typedef struct method {
    const char *name;
    mgpt_dtype weights;
    mgpt_precision precision;
} method;

static const method METHODS[] = {{"float32", MGPT_F32, MGPT_PRECISION_AUTO},
                                 {"mixed", MGPT_F32, MGPT_PRECISION_BF16},
                                 {"bfloat16", MGPT_BF16, MGPT_PRECISION_AUTO},
                                 {"Q8_0", MGPT_Q8_0, MGPT_PRECISION_AUTO},
                                 {"Q4_0", MGPT_Q4_0, MGPT_PRECISION_AUTO}};

static mgpt_tensor random_tensor(mgpt_context *context, mgpt_dtype dtype, size_t rows, size_t cols) {
    float *values = mgpt_allocate(context, rows * cols, sizeof *values);
    exit_on_failure(values ? MGPT_OK : MGPT_ERROR_MEMORY);
    for (size_t i = 0; i < rows * cols; i++) values[i] = (float)mgpt_random_uniform(1, i) - 0.5F;
    mgpt_tensor tensor;
    mgpt_view view;
    exit_on_failure(mgpt_tensor_create(context, dtype, rows, cols, &tensor));
    exit_on_failure(mgpt_map(tensor, MGPT_WRITE, &view));
    exit_on_failure(mgpt_convert(MGPT_F32, values, dtype, view.data, rows * cols));
    exit_on_failure(mgpt_unmap(view));
    exit_on_failure(mgpt_pack_weights(tensor));
    mgpt_free(values);
    return tensor;
}

/* The best trial, since a product is too short for anything but other work to vary its time. */
static double gigaflops(mgpt_queue *queue, mgpt_tensor a, mgpt_tensor b, mgpt_tensor c) {
    double best = 1e9;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        const double start = mgpt_seconds();
        exit_on_failure(mgpt_matmul(queue, a, b, c));
        const double seconds = mgpt_seconds() - start;
        if (seconds < best) best = seconds;
    }
    return 2e-9 * (double)c.rows * (double)c.cols * (double)a.cols / best;
}

static void time_shape(mgpt_context *context, mgpt_queue *queue, const size_t shape[3]) {
    const mgpt_tensor x = random_tensor(context, MGPT_F32, shape[0], shape[2]);
    const mgpt_tensor y = random_tensor(context, MGPT_F32, shape[0], shape[1]);
    const mgpt_tensor result = random_tensor(context, MGPT_F32, shape[0], shape[1] + shape[2]);
    printf("%4zu x %5zu x %4zu", shape[0], shape[1], shape[2]);
    for (const method *m = METHODS; m < METHODS + sizeof METHODS / sizeof *METHODS; m++) {
        const mgpt_tensor weights = random_tensor(context, m->weights, shape[1], shape[2]);
        exit_on_failure(mgpt_queue_set_precision(queue, m->precision));
        const double forward = gigaflops(queue, x, mgpt_transposed(weights), mgpt_carve(result, 0, y.rows, y.cols));
        printf("  %s %3.0f, %3.0f", m->name, forward,
               gigaflops(queue, y, weights, mgpt_carve(result, 0, x.rows, x.cols)));
        mgpt_buffer_destroy(weights.buffer);
    }
    puts("");
    mgpt_buffer_destroy(x.buffer), mgpt_buffer_destroy(y.buffer), mgpt_buffer_destroy(result.buffer);
}

int main(int argc, char **argv) {
    static const size_t shapes[][3] = {
        {1, 3072, 576}, {16, 3072, 576}, {256, 3072, 576}, {256, 576, 1536}, {384, 384, 128}};
    mgpt_context *context = NULL;
    mgpt_queue *queue = NULL;
    mgpt_context_info info;
    exit_on_failure(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context));
    exit_on_failure(mgpt_queue_create(context, 1, &queue));
    mgpt_context_get_info(context, &info);
    printf("%s: GFLOP/s of y = x·Wᵀ, and of dx = dy·W\n", info.description);
    for (size_t i = 0; argc == 1 && i < sizeof shapes / sizeof *shapes; i++) time_shape(context, queue, shapes[i]);
    for (int i = 1; i + 2 < argc; i += 3) {
        const size_t shape[] = {strtoul(argv[i], NULL, 10), strtoul(argv[i + 1], NULL, 10),
                                strtoul(argv[i + 2], NULL, 10)};
        time_shape(context, queue, shape);
    }
    mgpt_queue_destroy(queue);
    mgpt_context_destroy(context);
    return 0;
}
