#include "series/forecaster_parts.h"
#include "series/regression.h"
#include "series/smoothing.h"

#include <minigpt/random.h>

/* Sequences that go through the blocks at once: few enough to stay in cache. */
enum { RUN_SEQUENCES = 64 };

static mgpt_context *context_of(const mgi_window_batch *self) {
    return mgpt_model_get_info(self->forecaster->model).context;
}

mgpt_status mgi_window_batch_init(mgi_window_batch *self, const mgpt_forecaster *forecaster, const mgi_strands *strands,
                                  size_t capacity) {
    const size_t horizon = forecaster->info.horizon;
    const mgi_patching patching = forecaster->patching;
    self->forecaster = forecaster;
    self->strands = strands;
    self->capacity = capacity;
    mgpt_context *context = context_of(self);
    self->linear = mgpt_allocate(context, capacity * (2 * horizon + patching.count * patching.size), sizeof(float));
    self->simple = mgpt_allocate(context, capacity * 2 * horizon, sizeof(double));
    if (!self->linear || !self->simple) return MGPT_ERROR_MEMORY;
    self->corrections = self->linear + capacity * horizon;
    self->patches = self->corrections + capacity * horizon;
    self->spreads = self->simple + capacity * horizon;
    MGPT_TRY(mgpt_queue_create(context, 0, &self->queue));
    MGPT_TRY(mgpt_tensor_create(context, MGPT_F32, capacity, forecaster->info.context, &self->pasts));
    return mgpt_tensor_create(context, MGPT_F32, capacity, horizon, &self->futures);
}

void mgi_window_batch_release(mgi_window_batch *self) {
    mgpt_run_destroy(self->run);
    mgpt_buffer_destroy(self->futures.buffer);
    mgpt_buffer_destroy(self->pasts.buffer);
    mgpt_queue_destroy(self->queue);
    mgpt_free(self->simple);
    mgpt_free(self->linear);
}

/* Each window of a sample is at a random place in its own stretch: an even stride could fall in step with a season. A
 * part that is shorter than the horizon has one window, of which only the first steps can be scored. */
bool mgi_next_windows(mgi_window_batch *self, mgi_window_walk *walk) {
    self->count = 0;
    while (self->count < self->capacity && walk->strand < self->strands->count) {
        const mgi_strand *strand = &self->strands->items[walk->strand];
        const mgi_rows rows = mgi_rows_of_part(strand, walk->part);
        const size_t length = rows.end - rows.first;
        const size_t origins = length - size_min(self->forecaster->info.horizon, length) + 1;
        const size_t sample = size_max(size_min(origins, walk->most), 1);
        if (length == 0 || walk->taken == sample) {
            walk->strand++;
            walk->taken = 0;
            continue;
        }
        const size_t start = size_share(origins, sample, walk->taken++);
        const size_t end = size_share(origins, sample, walk->taken);
        self->windows[self->count++] =
            (mgi_window){strand, rows.first + start + (size_t)mgpt_random_below(walk->strand, start, end - start)};
    }
    return self->count > 0;
}

/* ---- The linear path and the blocks ---- */

/* Writes the `count` values before `end`, less `centre`. */
static void copy_past(const double *end, size_t count, double centre, float *target) {
    const double *first = end - count;
    for (size_t i = 0; i < count; i++) target[i] = (float)(first[i] - centre);
}

/* The weights add up to 1, so they may as well be given changes from the last value, which float32 holds well. */
mgpt_status mgi_predict_linear(mgi_window_batch *self) {
    const mgpt_tensor pasts = mgpt_rows(self->pasts, 0, self->count);
    const mgpt_tensor futures = mgpt_rows(self->futures, 0, self->count);
    mgpt_view view;
    MGPT_TRY(mgpt_map(pasts, MGPT_WRITE, &view));
    for (size_t i = 0; i < self->count; i++) {
        const double *end = self->windows[i].strand->values + self->windows[i].origin;
        copy_past(end, pasts.cols, end[-1], (float *)view.data + i * view.tensor.stride);
    }
    MGPT_TRY(mgpt_unmap(view));
    MGPT_TRY(mgpt_matmul(self->queue, pasts, self->forecaster->linear, futures));
    return mgpt_tensor_read(futures, self->linear);
}

