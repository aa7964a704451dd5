/* A forecaster in a model file: the blocks, with the linear path, the scales, the band and the errors attached. */
#include "series/forecaster.h"
#include "series/network.h"

typedef struct field {
    const char *name;
    size_t offset;
} field;

#define FIELD(member)                                                                                                  \
    { "series." #member, offsetof(mgpt_forecaster_info, member) }

static const field counts[] = {FIELD(channels),         FIELD(horizon),    FIELD(context), FIELD(split.train),
                               FIELD(split.validation), FIELD(split.test), {NULL, 0}};
static const field reals[] = {
    FIELD(validation.model), FIELD(validation.linear), FIELD(validation.last_value), FIELD(test.model),
    FIELD(test.linear),      FIELD(test.last_value),   FIELD(block_share),           {NULL, 0}};

static size_t band_size(const mgpt_forecaster *self) { return self->info.channels * self->info.horizon * 2; }

static mgpt_status write_file(const mgpt_forecaster *self, mgpt_file_writer *writer, const char *path) {
    const char *info = (const char *)&self->info;
    MGPT_TRY(mgi_series_put_kind(writer, "forecaster", self->note));
    for (const field *f = counts; f->name; f++) {
        MGPT_TRY(mgpt_file_put_integer(writer, f->name, *(const size_t *)(info + f->offset)));
    }
    for (const field *f = reals; f->name; f++) {
        MGPT_TRY(mgpt_file_put_real(writer, f->name, *(const double *)(info + f->offset)));
    }
    MGPT_TRY(mgpt_file_put_tensor(writer, "series.linear", self->linear));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.scales", self->scales, self->info.channels * sizeof *self->scales));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.band", self->band, band_size(self) * sizeof *self->band));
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

/* Whether the sizes fit the model and each other, and ask for no more memory than the file has bytes. */
static bool is_consistent(const mgpt_forecaster *self, size_t file_size) {
    const mgpt_forecaster_info *info = &self->info;
    const mgpt_model_info network = mgpt_model_get_info(self->model);
    return info->channels >= 1 && info->channels <= MGPT_MAX_CHANNELS && info->context >= 1 &&
           info->context <= MGPT_MAX_SERIES_CONTEXT && info->horizon <= MGPT_MAX_HORIZON &&
           info->horizon == network.output.width && mgi_patching_for(info->context).size == network.input.width &&
           isgreaterequal(info->block_share, 0) && info->block_share <= 1 &&
           (info->context + info->channels) * info->horizon <= file_size / sizeof(float);
}

static mgpt_status read_file(const mgpt_file *file, mgpt_forecaster *self) {
    char *info = (char *)&self->info;
    MGPT_TRY(mgi_series_load(file, "forecaster", &self->model, &self->note));
    for (const field *f = counts; f->name; f++) {
        uint64_t count = 0;
        MGPT_TRY(mgpt_file_get_integer(file, f->name, &count));
        *(size_t *)(info + f->offset) = (size_t)count;
    }
    for (const field *f = reals; f->name; f++)
        MGPT_TRY(mgpt_file_get_real(file, f->name, (double *)(info + f->offset)));
    if (!is_consistent(self, mgpt_file_get_info(file).bytes.size)) return mgi_series_refuse(file, "model");
    MGPT_TRY(mgi_forecaster_equip(mgpt_file_get_info(file).context, self));
    MGPT_TRY(mgpt_file_get_tensor(file, "series.linear", self->linear));
    MGPT_TRY(mgi_series_get_reals(file, "series.scales", false, (double *)self->scales,
                                  self->info.channels * sizeof *self->scales / sizeof(double)));
    for (size_t c = 0; c < self->info.channels; c++) {
        if (self->scales[c].reach < 0 || self->scales[c].deviation < 0) return mgi_series_refuse(file, "series.scales");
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
