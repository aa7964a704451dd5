/* BERT and its distillations, such as all-MiniLM-L6-v2: encoders, which give a hidden state for each token. */
#include "models/families/family.h"

static const mgpt_setting keys[] = {
    MGI_CONFIG_KEY("vocab_size", vocabulary, SIZE),
    MGI_CONFIG_KEY("max_position_embeddings", context, SIZE),
    MGI_CONFIG_KEY("hidden_size", width, SIZE),
    MGI_CONFIG_KEY("num_hidden_layers", blocks, SIZE),
    MGI_CONFIG_KEY("num_attention_heads", heads, SIZE),
    MGI_CONFIG_KEY("intermediate_size", hidden, SIZE),
    MGI_CONFIG_KEY("type_vocab_size", token_types, SIZE),
    MGI_CONFIG_KEY("layer_norm_eps", norm_epsilon, REAL),
    {0},
};

static const mgi_activation_name activations[] = {
    {"gelu", MGPT_GELU_ERF}, {"gelu_new", MGPT_GELU}, {"gelu_pytorch_tanh", MGPT_GELU}, {"relu", MGPT_RELU}, {0}};

static const mgi_layer_names layers[] = {
    {"embedding", "embeddings.word_embeddings", NULL},
    {"positions.table", "embeddings.position_embeddings", NULL},
    {"positions.type_table", "embeddings.token_type_embeddings", NULL},
    {"embedding_norm", "embeddings.LayerNorm", NULL},
    {"attention.qkv", "attention.self.query", NULL},
    {"attention.qkv", "attention.self.key", NULL},
    {"attention.qkv", "attention.self.value", NULL},
    {"attention.output", "attention.output.dense", NULL},
    {"attention_norm", "attention.output.LayerNorm", NULL},
    {"feed_forward.up", "intermediate.dense", NULL},
    {"feed_forward.down", "output.dense", NULL},
    {"feed_forward_norm", "output.LayerNorm", NULL},
    {0},
};

const mgi_family mgi_bert = {
    .defaults = {.causal = MGPT_OFF,
                 .norm = MGPT_LAYER_NORM,
                 .norm_place = MGPT_POST_NORM,
                 .biases = MGPT_BIASES_ALL,
                 .positions = MGPT_POSITIONS_LEARNED,
                 .token_types = 2,
                 .activation = MGPT_GELU_ERF,
                 .head = MGPT_HEAD_NONE},
    .model_type = "bert",
    .classes = {"BertModel", "BertForMaskedLM", "BertForPreTraining"},
    .config_defaults = {.vocabulary = 30522,
                        .context = 512,
                        .width = 768,
                        .blocks = 12,
                        .heads = 12,
                        .hidden = 3072,
                        .norm_epsilon = 1e-12},
    .keys = {keys},
    .activation_key = "hidden_act",
    .activations = activations,
    .fixed_keys = {{"position_embedding_type", "\"absolute\""}, {"is_decoder", "false"}},
    .body_prefix = "bert.",
    .block_prefix = "bert.encoder.layer.",
    .layers = {layers},
    .unused_tensors = {"embeddings.position_ids", "pooler.", "cls."}, /* The last two are the heads of pretraining. */
};
