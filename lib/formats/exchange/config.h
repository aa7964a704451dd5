/* Hugging Face's config.json, to and from a GPT's options. */
#ifndef MINIGPT_FORMATS_EXCHANGE_CONFIG_H
#define MINIGPT_FORMATS_EXCHANGE_CONFIG_H

#include "core/json.h"
#include <minigpt/gpt.h>

typedef struct mgi_config {
    mgpt_gpt_options gpt; /* With its defaults filled in. */
    int32_t end_token;    /* Or MGPT_NO_TOKEN. */
} mgi_config;

/* Refuses, by name, every setting that is neither implemented nor known to leave the logits alone. */
mgpt_status mgi_config_read(const json_t *settings, mgi_config *config);

/* Adds the settings to an empty object. */
mgpt_status mgi_config_write(const mgi_config *config, json_t *settings);

#endif
