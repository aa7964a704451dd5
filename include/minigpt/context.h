/* The context: a device, its threads, and the memory that everything made from it uses. Safe to share between threads.
 */
#ifndef MINIGPT_CONTEXT_H
#define MINIGPT_CONTEXT_H

#include <minigpt/status.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_context mgpt_context;
struct mgpt_device_type;
struct mgpt_layer_type;

/** Where the library's memory comes from. Both functions may be called from any thread. */
typedef struct mgpt_allocator {
    void *(*allocate)(void *user, size_t bytes); /**< Aligned to 64 bytes, or NULL. `bytes` is a multiple of 64. */
    void (*release)(void *user, void *memory, size_t bytes);
    void *user;
} mgpt_allocator;

typedef struct mgpt_context_options {
    size_t threads;                        /**< Default: the cores that this process may use. At most 1,024. */
    size_t memory_limit;                   /**< In bytes. Default: the machine's memory. */
    mgpt_allocator allocator;              /**< Default: the system's. */
    const struct mgpt_device_type *device; /**< Default: the CPU. */
    size_t device_index;                   /**< Which device of that type. */
    /** The CPU's instruction set: "baseline", "avx2" or "avx512". Default: $MINIGPT_ISA, or the best there is. */
    const char *isa;
    /** The program's own layer types, which model files may then name. The array must outlive the context. */
    const struct mgpt_layer_type *const *layer_types;
    size_t layer_type_count;
    MGPT_RESERVED;
} mgpt_context_options;

typedef struct mgpt_context_info {
    const char *device;      /**< "cpu", or the name of another device type. */
    const char *description; /**< For people: the instruction set and BLAS kernel, or the device's name. */
    size_t threads;
    bool runs_on_host;                                /**< Whether the threads are what does the work, as on the CPU. */
    size_t memory_used, memory_peak, memory_limit;    /**< Bytes, in the allocator. */
    const struct mgpt_layer_type *const *layer_types; /**< As in the options. */
    size_t layer_type_count;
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
