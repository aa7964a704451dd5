/* The parts of an on-line learner. Three experts each forecast a channel's next scaled change, and a small regression
 * mixes them. */
#ifndef MINIGPT_SERIES_LEARNER_H
#define MINIGPT_SERIES_LEARNER_H

#include "channel.h"

#include <minigpt/optimizer.h>
#include <minigpt/stream.h>

/* The short regression sees a channel's height, the last change of its neighbours in the row, and its own changes. */
enum { MGPT_NEIGHBOURS = 7, MGPT_SHORT_LAGS = 32, MGPT_FEATURES = 1 + MGPT_NEIGHBOURS + MGPT_SHORT_LAGS };

enum { MGPT_EXPERT_SHORT, MGPT_EXPERT_LONG, MGPT_EXPERT_BLOCKS, MGPT_EXPERTS };

/* Doubles only, so that it is saved as one array. */
typedef struct mgpt_track {
    mgpt_channel channel;
    double features[MGPT_FEATURES], opinions[MGPT_EXPERTS]; /* About the next row. */
    double short_weights[MGPT_FEATURES], short_residual[MGPT_FEATURES], short_gram[MGPT_FEATURES * MGPT_FEATURES];
    double mix_weights[MGPT_EXPERTS], mix_residual[MGPT_EXPERTS], mix_gram[MGPT_EXPERTS * MGPT_EXPERTS];
} mgpt_track;

struct mgpt_learner {
    size_t channels;
    uint64_t rows;
    char *note;
    mgpt_track *tracks;
    double long_weights[MGPT_CHANNEL_LAGS]; /* All channels share them. */
    double *next;

    mgpt_model *model;
    mgpt_stream *stream;
    mgpt_optimizer *optimizer;
    mgpt_run *run;            /* Between pushes it holds the forward pass of the last row, not yet committed. */
    float *inputs;            /* Each channel's height and change. */
    float *outputs, *targets; /* Each channel's next change. */
};

/* Makes the rest of a learner that has its channels, note and model. `capacity` is its stream's. */
mgpt_status mgpt_learner_equip(mgpt_learner *self, const mgpt_optimizer_options *optimizer, size_t capacity);

/* Forecasts the row after the last one. It learns nothing, and so may be repeated. */
mgpt_status mgpt_learner_look_forward(mgpt_learner *self);

#endif
