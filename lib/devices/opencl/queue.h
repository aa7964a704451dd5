/* A queue's own kernels and scratch memory, and how an operation launches a kernel. */
#ifndef MINIGPT_DEVICES_OPENCL_QUEUE_H
#define MINIGPT_DEVICES_OPENCL_QUEUE_H

#include "devices/opencl/device.h"

enum { MAX_KERNELS = 32 };

/* The angles of one kind of rotation, as rotate_pairs takes them. */
typedef struct turn_table {
    struct turn_table *next;
    mgpt_rotation rotation; /* Only its base, head size and scaling count. */
    mgpt_buffer buffer;
} turn_table;

typedef enum scratch_use { FOR_KERNELS, FOR_CLBLAST, SCRATCH_USES } scratch_use;

/* A kernel object holds its arguments, so threads cannot share one. Everything here is made at its first use. */
typedef struct opencl_queue {
    struct {
        const char *name;
        cl_kernel object;
    } kernels[MAX_KERNELS];
    mgpt_buffer scratch[SCRATCH_USES];
    turn_table *turn_tables;
} opencl_queue;

mgpt_status mgi_cl_create_queue(mgpt_queue *queue);
void mgi_cl_destroy_queue(mgpt_queue *queue);

/* A float32 tensor that holds anything, and lasts until the next request for the same use. */
mgpt_status mgi_cl_scratch(mgpt_queue *queue, scratch_use use, size_t rows, size_t cols, mgpt_tensor *tensor);

static inline const opencl_program *program_of(const mgpt_queue *queue) {
    return ((const opencl_device *)queue->device)->program;
}

static inline size_t group_size(const mgpt_queue *queue) { return program_of(queue)->side * program_of(queue)->side; }

/* One argument of a kernel, or the three that make a tensor. */
typedef struct argument {
    enum { END, TENSOR, VALUE } kind;
    mgpt_tensor tensor;
    size_t size;
    union {
        cl_uint u32;
        cl_ulong u64;
        cl_float f32;
        cl_mem memory;
    } value;
} argument;

static inline argument matrix(mgpt_tensor tensor) { return (argument){.kind = TENSOR, .tensor = tensor}; }
static inline argument u32(size_t value) { return (argument){VALUE, .size = 4, .value.u32 = (cl_uint)value}; }
static inline argument u64(uint64_t value) { return (argument){VALUE, .size = 8, .value.u64 = value}; }
static inline argument f32(double value) { return (argument){VALUE, .size = 4, .value.f32 = (cl_float)value}; }

static inline argument pointer(const mgpt_buffer *buffer) {
    return (argument){VALUE, .size = sizeof(cl_mem), .value.memory = buffer ? buffer->handle : NULL};
}

#define ARGUMENTS(...) ((const argument[]){__VA_ARGS__, {.kind = END}})

/* These run the kernel `name`, and do not wait. The first gives it `groups` work-groups. The second has an item for
 * each element, and passes the shape before `arguments`. The third has a crew for each row, the items that
 * share it, and passes the crew's size too. */
mgpt_status mgi_cl_run_groups(mgpt_queue *queue, const char *name, size_t groups, const argument *arguments);
mgpt_status mgi_cl_run_elements(mgpt_queue *queue, const char *name, size_t rows, size_t cols,
                                const argument *arguments);
mgpt_status mgi_cl_run_rows(mgpt_queue *queue, const char *name, size_t rows, size_t cols, const argument *arguments);

#endif
