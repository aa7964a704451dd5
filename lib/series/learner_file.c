/* A learner in a model file: the blocks, with the optimizer, the KV cache and each member of the tracks attached. */
#include "formats/file_struct.h"
#include "series/learner_parts.h"
#include "series/series_file.h"

#include <stdio.h>
#include <string.h>

static const mgpt_setting learner_schema[] = {
    MGI_MEMBER(mgpt_learner, rows, COUNT),  MGI_MEMBER(mgpt_learner, threshold, REAL),
    MGI_MEMBER(mgpt_learner, step, REAL),   MGI_MEMBER(mgpt_learner, timed_rows, COUNT),
    MGI_MEMBER(mgpt_learner, absent, REAL), {0}};

/* A row of the tracks' schema, for a member that is `count` doubles. Its attachment is (channels, count). */
typedef struct track_member {
    mgpt_setting setting;
    size_t count;
} track_member;

#define MEMBER(name)                                                                                                   \
    { MGI_MEMBER(mgi_track, name, REAL), sizeof((mgi_track *)NULL)->name / (sizeof(double)) }

/* Version 0.1.0 wrote one attachment, in which each track is the first VERSION_1_MEMBERS of these, in this order.
 * Members after the first REQUIRED_MEMBERS start as zeros if a file lacks them, and so do the gauges of the cycle. */
enum { VERSION_1_MEMBERS = 20, REQUIRED_MEMBERS = 37 };

static const track_member members[] = {MEMBER(channel.gate.last),
                                       MEMBER(channel.gate.reach),
                                       MEMBER(channel.gate.count),
                                       MEMBER(channel.gate.in_leap),
                                       MEMBER(channel.level),
                                       MEMBER(channel.mean),
                                       MEMBER(channel.gap),
                                       MEMBER(channel.count),
                                       MEMBER(channel.variance),
                                       MEMBER(channel.recent_variance),
                                       MEMBER(channel.error_variance),
                                       MEMBER(channel.changes),
                                       MEMBER(features),
                                       MEMBER(opinions),
                                       MEMBER(short_weights),
                                       MEMBER(short_residual),
                                       MEMBER(short_gram),
                                       MEMBER(mix_weights),
                                       MEMBER(mix_residual),
                                       MEMBER(mix_gram),
                                       MEMBER(alarms.count),
                                       MEMBER(alarms.values),
                                       MEMBER(alarms.means),
                                       MEMBER(alarms.variances),
                                       MEMBER(alarms.highs),
                                       MEMBER(alarms.lows),
                                       MEMBER(alarms.last),
                                       MEMBER(alarms.still),
                                       MEMBER(alarms.longest_still),
                                       MEMBER(alarms.missing),
                                       MEMBER(alarms.longest_missing),
                                       MEMBER(alarms.is_stuck),
                                       MEMBER(alarms.shock_hold),
                                       MEMBER(alarms.event_hold),
                                       MEMBER(alarms.waited),
                                       MEMBER(alarms.before),
                                       MEMBER(alarms.jump),
                                       MEMBER(alarms.repeats),
                                       MEMBER(alarms.last_absence),
                                       MEMBER(alarms.cycle_count),
                                       MEMBER(cycle.means),
                                       MEMBER(cycle.visits),
                                       MEMBER(cycle.last_week),
                                       MEMBER(cycle.slot),
                                       MEMBER(cycle.slot_mean),
                                       MEMBER(cycle.slot_count)};

enum { MEMBERS = sizeof members / sizeof *members, NAME_SIZE = 64 };

static void *member_of(mgi_track *track, const track_member *member) { return (char *)track + member->setting.offset; }

/* `values` has room for all tracks, and `cache` for the stream; the writer reads both when it saves. */
static mgpt_status write_file(const mgpt_learner *self, mgpt_file_writer *writer, double *values, void *cache,
                              const char *path) {
    const size_t cache_size = mgpt_stream_state_size(self->stream);
    MGPT_TRY(mgpt_stream_save(self->stream, cache, cache_size));
    MGPT_TRY(mgi_series_put_kind(writer, "learner", self->note));
    MGPT_TRY(mgpt_file_put_training(writer, self->optimizer));
    MGPT_TRY(mgi_file_put_struct(writer, "series.", learner_schema, self));
    if (isfinite(self->time)) MGPT_TRY(mgpt_file_put_real(writer, "series.time", self->time));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.stream", cache, cache_size));
    MGPT_TRY(mgpt_file_put_bytes(writer, "series.long_weights", self->long_weights, sizeof self->long_weights));
    for (const track_member *member = members; member < members + MEMBERS; member++) {
        char name[NAME_SIZE];
        const size_t size = member->count * sizeof *values;
        snprintf(name, sizeof name, "series.tracks.%s", member->setting.name);
        for (size_t c = 0; c < self->channels; c++)
            memcpy(values + c * member->count, member_of(&self->tracks[c], member), size);
        MGPT_TRY(mgpt_file_put_bytes(writer, name, values, self->channels * size));
        values += self->channels * member->count;
    }
    return mgpt_file_save(writer, path, NULL);
}

