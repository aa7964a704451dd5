/* A language model to a file that llama.cpp loads. */
#include "formats/exchange/export.h"
#include "formats/gguf.h"
#include <stdio.h>
#include <string.h>

enum { ALL_F32 = 0, MOSTLY_Q8_0 = 7, QUANTIZATION_VERSION = 2 };

static void put_architecture(mgi_gguf *file, const mgpt_gpt_options *gpt, bool quantize) {
    const char *scope = mgpt_architecture_names[gpt->architecture - MGPT_MODERN];
    mgi_gguf_put_text(file, "general", "architecture", scope);
    mgi_gguf_put_size(file, "general", "file_type", quantize ? MOSTLY_Q8_0 : ALL_F32);
    mgi_gguf_put_size(file, "general", "quantization_version", QUANTIZATION_VERSION);
    mgi_gguf_put_size(file, scope, "vocab_size", gpt->vocabulary);
    mgi_gguf_put_size(file, scope, "context_length", gpt->context);
    mgi_gguf_put_size(file, scope, "embedding_length", gpt->width);
    mgi_gguf_put_size(file, scope, "block_count", gpt->blocks);
    mgi_gguf_put_size(file, scope, "feed_forward_length", gpt->hidden);
    mgi_gguf_put_size(file, scope, "attention.head_count", gpt->heads);
    if (gpt->architecture == MGPT_GPT2) {
        mgi_gguf_put_real(file, scope, "attention.layer_norm_epsilon", gpt->norm_epsilon);
        return;
    }
    mgi_gguf_put_size(file, scope, "attention.head_count_kv", gpt->kv_heads);
    mgi_gguf_put_size(file, scope, "attention.key_length", gpt->head_size);
    mgi_gguf_put_size(file, scope, "attention.value_length", gpt->head_size);
    mgi_gguf_put_real(file, scope, "attention.layer_norm_rms_epsilon", gpt->norm_epsilon);
    mgi_gguf_put_size(file, scope, "rope.dimension_count", gpt->head_size);
    mgi_gguf_put_real(file, scope, "rope.freq_base", gpt->rotary_base);
}

static const char TOKENIZER[] = "tokenizer.ggml";

static void put_tokens(mgi_gguf *file, const mgpt_language_model_info *info) {
    static const uint32_t types[] = {
        [MGPT_TOKEN_NORMAL] = 1, [MGPT_TOKEN_SPECIAL] = 3, [MGPT_TOKEN_ADDED] = 4, [MGPT_TOKEN_UNUSED] = 5};
    mgi_gguf_put_array(file, TOKENIZER, "tokens", MGI_GGUF_STRING, info->vocabulary);
    for (int32_t id = 0; (size_t)id < info->vocabulary; id++) {
        const mgpt_token token = mgpt_tokenizer_token(info->tokenizer, id);
        char unused[24]; /* Every row of the table needs a name of its own. */
        if (token.type == MGPT_TOKEN_UNUSED) snprintf(unused, sizeof unused, "[PAD%d]", (int)id);
        mgi_gguf_add_string(file, token.type == MGPT_TOKEN_UNUSED ? unused : token.name, NULL);
    }
    mgi_gguf_put_array(file, TOKENIZER, "token_type", MGI_GGUF_INT32, info->vocabulary);
    for (int32_t id = 0; (size_t)id < info->vocabulary; id++)
        mgi_gguf_add_integer(file, types[mgpt_tokenizer_token(info->tokenizer, id).type]);
}

static mgpt_status put_tokenizer(mgi_gguf *file, const mgpt_language_model_info *info) {
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(info->tokenizer, &tokenizer);
    if (!tokenizer.pre_tokenizer)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "GGUF has no name for the way this tokenizer splits words");
    mgi_gguf_put_text(file, TOKENIZER, "model", "gpt2");
    mgi_gguf_put_text(file, TOKENIZER, "pre", tokenizer.pre_tokenizer);
    put_tokens(file, info);
    mgi_gguf_put_array(file, TOKENIZER, "merges", MGI_GGUF_STRING, tokenizer.merges);
    for (size_t rank = 0; rank < tokenizer.merges; rank++) {
        int32_t left = 0, right = 0;
        MGPT_TRY(mgpt_tokenizer_merge(info->tokenizer, rank, &left, &right));
        mgi_gguf_add_string(file, mgpt_tokenizer_token(info->tokenizer, left).name,
                            mgpt_tokenizer_token(info->tokenizer, right).name);
    }
    /* Left out, these would be 11: an ordinary token. */
    if (info->end_token == MGPT_NO_TOKEN)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "GGUF needs a token that ends a text, and this tokenizer has none");
    mgi_gguf_put_size(file, TOKENIZER, "bos_token_id", (size_t)info->end_token);
    mgi_gguf_put_size(file, TOKENIZER, "eos_token_id", (size_t)info->end_token);
    mgi_gguf_put_flag(file, TOKENIZER, "add_bos_token", info->description.lines);
    return MGPT_OK;
}

