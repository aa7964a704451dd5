/* Streams: one sequence's KV caches, a ring buffer for each attention layer. device.h describes their layout. */
#include "core/checks.h"
#include "core/dtype.h"
#include "runtime/run.h"

#include <minigpt/random.h>
#include <minigpt/stream.h>
#include <string.h>

struct mgpt_stream {
    mgpt_stream_view view; /* It comes first, where operations look for it. */
    const mgpt_model *model;
    uint64_t layout;        /* A hash of the rings' shapes. */
    size_t fewest_slots;    /* The size of the smallest ring. */
    size_t most_seen;       /* Where the stream ends, or SIZE_MAX. */
    bool has_wrapped;       /* A pass has overwritten the oldest slot of a ring, even if it was never committed. */
    size_t pending;         /* The rows of the last pass that may be committed. */
    const mgpt_run *writer; /* The run of that pass. */
    size_t place;           /* Its place in the last batch that was checked, to find a stream that is given twice. */
    mgpt_tensor all;        /* Every ring's keys and values, as (lines, MGPT_RING_BLOCK). */
    mgpt_ring rings[];
};

static kv_cache_shape shape_of(const mgpt_model *model, size_t ring) {
    return ((const kv_cache_shape *)model->kv_caches.items)[ring];
}

/* Beside quantized weights, a float32 cache would soon be most of what decoding reads. */
static mgpt_dtype cache_type(const mgpt_model *model) {
    const mgpt_context_options *options = &model->context->options;
    if (options->precision == MGPT_PRECISION_F32 || !options->device->runs_on_host) return model->dtype;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++)
        if (dtype_is_low_precision(model->parameters[p].weight.dtype)) return MGPT_F16;
    return model->dtype;
}

static mgpt_status build(mgpt_stream *self, mgpt_stream_options options) {
    const mgpt_model *model = self->model;
    size_t lines = 0;
    self->fewest_slots = self->most_seen = SIZE_MAX;
    for (size_t i = 0; i < self->view.ring_count; i++) {
        const kv_cache_shape shape = shape_of(model, i);
        const size_t window = shape.window && !options.never_wraps ? shape.window : SIZE_MAX;
        const size_t slots = size_min(window, options.capacity ? options.capacity : SIZE_MAX);
        MGPT_REQUIRE(slots < SIZE_MAX, "the stream needs a capacity, since %s",
                     options.never_wraps ? "it never wraps" : "the model's attention has no window");
        MGPT_REQUIRE(slots <= MGPT_MAX_RING_SLOTS,
                     "a stream holds at most %d elements, not %zu; give it a smaller capacity", MGPT_MAX_RING_SLOTS,
                     slots);
        self->rings[i] = (mgpt_ring){.slots = slots, .blocks = size_divide_up(slots, MGPT_RING_BLOCK)};
        lines = size_add(lines, size_multiply(shape.width, 2 * self->rings[i].blocks));
        self->fewest_slots = size_min(self->fewest_slots, slots);
        if (slots < window) self->most_seen = slots;
        self->layout = mgpt_random(mgpt_random(self->layout, slots), shape.width);
    }
    MGPT_TRY(mgpt_tensor_create(model->context, cache_type(model), lines, MGPT_RING_BLOCK, &self->all));
    for (size_t i = 0, line = 0; i < self->view.ring_count; i++) {
        const size_t count = shape_of(model, i).width * self->rings[i].blocks;
        self->rings[i].keys = mgpt_rows(self->all, line, count);
        self->rings[i].values = mgpt_rows(self->all, line + count, count);
        line += 2 * count;
    }
    return MGPT_OK;
}

