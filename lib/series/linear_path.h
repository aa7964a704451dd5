/* The linear path: one map from a channel's last `context` values to its next `horizon`, the same for all channels.
 * It is an average of ridge regressions that differ in look-back, centring and penalty. */
#ifndef MINIGPT_SERIES_LINEAR_PATH_H
#define MINIGPT_SERIES_LINEAR_PATH_H

#include "series/scaling.h"

#include <minigpt/tensor.h>

enum { MGI_LOOK_BACKS = 11, MGI_CENTRINGS = 2, MGI_PENALTIES = 6 };

typedef struct mgi_linear_recipe {
    size_t context, horizon;
    size_t shortest;   /* No regression looks back on fewer rows, unless the context is shorter. */
    size_t least_past; /* The real rows that a training window must have before it. */
    double shares[MGI_LOOK_BACKS][MGI_CENTRINGS][MGI_PENALTIES]; /* Each regression's share. They add up to 1. */
} mgi_linear_recipe;

/* Sets the shares by how the regressions of the training rows do on the validation rows. */
mgpt_status mgi_choose_linear_path(mgpt_context *context, const mgi_strands *strands, mgi_linear_recipe *recipe);

/* Fits one part of the rows. `weights` is (context, horizon), and each of its columns adds up to 1. */
mgpt_status mgi_fit_linear_path(mgpt_context *context, const mgi_strands *strands, mgi_part part,
                                const mgi_linear_recipe *recipe, mgpt_tensor weights);

#endif
