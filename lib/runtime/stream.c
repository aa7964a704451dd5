#include "runtime/run.h"

#include <minigpt/random.h>
#include <minigpt/stream.h>
#include <string.h>

/* What a stream's state starts with. Its rings follow. */
typedef struct stream_header {
    uint64_t layout; /* A hash of the rings' shapes. */
    uint64_t position, seen;
} stream_header;

struct mgpt_stream {
    mgpt_stream_view view; /* First, where operations look for it. */
    const mgpt_model *model;
    uint64_t layout;
    size_t fewest_slots;
    size_t most_seen;       /* Where the stream ends, or SIZE_MAX. */
    size_t pending;         /* Rows of the last pass that may be committed. */
    const mgpt_run *writer; /* The run of that pass. */
    size_t place;           /* In the last batch that was checked, to find a stream that is given twice. */
    mgpt_tensor all;        /* Every ring's keys and values, as (lines, MGPT_RING_BLOCK). */
    mgpt_ring rings[];
};

static mgpt_status build(mgpt_stream *self, size_t capacity) {
    const mgpt_model *model = self->model;
    size_t lines = 0;
    self->fewest_slots = self->most_seen = SIZE_MAX;
    for (size_t i = 0; i < model->ring_count; i++) {
        const size_t window = model->rings[i].window ? model->rings[i].window : SIZE_MAX;
        const size_t slots = size_min(window, capacity ? capacity : SIZE_MAX);
        MGPT_REQUIRE(slots < SIZE_MAX, "the model's attention has no window, so its stream needs a capacity");
        MGPT_REQUIRE(slots <= MGPT_MAX_RING_SLOTS,
                     "a stream holds at most %d elements, not %zu; give it a smaller capacity", MGPT_MAX_RING_SLOTS,
                     slots);
        self->rings[i] = (mgpt_ring){.slots = slots, .blocks = size_divide_up(slots, MGPT_RING_BLOCK)};
        lines += 2 * model->rings[i].width * self->rings[i].blocks;
        self->fewest_slots = size_min(self->fewest_slots, slots);
        if (slots < window) self->most_seen = slots;
        self->layout = mgpt_random(mgpt_random(self->layout, slots), model->rings[i].width);
    }
    MGPT_TRY(mgpt_tensor_create(model->context, model->dtype, lines, MGPT_RING_BLOCK, &self->all));
    for (size_t i = 0, line = 0; i < model->ring_count; i++) {
        const size_t count = model->rings[i].width * self->rings[i].blocks;
        self->rings[i].keys = mgpt_rows(self->all, line, count);
        self->rings[i].values = mgpt_rows(self->all, line + count, count);
        line += 2 * count;
    }
    return MGPT_OK;
}

mgpt_status mgpt_stream_create(const mgpt_model *model, size_t capacity, mgpt_stream **stream) {
    MGPT_REQUIRE(model && stream, "model or stream is NULL");
    mgpt_stream *self = mgpt_allocate(model->context, 1, sizeof *self + model->ring_count * sizeof *self->rings);
    if (!self) return MGPT_ERROR_MEMORY;
    self->model = model;
    self->view = (mgpt_stream_view){.rings = self->rings, .ring_count = model->ring_count};
    const mgpt_status status = build(self, capacity);
    if (status == MGPT_OK) *stream = self;
    if (status != MGPT_OK) mgpt_stream_destroy(self);
    return status;
}

void mgpt_stream_destroy(mgpt_stream *stream) {
    if (!stream) return;
    mgpt_buffer_destroy(stream->all.buffer);
    mgpt_free(stream);
}

static mgpt_status check_stream(const mgpt_model *model, const mgpt_stream *stream, size_t index, size_t length) {
    MGPT_REQUIRE(stream && stream->model == model, "stream %zu is NULL, or belongs to another model", index);
    const size_t end = size_add(stream->view.seen, length);
    MGPT_REQUIRE(end <= stream->most_seen, "stream %zu would hold %zu elements, but its capacity is %zu", index, end,
                 stream->most_seen);
    MGPT_REQUIRE(length == 1 || end <= stream->fewest_slots,
                 "%zu rows at once would overrun stream %zu's ring of %zu; give one row at a time", length, index,
                 stream->fewest_slots);
    return MGPT_OK;
}

