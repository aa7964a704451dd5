/* What the on-line learner knows of one channel's level, changes and errors. It starts as zeros. */
#ifndef MINIGPT_SERIES_CHANNEL_H
#define MINIGPT_SERIES_CHANNEL_H

#include "series/readings.h"

enum { MGI_CHANNEL_LAGS = 400 };

typedef struct mgi_channel {
    mgi_gate gate;
    double level; /* The last reading, or the forecast that stands in for it. */
    double mean;
    double gap;                       /* Rows since a reading was believed. */
    double count;                     /* How many changes have been seen. */
    double variance, recent_variance; /* The variance of the changes, over many rows and over few. */
    double error_variance;
    double changes[MGI_CHANNEL_LAGS]; /* The scaled changes, the newest first. */
} mgi_channel;

/* The usual size of a forecast's error. */
double mgi_channel_deviation(const mgi_channel *self);

/* The error of `forecast`, in units of recent errors. Call it before mgi_channel_take. */
double mgi_channel_score(mgi_channel *self, double reading, double forecast);

/* Moves on by one row. Returns the scaled change to learn from, or NaN. */
double mgi_channel_take(mgi_channel *self, double reading, double forecast);

/* How far the level is from the mean, scaled. */
double mgi_channel_height(const mgi_channel *self);

/* The reading that a scaled change would lead to. */
double mgi_channel_forecast(const mgi_channel *self, double change);

/* Whether no count or variance is negative, as one from a file might be. */
bool mgi_channel_is_sound(const mgi_channel *self);

#endif
