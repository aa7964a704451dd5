/* A forecaster in a model file: the blocks, with the linear path, the scales, the band and the errors attached. */
#include "formats/file_struct.h"
#include "series/forecaster_parts.h"
#include "series/series_file.h"

#define INFO(member, kind) MGI_MEMBER(mgpt_forecaster_info, member, kind)

static const mgpt_setting info_schema[] = {INFO(channels, SIZE),
                                           INFO(horizon, SIZE),
                                           INFO(context, SIZE),
                                           INFO(split.train, SIZE),
                                           INFO(split.validation, SIZE),
                                           INFO(split.test, SIZE),
                                           INFO(validation.model, REAL),
                                           INFO(validation.linear, REAL),
                                           INFO(validation.last_value, REAL),
                                           INFO(test.model, REAL),
                                           INFO(test.linear, REAL),
                                           INFO(test.last_value, REAL),
                                           INFO(block_share, REAL),
                                           INFO(series, SIZE),
                                           INFO(season, SIZE),
                                           INFO(level, REAL),
                                           INFO(simple_share, REAL),
                                           {0}};
static const mgpt_setting band_schema[] = {MGI_MEMBER(mgpt_forecaster, spread_factor, REAL), {0}};

static size_t errors_size(const mgpt_forecaster *self) {
    return self->info.channels * sizeof *self->absolute_errors / sizeof(double);
}
static size_t band_size(const mgpt_forecaster *self) { return self->info.channels * self->info.horizon * 2; }

static mgpt_status write_file(const mgpt_forecaster *self, mgpt_file_writer *writer, const char *path) {
    MGPT_TRY(mgi_series_put_kind(writer, "forecaster", self->note));
    MGPT_TRY(mgi_file_put_struct(writer, "series.", info_schema, &self->info));
    MGPT_TRY(mgi_file_put_struct(writer, "series.", band_schema, self));
    MGPT_TRY(mgpt_file_put_tensor(writer, "series.linear", self->linear));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.scales", self->scales, self->info.channels * sizeof *self->scales));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.band", self->band, band_size(self) * sizeof *self->band));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.absolute_errors", self->absolute_errors,
                                 errors_size(self) * sizeof(double)));
    return mgpt_file_save(writer, path, NULL);
}

mgpt_status mgpt_forecaster_save(const mgpt_forecaster *forecaster, const char *path) {
    MGPT_REQUIRE(forecaster && path, "forecaster and path must not be NULL");
    mgpt_file_writer *writer = NULL;
    MGPT_TRY(mgpt_file_writer_create(forecaster->model, NULL, &writer));
    const mgpt_status status = write_file(forecaster, writer, path);
    mgpt_file_writer_destroy(writer);
    return status;
}

static bool is_share(double value) { return isgreaterequal(value, 0) && value <= 1; }

/* Whether the sizes fit the model and each other, and ask for no more memory than the file has bytes. */
static bool is_consistent(const mgpt_forecaster *self, size_t file_size) {
    const mgpt_forecaster_info *info = &self->info;
    const mgpt_model_info network = mgpt_model_get_info(self->model);
    return info->channels >= 1 && info->channels <= MGPT_MAX_CHANNELS && info->context >= 1 &&
           info->context <= MGPT_MAX_SERIES_CONTEXT && info->horizon <= MGPT_MAX_HORIZON &&
           info->horizon == network.output.width && self->patching.size == network.input.width &&
           is_share(info->block_share) && is_share(info->simple_share) && is_share(info->level) && info->level < 1 &&
           info->season <= MGPT_MAX_SERIES_CONTEXT && isfinite(self->spread_factor) && self->spread_factor >= 0 &&
           (info->context + info->channels) * info->horizon <= file_size / sizeof(float);
}

static mgpt_status read_file(const mgpt_file *file, mgpt_forecaster *self) {
    MGPT_TRY(mgi_series_load(file, "forecaster", &self->model, &self->note));
    MGPT_TRY(mgi_file_get_struct(file, "series.", info_schema, &self->info));
    MGPT_TRY(mgi_file_get_struct(file, "series.", band_schema, self));
    /* Version 0.1.0 knew one series, no season and one level. */
    self->info.series = size_max(self->info.series, 1);
    self->info.season = size_max(self->info.season, 1);
    if (self->info.level == 0) self->info.level = MGPT_DEFAULT_LEVEL;
    mgi_choose_patching(self);
    if (!is_consistent(self, mgpt_file_get_info(file).bytes.size)) return mgi_series_refuse(file, "model");
    MGPT_TRY(mgi_forecaster_equip(mgpt_file_get_info(file).context, self));
    MGPT_TRY(mgpt_file_get_tensor(file, "series.linear", self->linear));
    MGPT_TRY(mgi_series_get_reals(file, "series.scales", false, (double *)self->scales,
                                  self->info.channels * sizeof *self->scales / sizeof(double)));
    for (size_t c = 0; c < self->info.channels; c++) {
        if (self->scales[c].reach < 0 || self->scales[c].deviation < 0) return mgi_series_refuse(file, "series.scales");
    }
    if (mgpt_file_has(file, "series.absolute_errors")) {
        MGPT_TRY(mgi_series_get_reals(file, "series.absolute_errors", true, (double *)self->absolute_errors,
                                      errors_size(self)));
    }
    return mgi_series_get_reals(file, "series.band", true, self->band, band_size(self));
}

mgpt_status mgpt_forecaster_load(mgpt_context *context, const char *path, mgpt_forecaster **forecaster) {
    MGPT_REQUIRE(context && path && forecaster, "context, path and forecaster must not be NULL");
    mgpt_file *file = NULL;
    MGPT_TRY(mgpt_file_open(context, path, NULL, &file));
    mgpt_forecaster *self = mgpt_allocate(context, 1, sizeof *self);
    const mgpt_status status = self ? read_file(file, self) : MGPT_ERROR_MEMORY;
    mgpt_file_destroy(file);
    if (status != MGPT_OK) mgpt_forecaster_destroy(self);
    *forecaster = status == MGPT_OK ? self : NULL;
    return status;
}