mgpt_status mgpt_learner_save(const mgpt_learner *learner, const char *path) {
    MGPT_REQUIRE(learner && path, "learner and path must not be NULL");
    const size_t size = learner->channels * sizeof *learner->tracks;
    double *memory =
        mgpt_allocate(mgpt_model_get_info(learner->model).context, size + mgpt_stream_state_size(learner->stream), 1);
    if (!memory) return MGPT_ERROR_MEMORY;
    mgpt_file_writer *writer = NULL;
    mgpt_status status = mgpt_file_writer_create(learner->model, NULL, &writer);
    if (status == MGPT_OK) status = write_file(learner, writer, memory, memory + size / sizeof *memory, path);
    mgpt_file_writer_destroy(writer);
    mgpt_free(memory);
    return status;
}

/* Reads an attachment that holds `count` members, from `first` on, of one track after another. */
static mgpt_status read_members(const mgpt_file *file, const char *name, const track_member *first, size_t count,
                                double *values, mgpt_learner *self) {
    size_t width = 0;
    for (size_t i = 0; i < count; i++) width += first[i].count;
    MGPT_TRY(mgi_series_get_reals(file, name, false, values, self->channels * width));
    for (size_t i = 0; i < self->channels * count; i++) {
        const track_member *member = &first[i % count];
        memcpy(member_of(&self->tracks[i / count], member), values, member->count * sizeof *values);
        values += member->count;
    }
    return MGPT_OK;
}

static bool lacks_cycle_gauges(const mgpt_file *file, const char *name, size_t channels) {
    mgpt_bytes bytes;
    return mgpt_file_get_bytes(file, name, &bytes) == MGPT_OK &&
           bytes.size == channels * MGI_CYCLE_GAUGE * sizeof(double);
}

static mgpt_status read_tracks(const mgpt_file *file, mgpt_learner *self) {
    double *values = mgpt_allocate(mgpt_file_get_info(file).context, self->channels, sizeof *self->tracks);
    if (!values) return MGPT_ERROR_MEMORY;
    const bool is_version_1 = mgpt_file_has(file, "series.tracks");
    mgpt_status status =
        is_version_1 ? read_members(file, "series.tracks", members, VERSION_1_MEMBERS, values, self) : MGPT_OK;
    for (size_t i = 0; i < MEMBERS && !is_version_1 && status == MGPT_OK; i++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "series.tracks.%s", members[i].setting.name);
        track_member member = members[i];
        if (member.count == MGI_GAUGES && lacks_cycle_gauges(file, name, self->channels))
            member.count = MGI_CYCLE_GAUGE;
        if (i < REQUIRED_MEMBERS || mgpt_file_has(file, name))
            status = read_members(file, name, &member, 1, values, self);
    }
    mgpt_free(values);
    for (size_t c = 0; c < self->channels && status == MGPT_OK; c++) {
        if (!mgi_channel_is_sound(&self->tracks[c].channel) || !mgi_alarms_are_sound(&self->tracks[c].alarms))
            status = mgi_series_refuse(file, "series.tracks");
    }
    return status;
}

static mgpt_status read_file(const mgpt_file *file, mgpt_learner *self) {
    MGPT_TRY(mgi_series_load(file, "learner", &self->model, &self->note));
    const mgpt_model_info network = mgpt_model_get_info(self->model);
    self->channels = network.output.width;
    if (self->channels > MGPT_MAX_CHANNELS || network.input.width != 2 * self->channels ||
        self->channels * sizeof self->tracks->short_gram > mgpt_file_get_info(file).bytes.size) {
        return mgi_series_refuse(file, "model");
    }

    mgpt_optimizer_options optimizer = {0};
    MGPT_TRY(mgpt_file_get_optimizer_options(file, &optimizer));
    mgpt_bytes cache;
    MGPT_TRY(mgpt_file_get_bytes(file, "series.stream", &cache));
    /* Each slot of the KV cache saves at least a key and a value, so a window that the file only claims gets no memory.
     */
    MGPT_TRY(mgi_learner_equip(self, &optimizer, cache.size / (2 * sizeof(float)) + 1));
    if (cache.size != mgpt_stream_state_size(self->stream)) return mgi_series_refuse(file, "series.stream");
    MGPT_TRY(mgpt_file_restore_training(file, self->model, self->optimizer));
    MGPT_TRY(mgpt_stream_restore(self->stream, cache.data, cache.size));
    MGPT_TRY(mgi_file_get_struct(file, "series.", learner_schema, self));
    if (mgpt_learner_set_threshold(self, self->threshold) != MGPT_OK)
        return mgi_series_refuse(file, "series.threshold");
    if (!isgreaterequal(self->absent, 0) || !isfinite(self->step)) return mgi_series_refuse(file, "series.step");
    if (!mgpt_file_has(file, "series.timed_rows")) self->timed_rows = self->rows;
    self->time = NAN;
    if (mgpt_file_has(file, "series.time")) MGPT_TRY(mgpt_file_get_real(file, "series.time", &self->time));
    MGPT_TRY(read_tracks(file, self));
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
