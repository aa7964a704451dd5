/* A language model's parts, and its file. */
#include "models/language_model.h"

#include "models/fields.h"
#include "models/network.h"

#include <math.h>
#include <string.h>

static const char prefix[] = "language.";

static const mgi_field record_fields[] = {
    MGI_FIELD(mgpt_language_model, steps, UINT64, NULL),
    MGI_FIELD(mgpt_language_model, val_loss, REAL, NULL),
    {0},
};

static mgpt_status check_parts(const mgpt_description *description, const mgpt_model_info *network,
                               const mgpt_tokenizer_info *tokenizer) {
    const size_t row = description->kind == MGPT_MLP ? description->mlp.context : 1;
    const size_t vocabulary = description->kind == MGPT_GPT   ? description->gpt.vocabulary
                              : description->kind == MGPT_MLP ? description->mlp.vocabulary
                                                              : network->output.width;
    MGPT_REQUIRE(network->input.width == row && network->input.symbols == vocabulary &&
                     network->output.width == vocabulary,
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
                                      .vocabulary = mgpt_model_get_info(model->network).output.width,
                                      .start_token = model->start_token,
                                      .end_token = tokenizer.end_of_text,
                                      .steps = model->steps,
                                      .val_loss = model->val_loss};
}

mgpt_status mgi_language_model_write(const mgpt_language_model *model, const mgpt_snapshot *best, mgi_attach attach,
                                     const void *user, const char *path, const mgpt_save_options *options) {
    char *tokenizer = NULL;
    mgpt_file_writer *writer = NULL;
    mgpt_status status = mgpt_tokenizer_to_json(model->tokenizer, &tokenizer);
    if (status == MGPT_OK) status = mgpt_file_writer_create(model->network, best, &writer);
    if (status == MGPT_OK) status = mgpt_file_put_bytes(writer, "tokenizer", tokenizer, strlen(tokenizer));
    if (status == MGPT_OK) status = mgi_put_fields(writer, prefix, mgi_description_fields, &model->description);
    if (status == MGPT_OK) status = mgi_put_fields(writer, prefix, record_fields, model);
    if (status == MGPT_OK && attach) status = attach(writer, user);
    if (status == MGPT_OK) status = mgpt_file_save(writer, path, options);
    mgpt_file_writer_destroy(writer);
    mgpt_free(tokenizer);
    return status;
}

mgpt_status mgpt_language_model_save(const mgpt_language_model *model, const char *path,
                                     const mgpt_save_options *options) {
    MGPT_REQUIRE(model && path, "model or path is NULL");
    return mgi_language_model_write(model, NULL, NULL, NULL, path, options);
}

mgpt_status mgpt_language_model_load_file(const mgpt_file *file, mgpt_language_model **model) {
    MGPT_REQUIRE(file && model, "file or model is NULL");
    const mgpt_file_info info = mgpt_file_get_info(file);
    if (!mgpt_file_has(file, "language.kind")) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s holds a model, but not a language model", info.name);
    }
    mgpt_language_model parts = {0};
    mgpt_bytes json = {0};
    MGPT_TRY(mgi_get_fields(file, prefix, mgi_description_fields, &parts.description));
    MGPT_TRY(mgi_get_fields(file, prefix, record_fields, &parts));
    MGPT_TRY(mgpt_file_get_bytes(file, "tokenizer", &json));
    MGPT_TRY(mgpt_file_load_model(file, &parts.network));

    mgpt_status status = mgpt_tokenizer_from_json(info.context, json.data, json.size, MGPT_NO_TOKEN, &parts.tokenizer);
    if (status == MGPT_OK)
        status = mgpt_language_model_create(&parts.description, parts.network, parts.tokenizer, model);
    if (status != MGPT_OK) {
        mgpt_tokenizer_destroy(parts.tokenizer);
        mgpt_model_destroy(parts.network);
        return MGPT_FAIL(status == MGPT_ERROR_ARGUMENT ? MGPT_ERROR_FORMAT : status, "%s: %s", info.name,
                         mgpt_last_error());
    }
    (*model)->steps = parts.steps;
    (*model)->val_loss = parts.val_loss;
    return MGPT_OK;
}

static mgpt_status load_and_close(mgpt_file *file, mgpt_language_model **model) {
    const mgpt_status status = mgpt_language_model_load_file(file, model);
    mgpt_file_destroy(file);
    return status;
}

mgpt_status mgpt_language_model_load(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                     mgpt_language_model **model) {
    mgpt_file *file = NULL;
    MGPT_TRY(mgpt_file_open(context, path, options, &file));
    return load_and_close(file, model);
}

mgpt_status mgpt_language_model_load_memory(mgpt_context *context, const void *data, size_t size,
                                            const mgpt_load_options *options, mgpt_language_model **model) {
    mgpt_file *file = NULL;
    MGPT_TRY(mgpt_file_open_memory(context, data, size, options, &file));
    return load_and_close(file, model);
}
