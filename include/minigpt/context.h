/* The context: a device, its threads, and the memory of everything made from it. Threads may share one. */
#ifndef MINIGPT_CONTEXT_H
#define MINIGPT_CONTEXT_H

#include <minigpt/status.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_context mgpt_context;
struct mgpt_device_type;
struct mgpt_layer_type;

/** Where the library's own memory comes from; Jansson, utf8proc, PCRE2 and BLAS take theirs from the system. Both
 *  functions may be called from any thread. */
typedef struct mgpt_allocator {
    /** Returns a block that is aligned to 64 bytes, or NULL. `bytes` is a multiple of 64. */
    void *(*allocate)(void *user, size_t bytes);
    void (*release)(void *user, void *memory, size_t bytes); /**< Frees a block, given its original size. */
    void *user;                                              /**< Passed to both functions. */
} mgpt_allocator;

/** What a product of float32 tensors may round, for speed. Its sums and its result are float32 in every case. */
typedef enum mgpt_precision {
    /** Follows the weights. Float32 ones round nothing. Against bfloat16 or quantized ones, activations may be rounded
     *  to bfloat16 or to 8 bits, and the KV cache is float16. */
    MGPT_PRECISION_AUTO,
    MGPT_PRECISION_F32, /**< Rounds no activation and no KV cache, whatever the weights hold. */
    MGPT_PRECISION_BF16 /**< Also rounds float32 operands to bfloat16, in products and in attention. */
} mgpt_precision;

typedef struct mgpt_context_options {
    /** The number of threads, with the caller's; at most 1,024. Default: the cores that this process may use. */
    size_t threads;
    /** The most bytes that may be allocated at once. Default: the machine's memory, or a container's share of it. */
    size_t memory_limit;
    mgpt_allocator allocator;              /**< Where memory comes from. Default: the system's allocator. */
    const struct mgpt_device_type *device; /**< The type of device to run on. Default: the CPU. */
    size_t device_index;                   /**< Which device of that type, counted from 0. */
    /** The CPU's instruction set: "baseline", "avx2", "avx2-vnni", "avx512", "avx512-vnni", "avx512-bf16" or
     *  "neon-dot". Default: $MINIGPT_ISA, or the best there is. */
    const char *isa;
    /** The program's own layer types, which model files may then name. The array must outlive the context. */
    const struct mgpt_layer_type *const *layer_types;
    size_t layer_type_count;  /**< The number of entries in `layer_types`. */
    mgpt_precision precision; /**< The precision that every queue and stream of the context starts with. */
    MGPT_RESERVED;
} mgpt_context_options;

typedef struct mgpt_context_info {
    const char *device;      /**< The name of the device's type, such as "cpu". */
    const char *description; /**< A line for people: the instruction set and BLAS kernel, or the device's name. */
    size_t threads;          /**< The number of threads, with the caller's. */
    bool runs_on_host;       /**< Whether those threads do the arithmetic, as on the CPU. */
    size_t memory_used;      /**< The bytes that are allocated now. */
    size_t memory_peak;      /**< The most bytes that have been allocated at once. */
    size_t memory_limit;     /**< The most bytes that may be allocated at once. */
    const struct mgpt_layer_type *const *layer_types; /**< The program's own layer types, from the options. */
    size_t layer_type_count;                          /**< The number of entries in `layer_types`. */
    mgpt_precision precision;                         /**< The precision that was set in the options. */
    bool has_fast_bf16; /**< Whether MGPT_PRECISION_BF16 is faster here. Elsewhere it works, and gains nothing. */
    MGPT_RESERVED;
} mgpt_context_info;

MGPT_API mgpt_status mgpt_context_create(const mgpt_context_options *options, mgpt_context **context);
MGPT_API void mgpt_context_destroy(mgpt_context *context);
MGPT_API void mgpt_context_get_info(const mgpt_context *context, mgpt_context_info *info);

/** Allocates `count` × `size` zeroed bytes, aligned to 64 and counted against the limit.
 *  @return NULL, with the message set, if it cannot; the caller then returns MGPT_ERROR_MEMORY. */
MGPT_API void *mgpt_allocate(mgpt_context *context, size_t count, size_t size);

/** Moves `memory` (which may be NULL) to a block of a new size; added bytes are zero. On failure it stays valid. */
MGPT_API void *mgpt_reallocate(mgpt_context *context, void *memory, size_t count, size_t size);

/** Frees what mgpt_allocate gave, or what a function says to free with this. */
MGPT_API void mgpt_free(void *memory);

/** Fails, with both figures, unless `bytes` more would fit in the limit. `purpose` starts the message. */
MGPT_API mgpt_status mgpt_check_memory(const mgpt_context *context, size_t bytes, const char *purpose);

typedef mgpt_status (*mgpt_task)(void *user, size_t index);

/** Runs task 0 to `count` − 1 on the context's threads, the caller's among them, and waits. While the threads have
 *  other work, as inside a task, the caller runs them all. Returns the status and message of a task that failed. */
MGPT_API mgpt_status mgpt_parallel(mgpt_context *context, size_t count, mgpt_task task, void *user);

/** Seconds on a clock that never goes back. */
MGPT_API double mgpt_seconds(void);

MGPT_END_DECLS

#endif
