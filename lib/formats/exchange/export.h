/* What the two exports share: which models can go, and their weights a piece at a time. */
#ifndef MINIGPT_FORMATS_EXCHANGE_EXPORT_H
#define MINIGPT_FORMATS_EXCHANGE_EXPORT_H

#include "formats/exchange/pieces.h"
#include <minigpt/exchange.h>

typedef struct mgi_exporter {
    mgpt_context *context;
    mgpt_language_model_info info; /* Its network is `merged`, if there is one. */
    mgpt_model *merged;            /* For a model with LoRA. */
    mgi_piece *pieces;
    size_t count;
    float *values, *scratch; /* Each has room for the largest parameter. */
} mgi_exporter;

/* `format` is for messages. `exporter` starts as zeros, and is cleared by the caller even after a failure. */
mgpt_status mgi_exporter_start(mgi_exporter *exporter, const mgpt_language_model *model, const char *format);
void mgi_exporter_clear(mgi_exporter *exporter);

/* The (rows, cols) values of a piece, with LoRA merged, until the next call. Ask for the pieces in their order. */
mgpt_status mgi_exporter_read(const mgi_exporter *exporter, const mgi_piece *piece, const float **values);

#endif
