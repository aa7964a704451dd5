/* The character MLP: logits = tanh(concat(C[id_1] … C[id_T])·W1ᵀ + b1)·W2ᵀ + b2. */
#include "core/checks.h"
#include "models/network.h"

mgpt_status mgpt_mlp_fill_defaults(mgpt_mlp_options *options) {
    MGPT_REQUIRE(options, "the MLP's options are NULL, but must give the vocabulary");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgpt_mlp_options mlp = *options;
    mgi_default_size(&mlp.context, 8);
    mgi_default_size(&mlp.width, 24);
    mgi_default_size(&mlp.hidden, 128);
    if (!mlp.activation) mlp.activation = MGPT_TANH;

    MGPT_TRY(mgi_check_network_size("vocabulary", mlp.vocabulary));
    MGPT_TRY(mgi_check_network_size("context", mlp.context));
    MGPT_TRY(mgi_check_network_size("width", mlp.width));
    MGPT_TRY(mgi_check_network_size("hidden", mlp.hidden));
    MGPT_TRY(mgi_check_dropout(&mlp.dropout));
    *options = mlp;
    return MGPT_OK;
}

static mgpt_status add_mlp(mgpt_layer *layers, const void *options) {
    const mgpt_mlp_options *mlp = options;
    const size_t gates = mgpt_activation_is_gated(mlp->activation) ? mlp->hidden : 0;
    MGPT_TRY(mgpt_add_embedding(layers, "embedding", &(mgpt_embedding_options){.width = mlp->width}));
    MGPT_TRY(mgpt_add_linear(layers, "hidden", &(mgpt_linear_options){.outputs = gates + mlp->hidden}));
    MGPT_TRY(mgpt_add_activation(layers, "activation", mlp->activation));
    if (mlp->dropout > 0) MGPT_TRY(mgpt_add_dropout(layers, "dropout", mlp->dropout));
    return mgpt_add_linear(layers, "head", &(mgpt_linear_options){.outputs = mlp->vocabulary, .is_head = true});
}

mgpt_status mgpt_mlp_create(mgpt_context *context, const mgpt_mlp_options *options,
                            const mgpt_model_options *model_options, mgpt_model **model) {
    mgpt_mlp_options mlp = options ? *options : (mgpt_mlp_options){0};
    MGPT_TRY(mgpt_mlp_fill_defaults(&mlp));
    const mgpt_shape input = {.width = mlp.context, .symbols = mlp.vocabulary};
    return mgi_build_network(context, add_mlp, &mlp, input, model_options, model);
}
