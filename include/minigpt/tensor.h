/* Device memory (buffers), matrices over it (tensors), and the queues that work on them. */
#ifndef MINIGPT_TENSOR_H
#define MINIGPT_TENSOR_H

#include <minigpt/context.h>

MGPT_BEGIN_DECLS

typedef enum mgpt_dtype {
    MGPT_F32,
    MGPT_F64,  /**< For the gradient check. */
    MGPT_I32,  /**< Ids. */
    MGPT_BF16, /**< This and Q8_0 hold weights that are not being trained. */
    MGPT_F16,  /**< Only for conversion. */
    MGPT_Q8_0  /**< Blocks of MGPT_Q8_BLOCK values along a row: a float16 scale, then one int8 for each. */
} mgpt_dtype;

enum { MGPT_Q8_BLOCK = 32 };

MGPT_API const char *mgpt_dtype_name(mgpt_dtype dtype);

/** The bytes that `count` elements take, or SIZE_MAX if that overflows. */
MGPT_API size_t mgpt_dtype_bytes(mgpt_dtype dtype, size_t count);

/** Converts `count` real numbers in host memory, at any alignment, rounding to the nearest. */
MGPT_API mgpt_status mgpt_convert(mgpt_dtype from, const void *source, mgpt_dtype to, void *target, size_t count);

typedef struct mgpt_buffer mgpt_buffer;

/** A matrix over a buffer; it owns nothing. Element (row, col) is at `offset + row · stride + col`.
 *  The zero value is the absent tensor. */
typedef struct mgpt_tensor {
    mgpt_buffer *buffer;
    size_t offset, rows, cols, stride;
    mgpt_dtype dtype;
    bool transposed; /**< Element (row, col) is at `offset + col · stride + row`. Only for operands of a product. */
} mgpt_tensor;

/** Makes a zeroed tensor over a new buffer. Free it with `mgpt_buffer_destroy(tensor.buffer)`. */
MGPT_API mgpt_status mgpt_tensor_create(mgpt_context *context, mgpt_dtype dtype, size_t rows, size_t cols,
                                        mgpt_tensor *tensor);
MGPT_API void mgpt_buffer_destroy(mgpt_buffer *buffer);

/** Copy between a tensor and rows that lie one after another in host memory, in the tensor's element type. */
MGPT_API mgpt_status mgpt_tensor_write(mgpt_tensor tensor, const void *source);
MGPT_API mgpt_status mgpt_tensor_read(mgpt_tensor tensor, void *target);

static inline mgpt_tensor mgpt_absent(void) {
    const mgpt_tensor absent = {NULL, 0, 0, 0, 0, MGPT_F32, false};
    return absent;
}

static inline bool mgpt_present(mgpt_tensor tensor) { return tensor.buffer != NULL; }

static inline mgpt_tensor mgpt_rows(mgpt_tensor tensor, size_t first, size_t count) {
    tensor.offset += tensor.transposed ? first : first * tensor.stride;
    tensor.rows = count;
    return tensor;
}

static inline mgpt_tensor mgpt_cols(mgpt_tensor tensor, size_t first, size_t count) {
    tensor.offset += tensor.transposed ? first * tensor.stride : first;
    tensor.cols = count;
    return tensor;
}

static inline mgpt_tensor mgpt_transposed(mgpt_tensor tensor) {
    const size_t rows = tensor.rows;
    tensor.rows = tensor.cols;
    tensor.cols = rows;
    tensor.transposed = !tensor.transposed;
    return tensor;
}

/** A matrix of another shape, with no gaps between its rows, that starts `first` elements into `tensor`. */
static inline mgpt_tensor mgpt_carve(mgpt_tensor tensor, size_t first, size_t rows, size_t cols) {
    tensor.offset += first;
    tensor.rows = rows;
    tensor.cols = tensor.stride = cols;
    return tensor;
}

typedef enum mgpt_access { MGPT_READ = 1, MGPT_WRITE = 2, MGPT_READ_WRITE = 3 } mgpt_access;

/** A tensor in host memory, for arithmetic that no operation covers. */
typedef struct mgpt_view {
    void *data;
    mgpt_tensor tensor;
    mgpt_access access;
} mgpt_view;

/** Brings a tensor to host memory until mgpt_unmap; on the CPU this costs nothing. */
MGPT_API mgpt_status mgpt_map(mgpt_tensor tensor, mgpt_access access, mgpt_view *view);
MGPT_API mgpt_status mgpt_unmap(mgpt_view view);

/** An element of a float32 or float64 view, so that one loop serves training and the gradient check. */
static inline double mgpt_get(mgpt_view view, size_t row, size_t col) {
    const size_t at = row * view.tensor.stride + col;
    return view.tensor.dtype == MGPT_F64 ? ((const double *)view.data)[at] : (double)((const float *)view.data)[at];
}

static inline void mgpt_set(mgpt_view view, size_t row, size_t col, double value) {
    const size_t at = row * view.tensor.stride + col;
    if (view.tensor.dtype == MGPT_F64) {
        ((double *)view.data)[at] = value;
    } else {
        ((float *)view.data)[at] = (float)value;
    }
}

/** Runs operations in order, for one thread at a time. */
typedef struct mgpt_queue mgpt_queue;

/** Each operation is split over at most `threads` of the context's threads; 0 means all of them. */
MGPT_API mgpt_status mgpt_queue_create(mgpt_context *context, size_t threads, mgpt_queue **queue);
MGPT_API void mgpt_queue_destroy(mgpt_queue *queue);

MGPT_END_DECLS

#endif