/* llama.cpp's own quantizer also leaves the positions alone. */
static mgpt_dtype stored_type(const mgi_piece *piece, bool quantize) {
    const bool fits = !piece->is_vector && piece->cols % MGPT_Q8_BLOCK == 0;
    return quantize && fits && strcmp(piece->gguf, "position_embd.weight") != 0 ? MGPT_Q8_0 : MGPT_F32;
}

static mgpt_status write_tensor(mgi_gguf *file, const mgi_exporter *exporter, const mgi_piece *piece,
                                mgpt_dtype dtype) {
    const float *values = NULL;
    MGPT_TRY(mgi_exporter_read(exporter, piece, &values));
    const size_t head = exporter->info.description.gpt.head_size, row_size = mgpt_dtype_bytes(dtype, piece->cols);
    for (size_t row = 0; row < piece->rows; row++) {
        /* We rotate row i of a head with row i + head/2; GGUF has those two as rows 2i and 2i + 1. */
        const size_t within = row % head;
        const size_t ours = piece->rotary ? row - within + within / 2 + within % 2 * (head / 2) : row;
        MGPT_TRY(mgpt_convert(MGPT_F32, values + ours * piece->cols, dtype, (char *)exporter->scratch + row * row_size,
                              piece->cols));
    }
    mgi_gguf_add_tensor(file, exporter->scratch, piece->rows * row_size);
    return MGPT_OK;
}

static mgpt_status put_pairs(mgi_gguf *file, const mgpt_language_model_info *info, bool quantize) {
    put_architecture(file, &info->description.gpt, quantize);
    return put_tokenizer(file, info);
}

static mgpt_status write_file(const mgi_exporter *exporter, const char *path, bool quantize, mgi_gguf *file) {
    const mgpt_gpt_options *gpt = &exporter->info.description.gpt;
    if (gpt->architecture == MGPT_GPT2 && gpt->activation != MGPT_GELU)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "GGUF's gpt2 has no activation %s, only gelu",
                         mgpt_activation_names[gpt->activation - MGPT_IDENTITY]);
    mgi_gguf counter = {0};
    MGPT_TRY(put_pairs(&counter, &exporter->info, quantize));
    MGPT_TRY(mgpt_output_create(exporter->context, path, &file->output));
    mgi_gguf_start(file, exporter->count, counter.pairs);
    MGPT_TRY(put_pairs(file, &exporter->info, quantize));
    const mgi_piece *end = exporter->pieces + exporter->count;
    for (const mgi_piece *piece = exporter->pieces; piece < end; piece++)
        mgi_gguf_describe(file, piece->gguf, stored_type(piece, quantize), piece->is_vector ? 0 : piece->rows,
                          piece->cols);
    for (const mgi_piece *piece = exporter->pieces; piece < end; piece++)
        MGPT_TRY(write_tensor(file, exporter, piece, stored_type(piece, quantize)));
    return mgpt_output_commit(file->output);
}

mgpt_status mgpt_export_gguf(const mgpt_language_model *model, const char *path, const mgpt_export_options *options) {
    MGPT_REQUIRE(model && path, "exporting needs a model and a path");
    mgi_exporter exporter = {0};
    mgi_gguf file = {0};
    mgpt_status status = mgi_exporter_start(&exporter, model, "GGUF");
    if (status == MGPT_OK) status = write_file(&exporter, path, options && options->quantize, &file);
    mgpt_output_destroy(file.output);
    mgi_exporter_clear(&exporter);
    return status;
}