static double mean_before(const double *end, size_t count) { return mgi_mean(end - count, count); }

void mgi_cut_patches(const mgpt_forecaster *forecaster, mgi_window window, float *patches) {
    const mgi_patching patching = forecaster->patching;
    const double *end = window.strand->values + window.origin - (patching.count - 1) * patching.stride;
    double centre = mean_before(end, patching.span);
    for (size_t t = 0; t < patching.count; t++, end += patching.stride) {
        if (t > 0) {
            const double change = mean_before(end, patching.stride) - mean_before(end - patching.span, patching.stride);
            centre += change * (double)patching.stride / (double)patching.span;
        }
        copy_past(end, patching.size, centre, patches + t * patching.size);
    }
}

mgpt_status mgi_predict_corrections(mgi_window_batch *self) {
    const mgi_patching patching = self->forecaster->patching;
    const size_t horizon = self->forecaster->info.horizon, inputs = patching.count * patching.size;
    const mgpt_run_options options = {
        .sequences = size_min(self->capacity, RUN_SEQUENCES), .length = patching.count, .last_only = true};
    if (!self->run) MGPT_TRY(mgpt_run_create(self->forecaster->model, &options, &self->run));
    for (size_t i = 0; i < self->count; i++)
        mgi_cut_patches(self->forecaster, self->windows[i], self->patches + i * inputs);
    for (size_t first = 0; first < self->count; first += RUN_SEQUENCES) {
        const mgpt_batch examples = {.inputs = self->patches + first * inputs,
                                     .sequences = size_min(self->count - first, RUN_SEQUENCES),
                                     .length = patching.count};
        MGPT_TRY(mgpt_predict(self->run, &examples, self->corrections + first * horizon));
    }
    return MGPT_OK;
}

double mgi_learned_reading(const mgi_window_batch *self, size_t index, size_t h, double block_share) {
    const mgi_window window = self->windows[index];
    const size_t at = index * self->forecaster->info.horizon + h;
    const double change = self->linear[at] + block_share * self->corrections[at];
    return window.strand->levels[window.origin - 1] + change * window.strand->scale.deviation;
}

/* ---- The simple forecast, and the mix ---- */

/* Nothing was learned about a strand whose training rows never moved. */
static double simple_share_of(const mgi_window_batch *self, size_t index) {
    return self->windows[index].strand->scale.deviation > 0 ? self->forecaster->info.simple_share : 1;
}

typedef struct smoothing_task {
    mgi_window_batch *batch;
    bool needs_all;
} smoothing_task;

static mgpt_status smooth_window(void *user, size_t index) {
    const smoothing_task *task = user;
    mgi_window_batch *self = task->batch;
    if (!task->needs_all && simple_share_of(self, index) == 0) return MGPT_OK;
    const mgi_window window = self->windows[index];
    const size_t season = self->forecaster->info.season, horizon = self->forecaster->info.horizon;
    /* The rows of a gap before the origin come on top of the usual ones, less whole seasons of a very long gap. */
    const size_t usual = mgi_smoothing_rows(season);
    size_t gap = 0;
    while (gap + 1 < window.origin && isnan(mgi_strand_reading(window.strand, window.origin - 1 - gap))) gap++;
    const size_t skipped = (gap - size_min(gap, usual)) / season * season;
    size_t rows = size_min(usual + gap, window.origin) - skipped;
    double *y = mgpt_allocate(context_of(self), rows, 2 * sizeof *y);
    if (!y) return MGPT_ERROR_MEMORY;
    mgi_copy_recent(window.strand, window.origin - skipped, season, &rows, y);
    /* If a gap fills all the rows that were kept, the reading before it is all that there is to go on. */
    if (gap + 1 == window.origin && isnan(y[0])) y[0] = window.strand->levels[0];
    const mgpt_status status = mgi_smooth(context_of(self), y, rows, season, horizon, self->simple + index * horizon,
                                          self->spreads + index * horizon);
    mgpt_free(y);
    return status;
}

