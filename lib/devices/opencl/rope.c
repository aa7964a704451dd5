/* Rotary positions (RoPE). Few GPUs are quick at doubles, so the host works out the angles, once, in fixed point. */
#include "devices/opencl/queue.h"

#include <math.h>

static mgpt_status add_table(mgpt_queue *queue, const mgpt_rotation *rotation) {
    const size_t half = rotation->head_size / 2;
    double frequencies[MGPT_MAX_HEAD_SIZE / 2];
    mgi_rope_frequencies(rotation, frequencies);
    uint64_t turns[MGPT_MAX_HEAD_SIZE / 2];
    for (size_t i = 0; i < half; i++) {
        const double circles = frequencies[i] / 6.283185307179586;
        turns[i] = (uint64_t)ldexp(circles - floor(circles), 64);
    }
    opencl_queue *self = queue->handle;
    turn_table *table = mgpt_allocate(queue->context, 1, sizeof *table);
    if (!table) return MGPT_ERROR_MEMORY;
    *table = (turn_table){self->turn_tables, *rotation, {.bytes = half * sizeof *turns}};
    const mgpt_status status = mgi_cl_create_buffer(queue->device, &table->buffer, turns);
    if (status == MGPT_OK) self->turn_tables = table;
    if (status != MGPT_OK) mgpt_free(table);
    return status;
}

static bool turns_alike(const mgpt_rotation *a, const mgpt_rotation *b) {
    return a->base == b->base && a->head_size == b->head_size && a->scaling.factor == b->scaling.factor &&
           a->scaling.low_frequency_factor == b->scaling.low_frequency_factor &&
           a->scaling.high_frequency_factor == b->scaling.high_frequency_factor &&
           a->scaling.original_context == b->scaling.original_context;
}

static const turn_table *find_table(const mgpt_queue *queue, const mgpt_rotation *rotation) {
    const turn_table *table = ((const opencl_queue *)queue->handle)->turn_tables;
    while (table && !turns_alike(&table->rotation, rotation)) table = table->next;
    return table;
}

/* The sequences of x all start at `position`. */
static mgpt_status rotate_from(mgpt_queue *queue, const mgpt_rotation *rotation, uint64_t position, mgpt_tensor x,
                               mgpt_tensor y) {
    return mgi_cl_run_elements(queue, "rotate_pairs", y.rows, y.cols / 2,
                               ARGUMENTS(pointer(&find_table(queue, rotation)->buffer), u32(rotation->head_size / 2),
                                         u64(position), u32(rotation->sequences.length),
                                         f32(rotation->backwards ? -1 : 1), matrix(x), matrix(y)));
}

mgpt_status mgi_cl_rotate(mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y) {
    if (!find_table(queue, rotation)) MGPT_TRY(add_table(queue, rotation));
    const mgpt_sequences sequences = rotation->sequences;
    if (!sequences.streams) return rotate_from(queue, rotation, 0, x, y);
    for (size_t i = 0, row = 0; i < sequences.count; i++, row += sequences.length) {
        MGPT_TRY(rotate_from(queue, rotation, mgpt_view_of_stream(sequences.streams[i])->position,
                             mgpt_rows(x, row, sequences.length), mgpt_rows(y, row, sequences.length)));
    }
    return MGPT_OK;
}
