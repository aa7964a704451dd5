/* The GPT for series: a Linear layer in, streaming blocks, and a head that starts at zero. */
#ifndef MINIGPT_SERIES_NETWORK_H
#define MINIGPT_SERIES_NETWORK_H

#include <minigpt/model.h>

typedef struct mgi_series_shape {
    size_t inputs, outputs, width, hidden, heads, blocks, window;
} mgi_series_shape;

mgpt_status mgi_series_network(mgpt_context *context, mgi_series_shape shape, uint64_t seed, mgpt_model **model);

#endif
