/* Matrix products, through CLBlast. */
#include "devices/opencl/queue.h"

#include <clblast_c.h>

static CLBlastTranspose transposition(bool transposed) { return transposed ? CLBlastTransposeYes : CLBlastTransposeNo; }

/* x as it lies in memory. */
static mgpt_tensor stored(mgpt_tensor x) { return x.transposed ? mgpt_transposed(x) : x; }

/* A single row may have any stride, but BLAS wants at least its width. */
static size_t leading(mgpt_tensor x) { return size_max(x.stride, stored(x).cols); }

static mgpt_status widen(mgpt_queue *queue, mgpt_tensor *weights) {
    const mgpt_tensor halves = stored(*weights);
    mgpt_tensor wide;
    MGPT_TRY(mgi_cl_scratch(queue, FOR_KERNELS, halves.rows, halves.cols, &wide));
    MGPT_TRY(mgi_cl_gather(queue, halves, mgpt_absent(), wide));
    *weights = weights->transposed ? mgpt_transposed(wide) : wide;
    return MGPT_OK;
}

/* For one row, cᵀ = bᵀ·aᵀ is a matrix times a vector. */
static mgpt_status multiply_row(mgpt_queue *queue, const mgpt_product *p) {
    cl_command_queue commands = ((const opencl_device *)queue->device)->commands;
    return mgi_cl_check(CLBlastSgemv(CLBlastLayoutRowMajor, transposition(!p->b.transposed), stored(p->b).rows,
                                     stored(p->b).cols, (float)p->alpha, p->b.buffer->handle, p->b.offset,
                                     leading(p->b), p->a.buffer->handle, p->a.offset,
                                     p->a.transposed ? leading(p->a) : 1, (float)p->beta, p->c.buffer->handle,
                                     p->c.offset, 1, &commands, NULL),
                        "multiply a row, in CLBlast");
}

/* Unless it is given room to pad large operands in, CLBlast allocates that in every call. */
static mgpt_status multiply_matrices(mgpt_queue *queue, const mgpt_product *p) {
    cl_command_queue commands = ((const opencl_device *)queue->device)->commands;
    const CLBlastTranspose a_form = transposition(p->a.transposed), b_form = transposition(p->b.transposed);
    const size_t m = p->c.rows, n = p->c.cols, k = p->a.cols;
    size_t bytes = 0;
    mgpt_tensor room;
    MGPT_TRY(mgi_cl_check(CLBlastSGemmTempBufferSize(CLBlastLayoutRowMajor, a_form, b_form, m, n, k, p->a.offset,
                                                     leading(p->a), p->b.offset, leading(p->b), p->c.offset,
                                                     leading(p->c), &commands, &bytes),
                          "plan a product, in CLBlast"));
    MGPT_TRY(mgi_cl_scratch(queue, FOR_CLBLAST, 1, size_divide_up(bytes, sizeof(float)), &room));
    return mgi_cl_check(CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, a_form, b_form, m, n, k, (float)p->alpha,
                                                   p->a.buffer->handle, p->a.offset, leading(p->a), p->b.buffer->handle,
                                                   p->b.offset, leading(p->b), (float)p->beta, p->c.buffer->handle,
                                                   p->c.offset, leading(p->c), &commands, NULL, room.buffer->handle),
                        "multiply matrices, in CLBlast");
}

mgpt_status mgi_cl_multiply(mgpt_queue *queue, const mgpt_product *product) {
    mgpt_product p = *product;
    if (p.b.dtype == MGPT_BF16) MGPT_TRY(widen(queue, &p.b));
    if (p.b.dtype != MGPT_F32) return mgi_cl_lacks(p.b.dtype);

    /* BLAS has no bias, and CLBlast's product with a vector reads c even when beta is 0. */
    if (mgpt_present(p.bias) || (p.c.rows == 1 && p.beta == 0)) {
        MGPT_TRY(mgi_cl_combine(queue, p.beta, p.beta == 0 ? mgpt_absent() : p.c, 1, p.bias, p.c));
        p.beta = 1;
    }
    return p.c.rows == 1 ? multiply_row(queue, &p) : multiply_matrices(queue, &p);
}
