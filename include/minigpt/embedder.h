/* Embeddings: one vector of length 1 for each text, such that texts of similar meaning get similar vectors. The dot
 * product of two is then their cosine. An encoder that was trained for this, such as all-MiniLM-L6-v2, does it best,
 * but any GPT can. */
#ifndef MINIGPT_EMBEDDER_H
#define MINIGPT_EMBEDDER_H

#include <minigpt/language_model.h>

MGPT_BEGIN_DECLS

/** One thread uses an embedder at a time. Any number of them may share one model's weights. */
typedef struct mgpt_embedder mgpt_embedder;

typedef struct mgpt_embedder_options {
    mgpt_pooling pooling; /**< Which hidden states make the vector. Default: what the model says, or else their mean. */
    size_t max_tokens;    /**< The length at which a text is cut. Default: what the model says, or else its context. */
    MGPT_RESERVED;
} mgpt_embedder_options;

/** Until the embedder is destroyed, `model` must be neither destroyed, trained nor merged. On a CPU with fast bfloat16
 *  it computes with a bfloat16 copy of the float32 matrices, unless the context's precision is MGPT_PRECISION_F32. */
MGPT_API mgpt_status mgpt_embedder_create(const mgpt_language_model *model, const mgpt_embedder_options *options,
                                          mgpt_embedder **embedder);
MGPT_API void mgpt_embedder_destroy(mgpt_embedder *embedder);

typedef struct mgpt_embedder_info {
    size_t width;         /**< How many numbers a vector has. */
    mgpt_pooling pooling; /**< Which hidden states make it. */
    size_t max_tokens;    /**< The length at which a text is cut, with the tokens that the tokenizer puts around it. */
    uint64_t cut_texts;   /**< How many texts have been cut so far. */
    MGPT_RESERVED;
} mgpt_embedder_info;

MGPT_API mgpt_embedder_info mgpt_embedder_get_info(const mgpt_embedder *embedder);

/** Writes `count` rows of `width` numbers to `vectors`, one for each UTF-8 text. Many texts in one call are much faster
 *  than one at a time, and a text's vector is the same, to rounding, whatever it is given with. A text that spells a
 *  marker, such as [SEP], stays text.
 *  @return MGPT_ERROR_FORMAT or MGPT_ERROR_ARGUMENT, with the text's number from 1, if it cannot be encoded. */
MGPT_API mgpt_status mgpt_embed(mgpt_embedder *embedder, const char *const *texts, size_t count, float *vectors);

MGPT_END_DECLS

#endif
