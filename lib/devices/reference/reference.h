/* The reference device: the mathematics of every operation, as plain loops. The gradient check runs on it, and every
 * faster kernel is tested against it.
 *
 * The loops read elements with `get`, compute in double, and write with `set` or `add`, so each serves float32 and
 * float64 alike. They run at once and on the caller's thread, and so have no use for their queue. */
#ifndef MINIGPT_DEVICES_REFERENCE_REFERENCE_H
#define MINIGPT_DEVICES_REFERENCE_REFERENCE_H

#include "core/dtype.h"
#include "core/operations.h"

#define DECLARE(name, result, parameters, arguments) mgpt_status mgi_reference_##name parameters;
MGI_EACH_OPERATION(DECLARE)
#undef DECLARE

/* Element `index` of a buffer of low precision. */
double mgi_reference_decode(const mgpt_tensor *x, size_t index);

static inline double get(mgpt_tensor x, size_t row, size_t col) {
    const size_t index = x.offset + (x.transposed ? col * x.stride + row : row * x.stride + col);
    if (x.dtype == MGPT_F64) return ((const double *)x.buffer->handle)[index];
    if (x.dtype == MGPT_F32) return ((const float *)x.buffer->handle)[index];
    return mgi_reference_decode(&x, index);
}

static inline void set(mgpt_tensor y, size_t row, size_t col, double value) {
    const size_t index = y.offset + row * y.stride + col;
    if (y.dtype == MGPT_F64) ((double *)y.buffer->handle)[index] = value;
    if (y.dtype == MGPT_F32) ((float *)y.buffer->handle)[index] = (float)value;
    if (y.dtype == MGPT_F16) { /* A 16-bit KV cache saturates where float16 would overflow. */
        const double held = fabs(value) > MGI_LARGEST_F16 ? copysign(MGI_LARGEST_F16, value) : value;
        ((uint16_t *)y.buffer->handle)[index] = f16_from_float((float)held);
    }
}

static inline void add(mgpt_tensor y, size_t row, size_t col, double value) {
    set(y, row, col, get(y, row, col) + value);
}

/* A negative id, such as MGPT_UNSCORED, becomes larger than any table. */
static inline size_t get_id(mgpt_tensor ids, size_t row, size_t col) {
    return (size_t)((const int32_t *)ids.buffer->handle)[ids.offset + row * ids.stride + col];
}

static inline double sigmoid(double x) { return 1 / (1 + exp(-x)); }

#endif
