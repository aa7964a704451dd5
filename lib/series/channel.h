/* What the on-line learner knows of one channel's level, changes and errors. It starts as zeros. */
#ifndef MINIGPT_SERIES_CHANNEL_H
#define MINIGPT_SERIES_CHANNEL_H

#include "readings.h"

enum { MGPT_CHANNEL_LAGS = 400 };

typedef struct mgpt_channel {
    mgpt_gate gate;
    double level; /* The last reading, or the forecast that stands in for it. */
    double mean;
    double gap;                       /* Rows since a reading was believed. */
    double count;                     /* Of changes seen. */
    double variance, recent_variance; /* Of changes. */
    double error_variance;
    double changes[MGPT_CHANNEL_LAGS]; /* Scaled, the newest first. */
} mgpt_channel;

/* The error of `forecast`, in units of recent errors. Call it before mgpt_channel_take. */
double mgpt_channel_score(mgpt_channel *self, double reading, double forecast);

/* Moves on by one row. Returns the scaled change to learn from, or NaN. */
double mgpt_channel_take(mgpt_channel *self, double reading, double forecast);

/* How far the level is from the mean, scaled. */
double mgpt_channel_height(const mgpt_channel *self);

/* The reading that a scaled change would lead to. */
double mgpt_channel_forecast(const mgpt_channel *self, double change);

/* Whether no count or variance is negative, as one from a file might be. */
bool mgpt_channel_is_sound(const mgpt_channel *self);

#endif
