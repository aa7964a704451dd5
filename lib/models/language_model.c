/* A language model joins a network, its tokenizer and a description of the two. */
#include "models/language_model.h"

#include "core/checks.h"
#include "models/network.h"

#include <math.h>

static mgpt_status check_parts(const mgpt_description *description, const mgpt_model_info *network,
                               const mgpt_tokenizer_info *tokenizer) {
    const size_t row = description->kind == MGPT_MLP ? description->mlp.context : 1;
    const size_t vocabulary = description->kind == MGPT_GPT   ? description->gpt.vocabulary
                              : description->kind == MGPT_MLP ? description->mlp.vocabulary
                                                              : network->output.width;
    const size_t outputs = description->gpt.head == MGPT_HEAD_NONE ? description->gpt.width : vocabulary;
    MGPT_REQUIRE(network->input.width == row && network->input.symbols == vocabulary &&
                     network->output.width == outputs,
                 "the network maps %zu of %zu symbols to %zu logits, but its description says %zu of %zu",
                 network->input.width, network->input.symbols, network->output.width, row, vocabulary);
    MGPT_REQUIRE(tokenizer->vocabulary <= vocabulary, "the tokenizer has %zu tokens, but the network has only %zu",
                 tokenizer->vocabulary, vocabulary);
    MGPT_REQUIRE(network->dtype == MGPT_F32, "the network computes in %s, but a language model needs float32",
                 mgpt_dtype_name(network->dtype));
    MGPT_REQUIRE(!description->lines || tokenizer->end_of_text != MGPT_NO_TOKEN,
                 "a model of lines needs a tokenizer with an end-of-text token");
    return MGPT_OK;
}

mgpt_status mgpt_language_model_create(const mgpt_description *description, mgpt_model *network,
                                       mgpt_tokenizer *tokenizer, mgpt_language_model **model) {
    MGPT_REQUIRE(description && network && tokenizer && model, "description, network, tokenizer or model is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(description));
    mgpt_description filled = *description;
    MGPT_TRY(mgi_description_fill_defaults(&filled));
    const mgpt_model_info network_info = mgpt_model_get_info(network);
    mgpt_tokenizer_info tokenizer_info;
    mgpt_tokenizer_get_info(tokenizer, &tokenizer_info);
    MGPT_TRY(check_parts(&filled, &network_info, &tokenizer_info));

    int32_t start = tokenizer_info.end_of_text;
    if (start == MGPT_NO_TOKEN) start = mgpt_tokenizer_find(tokenizer, "\n", 1);
    if (start == MGPT_NO_TOKEN) start = 0;

    mgpt_language_model *made = mgpt_allocate(network_info.context, 1, sizeof *made);
    if (!made) return MGPT_ERROR_MEMORY;
    *made = (mgpt_language_model){filled, network, tokenizer, start, .val_loss = NAN};
    *model = made;
    return MGPT_OK;
}

void mgpt_language_model_destroy(mgpt_language_model *model) {
    if (!model) return;
    mgpt_model_destroy(model->network);
    mgpt_tokenizer_destroy(model->tokenizer);
    mgpt_free(model);
}

mgpt_language_model_info mgpt_language_model_get_info(const mgpt_language_model *model) {
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(model->tokenizer, &tokenizer);
    return (mgpt_language_model_info){.description = model->description,
                                      .network = model->network,
                                      .tokenizer = model->tokenizer,
                                      .context = mgi_description_context(&model->description),
                                      .vocabulary = mgpt_model_get_info(model->network).input.symbols,
                                      .start_token = model->start_token,
                                      .end_token = tokenizer.end_of_text,
                                      .steps = model->steps,
                                      .val_loss = model->val_loss};
}
