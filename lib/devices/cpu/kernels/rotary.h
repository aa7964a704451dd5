/* Rotary positions (RoPE). The angles are kept in double, so that they stay right after 10⁹ positions. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_ROTARY_H
#define MINIGPT_DEVICES_CPU_KERNELS_ROTARY_H

#include "core/operations.h"
#include "devices/cpu/kernels/rows.h"

typedef struct rotary_job {
    mgpt_rotation rotation;
    mgpt_tensor x, y;
    const double *frequencies;
} rotary_job;

/* The cosine and sine of each pair's angle. */
typedef struct angles {
    double cosine[MGPT_MAX_HEAD_SIZE / 2], sine[MGPT_MAX_HEAD_SIZE / 2];
} angles;

static void find_angles(const rotary_job *job, uint64_t position, angles *at) {
    const double turns = job->rotation.backwards ? -(double)position : (double)position;
    for (size_t i = 0; i < job->rotation.head_size / 2; i++) {
        at->cosine[i] = cos(turns * job->frequencies[i]);
        at->sine[i] = sin(turns * job->frequencies[i]);
    }
}

FORMULA void add_angles(angles *restrict at, const angles *restrict step, size_t half) {
    for (size_t i = 0; i < half; i++) {
        const double cosine = at->cosine[i] * step->cosine[i] - at->sine[i] * step->sine[i];
        at->sine[i] = at->sine[i] * step->cosine[i] + at->cosine[i] * step->sine[i];
        at->cosine[i] = cosine;
    }
}

static void rotate_row(const real *x, real *y, size_t cols, size_t half, const real *cosine, const real *sine) {
    for (size_t i = 0; i < half; i += LANES) {
        const vec c = load(cosine + i, half - i), s = load(sine + i, half - i);
        for (size_t at = i; at < cols; at += 2 * half) {
            const vec first = load(x + at, half - i), second = load(x + at + half, half - i);
            store(y + at, first * c - second * s, half - i);
            store(y + at + half, first * s + second * c, half - i);
        }
    }
}

/* Does rows `first` to `end` − 1 of `count` sequences from `sequence` on, which all start at `position`. */
static void rotate_together(const rotary_job *job, size_t sequence, size_t count, uint64_t position, size_t first,
                            size_t end) {
    const size_t half = job->rotation.head_size / 2, length = job->rotation.sequences.length;
    real cosine[MGPT_MAX_HEAD_SIZE / 2], sine[MGPT_MAX_HEAD_SIZE / 2];
    angles at, step;
    find_angles(job, position + first, &at);
    if (end - first > 1) find_angles(job, 1, &step);
    for (size_t t = first; t < end; t++) {
        if (t > first) add_angles(&at, &step, half);
        for (size_t i = 0; i < half; i++) cosine[i] = (real)at.cosine[i], sine[i] = (real)at.sine[i];
        for (size_t r = sequence * length + t; r < (sequence + count) * length; r += length) {
            rotate_row(row_of(&job->x, r), row_of(&job->y, r), job->y.cols, half, cosine, sine);
        }
    }
}

static void rotate_positions(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const rotary_job *job = shared;
    rotate_together(job, 0, job->rotation.sequences.count, 0, first, end);
}

static uint64_t position_of(const rotary_job *job, size_t sequence) {
    return mgpt_view_of_stream(job->rotation.sequences.streams[sequence])->position;
}

/* An item is a row. Texts that are written side by side are often at the same position, and then share its angles. */
static void rotate_streams(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const rotary_job *job = shared;
    const size_t length = job->rotation.sequences.length;
    while (first < end) {
        const size_t sequence = first / length, from = first % length, rows = size_min(length - from, end - first);
        const uint64_t position = position_of(job, sequence);
        size_t count = 1;
        while (length == 1 && sequence + count < end && position_of(job, sequence + count) == position) count++;
        rotate_together(job, sequence, count, position, from, from + rows);
        first += count * rows;
    }
}

static mgpt_status rotate(mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y) {
    double frequencies[MGPT_MAX_HEAD_SIZE / 2];
    mgi_rope_frequencies(rotation, frequencies);
    const rotary_job job = {*rotation, x, y, frequencies};
    const size_t count = rotation->sequences.count, length = rotation->sequences.length;
    return rotation->sequences.streams ? mgi_cpu_split(queue, count * length, y.cols, rotate_streams, &job)
                                       : mgi_cpu_split(queue, length, count * y.cols, rotate_positions, &job);
}

#endif
