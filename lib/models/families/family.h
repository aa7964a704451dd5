/* A family of models is data: the defaults of the GPT's features, and the names that other programs give its settings
 * and tensors. To add one, write its file here, list it in family.c and CMakeLists.txt, and give it a value in
 * mgpt_architecture. No other code names a family. Every list below ends with an entry of zeros. */
#ifndef MINIGPT_MODELS_FAMILIES_FAMILY_H
#define MINIGPT_MODELS_FAMILIES_FAMILY_H

#include <minigpt/gpt.h>

/* A key of config.json that holds one member of mgpt_gpt_options: a SIZE or a REAL. */
#define MGI_CONFIG_KEY(key, member, kind)                                                                              \
    { key, MGPT_SETTING_##kind, offsetof(mgpt_gpt_options, member), NULL }

typedef struct mgi_activation_name {
    const char *name; /* As transformers spells it. */
    mgpt_activation function;
} mgi_activation_name;

/* A key of config.json of which only one value is implemented. */
typedef struct mgi_fixed_key {
    const char *key;
    const char *value; /* As JSON. */
} mgi_fixed_key;

/* The names of one layer, without the block's prefix and without ".weight" or ".bias". Where we fuse several of their
 * layers in one, each has an entry, in the order of our rows: q, k and v; or the gate and the value. */
typedef struct mgi_layer_names {
    const char *ours; /* Or the full name of one parameter, where a layer has two tables. */
    const char *hugging_face;
    const char *gguf;
} mgi_layer_names;

typedef struct mgi_family {
    mgpt_gpt_options defaults; /* Its features, where they differ from those of a plain Llama block. */
    bool starts_as_identity;   /* Each block's output weights start at zero, which suits Muon. */

    /* config.json. A family with no `model_type` is neither imported nor exported. */
    const char *model_type;
    const char *classes[4];                 /* The values of "architectures" that fit. The first is written. */
    mgpt_gpt_options config_defaults;       /* What transformers takes for a key that is absent. */
    const mgpt_setting *keys[2];            /* Up to two lists, so that one can be another family's. */
    const char *activation_key;             /* The key that names the feed-forward layers' function. */
    const mgi_activation_name *activations; /* Of two names for one function, the first is written. */
    mgi_fixed_key fixed_keys[3];
    const char *idle_keys[3]; /* Keys that would change the logits of another family, but do nothing in this one. */
    const char *extra_config; /* A JSON object of what else an export must say, or NULL. */

    /* The tensor mapping. */
    const char *body_prefix, *block_prefix; /* What Hugging Face's names start with, outside and inside the blocks. */
    const mgi_layer_names *layers[2];       /* Up to two lists. A layer is looked for in the first one first. */
    const char *unused_tensors[4];          /* Parts of the names of tensors that no output depends on. */
    bool transposed;                        /* Hugging Face stores the blocks' matrices as (inputs, outputs). */

    /* GGUF. A family with no `gguf_name` is not exported to it. */
    const char *gguf_name;
    bool gguf_interleaves_rope; /* llama.cpp rotates adjacent rows of q and k, where we rotate split halves. */
    bool gguf_has_rope_table;   /* llama.cpp reads a table that scales each of RoPE's frequencies. */
} mgi_family;

/* The family of these options, or NULL if their architecture is not one. */
const mgi_family *mgi_family_of(const mgpt_gpt_options *gpt);
const char *mgi_family_name(const mgpt_gpt_options *gpt);

/* Llama's lists, on which later families build. */
extern const mgpt_setting mgi_llama_keys[];
extern const mgi_activation_name mgi_llama_activations[];
extern const mgi_layer_names mgi_llama_layers[];

#endif
