/* What a device implements. Only those who write a device need this header.
 *
 * Arguments have been checked, results are present, and no tensor is empty. ops.h says what each operation means. */
#ifndef MINIGPT_DEVICE_H
#define MINIGPT_DEVICE_H

#include <minigpt/ops.h>

MGPT_BEGIN_DECLS

struct mgpt_buffer {
    mgpt_context *context; /**< The context whose device holds the memory. */
    size_t bytes;          /**< The size of the memory. */
    void *handle;          /**< Belongs to the device. On one that runs on the host, it is the address. */
    bool borrowed;         /**< The memory is the caller's, and is never written. */
    /** The weights that `pack_weights` has reordered, or absent. `map` still gives them in their plain order. */
    mgpt_tensor packed;
};

struct mgpt_queue {
    mgpt_context *context;               /**< The context that the queue was made from. */
    const struct mgpt_device_type *type; /**< The device's functions. */
    void *device;                        /**< What the device's `open` gave. */
    size_t threads;                      /**< The most threads that one operation may use. */
    void *handle;                        /**< Belongs to the device. */
    mgpt_precision precision;            /**< Says what attention may round. A device is free to round less. */
};

enum { MGPT_RING_BLOCK = 64 };

/** The KV cache of one attention layer in one stream, as a ring buffer: element n of the stream lies in slot
 *  n mod `slots`. Slots are stored in blocks, transposed, so that vectors run along them: component i of head h in
 *  slot s is element ((h·blocks + s / MGPT_RING_BLOCK)·head_size + i, s mod MGPT_RING_BLOCK).
 *
 *  A cache wraps only in a call of one row, and only if it has no more slots than the attention's window. */
typedef struct mgpt_ring {
    /** Each is (kv_heads·blocks·head_size, MGPT_RING_BLOCK). On a device that runs on the host they may be float16. */
    mgpt_tensor keys, values;
    size_t slots, blocks; /**< The elements that it holds, and the blocks that those take. */
    uint64_t seen;        /**< The elements committed so far. mgpt_stream_ring fills it in. */
} mgpt_ring;

/** All that an operation knows of a stream. Every mgpt_stream starts with one. */
typedef struct mgpt_stream_view {
    uint64_t position; /**< The position of the next element, for RoPE. */
    uint64_t seen;     /**< The elements committed since the stream was made or reset. */
    mgpt_ring *rings;  /**< One KV cache for each attention layer. */
    size_t ring_count; /**< The length of `rings`. */
} mgpt_stream_view;

static inline const mgpt_stream_view *mgpt_view_of_stream(const mgpt_stream *stream) {
    return (const mgpt_stream_view *)(const void *)stream;
}

/** One of a stream's KV caches. It has no slots if the stream has no such cache. */
MGPT_API mgpt_ring mgpt_stream_ring(const mgpt_stream *stream, size_t ring);

/** An operation may return before its work is done. The device then keeps the order that tensor.h promises: work
 *  starts after all work that was handed over before it, on any queue of the context. */
typedef struct mgpt_device_type {
    size_t size;       /**< Set it to sizeof(mgpt_device_type). Members that a later version adds are then NULL. */
    const char *name;  /**< Names the device in messages and in mgpt_context_info. */
    bool runs_on_host; /**< Whether queues on different threads work at the same time, each on its caller's core. */

    mgpt_status (*open)(mgpt_context *context, const mgpt_context_options *options, void **device);
    void (*close)(void *device);
    const char *(*describe)(const void *device);

    /** Optional. They bracket a thread's work, and nest: the place to set and restore the state of the host. */
    void (*enter)(void *device);
    void (*leave)(void *device);

    /** Sets `handle`. The contents are zero or, for a borrowed buffer, those of `host`, which outlives it. */
    mgpt_status (*create_buffer)(void *device, mgpt_buffer *buffer, const void *host);
    void (*destroy_buffer)(void *device, mgpt_buffer *buffer);
    /** These wait for the work of every queue. `host` stands for `bytes` bytes from `offset`. */
    mgpt_status (*map)(void *device, mgpt_buffer *buffer, size_t offset, size_t bytes, mgpt_access access, void **host);
    mgpt_status (*unmap)(void *device, mgpt_buffer *buffer, void *host);

    mgpt_status (*create_queue)(mgpt_queue *queue);
    void (*destroy_queue)(mgpt_queue *queue);

    mgpt_status (*multiply)(mgpt_queue *queue, const mgpt_product *product);
    mgpt_status (*combine)(mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b, mgpt_tensor y);
    mgpt_status (*clear)(mgpt_queue *queue, mgpt_tensor y);
    mgpt_status (*add_row_sums)(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums);
    mgpt_status (*collect)(mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count,
                           double *sum_of_squares);
    mgpt_status (*activate)(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y);
    mgpt_status (*activate_gradient)(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                     mgpt_tensor dx);
    mgpt_status (*drop)(mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y);
    mgpt_status (*normalize)(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y);
    mgpt_status (*normalize_gradient)(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                      mgpt_tensor dx);
    mgpt_status (*add_gain_gradient)(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                     mgpt_tensor dgain);
    mgpt_status (*rotate)(mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y);
    mgpt_status (*attend)(mgpt_queue *queue, const mgpt_attention *attention);
    mgpt_status (*attend_gradient)(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                   mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv);
    mgpt_status (*gather)(mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y);
    mgpt_status (*scatter_add)(mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable);
    mgpt_status (*score)(mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets, mgpt_tensor losses,
                         mgpt_tensor dy);
    mgpt_status (*apply_adam)(mgpt_queue *queue, const mgpt_adam_update *update);

    /** Optional. It gets a tensor of low precision that fills a buffer which is neither borrowed nor packed. */
    mgpt_status (*pack_weights)(void *device, mgpt_tensor weights);
    /** Optional. Whether MGPT_PRECISION_BF16 makes products faster. */
    bool (*has_fast_bf16)(const void *device);
} mgpt_device_type;

/** The default device. */
MGPT_API const mgpt_device_type *mgpt_cpu_device(void);

/** Every operation as plain loops, in float32 or float64. It is slow: use it to step through a model in a debugger,
 *  and to test another device against. */
MGPT_API const mgpt_device_type *mgpt_reference_device(void);

MGPT_END_DECLS

#endif
