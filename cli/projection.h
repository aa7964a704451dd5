/* Points of many dimensions, flattened for a picture. */
#ifndef CLI_PROJECTION_H
#define CLI_PROJECTION_H

#include <minigpt/context.h>

/** Gives the coordinates of `count` points, each `width` wide, along their first two principal components, and the
 *  share of the variance that each of the two holds. It overwrites `points`. */
mgpt_status cli_project(mgpt_context *context, double *points, size_t count, size_t width, double *x, double *y,
                        double shares[2]);

#endif
