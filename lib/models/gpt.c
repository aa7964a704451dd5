/* The GPT: an embedding, blocks, a norm and a head. The three architectures are three settings of the same layers. */
#include "core/sizes.h"
#include "models/network.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { USUAL_HEAD_SIZE = 32, MAX_BLOCKS = 1024 };

/* GPT-2's starting deviation, which Llama took over. */
static const double classic_deviation = 0.02;

const char *const mgpt_architecture_names[] = {"modern", "gpt2", "llama", NULL};

/* Rotary positions turn pairs of values, so heads of an even size are the ones to choose from. */
static size_t usual_heads(size_t width) {
    size_t best = width;
    for (size_t size = 2; size <= 4 * USUAL_HEAD_SIZE; size += 2) {
        const bool closer = fabs(log2((double)size / USUAL_HEAD_SIZE)) < fabs(log2((double)best / USUAL_HEAD_SIZE));
        if (width % size == 0 && closer) best = size;
    }
    return width / best;
}

static mgpt_status fill_heads(mgpt_gpt_options *gpt) {
    mgi_default_size(&gpt->heads, gpt->head_size ? size_max(1, gpt->width / gpt->head_size) : usual_heads(gpt->width));
    MGPT_REQUIRE(gpt->head_size || gpt->width % gpt->heads == 0,
                 "%zu heads do not divide a width of %zu; %zu would, or give a head size", gpt->heads, gpt->width,
                 usual_heads(gpt->width));
    mgi_default_size(&gpt->head_size, gpt->width / gpt->heads);
    mgi_default_size(&gpt->kv_heads, gpt->heads);
    MGPT_TRY(mgi_check_network_size("heads", gpt->heads));
    MGPT_TRY(mgi_check_network_size("head_size", gpt->head_size));
    MGPT_REQUIRE(gpt->heads % gpt->kv_heads == 0, "%zu key and value heads do not divide %zu heads", gpt->kv_heads,
                 gpt->heads);
    MGPT_REQUIRE(gpt->architecture == MGPT_GPT2 || gpt->head_size % 2 == 0,
                 "rotary positions need an even head size, but it is %zu (width %zu, heads %zu)", gpt->head_size,
                 gpt->width, gpt->heads);
    return MGPT_OK;
}

static mgpt_status fill_architecture(mgpt_gpt_options *gpt) {
    static const struct {
        mgpt_activation activation;
        mgpt_head head;
        double rotary_base;
    } usual[] = {
        [MGPT_MODERN] = {MGPT_RELU_SQUARED, MGPT_HEAD_OWN, 1000},
        [MGPT_GPT2] = {MGPT_GELU, MGPT_HEAD_TIED, 0},
        [MGPT_LLAMA] = {MGPT_SWIGLU, MGPT_HEAD_TIED, 10000},
    };
    if (!gpt->architecture) gpt->architecture = MGPT_MODERN;
    MGPT_REQUIRE(gpt->architecture >= MGPT_MODERN && gpt->architecture <= MGPT_LLAMA,
                 "architecture is %d, but must be MGPT_MODERN, MGPT_GPT2 or MGPT_LLAMA", (int)gpt->architecture);
    MGPT_REQUIRE(gpt->architecture != MGPT_GPT2 || gpt->rotary_base == 0,
                 "gpt2 learns its positions, so it takes no rotary_base");
    MGPT_REQUIRE((unsigned)gpt->head <= MGPT_HEAD_OWN, "head is %d, but must be MGPT_HEAD_TIED or MGPT_HEAD_OWN",
                 (int)gpt->head);
    if (!gpt->activation) gpt->activation = usual[gpt->architecture].activation;
    if (!gpt->head) gpt->head = usual[gpt->architecture].head;
    mgi_default_real(&gpt->rotary_base, usual[gpt->architecture].rotary_base);
    mgi_default_real(&gpt->norm_epsilon, 1e-5);
    return MGPT_OK;
}

