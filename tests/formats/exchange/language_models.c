#include "formats/exchange/language_models.h"

#include <math.h>
#include <stdlib.h>

mgpt_gpt_options tiny_options(mgpt_architecture architecture) {
    return (mgpt_gpt_options){.architecture = architecture,
                              .vocabulary = VOCABULARY,
                              .context = 8,
                              .width = 32,
                              .blocks = 2,
                              .heads = 2,
                              .hidden = 24};
}

static mgpt_status randomize(mgpt_model *network) {
    uint64_t random = 1;
    mgpt_status status = MGPT_OK;
    for (mgpt_parameter i = 1; status == MGPT_OK && i <= mgpt_model_get_info(network).parameter_count; i++) {
        const mgpt_tensor weight = mgpt_model_parameter(network, i).weight;
        double *values = checked_calloc(weight.rows * weight.cols, sizeof *values);
        for (size_t at = 0; at < weight.rows * weight.cols; at++) values[at] = 0.5 * test_uniform(&random);
        status = mgpt_model_write(network, i, MGPT_F64, values);
        free(values);
    }
    return status;
}

mgpt_status make_language_model(mgpt_context *context, const mgpt_description *description, mgpt_tokenizer_kind tokens,
                                mgpt_language_model **model) {
    static const char TEXT[] = "the cat and the hat and the bat";
    const mgpt_tokenizer_options options = {.kind = tokens, .vocabulary = tokens == MGPT_TOKENIZER_BPE ? 260 : 0};
    mgpt_tokenizer *tokenizer = NULL;
    mgpt_model *network = NULL;
    MGPT_TRY(mgpt_tokenizer_create(context, &options, TEXT, sizeof TEXT - 1, &tokenizer));
    mgpt_status status = description->kind == MGPT_MLP ? mgpt_mlp_create(context, &description->mlp, NULL, &network)
                                                       : mgpt_gpt_create(context, &description->gpt, NULL, &network);
    if (status == MGPT_OK) status = randomize(network);
    if (status == MGPT_OK) status = mgpt_language_model_create(description, network, tokenizer, model);
    if (status != MGPT_OK) {
        mgpt_model_destroy(network);
        mgpt_tokenizer_destroy(tokenizer);
    }
    return status;
}

mgpt_language_model *tiny_language_model(mgpt_context *context, mgpt_gpt_options gpt) {
    mgpt_language_model *model = NULL;
    assert_ok(make_language_model(context, &(mgpt_description){.gpt = gpt}, MGPT_TOKENIZER_BPE, &model));
    return model;
}

void export_tiny(mgpt_context *context, mgpt_architecture architecture) {
    mgpt_language_model *model = tiny_language_model(context, tiny_options(architecture));
    assert_ok(mgpt_export_hugging_face(model, "model", NULL));
    mgpt_language_model_destroy(model);
}

enum { LENGTH = 5, LOGITS = LENGTH * VOCABULARY };

static void predict(const mgpt_language_model *model, float *logits) {
    const int32_t ids[LENGTH] = {7, 258, 0, 99, 7};
    mgpt_run *run = NULL;
    assert_ok(
        mgpt_run_create(mgpt_language_model_get_info(model).network, &(mgpt_run_options){.length = LENGTH}, &run));
    assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = ids, .sequences = 1, .length = LENGTH}, logits));
    mgpt_run_destroy(run);
}

double logit_distance(const mgpt_language_model *a, const mgpt_language_model *b) {
    float first[LOGITS] = {0}, second[LOGITS] = {0}; /* An encoder fills only the start. */
    predict(a, first);
    predict(b, second);
    double largest = 0;
    for (size_t i = 0; i < LOGITS; i++) {
        assert_true(isfinite(first[i]) && isfinite(second[i]));
        largest = fmax(largest, fabs((double)first[i] - second[i]));
    }
    return largest;
}
