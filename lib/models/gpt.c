/* The GPT: embeddings, blocks, a norm and a head. Every family is a setting of these same layers. */
#include "models/gpt.h"

#include "core/sizes.h"
#include "models/families/family.h"
#include "models/network.h"

#include <math.h>
#include <stdio.h>

/* GPT-2's starting deviation, which later families took over. */
static const double classic_deviation = 0.02;

bool mgi_gpt_has_unit_embeddings(const mgpt_gpt_options *gpt) {
    return mgi_family_of(gpt)->starts_as_identity && gpt->head == MGPT_HEAD_OWN;
}

bool mgi_block_has_window(const mgpt_gpt_options *gpt, size_t block) {
    return gpt->window && (!gpt->full_every || (block + 1) % gpt->full_every != 0);
}

static mgpt_norm_options norm_of(const mgpt_gpt_options *gpt) {
    return (mgpt_norm_options){.rms = gpt->norm != MGPT_LAYER_NORM,
                               .no_gain = gpt->norm == MGPT_RMS_NORM_NO_GAIN,
                               .offset_gain = gpt->norm == MGPT_RMS_NORM_OFFSET,
                               .no_bias = gpt->norm != MGPT_LAYER_NORM || gpt->biases != MGPT_BIASES_ALL,
                               .epsilon = gpt->norm_epsilon};
}

/* Output weights of zero make a block the identity. Otherwise they are scaled as in GPT-2, so that the variance which
 * the 2·blocks residual branches add does not grow with the depth. */
static mgpt_projection_options projections_of(const mgpt_gpt_options *gpt, bool has_bias) {
    const bool identity = mgi_family_of(gpt)->starts_as_identity;
    return (mgpt_projection_options){.no_bias = !has_bias,
                                     .input_deviation = identity ? 1 / sqrt(3 * (double)gpt->width) : classic_deviation,
                                     .output_deviation =
                                         identity ? MGPT_ZERO : classic_deviation / sqrt(2 * (double)gpt->blocks),
                                     .lora = gpt->lora};
}

static mgpt_mha_options attention_of(const mgpt_gpt_options *gpt, size_t block) {
    mgpt_mha_options attention = {.heads = gpt->heads,
                                  .kv_heads = gpt->kv_heads,
                                  .head_size = gpt->head_size,
                                  .bidirectional = gpt->causal == MGPT_OFF,
                                  .norm_qk = gpt->qk_norm == MGPT_ON,
                                  .projections = projections_of(gpt, gpt->biases != MGPT_BIASES_NONE),
                                  .no_output_bias = gpt->biases == MGPT_BIASES_QKV};
    if (gpt->query_scalar != gpt->head_size) attention.scale = 1 / sqrt((double)gpt->query_scalar);
    if (attention.norm_qk && gpt->norm != MGPT_RMS_NORM_NO_GAIN) {
        attention.qk_gain = true;
        attention.qk_offset_gain = gpt->norm == MGPT_RMS_NORM_OFFSET;
        attention.qk_epsilon = gpt->norm_epsilon;
    }
    if (mgi_block_has_window(gpt, block)) {
        attention.window = size_min(gpt->window, gpt->context);
        attention.rotary_base = gpt->window_rotary_base;
    } else {
        attention.window = attention.bidirectional ? 0 : gpt->context;
        attention.rotary_base = gpt->rotary_base;
        attention.rope_scaling = gpt->rope_scaling;
    }
    return attention;
}

static mgpt_block_options block_of(const mgpt_gpt_options *gpt, size_t block) {
    return (mgpt_block_options){.attention = attention_of(gpt, block),
                                .feed_forward = {.hidden = gpt->hidden,
                                                 .activation = gpt->activation,
                                                 .projections = projections_of(gpt, gpt->biases == MGPT_BIASES_ALL)},
                                .norm = norm_of(gpt),
                                .norm_after = gpt->norm_place == MGPT_POST_NORM,
                                .norm_both = gpt->norm_place == MGPT_SANDWICH_NORM,
                                .dropout = gpt->dropout};
}

