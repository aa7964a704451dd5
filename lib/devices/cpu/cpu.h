/* What the CPU's kernels need of their device. */
#ifndef MINIGPT_DEVICES_CPU_CPU_H
#define MINIGPT_DEVICES_CPU_CPU_H

#include "devices/cpu/products/microkernel.h"

#include <minigpt/device.h>

/* The operations, compiled for one instruction set. The other members are empty. */
extern const mgpt_device_type mgi_kernels_baseline, mgi_kernels_avx2, mgi_kernels_avx512;

mgpt_status mgi_cpu_multiply_float64(mgpt_queue *queue, const mgpt_product *product);

/* What does a device's products. */
typedef struct mgi_cpu_products {
    const mgi_microkernels *microkernels;
    bool uses_blas; /* If not, the microkernels do those in float32 too. */
} mgi_cpu_products;

/* The device starts with one. */
static inline const mgi_cpu_products *mgi_cpu_products_of(const mgpt_queue *queue) { return queue->device; }

/* Each thread's working memory, and a queue's memory for results that its threads put together. */
enum { MGI_SCRATCH_BYTES = 1152 << 10, MGI_SHARED_BYTES = 128 << 10 };

static inline void *mgi_cpu_shared(const mgpt_queue *queue) { return (char *)queue->handle + MGI_SCRATCH_BYTES; }

/* Does items `first` to `end` − 1 of a job. */
typedef void (*mgi_cpu_work)(const void *job, size_t first, size_t end, void *scratch);

/* How many of the queue's threads are worth using on work that takes as long as adding `cost` elements. */
size_t mgi_cpu_threads_for(const mgpt_queue *queue, size_t cost);

/* Divides `count` items between threads, always in the same way, and waits. It cannot fail. */
mgpt_status mgi_cpu_split(mgpt_queue *queue, size_t count, size_t item_cost, mgi_cpu_work work, const void *job);

#endif
