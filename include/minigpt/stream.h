/* A stream: the keys and values of one sequence's past, and its position. One thread uses it at a time.
 *
 * A forward pass reads the past and may be repeated; only mgpt_stream_advance commits its rows. A pass takes several
 * rows while they fit in the rings, and after that one row at a time. */
#ifndef MINIGPT_STREAM_H
#define MINIGPT_STREAM_H

#include <minigpt/model.h>

MGPT_BEGIN_DECLS

/** With a `capacity` of 0, each ring holds its layer's window and the stream never ends. Otherwise no ring holds more
 *  than `capacity`, and if that is less than a window the stream ends there. */
MGPT_API mgpt_status mgpt_stream_create(const mgpt_model *model, size_t capacity, mgpt_stream **stream);
MGPT_API void mgpt_stream_destroy(mgpt_stream *stream);

/** Commits the first `rows` rows of the last forward pass. To learn from that pass, go backwards first. */
MGPT_API mgpt_status mgpt_stream_advance(mgpt_stream *stream, size_t rows);

/** The position of the next element. */
MGPT_API uint64_t mgpt_stream_position(const mgpt_stream *stream);

/** Forgets the past. The next element has the given position, which is usually 0. */
MGPT_API mgpt_status mgpt_stream_reset(mgpt_stream *stream, uint64_t position);

/** Both streams must come from the same model, with the same capacity. */
MGPT_API mgpt_status mgpt_stream_copy(const mgpt_stream *source, mgpt_stream *target);

/** The whole state as bytes, for a stream of the same layers and capacity on any device. */
MGPT_API size_t mgpt_stream_state_size(const mgpt_stream *stream);
MGPT_API mgpt_status mgpt_stream_save(const mgpt_stream *stream, void *state, size_t size);
MGPT_API mgpt_status mgpt_stream_restore(mgpt_stream *stream, const void *state, size_t size);

MGPT_END_DECLS

#endif