mgpt_status mgpt_stream_create_with(const mgpt_model *model, const mgpt_stream_options *options, mgpt_stream **stream) {
    MGPT_REQUIRE(model && stream, "model or stream is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgpt_stream *self = mgpt_allocate(model->context, 1, sizeof *self + model->kv_caches.count * sizeof *self->rings);
    if (!self) return MGPT_ERROR_MEMORY;
    self->model = model;
    self->view = (mgpt_stream_view){.rings = self->rings, .ring_count = model->kv_caches.count};
    const mgpt_status status = build(self, options ? *options : (mgpt_stream_options){0});
    if (status == MGPT_OK) *stream = self;
    if (status != MGPT_OK) mgpt_stream_destroy(self);
    return status;
}

mgpt_status mgpt_stream_create(const mgpt_model *model, size_t capacity, mgpt_stream **stream) {
    return mgpt_stream_create_with(model, &(mgpt_stream_options){.capacity = capacity}, stream);
}

void mgpt_stream_destroy(mgpt_stream *stream) {
    if (!stream) return;
    mgpt_buffer_destroy(stream->all.buffer);
    mgpt_free(stream);
}

/* ---- Passes ---- */

static mgpt_status check_stream(const mgpt_model *model, const mgpt_stream *stream, size_t index, size_t length) {
    MGPT_REQUIRE(stream && stream->model == model, "stream %zu is NULL, or belongs to another model", index);
    const size_t end = size_add(stream->view.seen < SIZE_MAX ? (size_t)stream->view.seen : SIZE_MAX, length);
    MGPT_REQUIRE(end <= stream->most_seen, "stream %zu would hold %zu elements, but its capacity is %zu", index, end,
                 stream->most_seen);
    MGPT_REQUIRE(length == 1 || end <= stream->fewest_slots,
                 "%zu rows at once would overrun stream %zu's ring of %zu; give one row at a time", length, index,
                 stream->fewest_slots);
    return MGPT_OK;
}

mgpt_status mgi_check_streams(const mgpt_model *model, const mgpt_batch *batch) {
    for (size_t i = 0; i < batch->sequences; i++)
        MGPT_TRY(check_stream(model, batch->streams[i], i, sequence_length(batch, i)));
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
    if (stream->view.seen >= stream->fewest_slots) stream->has_wrapped = true;
}

mgpt_status mgi_check_streams_can_learn(const mgpt_run *run) {
    const mgpt_sequences sequences = run->sequences;
    if (!sequences.streams) return MGPT_OK;
    MGPT_REQUIRE(sequences.length == 1, "a stream learns from one row at a time, so the batch needs a `length` of 1");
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
static mgpt_status move_to(mgpt_stream *stream, uint64_t position, uint64_t seen, bool has_wrapped) {
    stream->view.position = position;
    stream->view.seen = seen;
    stream->has_wrapped = has_wrapped;
    stream->pending = 0;
    return MGPT_OK;
}

mgpt_status mgpt_stream_reset(mgpt_stream *stream, uint64_t position) {
    MGPT_REQUIRE(stream, "stream is NULL");
    return move_to(stream, position, 0, false);
}

mgpt_status mgpt_stream_rewind(mgpt_stream *stream, size_t rows) {
    MGPT_REQUIRE(stream, "stream is NULL");
    MGPT_REQUIRE(rows <= stream->view.seen, "cannot rewind %zu rows: the stream has taken %llu", rows,
                 (unsigned long long)stream->view.seen);
    MGPT_REQUIRE(rows == 0 || !stream->has_wrapped,
                 "cannot rewind: the KV cache has wrapped and lost its oldest rows; make the stream with never_wraps");
    return move_to(stream, stream->view.position - rows, stream->view.seen - rows, stream->has_wrapped);
}

/* ---- Copies and states ---- */

/* Copies the first `rows` rows of each head, between keys or values that may differ in their capacity. */
static mgpt_status copy_heads(mgpt_tensor source, mgpt_tensor target, size_t heads, size_t rows) {
    for (size_t head = 0; head < heads && rows > 0; head++) {
        mgpt_view from, to;
        MGPT_TRY(mgpt_map(mgpt_rows(source, head * (source.rows / heads), rows), MGPT_READ, &from));
        mgpt_status status = mgpt_map(mgpt_rows(target, head * (target.rows / heads), rows), MGPT_WRITE, &to);
        if (status == MGPT_OK)
            status = close_view(to, mgpt_convert(source.dtype, from.data, target.dtype, to.data, rows * source.cols));
        MGPT_TRY(close_view(from, status));
    }
    return MGPT_OK;
}

mgpt_status mgpt_stream_copy(const mgpt_stream *source, mgpt_stream *target) {
    MGPT_REQUIRE(source && target && source->model == target->model, "both streams must come from the same model");
    const uint64_t seen = source->view.seen;
    for (size_t i = 0; i < source->view.ring_count; i++) {
        const size_t slots = target->rings[i].slots;
        const bool can_move = !source->has_wrapped && seen <= slots && shape_of(source->model, i).heads > 0;
        MGPT_REQUIRE(seen <= target->most_seen && (slots == source->rings[i].slots || can_move),
                     "a stream that has taken %llu rows into a KV cache of %zu cannot be copied to a capacity of %zu",
                     (unsigned long long)seen, source->rings[i].slots, slots);
    }
    if (source == target) return MGPT_OK;
    for (size_t i = 0; i < source->view.ring_count; i++) {
        const mgpt_ring *from = &source->rings[i], *to = &target->rings[i];
        const kv_cache_shape shape = shape_of(source->model, i);
        const bool is_partial = shape.heads > 0 && seen < from->slots;
        const size_t heads = size_max(shape.heads, 1);
        const size_t blocks = is_partial ? size_divide_up((size_t)seen, MGPT_RING_BLOCK) : from->blocks;
        MGPT_TRY(copy_heads(from->keys, to->keys, heads, blocks * (shape.width / heads)));
        MGPT_TRY(copy_heads(from->values, to->values, heads, blocks * (shape.width / heads)));
    }
    return move_to(target, source->view.position, seen, source->has_wrapped);
}

/* A state is this header and then the rings, in the model's type whatever the cache holds, to suit any device. */
typedef struct state_header {
    uint64_t layout, position, seen;
} state_header;

static size_t elements_of(const mgpt_stream *stream) { return stream->all.rows * stream->all.cols; }

size_t mgpt_stream_state_size(const mgpt_stream *stream) {
    return size_add(sizeof(state_header), mgpt_dtype_bytes(stream->model->dtype, elements_of(stream)));
}

mgpt_status mgpt_stream_save(const mgpt_stream *stream, void *state, size_t size) {
    MGPT_REQUIRE(stream && state, "stream or state is NULL");
    MGPT_REQUIRE(size >= mgpt_stream_state_size(stream), "the state takes %zu bytes, not %zu",
                 mgpt_stream_state_size(stream), size);
    const state_header header = {stream->layout, stream->view.position, stream->view.seen};
    memcpy(state, &header, sizeof header);
    if (elements_of(stream) == 0) return MGPT_OK;
    mgpt_view rings;
    MGPT_TRY(mgpt_map(stream->all, MGPT_READ, &rings));
    return close_view(rings, mgpt_convert(stream->all.dtype, rings.data, stream->model->dtype,
                                          (char *)state + sizeof header, elements_of(stream)));
}

mgpt_status mgpt_stream_restore(mgpt_stream *stream, const void *state, size_t size) {
    MGPT_REQUIRE(stream && state, "stream or state is NULL");
    if (size != mgpt_stream_state_size(stream)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "the state has %zu bytes, but this stream's has %zu", size,
                         mgpt_stream_state_size(stream));
    }
    state_header header;
    memcpy(&header, state, sizeof header);
    const bool ends = stream->most_seen < SIZE_MAX;
    if (header.layout != stream->layout || header.seen > (ends ? stream->most_seen : (uint64_t)INT64_MAX)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "the state is damaged, or is of a stream with other layers or another capacity");
    }
    if (elements_of(stream) > 0) {
        mgpt_view rings;
        MGPT_TRY(mgpt_map(stream->all, MGPT_WRITE, &rings));
        MGPT_TRY(close_view(rings, mgpt_convert(stream->model->dtype, (const char *)state + sizeof header,
                                                stream->all.dtype, rings.data, elements_of(stream))));
    }
    const bool may_have_wrapped = header.seen >= stream->fewest_slots && stream->fewest_slots < stream->most_seen;
    return move_to(stream, header.position, header.seen, may_have_wrapped);
}
