#include "series/learner_parts.h"

#include "core/checks.h"
#include "core/sizes.h"
#include "series/regression.h"
#include "series/series_network.h"

#include <minigpt/random.h>
#include <minigpt/trainer.h>

#include <string.h>

enum { TIDY_EVERY = 256, HISTORY_BATCH = 8, HISTORY_PASSES = 4, MAX_HISTORY_STEPS = 2000 };

_Static_assert((int)MGI_FEATURES <= MGI_MAX_REGRESSORS, "the short regression can be solved");

static mgi_regression short_regression(mgi_track *track) {
    return (mgi_regression){MGI_FEATURES,   track->short_weights, track->short_gram,     track->short_residual,
                            .keep = 0.9995, .penalty = 5,         .penalty_growth = 0.25};
}

/* The prior of the mix is an equal share for each expert. */
static mgi_regression mix_regression(mgi_track *track) {
    return (mgi_regression){MGI_EXPERTS,         track->mix_weights, track->mix_gram,
                            track->mix_residual, .keep = 0.999,      .penalty = 2};
}

/* Solving the short regression costs far more than adding a row, and after its first rows one more moves it little. */
static void teach_regressions(mgi_track *track, double target) {
    const double first_rows = 64, solve_every = 32, count = track->channel.count;
    mgi_regression_add(short_regression(track), track->features, target);
    if (count < first_rows || fmod(count, solve_every) == 0) mgi_regression_solve(short_regression(track));
    mgi_regression_add(mix_regression(track), track->opinions, target - mgi_mean(track->opinions, MGI_EXPERTS));
    mgi_regression_solve(mix_regression(track));
}

/* The long filter takes a normalised gradient step, large at first. `changes` are those that led to `target`. */
static void teach_long_filter(mgpt_learner *self, const double *changes, double target) {
    const double rate = fmax(0.03, 100 / (100 + (double)self->rows)) / sqrt((double)self->channels);
    const double error = target - mgi_dot(self->long_weights, changes, MGI_CHANNEL_LAGS - 1);
    const double energy = mgi_dot(changes, changes, MGI_CHANNEL_LAGS - 1) + 30;
    mgi_add_scaled(self->long_weights, rate * error / energy, changes, MGI_CHANNEL_LAGS - 1);
}

/* Gives each channel its reading, and teaches all but the blocks. Returns the row's anomaly score. */
static double take_row(mgpt_learner *self, const double *row) {
    const double time = self->timed_rows == self->rows ? self->time : (double)NAN;
    double anomaly = 0;
    for (size_t c = 0; c < self->channels; c++) {
        mgi_track *track = &self->tracks[c];
        const double deviation = mgi_channel_deviation(&track->channel) * sqrt(1 + track->channel.gap);
        const mgi_habit habit = mgi_cycle_take(&track->cycle, row[c], time, self->step,
                                               fmax(deviation, mgi_departure_deviation(&track->alarms)));
        const mgi_observation seen = {row[c], self->next[c], habit, deviation, self->absent};
        self->alarms[c] = mgi_alarms_take(&track->alarms, seen, self->threshold);
        anomaly = fmax(anomaly, mgi_channel_score(&track->channel, row[c], self->next[c]));
        const double target = mgi_channel_take(&track->channel, row[c], self->next[c]);
        self->targets[c] = (float)target;
        if (self->rows % TIDY_EVERY == 0) {
            mgi_regression_tidy(short_regression(track));
            mgi_regression_tidy(mix_regression(track));
        }
        if (isnan(target)) continue;
        teach_regressions(track, target);
        teach_long_filter(self, track->channel.changes + 1, target);
    }
    self->rows++;
    self->absent = 0;
    return anomaly;
}

static mgpt_batch one_row(const mgpt_learner *self) {
    return (mgpt_batch){.inputs = self->inputs,
                        .targets = self->targets,
                        .sequences = 1,
                        .streams = &self->stream,
                        .nan_is_unscored = true};
}

/* Finishes the pass that forecast this row, now that its targets are known. */
static mgpt_status teach_blocks(mgpt_learner *self) {
    const mgpt_batch batch = one_row(self);
    MGPT_TRY(mgpt_calc_loss(self->run, MGPT_MSE, &batch, NULL));
    MGPT_TRY(mgpt_backward(self->run));
    MGPT_TRY(mgpt_stream_advance(self->stream, 1));
    MGPT_TRY(mgpt_begin_step(self->optimizer, &self->run, 1, NULL));
    return mgpt_update_weights(self->optimizer, self->run);
}

static void gather_inputs(mgpt_learner *self) {
    for (size_t c = 0; c < self->channels; c++) {
        mgi_track *track = &self->tracks[c];
        track->features[0] = mgi_channel_height(&track->channel);
        for (size_t i = 1; i <= MGI_NEIGHBOURS && i < self->channels; i++) {
            track->features[i] = self->tracks[(c + i) % self->channels].channel.changes[0];
        }
        memcpy(track->features + 1 + MGI_NEIGHBOURS, track->channel.changes, MGI_SHORT_LAGS * sizeof(double));
        self->inputs[2 * c] = (float)track->features[0];
        self->inputs[2 * c + 1] = (float)track->channel.changes[0];
    }
}

