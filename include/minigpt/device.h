/* What a device implements. Only those who write a device need this header.
 *
 * Arguments have been checked, results are present, and no tensor is empty. ops.h says what each operation means. */
#ifndef MINIGPT_DEVICE_H
#define MINIGPT_DEVICE_H

#include <minigpt/ops.h>

MGPT_BEGIN_DECLS

struct mgpt_buffer {
    mgpt_context *context;
    size_t bytes;
    void *handle;  /**< The device's own. On the CPU, the address. */
    bool borrowed; /**< The memory is the caller's, and is never written. */
};

struct mgpt_queue {
    mgpt_context *context;
    const struct mgpt_device_type *type;
    void *device;
    size_t threads;
    void *handle; /**< The device's own. */
};

enum { MGPT_RING_BLOCK = 64 };

/** One attention layer's past in one stream. Element n of the stream lies in slot n mod `slots`. Slots are stored in
 *  blocks, transposed, so that vectors run along them: component i of head h in slot s is element
 *  ((h·blocks + s / MGPT_RING_BLOCK)·head_size + i, s mod MGPT_RING_BLOCK). */
typedef struct mgpt_ring {
    mgpt_tensor keys, values; /**< (kv_heads·blocks·head_size, MGPT_RING_BLOCK) */
    size_t slots, blocks;
    uint64_t seen; /**< Elements committed. A call of several rows never wraps: seen + length ≤ slots. */
} mgpt_ring;

MGPT_API mgpt_ring mgpt_stream_ring(const mgpt_stream *stream, size_t ring);

typedef struct mgpt_device_type {
    size_t size; /**< sizeof(mgpt_device_type) */
    const char *name;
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
} mgpt_device_type;

/** The default device. */
MGPT_API const mgpt_device_type *mgpt_cpu_device(void);

MGPT_END_DECLS

#endif
