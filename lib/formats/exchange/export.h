/* What the exports share: which models can go, and their weights a tensor at a time. */
#ifndef MINIGPT_FORMATS_EXCHANGE_EXPORT_H
#define MINIGPT_FORMATS_EXCHANGE_EXPORT_H

#include "core/json.h"
#include "formats/exchange/mapping.h"

#include <minigpt/exchange.h>

typedef struct mgi_exporter {
    mgpt_context *context;
    const mgpt_language_model *model;
    mgpt_language_model_info info;
    mgpt_tokenizer_info tokenizer;
    mgpt_gpt_options gpt; /* The model as the other program will have it: no adapters, and all its family's biases. */
    mgpt_dtype quantization;
    const mgpt_output_rules *rules; /* May be NULL. */
    mgi_mapping mapping;
    float *values, *scratch; /* Each has room for the largest parameter. */
} mgi_exporter;

/* Fails unless other programs have this model. `format` is for messages. `exporter` starts as zeros, and is cleared by
 * the caller even after a failure. */
mgpt_status mgi_exporter_start(mgi_exporter *exporter, const mgpt_language_model *model, const char *format,
                               const mgpt_export_options *options);
void mgi_exporter_clear(mgi_exporter *exporter);

/* Makes room for mgi_exporter_read. */
mgpt_status mgi_exporter_prepare_weights(mgi_exporter *exporter);

/* The (rows, cols) values of a tensor, with its adapter merged, which the caller may change until the next call. Ask in
 * the mapping's order. */
mgpt_status mgi_exporter_read(const mgi_exporter *exporter, const mgi_mapped_tensor *tensor, float **values);

/* Sets the keys of tokenizer_config.json: the special tokens and the chat template. */
mgpt_status mgi_describe_tokenizer(const mgi_exporter *exporter, json_t *config);

/* The token that other programs should take to start a text, or MGPT_NO_TOKEN. */
int32_t mgi_exported_start_token(const mgi_exporter *exporter);

#endif