static void mix_opinions(mgpt_learner *self) {
    for (size_t c = 0; c < self->channels; c++) {
        mgi_track *track = &self->tracks[c];
        track->opinions[MGI_EXPERT_SHORT] = mgi_dot(track->short_weights, track->features, MGI_FEATURES);
        track->opinions[MGI_EXPERT_LONG] = mgi_dot(self->long_weights, track->channel.changes, MGI_CHANNEL_LAGS);
        track->opinions[MGI_EXPERT_BLOCKS] = self->outputs[c];
        const double change =
            mgi_mean(track->opinions, MGI_EXPERTS) + mgi_dot(track->mix_weights, track->opinions, MGI_EXPERTS);
        self->next[c] = mgi_channel_forecast(&track->channel, change);
    }
}

mgpt_status mgi_learner_look_forward(mgpt_learner *self) {
    const mgpt_batch batch = one_row(self);
    gather_inputs(self);
    MGPT_TRY(mgpt_forward(self->run, &batch));
    MGPT_TRY(mgpt_tensor_read(mgpt_run_output(self->run), self->outputs));
    mix_opinions(self);
    return MGPT_OK;
}

mgpt_status mgpt_learner_push(mgpt_learner *learner, const double *row, double *next, double *anomaly) {
    MGPT_REQUIRE(learner, "learner is NULL");
    MGPT_TRY(mgi_check_readings((mgpt_series){row, 1, learner->channels}, 0));
    const double score = take_row(learner, row);
    if (learner->rows > 1) MGPT_TRY(teach_blocks(learner));
    MGPT_TRY(mgi_learner_look_forward(learner));
    if (next) memcpy(next, learner->next, learner->channels * sizeof *next);
    if (anomaly) *anomaly = score;
    return MGPT_OK;
}

static void forget_rows(mgpt_learner *self) {
    self->rows = 0;
    memset(self->tracks, 0, self->channels * sizeof *self->tracks);
    memset(self->long_weights, 0, sizeof self->long_weights);
    for (size_t c = 0; c < self->channels; c++) self->next[c] = NAN;
}

/* Writes down what the blocks would be given for each row of a history, and what they should answer. */
static void record_history(mgpt_learner *self, mgpt_series history, float *inputs, float *targets) {
    const size_t channels = self->channels;
    for (size_t row = 0; row < history.rows; row++) {
        take_row(self, history.values + row * channels);
        gather_inputs(self);
        mix_opinions(self);
        memcpy(inputs + row * 2 * channels, self->inputs, 2 * channels * sizeof *inputs);
        if (row > 0) memcpy(targets + (row - 1) * channels, self->targets, channels * sizeof *targets);
    }
    forget_rows(self);
}

/* On whole sequences the gradient also reaches earlier keys and values, which it cannot do on-line. */
static mgpt_status train_on_sequences(mgpt_learner *self, const mgpt_learner_options *options, const float *inputs,
                                      const float *targets) {
    const size_t rows = options->history_rows - 1;
    const size_t length = size_min(2 * options->window, rows - 1) + 1;
    const size_t steps = size_min(HISTORY_PASSES * rows / HISTORY_BATCH / length + 1, MAX_HISTORY_STEPS);
    const mgpt_trainer_options training = {
        .loss = MGPT_MSE,
        .sequences = HISTORY_BATCH,
        .length = length,
        .optimizer = {.learning_rate = 0.01,
                      .clip_norm = 1,
                      .schedule = {steps / 10, steps, .decay = MGPT_DECAY_LINEAR}},
    };
    mgpt_trainer *trainer = NULL;
    mgpt_status status = mgpt_trainer_create(self->model, &training, &trainer);
    for (size_t step = 0; step < steps && status == MGPT_OK; step++) {
        mgpt_batch batches[HISTORY_BATCH];
        for (size_t i = 0; i < HISTORY_BATCH; i++) {
            const size_t first = (size_t)mgpt_random_below(mgpt_random(options->seed, step), i, rows - length + 1);
            batches[i] = (mgpt_batch){inputs + first * 2 * self->channels, targets + first * self->channels, 1, length,
                                      .nan_is_unscored = true};
        }
        status = mgpt_trainer_step(trainer, batches, HISTORY_BATCH, NULL);
    }
    mgpt_trainer_destroy(trainer);
    return status;
}

static mgpt_status learn_history(mgpt_learner *self, const mgpt_learner_options *options) {
    const mgpt_series history = {options->history, options->history_rows, self->channels};
    MGPT_TRY(mgi_check_readings(history, 0));
    if (history.rows > 1) {
        const size_t cells = history.rows * history.channels;
        float *inputs = mgpt_allocate(mgpt_model_get_info(self->model).context, cells, 3 * sizeof *inputs);
        if (!inputs) return MGPT_ERROR_MEMORY;
        record_history(self, history, inputs, inputs + 2 * cells);
        const mgpt_status status = train_on_sequences(self, options, inputs, inputs + 2 * cells);
        mgpt_free(inputs);
        MGPT_TRY(status);
    }
    for (size_t row = 0; row < history.rows; row++) {
        MGPT_TRY(mgpt_learner_push(self, history.values + row * history.channels, NULL, NULL));
    }
    return MGPT_OK;
}

