/* A stream is a KV cache: the keys and values of one sequence's past, and its position. One thread uses it at a time.
 *
 * Each attention layer has a ring buffer in it. A forward pass reads the past and may be repeated; only
 * mgpt_stream_advance commits its rows. A pass takes several rows (prefill) while they fit in the rings, and after that
 * one row at a time. On the CPU, a model with bfloat16 or quantized weights has a cache of float16, unless the
 * context's precision is MGPT_PRECISION_F32. */
#ifndef MINIGPT_STREAM_H
#define MINIGPT_STREAM_H

#include <minigpt/model.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_stream_options {
    /** No ring holds more rows than this, and if it is less than a window the stream ends there. With 0, each ring
     *  holds its layer's window, and the stream never ends. */
    size_t capacity;
    /** Every ring holds `capacity` rows, even past its layer's window, and the stream ends there. That costs memory,
     *  but the stream can always be rewound, and can always take several rows at once. */
    bool never_wraps;
    MGPT_RESERVED;
} mgpt_stream_options;

/** The first is short for the second, with only a capacity. */
MGPT_API mgpt_status mgpt_stream_create(const mgpt_model *model, size_t capacity, mgpt_stream **stream);
MGPT_API mgpt_status mgpt_stream_create_with(const mgpt_model *model, const mgpt_stream_options *options,
                                             mgpt_stream **stream);
MGPT_API void mgpt_stream_destroy(mgpt_stream *stream);

/** Commits the first `rows` rows of the last forward pass. To learn from that pass, go backwards first. */
MGPT_API mgpt_status mgpt_stream_advance(mgpt_stream *stream, size_t rows);

/** The position of the next element. */
MGPT_API uint64_t mgpt_stream_position(const mgpt_stream *stream);

/** Forgets the past. The next element has the given position, which is usually 0. */
MGPT_API mgpt_status mgpt_stream_reset(mgpt_stream *stream, uint64_t position);

/** Forgets the last `rows` rows that were committed. It fails once a ring has wrapped. */
MGPT_API mgpt_status mgpt_stream_rewind(mgpt_stream *stream, size_t rows);

/** Copies the rows that are in use, between streams of one model. Their capacities may differ, if no ring has wrapped
 *  and the rows fit. */
MGPT_API mgpt_status mgpt_stream_copy(const mgpt_stream *source, mgpt_stream *target);

/** The whole state as bytes, for a stream of the same layers and capacity on any device. */
MGPT_API size_t mgpt_stream_state_size(const mgpt_stream *stream);
MGPT_API mgpt_status mgpt_stream_save(const mgpt_stream *stream, void *state, size_t size);
MGPT_API mgpt_status mgpt_stream_restore(mgpt_stream *stream, const void *state, size_t size);

MGPT_END_DECLS

#endif