static mgpt_status add_embeddings(mgpt_layer *layers, const mgpt_gpt_options *gpt) {
    const mgpt_embedding_options embedding = {.width = gpt->width,
                                              .deviation = mgi_gpt_has_unit_embeddings(gpt) ? 1 : classic_deviation,
                                              .scale = gpt->scale_embeddings == MGPT_ON ? sqrt((double)gpt->width) : 0};
    const mgpt_positions_options positions = {.length = gpt->context, .types = gpt->token_types};
    const mgpt_norm_options norm = norm_of(gpt);
    MGPT_TRY(mgpt_add_embedding(layers, "embedding", &embedding));
    if (gpt->positions == MGPT_POSITIONS_LEARNED) MGPT_TRY(mgpt_add_positions(layers, "positions", &positions));
    if (gpt->norm_place == MGPT_POST_NORM) MGPT_TRY(mgpt_add_norm(layers, "embedding_norm", &norm));
    return gpt->dropout > 0 ? mgpt_add_dropout(layers, "dropout", gpt->dropout) : MGPT_OK;
}

mgpt_status mgi_add_gpt_body(mgpt_layer *layers, const mgpt_gpt_options *gpt) {
    MGPT_TRY(add_embeddings(layers, gpt));
    for (size_t index = 0; index < gpt->blocks; index++) {
        char name[MGPT_NAME_SIZE];
        snprintf(name, sizeof name, "block%zu", index);
        const mgpt_block_options block = block_of(gpt, index);
        MGPT_TRY(mgpt_add_block(layers, name, &block));
    }
    const mgpt_norm_options norm = norm_of(gpt);
    return gpt->norm_place == MGPT_POST_NORM ? MGPT_OK : mgpt_add_norm(layers, "norm", &norm);
}

static mgpt_status add_gpt(mgpt_layer *layers, const void *options) {
    const mgpt_gpt_options *gpt = options;
    MGPT_TRY(mgi_add_gpt_body(layers, gpt));
    if (gpt->head == MGPT_HEAD_NONE) return MGPT_OK;
    mgpt_linear_options head = {.outputs = gpt->vocabulary,
                                .no_bias = true,
                                .is_head = true,
                                .deviation = mgi_gpt_has_unit_embeddings(gpt) ? MGPT_ZERO : classic_deviation};
    if (gpt->head == MGPT_HEAD_TIED) snprintf(head.tied_to, sizeof head.tied_to, "embedding.table");
    return mgpt_add_linear(layers, "head", &head);
}

static mgpt_status freeze_all_but_adapters(mgpt_model *model) {
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(model).parameter_count; parameter++) {
        const char *name = mgpt_model_parameter(model, parameter).name;
        if (!mgi_is_adapter(name)) MGPT_TRY(mgpt_model_freeze(model, name, true));
    }
    return MGPT_OK;
}

mgpt_status mgpt_gpt_create(mgpt_context *context, const mgpt_gpt_options *options,
                            const mgpt_model_options *model_options, mgpt_model **model) {
    MGPT_REQUIRE(model, "model is NULL");
    mgpt_gpt_options gpt = options ? *options : (mgpt_gpt_options){0};
    MGPT_TRY(mgpt_gpt_fill_defaults(&gpt));

    mgpt_model *made = NULL;
    const mgpt_shape input = {.width = 1, .symbols = gpt.vocabulary};
    MGPT_TRY(mgi_build_network(context, add_gpt, &gpt, input, model_options, &made));
    const mgpt_status status = gpt.lora.rank ? freeze_all_but_adapters(made) : MGPT_OK;
    if (status != MGPT_OK) {
        mgpt_model_destroy(made);
        return status;
    }
    *model = made;
    return MGPT_OK;
}
