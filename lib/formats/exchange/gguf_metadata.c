#include "formats/exchange/gguf_metadata.h"

#include "core/dtype.h"
#include "core/sizes.h"
#include "models/families/family.h"
#include "tokenizer/exchange.h"

#include <stdio.h>
#include <string.h>

enum { QUANTIZATION_VERSION = 2 };

/* llama.cpp aborts at a position that a learned table lacks. It rounds the stated context up to a multiple of 256, and
 * its Python binding takes 512 whatever is stated. So a short table is padded to GPT-2's own length. */
size_t mgi_gguf_context(const mgpt_gpt_options *gpt) {
    if (gpt->positions != MGPT_POSITIONS_LEARNED) return gpt->context;
    return size_max(size_round_up(gpt->context, 256), 1024);
}

/* llama.cpp builds these into each architecture. */
static mgpt_status check_features(const mgpt_gpt_options *gpt) {
    const mgpt_activation usual = mgi_family_of(gpt)->defaults.activation;
    if (gpt->activation != usual)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "GGUF's %s has no activation %s, only %s", mgi_family_name(gpt),
                         mgpt_activation_names[gpt->activation - MGPT_IDENTITY],
                         mgpt_activation_names[usual - MGPT_IDENTITY]);
    if (gpt->query_scalar != gpt->head_size)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "GGUF's %s has no query_scalar %zu, only the head size of %zu",
                         mgi_family_name(gpt), gpt->query_scalar, gpt->head_size);
    if (gpt->rope_scaling.original_context && !mgi_family_of(gpt)->gguf_has_rope_table)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "GGUF's %s has no RoPE scaling of type llama3", mgi_family_name(gpt));
    return MGPT_OK;
}

/* A scaling of type llama3 is not here, but in a tensor. */
static void put_rope(mgi_gguf *file, const char *scope, const mgpt_gpt_options *gpt) {
    mgi_gguf_put_size(file, scope, "rope.dimension_count", gpt->head_size);
    mgi_gguf_put_real(file, scope, "rope.freq_base", gpt->rotary_base);
    if (gpt->window) mgi_gguf_put_real(file, scope, "rope.freq_base_swa", gpt->window_rotary_base);
    if (gpt->rope_scaling.factor == 0 || gpt->rope_scaling.original_context) return;
    mgi_gguf_put_text(file, scope, "rope.scaling.type", "linear");
    mgi_gguf_put_real(file, scope, "rope.scaling.factor", gpt->rope_scaling.factor);
}

static void put_network(mgi_gguf *file, const mgpt_gpt_options *gpt, mgpt_dtype quantization) {
    const char *scope = mgi_family_of(gpt)->gguf_name;
    mgi_gguf_put_text(file, "general", "architecture", scope);
    mgi_gguf_put_size(file, "general", "file_type", (size_t)mgi_element_type_of(quantization)->gguf_file_type);
    mgi_gguf_put_size(file, "general", "quantization_version", QUANTIZATION_VERSION);
    mgi_gguf_put_size(file, scope, "vocab_size", gpt->vocabulary);
    mgi_gguf_put_size(file, scope, "context_length", mgi_gguf_context(gpt));
    mgi_gguf_put_size(file, scope, "embedding_length", gpt->width);
    mgi_gguf_put_size(file, scope, "block_count", gpt->blocks);
    mgi_gguf_put_size(file, scope, "feed_forward_length", gpt->hidden);
    mgi_gguf_put_size(file, scope, "attention.head_count", gpt->heads);
    mgi_gguf_put_size(file, scope, "attention.head_count_kv", gpt->kv_heads);
    mgi_gguf_put_size(file, scope, "attention.key_length", gpt->head_size);
    mgi_gguf_put_size(file, scope, "attention.value_length", gpt->head_size);
    const bool rms = gpt->norm != MGPT_LAYER_NORM;
    mgi_gguf_put_real(file, scope, rms ? "attention.layer_norm_rms_epsilon" : "attention.layer_norm_epsilon",
                      gpt->norm_epsilon);
    if (gpt->window) {
        mgi_gguf_put_size(file, scope, "attention.sliding_window", gpt->window);
        mgi_gguf_put_size(file, scope, "attention.sliding_window_pattern", gpt->full_every);
    }
    if (gpt->positions == MGPT_POSITIONS_ROTARY) put_rope(file, scope, gpt);
}

/* ---- The tokenizer ---- */

static const char TOKENIZER[] = "tokenizer.ggml";

