#include "models/description.h"

static const char *const head_names[] = {"tied", "own", "none", NULL};
static const char *const switch_names[] = {"on", "off", NULL};
static const char *const norm_names[] = {"layer", "rms", "rms_no_gain", "rms_offset", NULL};
static const char *const norm_place_names[] = {"pre", "post", "sandwich", NULL};
static const char *const bias_names[] = {"none", "qkv", "all", NULL};
static const char *const position_names[] = {"rotary", "learned", NULL};

const mgpt_setting mgi_description_schema[] = {
    MGI_CHOICE(mgpt_description, kind, mgpt_network_kind_names),
    MGI_MEMBER(mgpt_description, lines, FLAG),
    MGI_MEMBER(mgpt_description, pairs, FLAG),
    MGI_CHOICE(mgpt_description, gpt.architecture, mgpt_architecture_names),
    MGI_MEMBER(mgpt_description, gpt.vocabulary, SIZE),
    MGI_MEMBER(mgpt_description, gpt.context, SIZE),
    MGI_MEMBER(mgpt_description, gpt.width, SIZE),
    MGI_MEMBER(mgpt_description, gpt.blocks, SIZE),
    MGI_MEMBER(mgpt_description, gpt.heads, SIZE),
    MGI_MEMBER(mgpt_description, gpt.kv_heads, SIZE),
    MGI_MEMBER(mgpt_description, gpt.head_size, SIZE),
    MGI_MEMBER(mgpt_description, gpt.hidden, SIZE),
    MGI_CHOICE(mgpt_description, gpt.activation, mgpt_activation_names),
    MGI_CHOICE(mgpt_description, gpt.head, head_names),
    MGI_MEMBER(mgpt_description, gpt.no_bias, FLAG),
    MGI_MEMBER(mgpt_description, gpt.rotary_base, REAL),
    MGI_MEMBER(mgpt_description, gpt.norm_epsilon, REAL),
    MGI_MEMBER(mgpt_description, gpt.dropout, REAL),
    MGI_MEMBER(mgpt_description, gpt.lora.rank, SIZE),
    MGI_MEMBER(mgpt_description, gpt.lora.scale, REAL),
    MGI_CHOICE(mgpt_description, gpt.norm, norm_names),
    MGI_CHOICE(mgpt_description, gpt.norm_place, norm_place_names),
    MGI_CHOICE(mgpt_description, gpt.biases, bias_names),
    MGI_CHOICE(mgpt_description, gpt.positions, position_names),
    MGI_CHOICE(mgpt_description, gpt.qk_norm, switch_names),
    MGI_CHOICE(mgpt_description, gpt.scale_embeddings, switch_names),
    MGI_CHOICE(mgpt_description, gpt.causal, switch_names),
    MGI_MEMBER(mgpt_description, gpt.rope_scaling.factor, REAL),
    MGI_MEMBER(mgpt_description, gpt.rope_scaling.low_frequency_factor, REAL),
    MGI_MEMBER(mgpt_description, gpt.rope_scaling.high_frequency_factor, REAL),
    MGI_MEMBER(mgpt_description, gpt.rope_scaling.original_context, SIZE),
    MGI_MEMBER(mgpt_description, gpt.query_scalar, SIZE),
    MGI_MEMBER(mgpt_description, gpt.window, SIZE),
    MGI_MEMBER(mgpt_description, gpt.full_every, SIZE),
    MGI_MEMBER(mgpt_description, gpt.window_rotary_base, REAL),
    MGI_MEMBER(mgpt_description, gpt.token_types, SIZE),
    MGI_MEMBER(mgpt_description, mlp.vocabulary, SIZE),
    MGI_MEMBER(mgpt_description, mlp.context, SIZE),
    MGI_MEMBER(mgpt_description, mlp.width, SIZE),
    MGI_MEMBER(mgpt_description, mlp.hidden, SIZE),
    MGI_CHOICE(mgpt_description, mlp.activation, mgpt_activation_names),
    MGI_MEMBER(mgpt_description, mlp.dropout, REAL),
    MGI_CHOICE(mgpt_description, sentence.pooling, mgpt_pooling_names),
    MGI_MEMBER(mgpt_description, sentence.normalize, FLAG),
    MGI_MEMBER(mgpt_description, sentence.max_tokens, SIZE),
    {0},
};

mgpt_status mgi_match_descriptions(mgpt_description given, const mgpt_description *fixed, const char *owner) {
    given.pairs = false; /* The data decide it. */
    if (fixed->kind != MGPT_GPT) given.gpt = (mgpt_gpt_options){0};
    if (fixed->kind != MGPT_MLP) given.mlp = (mgpt_mlp_options){0};
    return mgi_schema_match(mgi_description_schema, &given, fixed, owner);
}
