/* The parts of an on-line learner. Three experts each forecast a channel's next scaled change, and a small regression
 * mixes them. */
#ifndef MINIGPT_SERIES_LEARNER_PARTS_H
#define MINIGPT_SERIES_LEARNER_PARTS_H

#include "series/alarms.h"
#include "series/channel.h"
#include "series/cycle.h"

#include <minigpt/optimizer.h>
#include <minigpt/stream.h>

/* The short regression sees a channel's height, the last change of its neighbours in the row, and its own changes. */
enum { MGI_NEIGHBOURS = 7, MGI_SHORT_LAGS = 32, MGI_FEATURES = 1 + MGI_NEIGHBOURS + MGI_SHORT_LAGS };

enum { MGI_EXPERT_SHORT, MGI_EXPERT_LONG, MGI_EXPERT_BLOCKS, MGI_EXPERTS };

/* All that is known of one channel. It holds doubles only, and learner_file.c lists them. */
typedef struct mgi_track {
    mgi_channel channel;
    double features[MGI_FEATURES], opinions[MGI_EXPERTS]; /* What bears on the next row, and each expert's forecast. */
    double short_weights[MGI_FEATURES], short_residual[MGI_FEATURES], short_gram[MGI_FEATURES * MGI_FEATURES];
    double mix_weights[MGI_EXPERTS], mix_residual[MGI_EXPERTS], mix_gram[MGI_EXPERTS * MGI_EXPERTS];
    mgi_alarms alarms;
    mgi_cycle cycle;
} mgi_track;

struct mgpt_learner {
    size_t channels;
    uint64_t rows;
    double threshold;
    double time, step;   /* The time that was last noted, or NaN, and the usual step from row to row, or 0. */
    uint64_t timed_rows; /* The rows that had been pushed by then. */
    double absent;       /* The rows that the times show to be absent, until the next push counts them. */
    char *note;
    mgi_track *tracks;
    double long_weights[MGI_CHANNEL_LAGS]; /* All channels share them. */
    double *next;
    mgpt_alarm *alarms; /* Each channel's, for the last row. */

    mgpt_model *model;
    mgpt_stream *stream;
    mgpt_optimizer *optimizer;
    mgpt_run *run;            /* Between pushes it holds the forward pass of the last row, not yet committed. */
    float *inputs;            /* Each channel's height and change. */
    float *outputs, *targets; /* Each channel's next change. */
};

/* Makes the rest of a learner that has its channels, note and model. `capacity` is its stream's. */
mgpt_status mgi_learner_equip(mgpt_learner *self, const mgpt_optimizer_options *optimizer, size_t capacity);

/* Forecasts the row after the last one. It learns nothing, and so may be repeated. */
mgpt_status mgi_learner_look_forward(mgpt_learner *self);

#endif
