#include "core/tensor.h"

#include "core/context.h"

#include <string.h>

mgpt_status mgi_tensor_borrow(mgpt_context *context, mgpt_dtype dtype, size_t rows, size_t cols, const void *values,
                              mgpt_tensor *tensor) {
    MGPT_REQUIRE(context && tensor, "context or tensor is NULL");
    MGPT_TRY(mgi_check_blocks(dtype, cols));
    const size_t bytes = mgpt_dtype_bytes(dtype, size_max(size_multiply(rows, cols), 1));
    MGPT_REQUIRE(bytes <= PTRDIFF_MAX, "the size of a tensor of %zu by %zu overflows", rows, cols);

    mgpt_buffer *buffer = mgpt_allocate(context, 1, sizeof *buffer);
    if (!buffer) return MGPT_ERROR_MEMORY;
    *buffer = (mgpt_buffer){.context = context, .bytes = bytes, .borrowed = values != NULL};
    const mgpt_status status = context->options.device->create_buffer(context->device, buffer, values);
    if (status != MGPT_OK) {
        mgpt_free(buffer);
        return status;
    }
    *tensor = (mgpt_tensor){.buffer = buffer, .rows = rows, .cols = cols, .stride = cols, .dtype = dtype};
    return MGPT_OK;
}

mgpt_status mgpt_tensor_create(mgpt_context *context, mgpt_dtype dtype, size_t rows, size_t cols, mgpt_tensor *tensor) {
    return mgi_tensor_borrow(context, dtype, rows, cols, NULL, tensor);
}

void mgpt_buffer_destroy(mgpt_buffer *buffer) {
    if (!buffer) return;
    buffer->context->options.device->destroy_buffer(buffer->context->device, buffer);
    mgpt_free(buffer);
}

mgpt_status mgpt_pack_weights(mgpt_tensor weights) {
    MGPT_REQUIRE(tensor_is_sound(&weights), "cannot pack a tensor that is absent or reaches outside its buffer");
    const mgpt_buffer *buffer = weights.buffer;
    const mgpt_device_type *type = buffer->context->options.device;
    const bool is_whole =
        !weights.transposed && mgpt_dtype_bytes(weights.dtype, weights.rows * weights.cols) == buffer->bytes;
    if (!type->pack_weights || !dtype_is_low_precision(weights.dtype) || !is_whole || buffer->borrowed ||
        mgpt_present(buffer->packed))
        return MGPT_OK;
    return type->pack_weights(buffer->context->device, weights);
}

mgpt_status mgpt_map(mgpt_tensor tensor, mgpt_access access, mgpt_view *view) {
    MGPT_REQUIRE(view, "view is NULL");
    *view = (mgpt_view){.tensor = tensor, .access = access};
    MGPT_REQUIRE(mgpt_present(tensor), "cannot map an absent tensor");
    MGPT_REQUIRE(tensor_is_sound(&tensor) && !tensor.transposed,
                 "cannot map a tensor that is transposed or reaches outside its buffer");
    MGPT_REQUIRE(access == MGPT_READ || !tensor.buffer->borrowed, "cannot write to borrowed weights");
    const size_t span = tensor_span(&tensor);
    if (span == 0) return MGPT_OK;
    if (access == MGPT_WRITE && span != tensor.rows * tensor.cols) access = MGPT_READ_WRITE; /* Keeps the gaps. */
    const mgpt_context *context = tensor.buffer->context;
    return context->options.device->map(context->device, tensor.buffer, mgpt_dtype_bytes(tensor.dtype, tensor.offset),
                                        mgpt_dtype_bytes(tensor.dtype, span), access, &view->data);
}

mgpt_status mgpt_unmap(mgpt_view view) {
    if (!view.data) return MGPT_OK;
    const mgpt_context *context = view.tensor.buffer->context;
    return context->options.device->unmap(context->device, view.tensor.buffer, view.data);
}

/* Copies from `source` if it is given, and otherwise to `target`. */
static mgpt_status transfer(mgpt_tensor tensor, const char *source, char *target) {
    MGPT_REQUIRE(source || target, "the host memory is NULL");
    mgpt_view view;
    MGPT_TRY(mgpt_map(tensor, source ? MGPT_WRITE : MGPT_READ, &view));
    if (tensor.stride == tensor.cols) tensor = mgpt_carve(tensor, 0, 1, tensor.rows * tensor.cols);
    const size_t bytes = mgpt_dtype_bytes(tensor.dtype, tensor.cols);
    for (size_t row = 0; view.data && row < tensor.rows; row++) {
        char *mapped = (char *)view.data + mgpt_dtype_bytes(tensor.dtype, row * tensor.stride);
        memcpy(source ? mapped : target + row * bytes, source ? source + row * bytes : mapped, bytes);
    }
    return mgpt_unmap(view);
}

mgpt_status mgpt_tensor_write(mgpt_tensor tensor, const void *source) { return transfer(tensor, source, NULL); }
mgpt_status mgpt_tensor_read(mgpt_tensor tensor, void *target) { return transfer(tensor, NULL, target); }

mgpt_status mgpt_queue_create(mgpt_context *context, size_t threads, mgpt_queue **queue) {
    MGPT_REQUIRE(context && queue, "context or queue is NULL");
    mgpt_queue *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgpt_queue){.context = context,
                         .type = context->options.device,
                         .device = context->device,
                         .threads = size_min(threads ? threads : SIZE_MAX, context->options.threads),
                         .precision = context->options.precision};
    const mgpt_status status = self->type->create_queue(self);
    if (status != MGPT_OK) {
        mgpt_free(self);
        return status;
    }
    *queue = self;
    return MGPT_OK;
}

mgpt_status mgpt_queue_set_precision(mgpt_queue *queue, mgpt_precision precision) {
    MGPT_REQUIRE(queue, "queue is NULL");
    MGPT_TRY(mgi_check_precision(precision));
    queue->precision = precision;
    return MGPT_OK;
}

void mgpt_queue_destroy(mgpt_queue *queue) {
    if (!queue) return;
    queue->type->destroy_queue(queue);
    mgpt_free(queue);
}
