#include "series/forecaster.h"

/* Sequences that go through the blocks at once: few enough to stay in cache. */
enum { RUN_SEQUENCES = 64 };

mgpt_status mgi_window_batch_init(mgi_window_batch *self, const mgpt_forecaster *forecaster, const mgi_scaled *series,
                                  size_t capacity) {
    mgpt_context *context = mgpt_model_get_info(forecaster->model).context;
    const size_t horizon = forecaster->info.horizon;
    const mgi_patching patching = mgi_patching_for(forecaster->info.context);
    *self = (mgi_window_batch){.forecaster = forecaster, .series = series, .capacity = capacity};
    self->linear = mgpt_allocate(context, capacity * (2 * horizon + patching.count * patching.size), sizeof(float));
    if (!self->linear) return MGPT_ERROR_MEMORY;
    self->corrections = self->linear + capacity * horizon;
    self->patches = self->corrections + capacity * horizon;
    MGPT_TRY(mgpt_queue_create(context, 0, &self->queue));
    MGPT_TRY(mgpt_tensor_create(context, MGPT_F32, capacity, forecaster->info.context, &self->pasts));
    MGPT_TRY(mgpt_tensor_create(context, MGPT_F32, capacity, horizon, &self->futures));
    const mgpt_run_options options = {
        .sequences = size_min(capacity, RUN_SEQUENCES), .length = patching.count, .last_only = true};
    return mgpt_run_create(forecaster->model, &options, &self->run);
}

void mgi_window_batch_release(mgi_window_batch *self) {
    mgpt_run_destroy(self->run);
    mgpt_buffer_destroy(self->futures.buffer);
    mgpt_buffer_destroy(self->pasts.buffer);
    mgpt_queue_destroy(self->queue);
    mgpt_free(self->linear);
}

/* Writes, less `centre`, the `count` values that end `back` rows before a window's origin. The first row stands in for
 * those before it. */
static void copy_past(const mgi_scaled *series, mgi_window window, size_t back, size_t count, double centre,
                      float *target) {
    const double *z = series->values + window.channel * series->rows;
    const size_t absent = back + count > window.origin ? size_min(back + count - window.origin, count) : 0;
    for (size_t i = 0; i < absent; i++) target[i] = (float)(z[0] - centre);
    for (size_t i = absent; i < count; i++) target[i] = (float)(z[window.origin + i - back - count] - centre);
}

static double value_before(const mgi_scaled *series, mgi_window window, size_t back) {
    return series->values[window.channel * series->rows + (window.origin > back ? window.origin - back - 1 : 0)];
}

/* The weights add up to 1, so they may as well be given changes from the last value, which float32 holds well. */
mgpt_status mgi_predict_linear(mgi_window_batch *self, const mgi_window *windows, size_t count) {
    const mgpt_tensor pasts = mgpt_rows(self->pasts, 0, count);
    const mgpt_tensor futures = mgpt_rows(self->futures, 0, count);
    mgpt_view view;
    MGPT_TRY(mgpt_map(pasts, MGPT_WRITE, &view));
    for (size_t i = 0; i < count; i++) {
        copy_past(self->series, windows[i], 0, pasts.cols, value_before(self->series, windows[i], 0),
                  (float *)view.data + i * view.tensor.stride);
    }
    MGPT_TRY(mgpt_unmap(view));
    MGPT_TRY(mgpt_matmul(self->queue, pasts, self->forecaster->linear, futures));
    return mgpt_tensor_read(futures, self->linear);
}

void mgi_cut_patches(mgi_window_batch *self, const mgi_window *windows, size_t count) {
    const mgi_patching patching = mgi_patching_for(self->forecaster->info.context);
    const size_t span = patching.count * patching.size;
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t back = 0; back < span; back++) sum += value_before(self->series, windows[i], back);
        for (size_t back = 0; back < span; back += patching.size) {
            copy_past(self->series, windows[i], back, patching.size, sum / (double)span,
                      self->patches + (i + 1) * span - back - patching.size);
            for (size_t row = back; row < back + patching.size; row++) {
                sum += value_before(self->series, windows[i], span + row) - value_before(self->series, windows[i], row);
            }
        }
    }
}

mgpt_status mgi_predict_corrections(mgi_window_batch *self, const mgi_window *windows, size_t count) {
    const mgi_patching patching = mgi_patching_for(self->forecaster->info.context);
    mgi_cut_patches(self, windows, count);
    for (size_t first = 0; first < count; first += RUN_SEQUENCES) {
        const mgpt_batch examples = {.inputs = self->patches + first * patching.count * patching.size,
                                     .sequences = size_min(count - first, RUN_SEQUENCES),
                                     .length = patching.count};
        MGPT_TRY(mgpt_predict(self->run, &examples, self->corrections + first * self->forecaster->info.horizon));
    }
    return MGPT_OK;
}

mgpt_status mgi_predict_windows(mgi_window_batch *self, const mgi_window *windows, size_t count) {
    MGPT_TRY(mgi_predict_linear(self, windows, count));
    return self->forecaster->info.block_share > 0 ? mgi_predict_corrections(self, windows, count) : MGPT_OK;
}

double mgi_predicted_reading(const mgi_window_batch *self, mgi_window window, size_t index, size_t h, double share) {
    const size_t at = index * self->forecaster->info.horizon + h;
    const double change = self->linear[at] + share * self->corrections[at];
    return self->series->levels[window.channel * self->series->rows + window.origin - 1] +
           change * self->forecaster->scales[window.channel].deviation;
}