mgpt_status mgi_check_streams(const mgpt_model *model, const mgpt_batch *batch) {
    for (size_t i = 0; i < batch->sequences; i++)
        MGPT_TRY(check_stream(model, batch->streams[i], i, batch_length(batch)));
    for (size_t i = 0; i < batch->sequences; i++) batch->streams[i]->place = i;
    for (size_t i = 0; i < batch->sequences; i++) {
        MGPT_REQUIRE(batch->streams[i]->place == i, "sequences %zu and %zu have the same stream", i,
                     batch->streams[i]->place);
    }
    return MGPT_OK;
}

void mgi_stream_set_pending(mgpt_stream *stream, const mgpt_run *run, size_t rows) {
    stream->writer = run;
    stream->pending = rows;
}

mgpt_status mgi_check_streams_can_learn(const mgpt_run *run) {
    const mgpt_sequences sequences = run->sequences;
    if (!sequences.streams) return MGPT_OK;
    MGPT_REQUIRE(sequences.length == 1, "a stream learns from one row at a time, not %zu", sequences.length);
    for (size_t i = 0; i < sequences.count; i++) {
        MGPT_REQUIRE(sequences.streams[i]->writer == run && sequences.streams[i]->pending == 1,
                     "stream %zu has changed since mgpt_forward; go backwards before mgpt_stream_advance", i);
    }
    return MGPT_OK;
}

mgpt_status mgpt_stream_advance(mgpt_stream *stream, size_t rows) {
    MGPT_REQUIRE(stream, "stream is NULL");
    MGPT_REQUIRE(rows <= stream->pending, "cannot commit %zu rows: the last forward pass left %zu", rows,
                 stream->pending);
    stream->view.position += rows;
    stream->view.seen += rows;
    stream->pending -= rows;
    return MGPT_OK;
}

uint64_t mgpt_stream_position(const mgpt_stream *stream) { return stream->view.position; }

/* Slots beyond `seen` are never read, so they need no clearing. */
mgpt_status mgpt_stream_reset(mgpt_stream *stream, uint64_t position) {
    MGPT_REQUIRE(stream, "stream is NULL");
    stream->view.position = position;
    stream->view.seen = 0;
    stream->pending = 0;
    return MGPT_OK;
}

mgpt_status mgpt_stream_copy(const mgpt_stream *source, mgpt_stream *target) {
    MGPT_REQUIRE(source && target && source->model == target->model && source->layout == target->layout,
                 "both streams must come from the same model, with the same capacity");
    if (source == target) return MGPT_OK;
    mgpt_view view;
    MGPT_TRY(mgpt_map(source->all, MGPT_READ, &view));
    if (view.data) MGPT_TRY(close_view(view, mgpt_tensor_write(target->all, view.data)));
    target->view.position = source->view.position;
    target->view.seen = source->view.seen;
    target->pending = 0;
    return MGPT_OK;
}

size_t mgpt_stream_state_size(const mgpt_stream *stream) {
    return sizeof(stream_header) + mgpt_dtype_bytes(stream->all.dtype, stream->all.rows * stream->all.cols);
}

mgpt_status mgpt_stream_save(const mgpt_stream *stream, void *state, size_t size) {
    MGPT_REQUIRE(stream && state, "stream or state is NULL");
    MGPT_REQUIRE(size >= mgpt_stream_state_size(stream), "the state takes %zu bytes, not %zu",
                 mgpt_stream_state_size(stream), size);
    const stream_header header = {stream->layout, stream->view.position, stream->view.seen};
    memcpy(state, &header, sizeof header);
    return mgpt_tensor_read(stream->all, (char *)state + sizeof(stream_header));
}

mgpt_status mgpt_stream_restore(mgpt_stream *stream, const void *state, size_t size) {
    MGPT_REQUIRE(stream && state, "stream or state is NULL");
    if (size != mgpt_stream_state_size(stream)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "the state has %zu bytes, but this stream's has %zu", size,
                         mgpt_stream_state_size(stream));
    }
    stream_header header;
    memcpy(&header, state, sizeof header);
    if (header.layout != stream->layout || header.seen > size_min(stream->most_seen, INT64_MAX)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "the state is damaged, or is of a stream with other layers or another capacity");
    }
    MGPT_TRY(mgpt_tensor_write(stream->all, (const char *)state + sizeof header));
    stream->view.position = header.position;
    stream->view.seen = header.seen;
    stream->pending = 0;
    return MGPT_OK;
}