mgpt_status mgi_predict_windows(mgi_window_batch *self, bool needs_simple) {
    MGPT_TRY(mgi_predict_linear(self));
    if (self->forecaster->info.block_share > 0) MGPT_TRY(mgi_predict_corrections(self));
    return mgpt_parallel(context_of(self), self->count, smooth_window, &(smoothing_task){self, needs_simple});
}

/* What one phase of the season has held lately. */
typedef struct phase_tally {
    double rows, zeros, others; /* The rest of its rows are missing. */
} phase_tally;

/* Counts the phase of step `h` over the last eight seasons. */
static phase_tally tally_phase(mgi_window window, size_t season, size_t h) {
    phase_tally tally = {0};
    for (size_t back = season - h % season; back <= size_min(window.origin, 8 * season); back += season) {
        const double reading = mgi_strand_reading(window.strand, window.origin - back);
        tally.rows++;
        tally.zeros += reading == 0;
        tally.others += islessgreater(reading, 0);
    }
    return tally;
}

/* Whether it is unlikely that any phase of the season would miss, in so many rows, what a `share` of rows has. */
static bool is_beyond_chance(double share, double rows, size_t season) {
    return (double)season * pow(1 - share, rows) < 0.05;
}

bool mgi_is_closed(mgi_window window, size_t season, size_t h) {
    const phase_tally own = tally_phase(window, season, h);
    if (own.others > 0 || own.zeros < 2) return false;
    double rows = 0, sales = 0, open_rows = 0;
    for (size_t phase = 0; phase < season; phase++) {
        const phase_tally tally = tally_phase(window, season, phase);
        rows += tally.zeros + tally.others;
        sales += tally.others;
        if (tally.others > 0) open_rows += tally.zeros + tally.others;
    }
    /* Where sales are rare, or the open phases have zeros too, some phase may have had none by chance. */
    return 4 * sales >= rows && is_beyond_chance(sales / open_rows, own.zeros, season);
}

bool mgi_is_unreported(mgi_window window, size_t season, size_t h) {
    const phase_tally own = tally_phase(window, season, h);
    if (season < 2 || own.zeros + own.others > 0) return false;
    double readings = 0, open_rows = 0, open_phases = 0;
    for (size_t phase = 0; phase < season; phase++) {
        const phase_tally tally = tally_phase(window, season, phase);
        readings += tally.zeros + tally.others;
        if (tally.zeros + tally.others > 0) open_rows += tally.rows, open_phases++;
    }
    /* A few seasons are enough only if all their readings keep to one phase, as those of a Saturday market do. */
    if (own.rows < 4) return open_phases == 1 && readings >= 2 && readings == open_rows;
    return readings == 0 || is_beyond_chance(readings / open_rows, own.rows, season);
}

double mgi_predicted_reading(const mgi_window_batch *self, size_t index, size_t h) {
    const mgpt_forecaster_info *info = &self->forecaster->info;
    const mgi_window window = self->windows[index];
    const double share = simple_share_of(self, index);
    double reading = mgi_learned_reading(self, index, h, info->block_share);
    if (share > 0) {
        const double simple = self->simple[index * info->horizon + h];
        reading = share < 1 ? reading + share * (simple - reading) : simple;
    }
    const bool stays_positive = window.strand->first_negative >= window.origin;
    return (stays_positive && isless(reading, 0)) || mgi_is_closed(window, info->season, h) ? 0 : reading;
}