mgpt_status mgpt_gpt_fill_defaults(mgpt_gpt_options *options) {
    MGPT_REQUIRE(options, "the GPT's options are NULL, but must give the vocabulary");
    mgpt_gpt_options gpt = *options;
    MGPT_TRY(fill_architecture(&gpt));
    mgi_default_size(&gpt.context, 64);
    mgi_default_size(&gpt.width, 128);
    mgi_default_size(&gpt.blocks, 4);
    MGPT_TRY(mgi_check_network_size("vocabulary", gpt.vocabulary));
    MGPT_TRY(mgi_check_network_size("context", gpt.context));
    MGPT_TRY(mgi_check_network_size("width", gpt.width));
    MGPT_REQUIRE(gpt.blocks <= MAX_BLOCKS, "blocks is %zu, but must be at most %d", gpt.blocks, MAX_BLOCKS);
    MGPT_TRY(fill_heads(&gpt));

    /* SwiGLU has three matrices where the others have two; whole 8-bit blocks keep its rows fit to quantise. */
    const size_t gated = (gpt.width + 11) / 12 * MGPT_Q8_BLOCK;
    mgi_default_size(&gpt.hidden, gpt.activation == MGPT_SWIGLU ? gated : 4 * gpt.width);
    MGPT_TRY(mgi_check_network_size("hidden", gpt.hidden));
    MGPT_TRY(mgi_check_dropout(&gpt.dropout));
    if (gpt.lora.rank) mgi_default_real(&gpt.lora.scale, 1);
    *options = gpt;
    return MGPT_OK;
}

static mgpt_norm_options norm_of(const mgpt_gpt_options *gpt) {
    return (mgpt_norm_options){.rms = gpt->architecture != MGPT_GPT2,
                               .no_gain = gpt->architecture == MGPT_MODERN,
                               .no_bias = gpt->architecture != MGPT_GPT2 || gpt->no_bias,
                               .epsilon = gpt->norm_epsilon};
}

static mgpt_block_options block_of(const mgpt_gpt_options *gpt) {
    const bool modern = gpt->architecture == MGPT_MODERN;
    /* A modern block starts as the identity. A classic one starts small enough that 2·blocks of them add up to one. */
    const mgpt_projection_options projections = {
        .no_bias = norm_of(gpt).no_bias,
        .input_deviation = modern ? 1 / sqrt(3 * (double)gpt->width) : classic_deviation,
        .output_deviation = modern ? MGPT_ZERO : classic_deviation / sqrt(2 * (double)gpt->blocks),
        .lora = gpt->lora};
    return (mgpt_block_options){
        .attention = {.heads = gpt->heads,
                      .kv_heads = gpt->kv_heads,
                      .head_size = gpt->head_size,
                      .window = gpt->context,
                      .rotary_base = gpt->rotary_base,
                      .norm_qk = modern,
                      .projections = projections},
        .feed_forward = {.hidden = gpt->hidden, .activation = gpt->activation, .projections = projections},
        .norm = norm_of(gpt),
        .dropout = gpt->dropout};
}

static mgpt_status add_gpt(mgpt_layer *layers, const void *options) {
    const mgpt_gpt_options *gpt = options;
    const bool starts_at_zero = gpt->architecture == MGPT_MODERN && gpt->head == MGPT_HEAD_OWN;

    const mgpt_embedding_options embedding = {.width = gpt->width, .deviation = starts_at_zero ? 1 : classic_deviation};
    MGPT_TRY(mgpt_add_embedding(layers, "embedding", &embedding));
    if (gpt->architecture == MGPT_GPT2) {
        MGPT_TRY(mgpt_add_positions(layers, "positions", &(mgpt_positions_options){.length = gpt->context}));
    }
    if (gpt->dropout > 0) MGPT_TRY(mgpt_add_dropout(layers, "dropout", gpt->dropout));

    const mgpt_block_options block = block_of(gpt);
    for (size_t index = 0; index < gpt->blocks; index++) {
        char name[MGPT_NAME_SIZE];
        snprintf(name, sizeof name, "block%zu", index);
        MGPT_TRY(mgpt_add_block(layers, name, &block));
    }
    MGPT_TRY(mgpt_add_norm(layers, "norm", &block.norm));

    mgpt_linear_options head = {.outputs = gpt->vocabulary,
                                .no_bias = true,
                                .is_head = true,
                                .deviation = starts_at_zero ? MGPT_ZERO : classic_deviation};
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
