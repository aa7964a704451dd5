#include "models/description.h"

static const char *const head_names[] = {"tied", "own", NULL};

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
    MGI_MEMBER(mgpt_description, mlp.vocabulary, SIZE),
    MGI_MEMBER(mgpt_description, mlp.context, SIZE),
    MGI_MEMBER(mgpt_description, mlp.width, SIZE),
    MGI_MEMBER(mgpt_description, mlp.hidden, SIZE),
    MGI_CHOICE(mgpt_description, mlp.activation, mgpt_activation_names),
    MGI_MEMBER(mgpt_description, mlp.dropout, REAL),
    {0},
};

mgpt_status mgi_match_descriptions(mgpt_description given, const mgpt_description *fixed, const char *owner) {
    given.pairs = false; /* The data decide it. */
    if (fixed->kind != MGPT_GPT) given.gpt = (mgpt_gpt_options){0};
    if (fixed->kind != MGPT_MLP) given.mlp = (mgpt_mlp_options){0};
    return mgi_schema_match(mgi_description_schema, &given, fixed, owner);
}
