/* Hugging Face's config.json, to and from a GPT's options. The keys are the family's data. */
#ifndef MINIGPT_FORMATS_EXCHANGE_CONFIG_H
#define MINIGPT_FORMATS_EXCHANGE_CONFIG_H

#include "core/json.h"

#include <minigpt/gpt.h>

/* Gives the options, with their defaults filled in. One message names every setting that is malformed, or that would
 * change the logits and is not implemented. Token ids are left to the caller. */
mgpt_status mgi_config_read(const json_t *config, mgpt_gpt_options *gpt);

/* Adds to `config` what its family has keys for. Reading it back shows whether that was everything. */
mgpt_status mgi_config_write(const mgpt_gpt_options *gpt, json_t *config);

/* The keys of a "rope_scaling" of type llama3, as a schema of mgpt_rope_scaling. The type linear has only the first. */
extern const mgpt_setting mgi_rope_scaling_keys[];

/* A block's entry in "layer_types". */
const char *mgi_layer_type(const mgpt_gpt_options *gpt, size_t block);

#endif
