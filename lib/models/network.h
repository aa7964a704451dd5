/* What the builders of the bigram, the MLP and the GPT share. */
#ifndef MINIGPT_MODELS_NETWORK_H
#define MINIGPT_MODELS_NETWORK_H

#include <minigpt/language_model.h>

#include <string.h>

static inline void mgi_default_size(size_t *option, size_t value) {
    if (*option == 0) *option = value;
}

static inline void mgi_default_real(double *option, double value) {
    if (*option == 0) *option = value;
}

/* Whether the parameter with this full name is one of the two matrices of a LoRA adapter. */
static inline bool mgi_is_adapter(const char *name) { return strstr(name, ".lora_") != NULL; }

/* The matrix `part`, "lora_down" or "lora_up", of the adapter beside the weight with this name; or 0. */
mgpt_parameter mgi_adapter_of(const mgpt_model *network, const char *weight_name, const char *part);

/* mgpt_model_write from a tensor, which may be on a device. */
mgpt_status mgi_write_parameter(mgpt_model *network, mgpt_parameter parameter, mgpt_tensor weight);

/* Has a parameter use the weight of the same name and shape in `source`, as mgi_model_share does. */
mgpt_status mgi_share_parameter(mgpt_model *network, mgpt_parameter parameter, const mgpt_model *source);

/* Requires a size from 1 to MGPT_MAX_SIZE. */
mgpt_status mgi_check_network_size(const char *name, size_t size);

/* Requires a probability, and turns MGPT_ZERO into 0. */
mgpt_status mgi_check_dropout(double *dropout);

typedef mgpt_status (*mgi_add_layers)(mgpt_layer *sequence, const void *options);

/* Makes a model of the layers that `add` appends. `model_options` may be NULL. */
mgpt_status mgi_build_network(mgpt_context *context, mgi_add_layers add, const void *options, mgpt_shape input,
                              const mgpt_model_options *model_options, mgpt_model **model);

/* Fills in the defaults of the description's kind, and clears the options of the others. */
mgpt_status mgi_description_fill_defaults(mgpt_description *description);

/* Makes the GPT or the MLP that is described. */
mgpt_status mgi_network_create(mgpt_context *context, const mgpt_description *description,
                               const mgpt_model_options *model_options, mgpt_model **network);

/* Fails for an encoder, which cannot generate text, be scored on it, or learn to continue it. */
mgpt_status mgi_check_predicts_tokens(const mgpt_description *description);

/* Tokens that a prediction can depend on. */
size_t mgi_description_context(const mgpt_description *description);

#endif
