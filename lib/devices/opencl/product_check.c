/* Checks one large product when a device is first opened. With some devices' tunings, CLBlast before 1.6.3 gives wrong
 * results from the kernel that it keeps for large matrices, and a model would then train on nonsense. */
#include "devices/opencl/device.h"

#include <clblast_c.h>
#include <minigpt/random.h>
#include <stdlib.h>

enum { SMALLEST_SIDE = 64, LARGEST_SIDE = 2560 };

/* c (m, n) = a (m, k)·b (n, k)ᵀ. The three lie one after another, on the host and in one buffer on the device. */
typedef struct trial {
    size_t m, n, k;
    size_t room; /* The bytes that CLBlast needs, to pad the operands in. */
    float *a, *b, *c;
} trial;

/* CLBlast asks for room to pad its operands in just when it would use that kernel. No side is a multiple of a tile. */
static mgpt_status choose_shape(cl_command_queue commands, trial *t) {
    for (size_t side = SMALLEST_SIDE; t->room == 0 && side <= LARGEST_SIDE; side += side / 8) {
        *t = (trial){.m = (side / 2) | 1, .n = (2 * side) | 1, .k = side | 1};
        MGPT_TRY(
            mgi_cl_check(CLBlastSGemmTempBufferSize(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes,
                                                    t->m, t->n, t->k, 0, t->k, 0, t->k, 0, t->n, &commands, &t->room),
                         "plan a product, in CLBlast"));
    }
    return MGPT_OK;
}

static int multiply(const opencl_program *program, cl_command_queue commands, const trial *t) {
    const size_t b = (size_t)(t->b - t->a), c = (size_t)(t->c - t->a), c_bytes = t->m * t->n * sizeof(float);
    cl_int code = CL_SUCCESS;
    cl_mem all = clCreateBuffer(program->context, CL_MEM_COPY_HOST_PTR, c * sizeof(float) + c_bytes, t->a, &code);
    if (code) return code;
    /* The faulty kernel also writes past its room, so it gets more than it asks for. */
    cl_mem room = clCreateBuffer(program->context, CL_MEM_READ_WRITE, 3 * t->room + sizeof(float), NULL, &code);
    if (!code) {
        code = CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, t->m, t->n,
                                          t->k, 1, all, 0, t->k, all, b, t->k, 0, all, c, t->n, &commands, NULL, room);
    }
    if (!code) code = clEnqueueReadBuffer(commands, all, CL_TRUE, c * sizeof(float), c_bytes, t->c, 0, NULL, NULL);
    if (room) clReleaseMemObject(room);
    clReleaseMemObject(all);
    return code;
}

static double weight_of(size_t col) { return (double)(1 + mgpt_random(1, col) % 64); }

/* Freivalds's test: c·r = a·(bᵀ·r) for a random r. All the numbers are small and whole, so the two are exactly equal.
 */
static bool is_right(const trial *t, double *b_r) {
    for (size_t col = 0; col < t->n; col++) {
        const double r = weight_of(col);
        for (size_t i = 0; i < t->k; i++) b_r[i] += r * t->b[col * t->k + i];
    }
    for (size_t row = 0; row < t->m; row++) {
        double difference = 0;
        for (size_t col = 0; col < t->n; col++) difference += weight_of(col) * t->c[row * t->n + col];
        for (size_t i = 0; i < t->k; i++) difference -= b_r[i] * t->a[row * t->k + i];
        if (difference != 0) return false;
    }
    return true;
}

static mgpt_status run_trial(const opencl_program *program, cl_command_queue commands, trial t, double *b_r) {
    t.b = t.a + t.m * t.k, t.c = t.b + t.n * t.k;
    for (size_t i = 0; t.a + i < t.c; i++) t.a[i] = (float)(mgpt_random(0, i) % 8) - 3;
    MGPT_TRY(mgi_cl_check(multiply(program, commands, &t), "multiply matrices, in CLBlast"));
    if (is_right(&t, b_r)) return MGPT_OK;
    return MGPT_FAIL(
        MGPT_ERROR_DEVICE,
        "CLBlast gives wrong products on %s; versions before 1.6.3 do on some devices, so upgrade it, or use "
        "the CPU",
        program->info.name);
}

mgpt_status mgi_cl_check_products(const opencl_program *program) {
    cl_int code = CL_SUCCESS;
    cl_command_queue commands = clCreateCommandQueue(program->context, program->id, 0, &code);
    MGPT_TRY(mgi_cl_check(code, "make a command queue"));
    trial t = {.a = NULL};
    mgpt_status status = choose_shape(commands, &t);
    /* Not from a context's allocator: like the kernels, this belongs to the process. */
    t.a = calloc(t.m * t.k + t.n * t.k + t.m * t.n, sizeof *t.a);
    double *b_r = calloc(t.k, sizeof *b_r);
    if (status == MGPT_OK && (!t.a || !b_r))
        status = MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for a test of CLBlast");
    if (status == MGPT_OK) status = run_trial(program, commands, t, b_r);
    free(b_r);
    free(t.a);
    clReleaseCommandQueue(commands);
    return status;
}
