#include "formats/language_model_file.h"

#include "formats/file_struct.h"
#include "formats/weights.h"
#include "models/description.h"
#include "models/language_model.h"
#include "models/network.h"

#include <string.h>

static const char prefix[] = "language.";

static const mgpt_setting record_schema[] = {
    MGI_MEMBER(mgpt_language_model, steps, COUNT),
    MGI_MEMBER(mgpt_language_model, val_loss, REAL),
    {0},
};

mgpt_status mgi_language_model_write(const mgpt_language_model *model, const mgpt_snapshot *best, mgi_attach attach,
                                     const void *user, const char *path, const mgpt_save_options *options) {
    char *tokenizer = NULL;
    mgpt_file_writer *writer = NULL;
    mgpt_status status = mgpt_tokenizer_to_json(model->tokenizer, &tokenizer);
    if (status == MGPT_OK) status = mgpt_file_writer_create(model->network, best, &writer);
    if (status == MGPT_OK) status = mgpt_file_put_bytes(writer, "tokenizer", tokenizer, strlen(tokenizer));
    if (status == MGPT_OK) status = mgi_file_put_struct(writer, prefix, mgi_description_schema, &model->description);
    if (status == MGPT_OK) status = mgi_file_put_struct(writer, prefix, record_schema, model);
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

/* Each sum is quantized as soon as it is made, so that only one is ever held in float32. */
static mgpt_status merge_into(const mgpt_language_model *model, mgpt_dtype quantization, mgpt_model *network) {
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(network).parameter_count; p++) {
        MGPT_TRY(mgi_share_parameter(network, p, model->network));
        mgpt_tensor merged;
        mgpt_status status = mgi_merged_weight(model, mgpt_model_parameter(network, p).name, &merged);
        if (status == MGPT_OK && mgpt_present(merged)) status = mgi_load_tensor(network, p, merged, quantization);
        mgpt_buffer_destroy(merged.buffer);
        MGPT_TRY(status);
    }
    return MGPT_OK;
}

mgpt_status mgpt_language_model_save_merged(const mgpt_language_model *model, const char *path,
                                            const mgpt_save_options *options) {
    MGPT_REQUIRE(model && path, "model or path is NULL");
    if (model->description.gpt.lora.rank == 0) return mgpt_language_model_save(model, path, options);
    mgpt_dtype quantization = MGPT_F32;
    if (options) MGPT_TRY(mgi_quantization_of(options->quantize, options->bits, &quantization));
    mgpt_language_model merged = *model;
    merged.description.gpt.lora = (mgpt_lora_options){0};
    MGPT_TRY(mgi_network_create(mgpt_model_get_info(model->network).context, &merged.description,
                                &(mgpt_model_options){.no_weights = true}, &merged.network));
    mgpt_status status = merge_into(model, quantization, merged.network);
    if (status == MGPT_OK) status = mgpt_language_model_save(&merged, path, options);
    mgpt_model_destroy(merged.network);
    return status;
}

bool mgi_is_0_1_checkpoint(const mgpt_file *file) {
    return mgpt_file_has(file, "training.settings.steps") && !mgpt_file_has(file, "training.start_loss");
}

/* Version 0.1 recorded this only among a checkpoint's settings. */
static bool was_tuned_on_pairs_by_0_1(const mgpt_file *file) {
    static const char name[] = "training.settings.format";
    const char *format = NULL;
    return mgi_is_0_1_checkpoint(file) && mgpt_file_has(file, name) &&
           mgpt_file_get_text(file, name, &format) == MGPT_OK && strcmp(format, "pairs") == 0;
}

mgpt_status mgpt_language_model_load_file(const mgpt_file *file, mgpt_language_model **model) {
    MGPT_REQUIRE(file && model, "file or model is NULL");
    const mgpt_file_info info = mgpt_file_get_info(file);
    if (!mgpt_file_has(file, "language.kind")) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s holds a model, but not a language model", info.name);
    }
    mgpt_language_model parts = {0};
    mgpt_bytes json = {0};
    MGPT_TRY(mgi_file_get_struct(file, prefix, mgi_description_schema, &parts.description));
    if (was_tuned_on_pairs_by_0_1(file)) parts.description.pairs = true;
    MGPT_TRY(mgi_file_get_struct(file, prefix, record_schema, &parts));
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
