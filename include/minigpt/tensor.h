/* Device memory (buffers), matrices over it (tensors), and the queues that work on them. */
#ifndef MINIGPT_TENSOR_H
#define MINIGPT_TENSOR_H

#include <minigpt/context.h>

MGPT_BEGIN_DECLS

typedef enum mgpt_dtype {
    MGPT_F32,  /**< What models compute in. */
    MGPT_F64,  /**< What the gradient check computes in. */
    MGPT_I32,  /**< Holds ids. */
    MGPT_BF16, /**< This and the quantized types hold weights that are not being trained. */
    MGPT_F16,  /**< Holds a 16-bit KV cache. Weights are converted from it. */
    MGPT_Q8_0, /**< Quantized in blocks of MGPT_Q8_BLOCK values along a row: a float16 scale, then an int8 for each. */
    MGPT_Q4_0  /**< The same blocks with four bits for each value, laid out as in GGUF. */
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
    mgpt_buffer *buffer;               /**< The memory that holds the elements, or NULL if the tensor is absent. */
    size_t offset, rows, cols, stride; /**< All four count elements, not bytes. */
    mgpt_dtype dtype;                  /**< The type of every element. */
    bool transposed; /**< Element (row, col) is at `offset + col · stride + row`. Only for operands of a product. */
} mgpt_tensor;

/** Makes a zeroed tensor over a new buffer. Free it with `mgpt_buffer_destroy(tensor.buffer)`. */
MGPT_API mgpt_status mgpt_tensor_create(mgpt_context *context, mgpt_dtype dtype, size_t rows, size_t cols,
                                        mgpt_tensor *tensor);
MGPT_API void mgpt_buffer_destroy(mgpt_buffer *buffer);

/** Copy between a tensor and rows that lie one after another in host memory, in the tensor's element type. */
MGPT_API mgpt_status mgpt_tensor_write(mgpt_tensor tensor, const void *source);
MGPT_API mgpt_status mgpt_tensor_read(mgpt_tensor tensor, void *target);

/** Lets the device put weights of low precision in the order in which its products read them fastest, in place. They
 *  read as before, and writing to them undoes it. It does nothing to a part of a buffer, or to one that is borrowed.
 *  No other thread may be using the tensor. A model does this to its own weights. */
MGPT_API mgpt_status mgpt_pack_weights(mgpt_tensor weights);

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
    void *data;         /**< The address of the tensor's first element. */
    mgpt_tensor tensor; /**< The tensor that was mapped, which gives the shape and the stride. */
    mgpt_access access; /**< What the caller said that it would do with the elements. */
} mgpt_view;

/** Brings a tensor to host memory until mgpt_unmap; on the CPU this costs nothing, unless it is packed weights. */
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

/** Runs operations in order, for one thread at a time. Work is also ordered between the queues of one context: an
 *  operation, or mgpt_map, sees the result of every operation whose call has returned, on whichever queue. Calls that
 *  overlap in time must not write what the other reads or writes. */
typedef struct mgpt_queue mgpt_queue;

/** Each operation is split over at most `threads` of the context's threads; 0 means all of them. */
MGPT_API mgpt_status mgpt_queue_create(mgpt_context *context, size_t threads, mgpt_queue **queue);
MGPT_API void mgpt_queue_destroy(mgpt_queue *queue);

/** Sets the precision of the queue's products and attention. A new queue has the context's. */
MGPT_API mgpt_status mgpt_queue_set_precision(mgpt_queue *queue, mgpt_precision precision);

MGPT_END_DECLS

#endif