mgpt_status mgi_learner_equip(mgpt_learner *self, const mgpt_optimizer_options *optimizer, size_t capacity) {
    mgpt_context *context = mgpt_model_get_info(self->model).context;
    self->tracks = mgpt_allocate(context, self->channels, sizeof *self->tracks);
    self->next = mgpt_allocate(context, self->channels, sizeof *self->next);
    self->inputs = mgpt_allocate(context, self->channels, 4 * sizeof *self->inputs);
    self->alarms = mgpt_allocate(context, self->channels, sizeof *self->alarms);
    if (!self->tracks || !self->next || !self->alarms || !self->inputs) return MGPT_ERROR_MEMORY;
    self->outputs = self->inputs + 2 * self->channels;
    self->targets = self->outputs + self->channels;
    forget_rows(self);
    MGPT_TRY(mgpt_optimizer_create(self->model, optimizer, &self->optimizer));
    MGPT_TRY(mgpt_stream_create(self->model, capacity, &self->stream));
    /* One row is too little work to share, and so the results do not depend on the context's threads. */
    return mgpt_run_create(self->model, &(mgpt_run_options){.mode = MGPT_TRAIN, .threads = 1}, &self->run);
}

static mgpt_status build(mgpt_context *context, mgpt_learner_options options, mgpt_learner *self) {
    if (!options.window) options.window = 60;
    const mgi_series_shape shape = {.inputs = 2 * options.channels,
                                    .outputs = options.channels,
                                    .width = options.width ? options.width : 32,
                                    .heads = options.heads ? options.heads : 4,
                                    .blocks = options.blocks ? options.blocks : 2,
                                    .window = options.window};
    const mgpt_optimizer_options optimizer = {
        .learning_rate = options.learning_rate != 0 ? options.learning_rate : 0.0005, .weight_decay = 0.01};
    self->channels = options.channels;
    self->time = NAN;
    MGPT_TRY(mgpt_learner_set_threshold(self, options.threshold));
    self->note = mgi_copy_note(context, options.note);
    if (!self->note) return MGPT_ERROR_MEMORY;
    MGPT_TRY(mgi_series_network(context, shape, options.seed, &self->model));
    MGPT_TRY(mgi_learner_equip(self, &optimizer, 0));
    return options.history_rows ? learn_history(self, &options) : MGPT_OK;
}

mgpt_status mgpt_learner_create(mgpt_context *context, const mgpt_learner_options *options, mgpt_learner **learner) {
    MGPT_REQUIRE(context && options && learner, "context, options and learner must not be NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_TRY(mgi_check_channels(options->channels));
    mgpt_learner *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    const mgpt_status status = build(context, *options, self);
    if (status != MGPT_OK) mgpt_learner_destroy(self);
    *learner = status == MGPT_OK ? self : NULL;
    return status;
}

void mgpt_learner_destroy(mgpt_learner *learner) {
    if (!learner) return;
    mgpt_run_destroy(learner->run);
    mgpt_stream_destroy(learner->stream);
    mgpt_optimizer_destroy(learner->optimizer);
    mgpt_model_destroy(learner->model);
    mgpt_free(learner->inputs);
    mgpt_free(learner->alarms);
    mgpt_free(learner->next);
    mgpt_free(learner->tracks);
    mgpt_free(learner->note);
    mgpt_free(learner);
}

mgpt_status mgpt_learner_set_threshold(mgpt_learner *learner, double threshold) {
    MGPT_REQUIRE(learner, "learner is NULL");
    MGPT_REQUIRE(isgreaterequal(threshold, 0) && threshold <= 1e6, "threshold is %g; it must be from 0 to 1e6",
                 threshold);
    learner->threshold = threshold > 0 ? threshold : MGPT_ANOMALY_THRESHOLD;
    return MGPT_OK;
}

/* The step moves towards each new one by a limited factor, and so settles at their median. */
void mgpt_learner_set_time(mgpt_learner *learner, double time) {
    const double factor = 1.25, most_absent = 1e9;
    const double rows = (double)(learner->rows - learner->timed_rows), elapsed = time - learner->time;
    if (rows > 0 && isfinite(elapsed) && elapsed > 0) {
        const double step = elapsed / rows, usual = learner->step > 0 ? learner->step : step;
        learner->absent = mgi_clamp(round(elapsed / usual) - rows, 0, most_absent);
        learner->step = mgi_clamp(step, usual / factor, usual * factor);
    }
    learner->time = time;
    learner->timed_rows = learner->rows;
}

mgpt_learner_info mgpt_learner_get_info(const mgpt_learner *learner) {
    return (mgpt_learner_info){learner->channels, learner->rows,   learner->next,      learner->note,
                               learner->model,    learner->alarms, learner->threshold, .time = learner->time};
}
