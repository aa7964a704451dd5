/* The default for training from nothing. No other program has this block. */
#include "models/families/family.h"

const mgi_family mgi_modern = {
    .defaults = {.norm = MGPT_RMS_NORM_NO_GAIN,
                 .qk_norm = MGPT_ON,
                 .rotary_base = 1000,
                 .activation = MGPT_RELU_SQUARED,
                 .head = MGPT_HEAD_OWN},
    .starts_as_identity = true,
};
