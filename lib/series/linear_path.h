/* The linear path: one map from a channel's last `context` values to its next `horizon`, the same for all channels.
 * It is an average of ridge regressions that differ in look-back, centring and penalty. */
#ifndef MINIGPT_SERIES_LINEAR_PATH_H
#define MINIGPT_SERIES_LINEAR_PATH_H

#include "series/scaling.h"

#include <minigpt/tensor.h>

enum { MGI_LOOK_BACKS = 11, MGI_CENTRINGS = 2, MGI_PENALTIES = 6 };

typedef struct mgi_linear_recipe {
    size_t context, horizon;
    double shares[MGI_LOOK_BACKS][MGI_CENTRINGS][MGI_PENALTIES]; /* Of each regression. They add up to 1. */
} mgi_linear_recipe;

/* Sets the shares by how the regressions of the training rows do on the validation rows. */
mgpt_status mgi_choose_linear_path(mgpt_context *context, const mgi_scaled *series, mgpt_split split,
                                   mgi_linear_recipe *recipe);

/* Fits the first `rows` rows. `weights` is (context, horizon), and each of its columns adds up to 1. */
mgpt_status mgi_fit_linear_path(mgpt_context *context, const mgi_scaled *series, size_t rows,
                                const mgi_linear_recipe *recipe, mgpt_tensor weights);

/* How many forecasts the validation rows could judge if none overlapped. */
static inline double mgi_independent_windows(mgpt_split split, size_t channels, size_t horizon) {
    return (double)split.validation * (double)channels / (double)horizon;
}

#endif
