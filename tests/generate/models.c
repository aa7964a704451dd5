#include "models.h"

#include <string.h>

enum { VOCABULARY = 14 }; /* More than the tokenizer's, as in a padded table. */

static mgpt_status randomize(mgpt_model *network) {
    float values[10000];
    uint64_t seed = 3;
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
    if (status == MGPT_OK) status = randomize(network);
    const char *alphabet = description.lines ? &ALPHABET[1] : ALPHABET;
    if (status == MGPT_OK) status = mgpt_tokenizer_create(context, &characters, alphabet, strlen(alphabet), &tokenizer);
    if (status == MGPT_OK) status = mgpt_language_model_create(&description, network, tokenizer, model);
    if (status != MGPT_OK) {
        mgpt_tokenizer_destroy(tokenizer);
        mgpt_model_destroy(network);
    }
    return status;
}

mgpt_language_model *scripted_model(mgpt_context *context, mgpt_tokenizer *tokenizer, bool lines, const char *script) {
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    const size_t vocabulary = info.vocabulary;
    int32_t *ids;
    size_t count;
    assert_ok(mgpt_tokenizer_encode(tokenizer, script, strlen(script), &ids, &count));
    float *table = mgpt_allocate(context, vocabulary * vocabulary, sizeof *table);
    assert_non_null(table);
    const int32_t start = info.end_of_text >= 0 ? info.end_of_text : mgpt_tokenizer_find(tokenizer, "\n", 1);
    for (size_t i = 0; i <= count; i++)
        table[(i ? ids[i - 1] : start) * vocabulary + (i < count ? ids[i] : start)] = 100;

    mgpt_layer *layers;
    mgpt_model *network;
    mgpt_language_model *model;
    assert_ok(mgpt_sequence_create(context, &layers));
    assert_ok(mgpt_add_embedding(layers, "bigram", &(mgpt_embedding_options){.width = vocabulary}));
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = {1, vocabulary}, .no_weights = true}, &network));
    assert_ok(mgpt_model_write(network, 1, MGPT_F32, table));
    assert_ok(mgpt_language_model_create(&(mgpt_description){.kind = MGPT_BIGRAM, .lines = lines}, network, tokenizer,
                                         &model));
    mgpt_sequence_destroy(layers);
    mgpt_free(table);
    mgpt_free(ids);
    return model;
}
