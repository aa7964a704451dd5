#include "data/batcher.h"

#include "core/sizes.h"

#include <minigpt/random.h>
#include <string.h>

mgpt_status mgi_batcher_allocate(mgi_batcher *batcher) {
    mgpt_context *context = batcher->corpus->context;
    const size_t row_width = size_max(batcher->row_context, 1);
    MGPT_REQUIRE((double)batcher->capacity * (double)batcher->length * (double)row_width <= MGPT_MAX_SIZE,
                 "a step of %zu windows of %zu tokens is too large: it may have at most %d tokens", batcher->capacity,
                 batcher->length * row_width, MGPT_MAX_SIZE);
    const size_t rows = batcher->capacity * batcher->length;

    batcher->windows = mgpt_allocate(context, batcher->capacity, 2 * sizeof *batcher->windows);
    batcher->ranks = mgpt_allocate(context, batcher->length + 1, sizeof *batcher->ranks);
    batcher->targets = mgpt_allocate(context, rows, (1 + row_width) * sizeof *batcher->targets);
    batcher->lengths = mgpt_allocate(context, batcher->capacity, sizeof *batcher->lengths);
    if (!batcher->windows || !batcher->ranks || !batcher->targets || !batcher->lengths) return MGPT_ERROR_MEMORY;
    batcher->sorted = batcher->windows + batcher->capacity;
    batcher->inputs = batcher->targets + rows;
    return MGPT_OK;
}

void mgi_batcher_free(mgi_batcher *batcher) {
    mgpt_free(batcher->lengths);
    mgpt_free(batcher->targets);
    mgpt_free(batcher->ranks);
    mgpt_free(batcher->windows);
}

/* ---- Windows ---- */

/* Where a span's first window starts. A prompt that leaves too little room keeps only its end. */
static size_t first_start(const mgi_batcher *batcher, mgi_span span) {
    if (batcher->row_context) return span.scored - 1;
    const size_t completion = span.last - span.scored + 1, half = (batcher->length + 1) / 2;
    const size_t room = completion <= batcher->length ? batcher->length - completion + 1 : 0;
    return span.scored - size_min(span.scored - span.first, size_max(room, half));
}

static size_t count_windows(const mgi_batcher *batcher, mgi_span span) {
    return size_divide_up(span.last - first_start(batcher, span), batcher->length);
}

static mgi_window window_at(const mgi_batcher *batcher, mgi_span span, size_t index) {
    const size_t start = first_start(batcher, span) + index * batcher->length;
    return (mgi_window){span, start, size_min(batcher->length, span.last - start)};
}

/* In a long conversation, a window may lie wholly within a user's turn. */
static bool has_target(const mgi_batcher *batcher, mgi_window window) {
    size_t position = window.start + window.length;
    while (position > window.start && !mgi_is_scored(batcher->corpus, window.span, position)) position--;
    return position > window.start;
}

/* ---- From windows to a batch ---- */

static int32_t id_at(const mgi_batcher *batcher, size_t position) {
    return (int32_t)mgi_packed_at(&batcher->corpus->ids, position);
}

static int32_t target_at(const mgi_batcher *batcher, const mgi_window *window, size_t position) {
    return mgi_is_scored(batcher->corpus, window->span, position) ? id_at(batcher, position) : MGPT_UNSCORED;
}

/* One row for each prediction: the ids before it. */
static void lay_out_rows(mgi_batcher *batcher) {
    int32_t *input = batcher->inputs;
    size_t rows = 0;
    for (const mgi_window *window = batcher->windows; window < batcher->windows + batcher->window_count; window++) {
        for (size_t target = window->start + 1; target <= window->start + window->length; target++) {
            for (size_t back = batcher->row_context; back > 0; back--) {
                *input++ = back <= target - window->span.first ? id_at(batcher, target - back) : batcher->start_token;
            }
            batcher->targets[rows++] = target_at(batcher, window, target);
        }
    }
    batcher->batch = (mgpt_batch){.inputs = batcher->inputs, .targets = batcher->targets, .sequences = rows};
}

/* A counting sort, longest first. */
static void sort_windows(mgi_batcher *batcher) {
    size_t *ranks = batcher->ranks;
    memset(ranks, 0, (batcher->length + 1) * sizeof *ranks);
    for (size_t index = 0; index < batcher->window_count; index++) ranks[batcher->windows[index].length - 1]++;
    for (size_t length = batcher->length; length-- > 0;) ranks[length] += ranks[length + 1];
    /* ranks[length] now counts the windows that are longer than that. */
    for (size_t index = 0; index < batcher->window_count; index++) {
        batcher->sorted[ranks[batcher->windows[index].length]++] = batcher->windows[index];
    }
}

