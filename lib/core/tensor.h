/* What the rest of the library needs of tensors, beyond the public functions. */
#ifndef MINIGPT_CORE_TENSOR_H
#define MINIGPT_CORE_TENSOR_H

#include "core/dtype.h"
#include "core/sizes.h"

#include <minigpt/device.h>

/* As mgpt_tensor_create, over the caller's `values`, which are never written. */
mgpt_status mgi_tensor_borrow(mgpt_context *context, mgpt_dtype dtype, size_t rows, size_t cols, const void *values,
                              mgpt_tensor *tensor);

static inline mgpt_status mgi_check_precision(mgpt_precision precision) {
    MGPT_REQUIRE((unsigned)precision <= MGPT_PRECISION_BF16, "precision %d is unknown", (int)precision);
    return MGPT_OK;
}

/* Unmaps a view, and gives `status` or else that of unmapping. */
static inline mgpt_status close_view(mgpt_view view, mgpt_status status) {
    const mgpt_status unmapped = mgpt_unmap(view);
    return status != MGPT_OK ? status : unmapped;
}

/* The elements from a tensor's first to just past its last. */
static inline size_t tensor_span(const mgpt_tensor *tensor) {
    const size_t lines = tensor->transposed ? tensor->cols : tensor->rows;
    const size_t length = tensor->transposed ? tensor->rows : tensor->cols;
    return lines && length ? size_add(size_multiply(lines - 1, tensor->stride), length) : 0;
}

/* Whether a tensor is present, and lies within its buffer with no overlap between its rows. */
static inline bool tensor_is_sound(const mgpt_tensor *tensor) {
    if (!tensor->buffer || tensor->stride < (tensor->transposed ? tensor->rows : tensor->cols)) return false;
    const size_t end = size_add(tensor->offset, tensor_span(tensor));
    if (tensor->dtype == MGPT_F32)
        return end <= tensor->buffer->bytes / sizeof(float); /* Spares the usual case a call. */
    const mgi_element_type *type = mgi_element_type_of(tensor->dtype);
    if (!type || (tensor->offset | tensor->stride | end) % type->block != 0) return false;
    return mgpt_dtype_bytes(tensor->dtype, end) <= tensor->buffer->bytes;
}

#endif
