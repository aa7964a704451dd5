#include "models/network.h"

#include "runtime/model.h"

#include <stdio.h>

const char *const mgpt_network_kind_names[] = {"gpt", "mlp", "bigram", NULL};

mgpt_parameter mgi_adapter_of(const mgpt_model *network, const char *weight_name, const char *part) {
    const char *last = strrchr(weight_name, '.');
    if (!last || strcmp(last, ".weight") != 0) return 0;
    char name[MGPT_NAME_SIZE];
    snprintf(name, sizeof name, "%.*s.%s", (int)(last - weight_name), weight_name, part);
    return mgpt_model_find(network, name);
}

mgpt_status mgi_write_parameter(mgpt_model *network, mgpt_parameter parameter, mgpt_tensor weight) {
    mgpt_view view;
    MGPT_TRY(mgpt_map(weight, MGPT_READ, &view));
    return close_view(view, mgpt_model_write(network, parameter, weight.dtype, view.data));
}

mgpt_status mgi_share_parameter(mgpt_model *network, mgpt_parameter parameter, const mgpt_model *source) {
    const mgpt_parameter_info wanted = mgpt_model_parameter(network, parameter);
    const mgpt_tensor weight = mgpt_model_parameter(source, mgpt_model_find(source, wanted.name)).weight;
    MGPT_REQUIRE(mgpt_present(weight) && weight.rows == wanted.weight.rows && weight.cols == wanted.weight.cols,
                 "the network does not match its description, which has %s (%zu, %zu)", wanted.name, wanted.weight.rows,
                 wanted.weight.cols);
    mgi_model_share(network, parameter, weight);
    return MGPT_OK;
}

mgpt_status mgi_check_network_size(const char *name, size_t size) {
    MGPT_REQUIRE(size >= 1 && size <= MGPT_MAX_SIZE, "%s is %zu, but must be from 1 to %d", name, size, MGPT_MAX_SIZE);
    return MGPT_OK;
}

mgpt_status mgi_check_dropout(double *dropout) {
    MGPT_REQUIRE(*dropout >= 0 && *dropout < 1, "dropout is %g, but must be at least 0 and below 1", *dropout);
    if (*dropout <= MGPT_ZERO) *dropout = 0;
    return MGPT_OK;
}

mgpt_status mgi_build_network(mgpt_context *context, mgi_add_layers add, const void *options, mgpt_shape input,
                              const mgpt_model_options *model_options, mgpt_model **model) {
    mgpt_model_options chosen = model_options ? *model_options : (mgpt_model_options){0};
    chosen.input = input;

    mgpt_layer *layers = NULL;
    MGPT_TRY(mgpt_sequence_create(context, &layers));
    mgpt_status status = add(layers, options);
    if (status == MGPT_OK) status = mgpt_model_create(layers, &chosen, model);
    mgpt_sequence_destroy(layers);
    return status;
}

mgpt_status mgi_description_fill_defaults(mgpt_description *description) {
    if (!description->kind) description->kind = MGPT_GPT;
    if (description->kind != MGPT_GPT) description->gpt = (mgpt_gpt_options){0};
    if (description->kind != MGPT_MLP) description->mlp = (mgpt_mlp_options){0};
    switch (description->kind) {
    case MGPT_GPT: return mgpt_gpt_fill_defaults(&description->gpt);
    case MGPT_MLP: return mgpt_mlp_fill_defaults(&description->mlp);
    case MGPT_BIGRAM: return MGPT_OK;
    }
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "kind is %d, but must be MGPT_GPT, MGPT_MLP or MGPT_BIGRAM",
                     (int)description->kind);
}

mgpt_status mgi_network_create(mgpt_context *context, const mgpt_description *description,
                               const mgpt_model_options *model_options, mgpt_model **network) {
    if (description->kind == MGPT_MLP) return mgpt_mlp_create(context, &description->mlp, model_options, network);
    return mgpt_gpt_create(context, &description->gpt, model_options, network);
}

mgpt_status mgi_check_predicts_tokens(const mgpt_description *description) {
    MGPT_REQUIRE(description->gpt.causal != MGPT_OFF && description->gpt.head != MGPT_HEAD_NONE,
                 "the model is an encoder, which does not predict the next token; it can embed or classify texts");
    return MGPT_OK;
}

size_t mgi_description_context(const mgpt_description *description) {
    if (description->kind == MGPT_BIGRAM) return 1;
    return description->kind == MGPT_MLP ? description->mlp.context : description->gpt.context;
}