/* The windows follow one another with no padding. Equal lengths are neighbours, so attention takes them at once. */
static void lay_out_sequences(mgi_batcher *batcher) {
    sort_windows(batcher);
    size_t row = 0;
    for (size_t index = 0; index < batcher->window_count; index++) {
        const mgi_window *window = &batcher->sorted[index];
        batcher->lengths[index] = window->length;
        for (size_t at = window->start; at < window->start + window->length; at++, row++) {
            batcher->inputs[row] = id_at(batcher, at);
            batcher->targets[row] = target_at(batcher, window, at + 1);
        }
    }
    const bool all_equal = batcher->lengths[0] == batcher->lengths[batcher->window_count - 1];
    batcher->batch = (mgpt_batch){.inputs = batcher->inputs,
                                  .targets = batcher->targets,
                                  .sequences = batcher->window_count,
                                  .length = all_equal ? batcher->lengths[0] : 0,
                                  .lengths = all_equal ? NULL : batcher->lengths};
}

static void lay_out(mgi_batcher *batcher) {
    if (batcher->row_context) {
        lay_out_rows(batcher);
    } else {
        lay_out_sequences(batcher);
    }
    batcher->window_count = 0;
}

/* ---- Training ---- */

/* Draws are numbered over the whole run. Each pass has its own key, and so its own order. */
static uint64_t key_of_pass(uint64_t key, uint64_t draw, size_t count) { return mgpt_random(key, draw / count); }

/* Each pass cuts the text at a new offset; the count leaves a window's room for that. */
static mgi_window draw_from_text(const mgi_batcher *batcher, uint64_t key, uint64_t draw) {
    const mgi_span span = mgi_span_at(batcher->corpus, MGI_TRAINING_PART, 0);
    const size_t count = size_max(span.last / batcher->length, 2) - 1;
    const uint64_t pass_key = key_of_pass(key, draw, count);
    const size_t offset = (size_t)mgpt_random_below(pass_key, UINT64_MAX, span.last - count * batcher->length + 1);
    const size_t index = mgi_shuffled(pass_key, (size_t)(draw % count), count);
    return (mgi_window){span, offset + index * batcher->length, batcher->length};
}

/* An example that is longer than a window gives one of its windows. */
static mgi_window draw_example(const mgi_batcher *batcher, uint64_t key, uint64_t draw) {
    const size_t count = mgi_span_count(batcher->corpus, MGI_TRAINING_PART);
    const uint64_t pass_key = key_of_pass(key, draw, count);
    const size_t index = mgi_shuffled(pass_key, (size_t)(draw % count), count);
    const mgi_span span = mgi_span_at(batcher->corpus, MGI_TRAINING_PART, index);
    size_t window = (size_t)mgpt_random_below(pass_key, ~draw, count_windows(batcher, span));
    /* The first window always has a target. */
    while (!has_target(batcher, window_at(batcher, span, window))) window--;
    return window_at(batcher, span, window);
}

void mgi_batcher_draw(mgi_batcher *batcher, uint64_t key, uint64_t step) {
    const bool text = batcher->corpus->info.format == MGPT_CORPUS_TEXT;
    for (size_t index = 0; index < batcher->capacity; index++) {
        const uint64_t draw = step * batcher->capacity + index;
        batcher->windows[index] = text ? draw_from_text(batcher, key, draw) : draw_example(batcher, key, draw);
    }
    batcher->window_count = batcher->capacity;
    lay_out(batcher);
}

/* ---- Scoring ---- */

static mgi_span span_of_sweep(const mgi_batcher *batcher, const mgi_sweep *sweep) {
    mgi_span span = mgi_span_at(batcher->corpus, sweep->part, sweep->span);
    if (!sweep->ends_only) return span;
    while (!mgi_is_scored(batcher->corpus, span, span.last)) span.last--;
    span.scored = span.last;
    return span;
}

bool mgi_batcher_next(mgi_batcher *batcher, mgi_sweep *sweep) {
    const size_t spans = mgi_span_count(batcher->corpus, sweep->part);
    for (; sweep->span < spans; sweep->span++) {
        const mgi_span span = span_of_sweep(batcher, sweep);
        const size_t count = count_windows(batcher, span);
        while (sweep->window < count) {
            const mgi_window window = window_at(batcher, span, sweep->window);
            if (!has_target(batcher, window)) {
                sweep->window++;
                continue;
            }
            if (batcher->window_count == batcher->capacity) {
                sweep->share = ((double)sweep->span + (double)sweep->window / (double)count) / (double)spans;
                lay_out(batcher);
                return true;
            }
            batcher->windows[batcher->window_count++] = window;
            sweep->window += sweep->stride;
        }
        sweep->window -= count;
    }
    sweep->share = 1;
    if (batcher->window_count == 0) return false;
    lay_out(batcher);
    return true;
}
