/* Filling in a GPT's options: the features come from its family, and the sizes from one another. */
#include "core/checks.h"
#include "core/sizes.h"
#include "models/description.h"
#include "models/families/family.h"
#include "models/network.h"

#include <math.h>

enum { USUAL_HEAD_SIZE = 32, MAX_BLOCKS = 1024 };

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
    mgi_default_size(&gpt->query_scalar, gpt->head_size);
    MGPT_TRY(mgi_check_network_size("heads", gpt->heads));
    MGPT_TRY(mgi_check_network_size("head_size", gpt->head_size));
    MGPT_REQUIRE(gpt->heads % gpt->kv_heads == 0, "%zu key and value heads do not divide %zu heads", gpt->kv_heads,
                 gpt->heads);
    MGPT_REQUIRE(gpt->positions == MGPT_POSITIONS_LEARNED || gpt->head_size % 2 == 0,
                 "rotary positions need an even head size, but it is %zu (width %zu, heads %zu)", gpt->head_size,
                 gpt->width, gpt->heads);
    return MGPT_OK;
}

static mgpt_status fill_positions(mgpt_gpt_options *gpt, const mgpt_gpt_options *given) {
    if (gpt->positions == MGPT_POSITIONS_LEARNED) {
        MGPT_REQUIRE(given->rotary_base == 0 && given->window_rotary_base == 0 && given->rope_scaling.factor == 0,
                     "%s learns its positions, so it takes no rotary_base or rope_scaling", mgi_family_name(gpt));
        gpt->rotary_base = gpt->window_rotary_base = 0;
        return MGPT_OK;
    }
    MGPT_REQUIRE(given->token_types == 0, "token_types needs learned positions");
    gpt->token_types = 0;
    mgi_default_real(&gpt->rotary_base, 10000);
    if (gpt->window) mgi_default_real(&gpt->window_rotary_base, gpt->rotary_base);
    return MGPT_OK;
}

static mgpt_status fill_features(mgpt_gpt_options *gpt) {
    /* What a model has unless its family or its options say otherwise. */
    static const mgpt_description plain = {.gpt = {.architecture = MGPT_MODERN,
                                                   .head = MGPT_HEAD_TIED,
                                                   .norm_epsilon = 1e-5,
                                                   .norm = MGPT_RMS_NORM,
                                                   .norm_place = MGPT_PRE_NORM,
                                                   .biases = MGPT_BIASES_NONE,
                                                   .positions = MGPT_POSITIONS_ROTARY,
                                                   .qk_norm = MGPT_OFF,
                                                   .scale_embeddings = MGPT_OFF,
                                                   .causal = MGPT_ON}};
    const mgpt_gpt_options given = *gpt;
    const mgi_family *family = mgi_family_of(gpt);
    MGPT_REQUIRE(family, "architecture is %d, which is none of mgpt_architecture's values", (int)gpt->architecture);
    mgpt_description filled = {.gpt = given};
    MGPT_TRY(mgi_schema_fill(mgi_description_schema, &filled, &(mgpt_description){.gpt = family->defaults}));
    MGPT_TRY(mgi_schema_fill(mgi_description_schema, &filled, &plain));
    *gpt = filled.gpt;
    if (gpt->no_bias) gpt->biases = MGPT_BIASES_NONE;
    MGPT_REQUIRE(gpt->causal == MGPT_ON || !gpt->window, "a sliding window needs causal attention");
    return fill_positions(gpt, &given);
}

mgpt_status mgpt_gpt_fill_defaults(mgpt_gpt_options *options) {
    MGPT_REQUIRE(options, "the GPT's options are NULL, but must give the vocabulary");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgpt_gpt_options gpt = *options;
    MGPT_TRY(fill_features(&gpt));
    mgi_default_size(&gpt.context, 64);
    mgi_default_size(&gpt.width, 128);
    mgi_default_size(&gpt.blocks, 4);
    MGPT_TRY(mgi_check_network_size("vocabulary", gpt.vocabulary));
    MGPT_TRY(mgi_check_network_size("context", gpt.context));
    MGPT_TRY(mgi_check_network_size("width", gpt.width));
    MGPT_REQUIRE(gpt.blocks <= MAX_BLOCKS, "blocks is %zu, but must be at most %d", gpt.blocks, MAX_BLOCKS);
    MGPT_TRY(fill_heads(&gpt));

    /* A gate is a third matrix, so each is 2/3 as large, in whole blocks that can be quantized. */
    const size_t gated = size_round_up(size_divide_up(2 * 4 * gpt.width, 3), MGPT_Q8_BLOCK);
    mgi_default_size(&gpt.hidden, mgpt_activation_is_gated(gpt.activation) ? gated : 4 * gpt.width);
    MGPT_TRY(mgi_check_network_size("hidden", gpt.hidden));
    MGPT_TRY(mgi_check_dropout(&gpt.dropout));
    if (gpt.lora.rank) mgi_default_real(&gpt.lora.scale, 1);
    *options = gpt;
    return MGPT_OK;
}
