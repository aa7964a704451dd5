/* A language model: a network, its tokenizer, and a description of the two. Any number of threads may use one while
 * none trains it or merges its adapters. */
#ifndef MINIGPT_LANGUAGE_MODEL_H
#define MINIGPT_LANGUAGE_MODEL_H

#include <minigpt/corpus.h>
#include <minigpt/file.h>
#include <minigpt/gpt.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_language_model mgpt_language_model;

typedef enum mgpt_network_kind {
    MGPT_GPT = 1, /**< Takes sequences with one id in each row, and can continue a stream. */
    MGPT_MLP,     /**< Takes one row of `context` ids, oldest first. */
    MGPT_BIGRAM   /**< Runs as an MLP with a context of 1. Its one parameter is bigram.table: log-probabilities. */
} mgpt_network_kind;

/** The names of the kinds from MGPT_GPT on ("gpt", "mlp", "bigram"), ending with NULL. */
MGPT_API extern const char *const mgpt_network_kind_names[];

/** How the hidden states of a text become one vector, as a sentence-transformers folder says. */
typedef struct mgpt_sentence_options {
    mgpt_pooling pooling; /**< Which states make the vector. Zero if the model does not say. */
    bool normalize;       /**< Whether the vector is then scaled to a length of 1. */
    size_t max_tokens;    /**< The length at which a text is cut. Zero if the model does not say. */
} mgpt_sentence_options;

typedef struct mgpt_description {
    mgpt_network_kind kind; /**< The kind of network. Default: MGPT_GPT. */
    bool lines;             /**< It learned from lines: every text starts and ends with the end-of-text token. */
    mgpt_gpt_options gpt;   /**< The network's options if `kind` is MGPT_GPT. */
    mgpt_mlp_options mlp;   /**< The network's options if `kind` is MGPT_MLP. */
    bool pairs; /**< It was tuned on prompts with completions, so a prompt is taken exactly as it is given. */
    mgpt_sentence_options sentence; /**< For a model that was made to embed texts. */
    MGPT_RESERVED;
} mgpt_description;

/** Joins a network that was built from `description` and its tokenizer. On success it owns both. */
MGPT_API mgpt_status mgpt_language_model_create(const mgpt_description *description, mgpt_model *network,
                                                mgpt_tokenizer *tokenizer, mgpt_language_model **model);
MGPT_API void mgpt_language_model_destroy(mgpt_language_model *model);

typedef struct mgpt_language_model_info {
    mgpt_description description;    /**< What the network was built from, with its defaults filled in. */
    const mgpt_model *network;       /**< The layers and their weights. An encoder's output is its hidden states. */
    const mgpt_tokenizer *tokenizer; /**< What turns text into the network's ids. */
    size_t context;                  /**< How many tokens a prediction can depend on. */
    size_t vocabulary; /**< How many ids the network takes, and logits it gives. The tokenizer may have fewer. */
    /** What stands before a text: the end-of-text token, or else a newline, or else 0. It is an empty prompt, starts
     *  every prompt of a model of lines, and fills an MLP's row on the left. */
    int32_t start_token;
    int32_t end_token; /**< The end-of-text token, or MGPT_NO_TOKEN. */
    uint64_t steps;    /**< The training steps behind these weights in the last job; 0 if none is known. */
    double val_loss;   /**< Their validation loss in that job; NaN if none is known. */
    MGPT_RESERVED;
} mgpt_language_model_info;

MGPT_API mgpt_language_model_info mgpt_language_model_get_info(const mgpt_language_model *model);

/** Writes one file, with no training state, as mgpt_model_save does. */
MGPT_API mgpt_status mgpt_language_model_save(const mgpt_language_model *model, const char *path,
                                              const mgpt_save_options *options);

/** The same with any LoRA adapters added to their weights. The model stays as it is. With `quantize`, this needs far
 *  less memory than mgpt_language_model_merge_lora. */
MGPT_API mgpt_status mgpt_language_model_save_merged(const mgpt_language_model *model, const char *path,
                                                     const mgpt_save_options *options);

/** Loads a saved model, or the best weights of a checkpoint. */
MGPT_API mgpt_status mgpt_language_model_load(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                              mgpt_language_model **model);

/** `data` must outlive the model, which uses it in place if it is aligned. */
MGPT_API mgpt_status mgpt_language_model_load_memory(mgpt_context *context, const void *data, size_t size,
                                                     const mgpt_load_options *options, mgpt_language_model **model);

/** The same from a file that is open, and may then be destroyed. */
MGPT_API mgpt_status mgpt_language_model_load_file(const mgpt_file *file, mgpt_language_model **model);

/** Adds each LoRA adapter to its weight and removes it. Does nothing to a model that has none. It replaces the network,
 *  so destroy whatever was made from that first. */
MGPT_API mgpt_status mgpt_language_model_merge_lora(mgpt_language_model *model);

/** Called between the batches of a long evaluation, with the share of it that is done. Returns false to stop it. */
typedef bool (*mgpt_scoring_callback)(void *user, double share);

typedef struct mgpt_evaluation_options {
    /** A GPT's window. Default: the model's context; for plain text, 1,024 if that is less. */
    size_t context;
    bool validation_only;          /**< Scores only the part that validates. Default: the whole corpus. */
    mgpt_scoring_callback scoring; /**< Follows the progress. If it stops, the total is of the text so far. */
    void *user;                    /**< Is passed to `scoring`. */
    MGPT_RESERVED;
} mgpt_evaluation_options;

/** The loss, in nats, on a corpus that was read with the model's tokenizer. It scores every token but the first: a GPT
 *  in consecutive windows. */
MGPT_API mgpt_status mgpt_language_model_evaluate(const mgpt_language_model *model, const mgpt_corpus *corpus,
                                                  const mgpt_evaluation_options *options, mgpt_loss_total *total);

MGPT_END_DECLS

#endif
