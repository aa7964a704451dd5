/* Hugging Face's config.json, to and from a GPT's options. */
#ifndef MINIGPT_EXCHANGE_CONFIG_H
#define MINIGPT_EXCHANGE_CONFIG_H

#include "formats/json.h"
#include <minigpt/gpt.h>

typedef struct mgpt_config {
    mgpt_gpt_options gpt; /* With its defaults filled in. */
    int32_t end_token;    /* Or MGPT_NO_TOKEN. */
} mgpt_config;

/* Refuses, by name, every setting that is neither implemented nor known to leave the logits alone. */
mgpt_status mgpt_config_read(const json_t *settings, mgpt_config *config);

/* Adds the settings to an empty object. */
mgpt_status mgpt_config_write(const mgpt_config *config, json_t *settings);

#endif
