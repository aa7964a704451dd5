#include "models.h"

#include <stdlib.h>
#include <string.h>

enum { VOCABULARY = 14 }; /* More than the tokenizer's, as in a padded table. */

static mgpt_status randomize(mgpt_model *network, uint64_t seed) {
    float values[10000];
    for (mgpt_parameter parameter = 1; parameter <= mgpt_model_get_info(network).parameter_count; parameter++) {
        const mgpt_tensor weight = mgpt_model_parameter(network, parameter).weight;
        assert_true(weight.rows * weight.cols <= COUNT_OF(values));
        const double scale = weight.rows == 1 ? 1 : 0.5;
        for (size_t i = 0; i < weight.rows * weight.cols; i++) values[i] = (float)(scale * test_uniform(&seed));
        MGPT_TRY(mgpt_model_write(network, parameter, MGPT_F32, values));
    }
    return MGPT_OK;
}

mgpt_status create_random_model(mgpt_context *context, mgpt_description description, size_t window,
                                mgpt_language_model **model) {
    const mgpt_architecture architecture = description.gpt.architecture;
    description.mlp = (mgpt_mlp_options){.vocabulary = VOCABULARY, .context = window, .width = 3, .hidden = 10};
    description.gpt = (mgpt_gpt_options){.architecture = architecture,
                                         .vocabulary = VOCABULARY,
                                         .context = window,
                                         .width = 16,
                                         .blocks = 2,
                                         .heads = 2,
                                         .kv_heads = architecture == MGPT_LLAMA ? 1 : 2,
                                         .dropout = 0.5};
    const mgpt_tokenizer_options characters = {.end_of_text = description.lines};
    mgpt_tokenizer *tokenizer = NULL;
    mgpt_model *network = NULL;
    mgpt_status status = description.kind == MGPT_MLP ? mgpt_mlp_create(context, &description.mlp, NULL, &network)
                                                      : mgpt_gpt_create(context, &description.gpt, NULL, &network);
    if (status == MGPT_OK) status = randomize(network, 3);
    const char *alphabet = description.lines ? &ALPHABET[1] : ALPHABET;
    if (status == MGPT_OK) status = mgpt_tokenizer_create(context, &characters, alphabet, strlen(alphabet), &tokenizer);
    if (status == MGPT_OK) status = mgpt_language_model_create(&description, network, tokenizer, model);
    if (status != MGPT_OK) {
        mgpt_tokenizer_destroy(tokenizer);
        mgpt_model_destroy(network);
    }
    return status;
}

mgpt_language_model *random_gpt(mgpt_context *context, mgpt_tokenizer *tokenizer, size_t window, uint64_t seed) {
    return random_gpt_like(context, tokenizer, (mgpt_gpt_options){.architecture = MGPT_LLAMA, .context = window}, seed);
}

mgpt_language_model *random_gpt_like(mgpt_context *context, mgpt_tokenizer *tokenizer, mgpt_gpt_options options,
                                     uint64_t seed) {
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    options.vocabulary = info.vocabulary;
    options.width = 16;
    options.blocks = 2;
    const mgpt_description description = {.gpt = options};
    mgpt_model *network;
    mgpt_language_model *model;
    assert_ok(mgpt_gpt_create(context, &description.gpt, NULL, &network));
    assert_ok(randomize(network, seed));
    assert_ok(mgpt_language_model_create(&description, network, tokenizer, &model));
    return model;
}

mgpt_language_model *bigram_model(mgpt_context *context, mgpt_tokenizer *tokenizer, mgpt_description description,
                                  const float *table) {
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    mgpt_layer *layers;
    mgpt_model *network;
    mgpt_language_model *model;
    const mgpt_model_options options = {.input = {1, info.vocabulary}, .no_weights = true};
    assert_ok(mgpt_sequence_create(context, &layers));
    assert_ok(mgpt_add_embedding(layers, "bigram", &(mgpt_embedding_options){.width = info.vocabulary}));
    assert_ok(mgpt_model_create(layers, &options, &network));
    assert_ok(mgpt_model_write(network, 1, MGPT_F32, table));
    description.kind = MGPT_BIGRAM;
    assert_ok(mgpt_language_model_create(&description, network, tokenizer, &model));
    mgpt_sequence_destroy(layers);
    return model;
}

mgpt_language_model *unigram_model(mgpt_context *context, mgpt_tokenizer *tokenizer, mgpt_description description,
                                   float (*logit_of)(mgpt_token token)) {
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    float *table = checked_calloc(info.vocabulary * info.vocabulary, sizeof *table);
    for (size_t i = 0; i < info.vocabulary * info.vocabulary; i++) {
        table[i] =
            i < info.vocabulary ? logit_of(mgpt_tokenizer_token(tokenizer, (int32_t)i)) : table[i - info.vocabulary];
    }
    mgpt_language_model *model = bigram_model(context, tokenizer, description, table);
    free(table);
    return model;
}

mgpt_language_model *scripted_model(mgpt_context *context, mgpt_tokenizer *tokenizer, bool lines, const char *script) {
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    const size_t vocabulary = info.vocabulary;
    int32_t *ids;
    size_t count;
    assert_ok(mgpt_tokenizer_encode(tokenizer, script, strlen(script), &ids, &count));
    float *table = checked_calloc(vocabulary * vocabulary, sizeof *table);
    const int32_t start = info.end_of_text >= 0 ? info.end_of_text : mgpt_tokenizer_find(tokenizer, "\n", 1);
    for (size_t i = 0; i <= count; i++)
        table[(i ? ids[i - 1] : start) * vocabulary + (i < count ? ids[i] : start)] = 100;
    mgpt_language_model *model = bigram_model(context, tokenizer, (mgpt_description){.lines = lines}, table);
    free(table);
    mgpt_free(ids);
    return model;
}

mgpt_tokenizer *byte_tokenizer(mgpt_context *context, bool end_of_text) {
    const mgpt_tokenizer_options options = {.kind = MGPT_TOKENIZER_BYTE, .end_of_text = end_of_text};
    mgpt_tokenizer *tokenizer;
    assert_ok(mgpt_tokenizer_create(context, &options, NULL, 0, &tokenizer));
    return tokenizer;
}

mgpt_tokenizer *bpe_or_skip(mgpt_context *context, const char *text) {
    mgpt_tokenizer *tokenizer;
    const mgpt_status status = mgpt_tokenizer_create(context, &(mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BPE},
                                                     text, strlen(text), &tokenizer);
    if (status == MGPT_ERROR_UNSUPPORTED) {
        print_message("%s\n", mgpt_last_error());
        skip();
    }
    assert_ok(status);
    return tokenizer;
}