static void put_tokens(mgi_gguf *file, const mgpt_language_model_info *info) {
    mgi_gguf_put_array(file, TOKENIZER, "tokens", MGI_GGUF_STRING, info->vocabulary);
    for (int32_t id = 0; (size_t)id < info->vocabulary; id++) {
        const mgpt_token token = mgpt_tokenizer_token(info->tokenizer, id);
        char unused[24]; /* Every row of the table needs a name of its own. */
        if (token.type == MGPT_TOKEN_UNUSED) snprintf(unused, sizeof unused, "[PAD%d]", (int)id);
        mgi_gguf_add_string(file, token.type == MGPT_TOKEN_UNUSED ? unused : token.name, NULL);
    }
    mgi_gguf_put_array(file, TOKENIZER, "token_type", MGI_GGUF_INT32, info->vocabulary);
    for (int32_t id = 0; (size_t)id < info->vocabulary; id++)
        mgi_gguf_add_integer(file, mgi_tokenizer_gguf_type(info->tokenizer, id));
}

static mgpt_status put_merges(mgi_gguf *file, const mgi_exporter *exporter) {
    const mgpt_tokenizer *tokenizer = exporter->info.tokenizer;
    mgi_gguf_put_array(file, TOKENIZER, "merges", MGI_GGUF_STRING, exporter->tokenizer.merges);
    for (size_t rank = 0; rank < exporter->tokenizer.merges; rank++) {
        int32_t left = 0, right = 0;
        MGPT_TRY(mgpt_tokenizer_merge(tokenizer, rank, &left, &right));
        mgi_gguf_add_string(file, mgpt_tokenizer_token(tokenizer, left).name,
                            mgpt_tokenizer_token(tokenizer, right).name);
    }
    return MGPT_OK;
}

/* The scratch memory has room for the embedding table, and so for a number for each token. */
static void put_scores(mgi_gguf *file, const mgi_exporter *exporter) {
    const size_t count = exporter->info.vocabulary;
    mgi_tokenizer_gguf_scores(exporter->info.tokenizer, exporter->scratch, count);
    mgi_gguf_put_array(file, TOKENIZER, "scores", MGI_GGUF_FLOAT32, count);
    for (size_t id = 0; id < count; id++) mgi_gguf_add_integer(file, bits_of_float(exporter->scratch[id]));
}

static mgpt_status put_special_tokens(mgi_gguf *file, const mgi_exporter *exporter) {
    /* llama.cpp stops at each of these, and at markers that it knows by their spelling. */
    static const char *const end_keys[] = {"eos_token_id", "eot_token_id", "eom_token_id"};
    const mgpt_tokenizer_info *tokenizer = &exporter->tokenizer;
    /* With no key, llama.cpp would take an ordinary token for the end. */
    if (tokenizer->end_token_count == 0)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "GGUF needs a token that ends a text, and this tokenizer has none");
    for (size_t i = 0; i < size_min(tokenizer->end_token_count, sizeof end_keys / sizeof *end_keys); i++)
        mgi_gguf_put_size(file, TOKENIZER, end_keys[i], (size_t)tokenizer->end_tokens[i]);
    const bool lines = exporter->info.description.lines;
    const int32_t start = lines ? tokenizer->end_of_text : mgi_exported_start_token(exporter);
    mgi_gguf_put_size(file, TOKENIZER, "bos_token_id", (size_t)start);
    mgi_gguf_put_flag(file, TOKENIZER, "add_bos_token", lines || tokenizer->adds_start_token);
    if (tokenizer->chat_template) mgi_gguf_put_text(file, "tokenizer", "chat_template", tokenizer->chat_template);
    return MGPT_OK;
}

static mgpt_status put_tokenizer(mgi_gguf *file, const mgi_exporter *exporter) {
    const mgi_gguf_vocabulary vocabulary = mgi_tokenizer_gguf_vocabulary(exporter->info.tokenizer);
    if (!vocabulary.model || !exporter->tokenizer.pre_tokenizer)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "GGUF has no name for the way this tokenizer splits words");
    mgi_gguf_put_text(file, TOKENIZER, "model", vocabulary.model);
    mgi_gguf_put_text(file, TOKENIZER, "pre", exporter->tokenizer.pre_tokenizer);
    mgi_gguf_put_flag(file, TOKENIZER, "add_space_prefix", vocabulary.add_space_prefix);
    if (vocabulary.unknown_token != MGPT_NO_TOKEN)
        mgi_gguf_put_size(file, TOKENIZER, "unknown_token_id", (size_t)vocabulary.unknown_token);
    put_tokens(file, &exporter->info);
    if (strcmp(vocabulary.model, "llama") == 0) {
        put_scores(file, exporter);
    } else {
        MGPT_TRY(put_merges(file, exporter));
    }
    return put_special_tokens(file, exporter);
}

mgpt_status mgi_gguf_put_metadata(mgi_gguf *file, const mgi_exporter *exporter) {
    MGPT_TRY(check_features(&exporter->gpt));
    put_network(file, &exporter->gpt, exporter->quantization);
    return put_tokenizer(file, exporter);
}
