/* A learner in a model file: the blocks, with the optimizer, the rings and the regressions attached. */
#include "series/learner.h"
#include "series/network.h"

static mgpt_status write_file(const mgpt_learner *self, mgpt_file_writer *writer, void *rings, size_t size,
                              const char *path) {
    MGPT_TRY(mgpt_stream_save(self->stream, rings, size));
    MGPT_TRY(mgi_series_put_kind(writer, "learner", self->note));
    MGPT_TRY(mgpt_file_put_training(writer, self->optimizer));
    MGPT_TRY(mgpt_file_put_integer(writer, "series.rows", self->rows));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.stream", rings, size));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.tracks", self->tracks, self->channels * sizeof *self->tracks));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.long_weights", self->long_weights, sizeof self->long_weights));
    return mgpt_file_save(writer, path, NULL);
}

mgpt_status mgpt_learner_save(const mgpt_learner *learner, const char *path) {
    MGPT_REQUIRE(learner && path, "learner and path must not be NULL");
    const size_t size = mgpt_stream_state_size(learner->stream);
    void *rings = mgpt_allocate(mgpt_model_get_info(learner->model).context, size, 1);
    if (!rings) return MGPT_ERROR_MEMORY;
    mgpt_file_writer *writer = NULL;
    mgpt_status status = mgpt_file_writer_create(learner->model, NULL, &writer);
    if (status == MGPT_OK) status = write_file(learner, writer, rings, size, path);
    mgpt_file_writer_destroy(writer);
    mgpt_free(rings);
    return status;
}

static mgpt_status read_file(const mgpt_file *file, mgpt_learner *self) {
    MGPT_TRY(mgi_series_load(file, "learner", &self->model, &self->note));
    const mgpt_model_info network = mgpt_model_get_info(self->model);
    mgpt_bytes tracks;
    MGPT_TRY(mgpt_file_get_bytes(file, "series.tracks", &tracks));
    self->channels = network.output.width;
    if (self->channels > MGPT_MAX_CHANNELS || network.input.width != 2 * self->channels ||
        tracks.size != self->channels * sizeof *self->tracks) {
        return mgi_series_refuse(file, "model");
    }

    mgpt_optimizer_options optimizer = {0};
    MGPT_TRY(mgpt_file_get_optimizer_options(file, &optimizer));
    mgpt_bytes rings;
    MGPT_TRY(mgpt_file_get_bytes(file, "series.stream", &rings));
    /* Each slot of a ring saves at least a key and a value, so a window that the file only claims gets no memory. */
    MGPT_TRY(mgi_learner_equip(self, &optimizer, rings.size / (2 * sizeof(float)) + 1));
    if (rings.size != mgpt_stream_state_size(self->stream)) return mgi_series_refuse(file, "series.stream");
    MGPT_TRY(mgpt_file_restore_training(file, self->model, self->optimizer));
    MGPT_TRY(mgpt_stream_restore(self->stream, rings.data, rings.size));
    MGPT_TRY(mgpt_file_get_integer(file, "series.rows", &self->rows));
    MGPT_TRY(mgi_series_get_reals(file, "series.tracks", false, (double *)self->tracks, tracks.size / sizeof(double)));
    for (size_t c = 0; c < self->channels; c++) {
        if (!mgi_channel_is_sound(&self->tracks[c].channel)) return mgi_series_refuse(file, "series.tracks");
    }
    MGPT_TRY(mgi_series_get_reals(file, "series.long_weights", false, self->long_weights, MGI_CHANNEL_LAGS));
    return self->rows > 0 ? mgi_learner_look_forward(self) : MGPT_OK;
}

mgpt_status mgpt_learner_load(mgpt_context *context, const char *path, mgpt_learner **learner) {
    MGPT_REQUIRE(context && path && learner, "context, path and learner must not be NULL");
    mgpt_file *file = NULL;
    MGPT_TRY(mgpt_file_open(context, path, NULL, &file));
    mgpt_learner *self = mgpt_allocate(context, 1, sizeof *self);
    const mgpt_status status = self ? read_file(file, self) : MGPT_ERROR_MEMORY;
    mgpt_file_destroy(file);
    if (status != MGPT_OK) mgpt_learner_destroy(self);
    *learner = status == MGPT_OK ? self : NULL;
    return status;
}
